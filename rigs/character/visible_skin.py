"""The skin that is seen in a render, as a solid that cloth may be inside."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from rigs.character.body import Body, Pose
from rigs.character.merging import MergedCharacter
from rigs.geometry.solid import Solid
from rigs.geometry.weld import weld
from solver.geometry.measures import interpolated, length
from solver.geometry.simd_normals import fast_vertex_normals


class Penetrations(NamedTuple):
    probes: np.ndarray  # the numbers of those that are inside
    depths: np.ndarray
    vertices: np.ndarray  # of the collision body, at the closest skin


class VisibleSkin:
    """The pieces of the members' files, each with its holes closed; or, with no members, the collision body.

    A surface that was made round the pieces is not what is seen: they may leave it as they move, and it has stand-ins.
    """

    def __init__(self, body: Body, members: Sequence[MergedCharacter], ignored: np.ndarray) -> None:
        """`ignored` is a mask of the collision body's vertices that cloth may pass through."""
        self._members = members
        self.rest, triangles = body.points, body.triangles
        if self._members:
            sources = [each.body.source for each in members]
            welded = [weld(each.points, each.counts, each.corners) for each in sources]
            parts = zip(welded, members, strict=True)
            triangles = np.vstack([own.vertices[own.triangles] + each.source_rows.start for own, each in parts])
            self.rest = np.vstack([each.placed(each.body.source.points) for each in members])
        self._solid = Solid(self.rest, triangles)
        self.surface, self.closed = self._solid.surface, self._solid.closed
        self.nearest = KDTree(body.points).query(self._solid.closed(self.rest))[1]  # the collision body's vertices
        self.is_ignored = ignored[self.nearest]

    def points_in(self, pose: Pose, cleaned: np.ndarray) -> np.ndarray:
        """Where it is, when the animated and the cleaned collision body are as given."""
        return np.vstack([each.to_source(pose, cleaned) for each in self._members] or [cleaned])

    def penetrations(self, points: np.ndarray, probes: np.ndarray) -> Penetrations:
        depths, vertices = self.surface.depths(self._solid.closed(points), probes)
        inside = np.flatnonzero((vertices >= 0) & ~self.is_ignored[vertices])
        return Penetrations(inside, depths[inside], self.nearest[vertices[inside]])

    def distances(self, points: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """From a pose of it, on either side."""
        found, weights = self.surface.closest(points := self._solid.closed(points), probes)
        return length(probes - interpolated(weights, points[self._solid.triangles[found]]))

    def inflated(self, points: np.ndarray, gap: float) -> np.ndarray:
        """A pose of `surface` that is so far outside the skin."""
        points = self._solid.closed(points)
        return points + gap * fast_vertex_normals(points, self._solid.triangles)
