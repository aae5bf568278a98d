"""A body or a prop as a closed mesh, and the probes that are inside it."""

from typing import NamedTuple

import numpy as np

import solver
from solver.collision.probes import Probes
from solver.geometry.measures import interpolated, length


class Sunk(NamedTuple):
    """Probes that are inside a closed mesh, the deepest first."""

    probes: np.ndarray
    depths: np.ndarray
    vertices: np.ndarray  # of that mesh, at its closest point


class ClosedMesh:
    def __init__(self, surface: solver.Surface) -> None:
        self.surface, self.triangles = surface, surface.bvh.triangles
        self._in_bvh = np.argsort(surface.bvh.original)

    def sunk(self, points: np.ndarray, probes: Probes, least: float) -> Sunk:
        """The probes that are more than `least` under this pose of it."""
        if not len(inside := probes.inside(points, self.triangles)):
            return Sunk(inside, np.empty(0), inside)
        feet, vertices = self.closest(points, places := probes.places(inside))
        depths = length(feet - places)
        deep = np.argsort(-depths, kind="stable")[: np.count_nonzero(depths > least)]
        return Sunk(inside[deep], depths[deep], vertices[deep])

    def closest(self, points: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The closest point of this pose to each place, and the vertex that is nearest to that."""
        found, weights = self.surface.closest(points, places)
        corners = self.triangles[self._in_bvh[found]]
        return interpolated(weights, points[corners]), corners[np.arange(len(places)), weights.argmax(axis=1)]
