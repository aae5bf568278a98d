"""How a sim is run and judged. The job says so for all; a shot, a role or a stability sim may say otherwise."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PlainValidator, WithJsonSchema

import rigs
from farm.job.controls import FAMILIES, OFF, Controls
from farm.job.fixes import FIXES, Fix
from farm.job.frames import FrameRange, Rate
from farm.job.keyframes import Animated, is_keyframed
from farm.job.kinds import of_kind
from farm.job.section import OneOrMany, Region, Section, Text, Vector, one_of
from farm.store.plugins import plugin_checks
from rigs.character.humanoid.roles import ROLES
from solver import BodySettings, ClothSettings

MAX_PREROLL = 10_000

_CLOTH, _BODY, _PREROLL = ClothSettings(), BodySettings(), rigs.Preroll()

Changes = dict[str, Any]  # keys of `SimSettings`, as a job file has them
Joints = dict[Annotated[str, one_of(ROLES)], Annotated[OneOrMany[Text], Field(min_length=1)]]


class PrerollSection(Section):
    blend: int = Field(default=_PREROLL.blend, ge=0, le=MAX_PREROLL)
    settle: int = Field(default=_PREROLL.settle, ge=0, le=MAX_PREROLL)


class BodySolverSection(Section):
    scaled_defaults = ("gap",)

    model: Literal["skin", "flesh"] = _BODY.model
    gap: float = Field(default=_BODY.gap, gt=0, le=0.1)


class SolverSection(Animated):
    fixed = ("threads",)
    scaled_defaults = ("thickness", "body_offset", "freeze_speed", "freeze_distance")

    quality: Literal["draft", "normal", "final"] = _CLOTH.quality
    substeps: int = Field(default=_CLOTH.substeps, ge=1, le=1000)
    thickness: float = Field(default=_CLOTH.thickness, gt=0, le=0.1)
    body_offset: float = Field(default=_CLOTH.body_offset, gt=0, le=0.1)
    self_contact: bool = _CLOTH.self_contact
    gravity: tuple[float, float, float] = _CLOTH.gravity
    freeze_speed: float = Field(default=_CLOTH.freeze_speed, ge=0, le=10)
    freeze_distance: float = Field(default=_CLOTH.freeze_distance, ge=0, le=0.1)
    ignore: OneOrMany[Region] = ()
    threads: int = Field(default=1, ge=1, le=256)
    body: BodySolverSection = BodySolverSection()


def _limit_over(least: float) -> PlainValidator:
    def check(value: Any) -> float | str:
        if str(value).lower() in (OFF, "false", "no"):
            return OFF
        try:
            if least < (number := float(value)) < math.inf:
                return number
        except (TypeError, ValueError):
            pass
        raise ValueError(f"must be a number over {least:g}, with no unit, or off; but is {str(value)[:60]!r}")

    return PlainValidator(check)


_NUMBER_OR_OFF = WithJsonSchema({"anyOf": [{"type": "number"}, {"enum": [OFF, False]}]})
_Limit = Annotated[Any, _limit_over(0), _NUMBER_OR_OFF]
_Ratio = Annotated[Any, _limit_over(1), _NUMBER_OR_OFF]


class ChecksSection(Animated):
    """Limits in place of those that follow from the fabric, the character's size and the frame rate."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, _Limit] = Field(init=False)  # the limits of plug-in checks

    explode: float | None = Field(default=None, gt=0)  # cannot be off: no other check means anything after it
    snag: _Ratio = None
    stretch: _Ratio = None
    jitter: _Limit = None
    pop: _Limit = None
    ooze: _Limit = None
    poke_through: _Limit = None
    tangle: _Limit = None
    slip: _Limit = None

    @classmethod
    def more_keys(cls) -> list[str]:
        return [check.kind for check in plugin_checks()]


class ClipSection(Section):
    frames: FrameRange | None = None
    fps: Rate | None = None
    units: Annotated[str, one_of(rigs.UNITS)] | None = None
    up: Annotated[str, one_of(rigs.UP_AXES)] | None = None
    in_place: bool = False
    level: bool = True


class PlaceSection(Animated):
    move: Vector = (0, 0, 0)
    turn: float = 0.0  # degrees about the vertical, where the character starts


class SimSettings(Controls):
    clip: ClipSection = ClipSection()
    joints: Joints = Field(default_factory=dict)
    place: PlaceSection | None = None
    loop: bool = False
    cuts: OneOrMany[int] = ()
    layers: tuple[OneOrMany[Text], ...] = ()
    fixes: OneOrMany[Annotated[Fix, of_kind(FIXES)]] = ()
    solver: SolverSection = SolverSection()
    preroll: PrerollSection = PrerollSection()
    despike: bool = False
    checks: ChecksSection = ChecksSection()
    repair: bool | None = None  # shots are repaired, and stability sims are not

    def changes(self) -> Changes:
        """The keys that this section itself sets. Its own `model_dump` would build a schema for each subclass."""
        SimSettings.model_rebuild()
        return SimSettings.__pydantic_serializer__.to_python(self, mode="json", exclude_unset=True)

    def changed(self, *layers: Changes) -> "SimSettings":
        return SimSettings.model_validate(merged(self.changes(), *layers))


def merged(*layers: Mapping[str, Any]) -> Changes:
    """Later layers win, key by key at every depth; but keyframes, and each named control, are replaced whole."""
    result: Changes = {}
    for layer in layers:
        for key, value in layer.items():
            below = result.get(key)
            if isinstance(value, Mapping) and isinstance(below, Mapping) and not is_keyframed(value):
                value = {**below, **value} if key in FAMILIES else merged(below, value)
            result[key] = value
    return result
