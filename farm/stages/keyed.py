"""The stages as the plan knows them. A stage reads only its fields, and all that shape its result go into its key."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import ClassVar

import rigs
from farm.job.schema import OutputSection, Pin
from farm.keys import InputFile, code_version, key_of
from farm.store import FORMAT
from solver import BodySettings, ClothSettings, Fabric


@dataclass(frozen=True)
class MeshInput:
    file: InputFile
    units: str | None
    up: str | None


@dataclass(frozen=True)
class GarmentInput:
    name: str
    mesh: MeshInput
    fabric: Fabric
    constraints: tuple[Pin, ...]
    limits: dict[str, float]  # of the checks, where the job sets them
    theirs: InputFile | None  # a cache from another program, to be checked in place of a sim


@dataclass(frozen=True)
class Stage:
    kind: ClassVar[str]  # its folder in the store
    code: ClassVar[tuple[str, ...]]  # the source that shapes its result

    @cached_property
    def key(self) -> str:
        settings = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return key_of(self.kind, FORMAT, code_version(*self.code), settings)


@dataclass(frozen=True)
class BodyStage(Stage):
    """Retarget, preroll, skin and body volume. Every outfit on this body and clip shares it."""

    kind = "body"
    code = ("solver", "rigs", "farm/stages/body.py")

    mesh: MeshInput
    animation: InputFile
    fps: float
    preroll: rigs.Preroll
    frames: int | None  # that the animation must have
    max_frames: int | None
    settings: BodySettings
    despike: bool

    @property
    def inputs(self) -> list[InputFile]:
        return [self.mesh.file, self.animation]


@dataclass(frozen=True)
class SimStage(Stage):
    """Cloth, checks and caches."""

    kind = "sim"
    code = ("solver", "rigs", "farm/stages", "farm/checks", "farm/blame", "farm/job/where.py")

    body: BodyStage
    garments: tuple[GarmentInput, ...]
    settings: ClothSettings
    ignore: tuple[str, ...]  # regions of the body
    first_frame: int
    output: OutputSection
    threads: int = field(default=1, compare=False)  # any number gives the same bytes

    @property
    def only_checks(self) -> bool:
        return self.garments[0].theirs is not None

    @property
    def inputs(self) -> list[InputFile]:
        own = [file for garment in self.garments for file in (garment.mesh.file, garment.theirs) if file]
        return [*self.body.inputs, *own]
