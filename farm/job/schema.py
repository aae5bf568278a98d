"""The keys of the job file, with their types and defaults."""

import re
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

import rigs
from farm.job.direction import ChecksSection, Direction
from farm.job.fabric import FabricSection
from farm.job.hosts import ClusterSection, FarmSection
from farm.job.section import OneOrMany, Section, Text, fault_at, one_of
from farm.job.where import Where


def _ratio(value: Any) -> Any:
    is_ratio = isinstance(value, str) and re.fullmatch(r"\d{1,9}/[1-9]\d{0,8}", value)
    return float(Fraction(value)) if is_ratio else value


class MeshSection(Section):
    units: Annotated[str, one_of(rigs.UNITS)] | None = None
    up: Annotated[str, one_of(rigs.UP_AXES)] | None = None


class Pin(Section):
    type: Literal["pin"]
    where: Where


class GarmentSection(MeshSection):
    mesh: Text
    fabric: FabricSection = FabricSection()
    constraints: OneOrMany[Pin] = ()
    checks: ChecksSection = ChecksSection()


class CharacterSection(MeshSection):
    body: Text
    wears: Annotated[OneOrMany[Text], Field(min_length=1)]


class FrameRange(Section):
    first: int = Field(default=1, ge=-(2**23), le=2**23)
    last: int | None = None

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return value
        if isinstance(value, str) and (ends := re.fullmatch(r"(-?\d+)\s*(?:[-:\N{EN DASH}]|\.\.)\s*(-?\d+)", value)):
            value = list(ends.groups())
        if not (isinstance(value, list) and len(value) == 2):
            raise ValueError("give the first and last frame, as in 1001-1096, or only {first: 1001}")
        return dict(zip(("first", "last"), value, strict=True))

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.last is not None and self.last < self.first:
            raise ValueError(f"ends on {self.last}, before it starts on {self.first}; give the first frame first")
        return self

    @property
    def count(self) -> int | None:
        return None if self.last is None else self.last - self.first + 1


class StabilitySection(Direction):
    characters: Annotated[OneOrMany[Text], Field(min_length=1)] | None = None
    clips: Annotated[OneOrMany[Text], Field(min_length=1)]
    max_frames: int | None = Field(default=None, ge=1)
    keep: Literal["all", "failures"] = "all"  # whose caches
    sims: dict[Text, Direction] = Field(default_factory=dict)  # by `character/clip`, or a pattern of that


class Role(Direction):
    animation: Text
    check: dict[Text, Text] = Field(default={}, min_length=1)


class ShotSection(Direction):
    cast: dict[Text, Role] = Field(min_length=1)
    frames: FrameRange = FrameRange()


class OutputSection(Section):
    caches: OneOrMany[Annotated[str, one_of(rigs.CACHE_FORMATS)]] = ("usd",)
    body: bool = False
    previews: bool = True

    @field_validator("caches")
    @classmethod
    def _in_any_order(cls, formats: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(formats)))

    @model_validator(mode="after")
    def _body_has_a_format(self) -> Self:
        if self.body and not self.caches:
            raise fault_at("body", "asks for the body's cache, but `caches` lists no format; add one")
        return self


class Job(Direction):
    version: int = 1
    fps: Annotated[float, BeforeValidator(_ratio)] = Field(default=24.0, ge=1, le=1000)
    garments: dict[Text, GarmentSection] = Field(default_factory=dict)
    grooms: dict[Text, Any] = Field(default_factory=dict)
    characters: dict[Text, CharacterSection] = Field(default_factory=dict)
    stability: StabilitySection | None = None
    shots: dict[Text, ShotSection] = Field(default_factory=dict)
    output: OutputSection = OutputSection()
    farm: FarmSection = FarmSection()
    cluster: ClusterSection | None = None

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
