"""A mesh, or some curves, as their file holds them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rigs.errors import InputError
from rigs.formats.contents.look import Look, ObjectLook, Primvar, object_look
from rigs.formats.contents.material import Material
from rigs.formats.contents.skeleton import Skin
from rigs.formats.contents.space import UNITS, Space
from rigs.limits import check_limit


class Spline(NamedTuple):
    """How curves go through their points, in USD's words."""

    basis: str = "linear"  # or bspline, bezier, catmullRom
    wrap: str = "nonperiodic"  # or pinned, periodic


@dataclass(frozen=True, eq=False)
class SourceMesh:
    """The vertices and polygons of a file, in its own count and order. Caches are written against it.

    With a `spline`, each of the polygons is a curve through its corners.
    """

    path: Path
    points: np.ndarray  # (n, 3); metres and Y up, once `in_space` has been applied
    counts: np.ndarray  # corners of each polygon
    corners: np.ndarray  # the vertex at each corner, polygon after polygon
    uvs: np.ndarray | None = None  # (len(corners), 2)
    skin: Skin | None = None
    space: Space = field(default_factory=Space)  # the file's own units and up axis
    warnings: tuple[str, ...] = ()
    stated: Space | None = None  # the units and up axis that the file's metadata states
    objects: Mapping[str, int] = field(default_factory=dict)  # the vertices of each of its meshes, in order
    props: tuple[str, ...] = ()  # in a skinned file, the objects that no joint moves
    groups: Mapping[str, np.ndarray] = field(default_factory=dict)  # the polygons of each group, subset and object
    materials: Mapping[str, np.ndarray] = field(default_factory=dict)  # the polygons of each material
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)  # (n, 1, 3 or 4) weights and colours, from 0 to 1
    spline: Spline | None = None
    widths: np.ndarray | None = None  # of curves, at each vertex
    look: Callable[[], Look] | None = None  # reads it, which only a cache that holds a look pays for

    def read_look(self) -> Look:
        return self.look() if self.look else self.plain_look()

    def plain_look(self, known: Sequence[Material] = ()) -> Look:
        """A look of its own UVs and groups. Its materials are the `known` ones of their names, or only names."""
        primvars = {} if self.uvs is None else {"st": Primvar("texCoord2f", "faceVarying", self.uvs)}
        by_name = {material.name: material for material in known}
        assignments = [(by_name.get(name) or Material(name), each) for name, each in self.materials.items()]
        return object_look(ObjectLook(len(self.points)), len(self.counts), primvars, assignments, self.groups)

    def look_after(self, change: Callable[[Look], Look]) -> Callable[[], Look]:
        """The `look` of a mesh that is made from this one."""
        return lambda: change(self.read_look())

    def in_space(self, space: Space) -> "SourceMesh":
        """Convert a mesh that a reader has just returned, whose numbers are in `space`."""
        skin = self.skin
        if skin is not None:
            skin = replace(skin, skeleton=replace(skin.skeleton, joints=space.to_world(skin.skeleton.joints)))
        widths = None if self.widths is None else self.widths * UNITS[space.units]
        return replace(self, points=space.to_world(self.points), skin=skin, space=space, widths=widths)

    @property
    def used_points(self) -> np.ndarray:
        return self.points[np.bincount(self.corners, minlength=len(self.points)) > 0]

    def vertices_of(self, polygons: np.ndarray) -> np.ndarray:
        return np.unique(self.corners[np.repeat(np.isin(np.arange(len(self.counts)), polygons), self.counts)])

    def checked(self, name: str = "the mesh") -> "SourceMesh":
        """Refuse arrays that do not describe a mesh."""
        check_limit(self.path, "vertices", len(self.points))
        what = "points of a curve" if self.spline else "corners of a polygon"
        check_limit(self.path, what, self.counts.max(initial=0))
        fewest, parts = (1, "curves") if self.spline else (3, "faces")
        if self.counts.sum() != len(self.corners) or self.counts.min(initial=3) < 0:
            problem = f"the {parts} of {name} need {self.counts.sum()} corners, and it has {len(self.corners)}"
        elif len(wrong := self.corners[(self.corners < 0) | (self.corners >= len(self.points))]):
            problem = f"{name} uses vertex {wrong[0]} of {len(self.points)}"
        elif not (is_finite := (np.abs(self.points) < 1e30).all(axis=1)).all():
            problem = f"vertex {is_finite.argmin()} of {name} is not finite"
        else:
            return self if self.counts.min(initial=3) >= fewest else self.with_polygons(self.counts >= fewest)
        raise InputError.at(self.path, problem, "Export it again")

    def without_holes(self, holes: np.ndarray) -> "SourceMesh":
        """The mesh without the polygons that have these indices."""
        return self.with_polygons(~np.isin(np.arange(len(self.counts)), holes)) if len(holes) else self

    def with_polygons(self, kept: np.ndarray) -> "SourceMesh":
        """The mesh with only the polygons of a mask, and still all of its vertices."""
        at_corners, number = np.repeat(kept, self.counts), np.cumsum(kept) - 1

        def narrowed(sets: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {name: number[each[kept[each]]] for name, each in sets.items() if kept[each].any()}

        return replace(
            self,
            counts=self.counts[kept],
            corners=self.corners[at_corners],
            uvs=None if self.uvs is None else self.uvs[at_corners],
            groups=narrowed(self.groups),
            materials=narrowed(self.materials),
            look=self.look and self.look_after(lambda look: look.taken(kept, at_corners)),
        )


def rewound(counts: np.ndarray) -> np.ndarray:
    """The order of corners that winds every polygon the other way."""
    ends = np.cumsum(counts)
    return np.repeat(2 * ends - counts - 1, counts) - np.arange(counts.sum())


def curves_of(
    path: Path, points: np.ndarray, counts: np.ndarray, spline: Spline | None = None, widths: np.ndarray | None = None
) -> SourceMesh:
    """Curves from runs of points. `widths` may be per point, per end of a segment, per curve, or one for all."""
    spline = spline or Spline()
    if widths is not None and len(widths) != len(points):
        is_valid = len(widths) and counts.sum() == len(points) and counts.min(initial=0) >= 0
        widths = _widths_at_points(widths, counts, spline) if is_valid else None
    return SourceMesh(path, points, counts, np.arange(len(points)), spline=spline, widths=widths)


def _widths_at_points(widths: np.ndarray, counts: np.ndarray, spline: Spline) -> np.ndarray:
    """A Bezier segment ends on every third point. Other unpinned cubic curves have no width at their two ends."""
    if len(widths) == len(counts):
        return np.repeat(widths, counts)
    is_bezier = spline.basis == "bezier"
    ends = (counts + 2) // 3 if is_bezier else counts - 2  # of each curve's segments
    if ends.sum() != len(widths) or ends.min() < 1:
        return np.full(counts.sum(), widths.mean())
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    places = np.clip(within / 3 if is_bezier else within - 1, 0, np.repeat(ends, counts) - 1)
    return np.interp(places + np.repeat(ends.cumsum() - ends, counts), np.arange(len(widths)), widths)
