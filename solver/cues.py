"""The per-frame inputs that direct cloth and hair. All is in world space, and a pair is the frame's start and end.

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

    name: str  # identifies it from frame to frame, so that friction keeps its history
    friction: float | None = None  # the fabric's own, unless it is given
    touches: np.ndarray | None = None  # a mask of the vertices that collide with it


@dataclass(frozen=True, kw_only=True, eq=False)
class Prop(Obstacle):
    """A plane faces along its own Y. A box with a `radius` is grown by it, which makes spheres and capsules too."""

    shape: Shape
    poses: Pair  # (3, 4) rigid transforms
    reach: tuple[float, float, float] = (0, 0, 0)  # m from its centre, along its own axes
    radius: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class MeshProp(Obstacle):
    """A closed mesh, wound outward. Under one name, `rest` and `triangles` never change."""

    rest: np.ndarray
    triangles: np.ndarray
    points: Samples


class Hold(NamedTuple):
    """A target constraint: springs that pull vertices to moving places."""

    vertices: np.ndarray
    places: Samples
    strengths: np.ndarray  # from 0, through a soft spring, to 1 for a pin
    normals: np.ndarray | None = None  # if given, it pulls only along these, and the vertices may slide
    gives_way: bool = False  # whether the skin's contact wins over it


class Links(NamedTuple):
    """Vertices that are each kept within a range of distances from a point on other cloth."""

    vertices: np.ndarray
    corners: np.ndarray  # (links, 3)
    weights: np.ndarray  # of those
    least: np.ndarray
    most: np.ndarray
    strengths: np.ndarray


class Fields(NamedTuple):
    """Force fields, each with a value for every vertex."""

    acceleration: np.ndarray  # m/s²
    wind: np.ndarray  # m/s
    drag: np.ndarray  # 1/s, at which the velocity approaches `flow`
    flow: np.ndarray  # m/s
    pressure: np.ndarray  # Pa, along the normals


class Passage(NamedTuple):
    """A collision filter: masks of some cloth, and of the vertices that it passes through."""

    cloth: np.ndarray
    through: np.ndarray


def passing(passages: Sequence[Passage], first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which rows of two arrays of cloth vertices may pass through each other."""
    may = np.zeros(len(first), bool)
    for cloth, through in passages:
        for one, other in ((first, second), (second, first)):
            may |= cloth[one].any(axis=1) & through[other].any(axis=1)
    return may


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
    carry: np.ndarray | None = None  # (3, 4): a rigid motion that is applied to the cloth with no inertia
    time_scale: float = 1.0  # multiplies the simulated duration of the frame
    subframes: int = 1  # if over 1, `Cloth.between` has the cloth at even steps through the frame

    def felt(self, samples: Samples) -> Samples:
        """Moving points relative to the cloth, which has the whole of `carry` applied at the start of the frame."""
        if self.carry is None:
            return samples
        shifts = (points @ (self.carry[:, :3].T - np.eye(3)) + self.carry[:, 3] for points in samples)
        remaining = np.linspace(1, 0, len(samples))
        return [points + left * shift for points, shift, left in zip(samples, shifts, remaining, strict=True)]

    def felt_poses(self, poses: Pair, origin: np.ndarray) -> Pair:
        """As `felt`, for (..., 3, 4) poses, and relative to an origin."""
        carry = np.eye(3, 4) if self.carry is None else self.carry
        start, end = carry[:, :3] @ poses[0], poses[1].astype(float)
        start[..., 3] += carry[:, 3]
        for pose in (start, end):
            pose[..., 3] -= origin
        return start, end


def during(samples: Samples, share: float) -> np.ndarray:
    """The samples interpolated at a fraction of the frame."""
    at = min(int(place := share * (len(samples) - 1)), len(samples) - 2)
    return samples[at] + (samples[at + 1] - samples[at]) * samples[at].dtype.type(place - at)


NO_CUES = Cues()
