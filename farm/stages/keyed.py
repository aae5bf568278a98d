"""The stages as the plan knows them. A stage reads only its fields, and all that shape its result go into its key."""

import math
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import rigs
from farm.job.output import OutputSection
from farm.job.schema import Pin
from farm.keys import InputFile, code_version, key_of, shared_key_of
from farm.store import FORMAT
from farm.studio import Installed
from solver import BodySettings, ClothSettings, Fabric

OUTPUT, CODE = "output", "drapefarm"  # among a sim's digests, the two that are not its inputs


@dataclass(frozen=True)
class MeshInput:
    file: InputFile
    units: str | None
    up: str | None
    options: tuple[tuple[str, Any], ...] = ()  # more arguments for its loader

    @property
    def arguments(self) -> dict[str, Any]:
        return {"path": self.file.path, "units": self.units, "up": self.up, **dict(self.options)}


@dataclass(frozen=True)
class GarmentInput:
    name: str
    mesh: MeshInput
    fabric: Fabric
    constraints: tuple[Pin, ...]
    limits: dict[str, float]  # of the checks, where the job sets them
    theirs: InputFile | None  # a cache from another program, to be checked in place of a sim
    files: dict[str, InputFile]  # that its settings name

    @cached_property
    def digests(self) -> dict[str, str]:
        settings = key_of(self.fabric, self.constraints, self.limits, self.files)
        return {f"mesh of {self.name}": key_of(self.mesh, self.theirs), f"settings of {self.name}": settings}


@dataclass(frozen=True)
class Stage:
    kind: ClassVar[str]  # its folder in the store
    code: ClassVar[tuple[str, ...]]  # the source that shapes its result

    @cached_property
    def key(self) -> str:
        values = (getattr(self, each.name) for each in fields(self) if each.compare)
        keys = [value.key if isinstance(value, Stage) else shared_key_of(value) for value in values]
        return key_of(self.kind, FORMAT, code_version(*self.code), keys)


@dataclass(frozen=True)
class BodyStage(Stage):
    """Retarget, preroll, skin and body volume. Every outfit on this body and clip shares it."""

    kind = "body"
    code = ("solver", "rigs", "farm/stages/body.py", "farm/stages/packing.py")

    mesh: MeshInput
    animation: InputFile
    fps: float
    preroll: rigs.Preroll
    frames: int | None  # that the animation must have
    max_frames: int | None
    settings: BodySettings
    despike: bool
    playback: rigs.Playback

    @property
    def inputs(self) -> list[InputFile]:
        return [self.mesh.file, self.animation]


@dataclass(frozen=True)
class SimStage(Stage):
    """Cloth, checks and caches."""

    kind = "sim"
    code = ("solver", "rigs", "farm/stages", "farm/checks", "farm/blame", "farm/preview", "farm/job/output.py")

    body: BodyStage
    garments: tuple[GarmentInput, ...]
    settings: ClothSettings
    ignore: tuple[str, ...]  # regions of the body
    floor: float | None  # its height
    studio_checks: tuple[Installed, ...]
    first_frame: int
    output: OutputSection
    keeps_passing: bool  # whether a sim that passes keeps its caches
    threads: int = field(default=1, compare=False)  # any number gives the same bytes
    checkpoint_seconds: float = field(default=math.inf, compare=False)

    @property
    def only_checks(self) -> bool:
        return self.garments[0].theirs is not None

    @property
    def inputs(self) -> list[InputFile]:
        own = [
            file
            for garment in self.garments
            for file in (garment.mesh.file, garment.theirs, *garment.files.values())
            if file
        ]
        return [*self.body.inputs, *own]

    @property
    def digests(self) -> dict[str, str]:
        """What goes into the key, in the parts by which a user would tell one run from the last."""
        body = self.body
        settings = body.fps, body.preroll, body.frames, body.max_frames, body.settings, body.despike, body.playback
        digests = {
            "body": shared_key_of(body.mesh),
            "animation": body.animation.digest,
            **{name: digest for garment in self.garments for name, digest in garment.digests.items()},
            "settings": _key_of_settings(
                *settings, self.settings, self.ignore, self.floor, self.studio_checks, self.first_frame
            ),
            OUTPUT: _key_of_settings(self.output, self.keeps_passing),
            CODE: code_version(*self.code),
        }
        return {name: digest[:10] for name, digest in digests.items()}


_key_of_settings = lru_cache(maxsize=64)(key_of)
