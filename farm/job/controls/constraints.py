"""A garment's `constraints`, which hold it to the body and to other cloth, and its `alterations`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from farm.job.controls.control import Control
from farm.job.keyframes import at
from farm.job.section import File, Vector
from farm.job.where import Share, Where

Distance = Annotated[float, Field(ge=0, le=10)]
Scale = Annotated[float, Field(ge=0.2, le=5)]


class Constraint(Control):
    strength: Share = 1.0


class Pin(Constraint):
    """Fixes cloth to the skin under it."""

    type: Literal["pin"]
    where: Where


class Slide(Constraint):
    """Keeps cloth at its height over the skin, and leaves it free along the skin."""

    type: Literal["slide"]
    where: Where


class Follow(Constraint):
    """Springs toward the cloth rig, or toward a cache."""

    type: Literal["follow"]
    strength: Share = 0.3
    speed: float | None = Field(default=None, gt=0)  # m/s at which they may draw the cloth in
    cache: File | None = Field(default=None, exclude_if=lambda name: name is None)  # so that older digests stand


class Link(Constraint):
    """Joins each of its vertices to the point of other cloth that is nearest at rest."""

    to: Where | None = None
    within: Distance = 10.0  # cloth that is further apart at rest is not joined


class Glue(Link):
    type: Literal["glue"]
    where: Where
    strength: Share = 0.8
    within: Distance = 0.05

    @model_validator(mode="after")
    def _has_a_use_for_within(self) -> Self:
        if "within" in self.model_fields_set and not self.to:
            raise ValueError("has a `within`, which is for glue `to` other cloth; add that, or take it out")
        return self


class SeamLink(Link):
    type: Literal["seam"]
    where: Where
    to: Where
    length: Distance = 0.005


class Button(Link):
    fixed = ("place",)

    type: Literal["button"]
    place: Vector  # on the rest pose
    length: Distance = 0.006


class DistanceLimit(Link):
    type: Literal["limit"]
    where: Where
    to: Where
    least: Distance = 0.0
    most: Distance = 10.0

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if not {"least", "most"} & self.model_fields_set:
            raise ValueError("limits nothing; give it a `least` or a `most` distance")
        if at(self.least, 0) > at(self.most, 0):
            raise ValueError("has a `least` that is over its `most`; swap them")
        return self


CONSTRAINTS = (Pin, Glue, Slide, Follow, SeamLink, Button, DistanceLimit)


class Alteration(Control):
    fixed = ("curve",)

    warp: tuple[Scale, Scale] = (1, 2)  # the least and the most, as shares of the rest length
    weft: tuple[Scale, Scale] = (1, 2)
    curve: Annotated[tuple[Vector, ...], Field(min_length=2)] | None = None  # on the skin at rest; else the cloth rig

    @model_validator(mode="after")
    def _has_ranges(self) -> Self:
        if any(least > most for least, most in (at(self.warp, 0), at(self.weft, 0))):
            raise ValueError("has a range that runs backward; give the least first")
        return self
