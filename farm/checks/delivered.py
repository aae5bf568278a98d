"""What a sim delivers, as the checks are given it: the meshes of its caches, and the body as it is rendered."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from farm.frame import Frame
from rigs.character.visible_skin import VisibleSkin
from rigs.formats.contents.camera import CameraView
from solver.cues import MeshProp


class Affected(NamedTuple):
    """The part of a garment or groom that has a fault on one frame."""

    share: float  # % of its area, or of its length
    vertices: np.ndarray  # of its sim mesh or its guides
    obstacle: str | None = None  # the collider or the other character that it is inside, by its key in the job


UNAFFECTED = Affected(0.0, np.empty(0, int))


def most_affected(found: Iterable[Affected]) -> Affected:
    return max(found, key=lambda each: each.share, default=UNAFFECTED)


class DeliveredMesh(NamedTuple):
    """One cache of a garment or groom. A curve's segments are triangles whose last two corners are the same."""

    rest: np.ndarray
    triangles: np.ndarray
    points_on: Callable[[Frame], np.ndarray]
    drivers: np.ndarray  # for each point, the nearest vertex of the sim mesh or of the guides
    is_tucked: np.ndarray | None = None  # the faces that may be inside the body; by default, those that are at rest
    is_skinned: np.ndarray | None = None  # the faces that follow the body's own skinning

    @property
    def is_curves(self) -> bool:
        return bool(self.triangles[0, 1] == self.triangles[0, 2])


class RenderedSkin(NamedTuple):
    solid: VisibleSkin
    points_on: Callable[[Frame], np.ndarray]
    is_union: bool  # the collision body is only a surface round it, and says little of where it is


class ShotView(NamedTuple):
    """A shot's camera, and the bodies of its other sims, in this sim's space."""

    view_on: Callable[[Frame], CameraView]
    resolution: tuple[int, int]
    others_on: Callable[[Frame], Sequence[MeshProp]]


@dataclass(frozen=True)
class Delivered:
    """What is left out is delivered as it was simulated."""

    meshes: Mapping[str, Sequence[DeliveredMesh]] = field(default_factory=dict)  # by garment or groom
    skin: RenderedSkin | None = None
    crossed: Mapping[str, Callable[[Frame], Affected]] = field(default_factory=dict)  # for each remeshed garment
    shot: ShotView | None = None
