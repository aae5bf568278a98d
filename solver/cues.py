"""What directs cloth through one frame. All is in the world, and a pair is the frame's start and its end.

Vertices are numbered through all the garments, one after another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

Pair = tuple[np.ndarray, np.ndarray]
Samples = Sequence[np.ndarray]  # a pair, or more at even steps through the frame
Shape = Literal["plane", "box", "ellipsoid"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Obstacle:
    """Something besides the body that cloth rests on. It never presses cloth into the skin."""

    name: str  # by which friction knows it from frame to frame
    friction: float | None = None  # the fabric's own, unless it is given
    touches: np.ndarray | None = None  # a mask of the vertices that feel it


@dataclass(frozen=True, kw_only=True, eq=False)
class Prop(Obstacle):
    """A plane faces along its own Y. A box with a `radius` is grown by it, which makes spheres and capsules too."""

    shape: Shape
    poses: Pair  # (3, 4) rigid transforms
    reach: tuple[float, float, float] = (0, 0, 0)  # m from its centre, along its own axes
    radius: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class MeshProp(Obstacle):
    """Closed and wound outward. Under one name, `rest` and `triangles` never change."""

    rest: np.ndarray
    triangles: np.ndarray
    points: Samples


class Hold(NamedTuple):
    """Vertices that are carried."""

    vertices: np.ndarray
    places: Samples
    strengths: np.ndarray  # from 0, through a soft spring, to 1 for a pin
    normals: np.ndarray | None = None  # if it holds them only along these, and lets them slide
    gives_way: bool = False  # to the skin


class Links(NamedTuple):
    """Vertices that are each kept within a range of distances from a point on other cloth."""

    vertices: np.ndarray
    corners: np.ndarray  # (links, 3)
    weights: np.ndarray  # of those
    least: np.ndarray
    most: np.ndarray
    strengths: np.ndarray


class Fields(NamedTuple):
    """Each has a value for every vertex."""

    acceleration: np.ndarray  # m/s²
    wind: np.ndarray  # m/s
    drag: np.ndarray  # 1/s, toward
    flow: np.ndarray  # this velocity
    pressure: np.ndarray  # Pa, along the normals


class Passage(NamedTuple):
    """Masks of some cloth, and of the vertices that it passes through."""

    cloth: np.ndarray
    through: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False)
class Cues:
    props: Sequence[Prop | MeshProp] = ()
    holds: Sequence[Hold] = ()
    links: Sequence[Links] = ()
    scales: np.ndarray | None = None  # (vertices, 2): of the rest lengths, along weft and warp
    fields: Fields | None = None
    pins: np.ndarray | None = None  # the strength of every vertex's pin, where it has one
    through_body: Sequence[Passage] = ()
    through_cloth: Sequence[Passage] = ()
    carry: np.ndarray | None = None  # (3, 4): a rigid motion that the cloth makes without feeling it
    time_scale: float = 1.0  # of the frame's duration, as the cloth feels it
    subframes: int = 1  # with more, `Cloth.between` has the cloth at even steps through the frame

    def felt(self, samples: Samples) -> Samples:
        """Moving points as the cloth meets them: at the frame's start, it has already been carried all of its way."""
        if self.carry is None:
            return samples
        shifts = (points @ (self.carry[:, :3].T - np.eye(3)) + self.carry[:, 3] for points in samples)
        return [
            points + left * shift
            for points, shift, left in zip(samples, shifts, np.linspace(1, 0, len(samples)), strict=True)
        ]

    def felt_poses(self, poses: Pair, origin: np.ndarray) -> Pair:
        """Likewise for (..., 3, 4) poses, and from an origin."""
        carry = np.eye(3, 4) if self.carry is None else self.carry
        start, end = carry[:, :3] @ poses[0], poses[1].astype(float)
        start[..., 3] += carry[:, 3]
        for pose in (start, end):
            pose[..., 3] -= origin
        return start, end


def during(samples: Samples, share: float) -> np.ndarray:
    """At a share of the frame."""
    at = min(int(place := share * (len(samples) - 1)), len(samples) - 2)
    return samples[at] + (samples[at + 1] - samples[at]) * samples[at].dtype.type(place - at)


NO_CUES = Cues()
