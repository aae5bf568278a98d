"""How points lie over a body's skin."""

from typing import NamedTuple

import numpy as np

from solver import Surface
from solver.geometry.measures import interpolated, length, unit, vertex_normals


class OverSkin(NamedTuple):
    foot: np.ndarray  # the closest point on the skin
    away: np.ndarray  # the unit vector along which the height grows
    height: np.ndarray  # m, negative inside the body, and infinite over skin that nothing collides with
    vertex: np.ndarray  # the corner nearest to the foot


class RestSkin:
    """A closed body in its rest pose. Cloth may pass through its `ignored` vertices."""

    def __init__(self, points: np.ndarray, triangles: np.ndarray, ignored: np.ndarray | None = None) -> None:
        self.points, self.triangles, self._surface = points, triangles, Surface(points, triangles)
        self._normals = vertex_normals(points, triangles)
        self.ignored = np.empty(0, int) if ignored is None else ignored
        self._is_ignored = np.isin(triangles, self.ignored).sum(axis=1) > 0

    def under(self, probes: np.ndarray) -> OverSkin:
        triangle, weights = self._surface.closest(self.points, probes)
        corners = self.triangles[triangle]
        foot, sign = interpolated(weights, self.points[corners]), np.where(self.contains(probes), -1, 1)
        away = unit(sign[:, None] * (probes - foot) + 1e-5 * interpolated(weights, self._normals[corners]))
        height = np.where(self._is_ignored[triangle], np.inf, sign * length(probes - foot))
        return OverSkin(foot, away, height, self.triangles[triangle, weights.argmax(axis=1)])

    def contains(self, probes: np.ndarray) -> np.ndarray:
        return self._surface.contains(self.points, probes)

    def depths(self, probes: np.ndarray) -> np.ndarray:
        """How far each probe is inside the body, or 0. It is quick where few are inside."""
        depths, inside = np.zeros(len(probes)), self.contains(probes)
        depths[inside] = np.maximum(-self.under(probes[inside]).height, 0)
        return depths
