"""The units that the solvers work in, in which a character of any size is as large as a person.

Margins, tolerances and step limits are constants for a person. For another size, every input is converted by its
dimensions, and the results are converted back, so gravity, air and fabrics act as they do in true metres.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from solver.cues import Cues, Fields, MeshProp, Prop

_Value = TypeVar("_Value")
Dimensions = tuple[int, int, int]  # the powers of length, time and mass

LENGTH, TIME, RATE, SPEED, ACCELERATION = (1, 0, 0), (0, 1, 0), (0, -1, 0), (1, -1, 0), (1, -2, 0)
PRESSURE, TENSION, TORQUE = (-1, -2, 1), (0, -2, 1), (2, -2, 1)
AREA_DENSITY, DENSITY = (-2, 0, 1), (-3, 0, 1)

# A drag coefficient multiplies the density of air, which is a constant inside, so it is converted as a density.
DIMENSIONS: dict[str, dict[Dimensions, tuple[str, ...]]] = {
    "Fabric": {
        AREA_DENSITY: ("density",),
        TENSION: ("warp", "weft", "shear"),
        TORQUE: ("bend",),
        TIME: ("damping", "shear_damping", "bend_damping"),
        DENSITY: ("drag",),
        LENGTH: ("offset", "self_offset"),
    },
    "Fibre": {
        LENGTH: ("diameter",),
        DENSITY: ("density", "drag"),
        PRESSURE: ("youngs_modulus", "shear_modulus"),
        TIME: ("damping",),
    },
    "Garment": {LENGTH: ("points", "flat", "bent_as")},
    "ClothSettings": {
        LENGTH: ("thickness", "body_offset", "freeze_distance"),
        SPEED: ("freeze_speed",),
        ACCELERATION: ("gravity",),
    },
    "HairSettings": {LENGTH: ("offset", "layering"), ACCELERATION: ("gravity",), RATE: ("hair_friction",)},
    "Prop": {LENGTH: ("reach", "radius")},
}
FIELD_DIMENSIONS = ACCELERATION, SPEED, RATE, SPEED, PRESSURE


@dataclass(frozen=True)
class Units:
    length: float = 1.0  # m: the character's size over a person's

    def __post_init__(self) -> None:
        if not 0 < self.length < np.inf:
            raise ValueError(f"a scale must be a number over 0, but is {self.length}")

    @property
    def time(self) -> float:
        """In s. Small things fall their own size sooner, so they need shorter steps (Froude's scaling).

        A giant keeps a person's steps, since it may be animated as fast as a person.
        """
        return min(self.length, 1.0) ** 0.5

    @property
    def mass(self) -> float:
        """In kg. The forces of contacts are constants, and must match what loads them most.

        On a doll that is a fabric's stretch stiffness, and on a giant its weight. That one keeps its number.
        """
        return max(self.time**2, self.length**2)

    def inward(self, value: Any, dimensions: Dimensions = LENGTH) -> Any:
        """A number, a tuple or an array in SI, in these units. None stays None."""
        return self._times(value, 1 / self._unit(dimensions))

    def outward(self, value: Any, dimensions: Dimensions = LENGTH) -> Any:
        """A number, a tuple or an array in these units, in SI."""
        return self._times(value, self._unit(dimensions))

    def converted(self, value: _Value) -> _Value:
        """A dataclass of one of the types in `DIMENSIONS`, in these units."""
        if self.length == 1:
            return value
        table = next(DIMENSIONS[kind.__name__] for kind in type(value).__mro__ if kind.__name__ in DIMENSIONS)
        changes = {name: self.inward(getattr(value, name), each) for each, names in table.items() for name in names}
        return replace(value, **changes)  # type: ignore[type-var]

    def cues(self, cues: Cues) -> Cues:
        """A frame's cues, in these units."""
        if self.length == 1:
            return cues
        return replace(
            cues,
            props=[*map(self._prop, cues.props)],
            holds=[hold._replace(places=self.all_inward(hold.places)) for hold in cues.holds],
            links=[each._replace(least=self.inward(each.least), most=self.inward(each.most)) for each in cues.links],
            fields=cues.fields and Fields(*map(self.inward, cues.fields, FIELD_DIMENSIONS)),
            carry=None if cues.carry is None else self._pose(cues.carry),
        )

    def all_inward(self, points: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [*map(self.inward, points)]

    def _prop(self, prop: Prop | MeshProp) -> Prop | MeshProp:
        if isinstance(prop, MeshProp):
            return replace(prop, rest=self.inward(prop.rest), points=self.all_inward(prop.points))
        return replace(self.converted(prop), poses=(self._pose(prop.poses[0]), self._pose(prop.poses[1])))

    def _pose(self, pose: np.ndarray) -> np.ndarray:
        return pose / [1, 1, 1, self.length]

    def _unit(self, dimensions: Dimensions) -> float:
        return self.length ** dimensions[0] * self.time ** dimensions[1] * self.mass ** dimensions[2]

    def _times(self, value: Any, factor: float) -> Any:
        if value is None or self.length == 1:
            return value
        product = np.multiply(value, factor, dtype=float)
        return tuple(product.tolist()) if isinstance(value, tuple) else product if product.ndim else float(product)
