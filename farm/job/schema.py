"""The keys of the job file, with their types and defaults."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

import rigs
from farm.job.direction import ChecksSection, Direction, Joints
from farm.job.fabric import FabricSection
from farm.job.frames import FrameRange, Rate
from farm.job.hosts import ClusterSection, FarmSection
from farm.job.output import OutputSection
from farm.job.section import File, OneOrMany, Section, Text, fault_at, one_of
from farm.job.where import Where


class MeshSection(Section):
    units: Annotated[str, one_of(rigs.UNITS)] | None = None
    up: Annotated[str, one_of(rigs.UP_AXES)] | None = None
    parts: OneOrMany[Text] = ()


class Pin(Section):
    type: Literal["pin"]
    where: Where


class GarmentSection(MeshSection):
    mesh: File
    weld: float | None = Field(default=None, ge=0, le=0.05)
    trim: Literal["carry", "simulate"] = "carry"
    fabric: FabricSection = FabricSection()
    constraints: OneOrMany[Pin] = ()
    checks: ChecksSection = ChecksSection()


class CharacterSection(MeshSection):
    body: File
    joints: Joints = Field(default_factory=dict)
    wears: Annotated[OneOrMany[Text], Field(min_length=1)]


class StabilitySection(Direction):
    characters: Annotated[OneOrMany[Text], Field(min_length=1)] | None = None
    clips: Annotated[OneOrMany[File], Field(min_length=1)]
    max_frames: int | None = Field(default=None, ge=1)
    keep: Literal["all", "failures"] = "all"  # whose caches
    sims: dict[Text, Direction] = Field(default_factory=dict)  # by `character/clip`, or a pattern of that


class Role(Direction):
    animation: File
    check: dict[Text, File] = Field(default={}, min_length=1)


class ShotSection(Direction):
    cast: dict[Text, Role] = Field(min_length=1)
    frames: FrameRange = FrameRange()


class Job(Direction):
    version: int = 1
    fps: Rate = 24.0
    garments: dict[Text, GarmentSection] = Field(default_factory=dict)
    grooms: dict[Text, Any] = Field(default_factory=dict)
    characters: dict[Text, CharacterSection] = Field(default_factory=dict)
    stability: StabilitySection | None = None
    shots: dict[Text, ShotSection] = Field(default_factory=dict)
    output: OutputSection = OutputSection()
    farm: FarmSection = FarmSection()
    cluster: ClusterSection | None = None

    @classmethod
    def more_keys(cls) -> tuple[str]:
        return ("include",)

    @model_validator(mode="before")
    @classmethod
    def _is_merged(cls, value: Any) -> Any:
        if "include" in value:
            raise fault_at("include", "is read before any --set; write it in the job file")
        return value

    @field_validator("version")
    @classmethod
    def _is_readable(cls, version: int) -> int:
        if version != 1:
            raise ValueError(f"this release reads version 1, not {version}; set it to 1, or upgrade drapefarm")
        return version

    @field_validator("grooms")
    @classmethod
    def _has_no_hair(cls, grooms: dict[str, Any]) -> dict[str, Any]:
        if grooms:
            raise ValueError("hair is not built yet; remove `grooms`, and their names from `wears`")
        return grooms
