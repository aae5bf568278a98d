"""Which points are inside the body, and which of those would be seen in a render."""

import numpy as np
from scipy.spatial import KDTree

import solver
from solver.collision.hole_caps import leave_out
from solver.geometry.simd_normals import fast_vertex_normals

DEPTH = 0.002  # m under the skin from which a vertex counts
TOUCHING = 0.003  # m: skin with other skin this near is buried
PINCH = 0.04  # m: this near to buried skin cloth is pinched, and hidden


class PenetrationQuery:
    def __init__(self, rest: np.ndarray, triangles: np.ndarray, ignored: np.ndarray, size: float) -> None:
        self._triangles, self._size = triangles, size
        self.whole = self._collider = solver.Surface(rest, triangles)
        self._closing = None
        if len(ignored):
            self._closing, kept = leave_out(len(rest), triangles, ignored)
            self._collider = solver.Surface(self._closing @ rest, kept)

    def inside(self, body: np.ndarray, points: np.ndarray, depth: float = DEPTH) -> np.ndarray:
        """The points inside the part of a body that cloth collides with, the deepest first."""
        return self._deep(self._collider, body if self._closing is None else self._closing @ body, points, depth)

    def in_ignored(self, body: np.ndarray, points: np.ndarray) -> np.ndarray:
        """A mask of the points inside the ignored parts. Near where they are cut off, the nearest skin is no guide."""
        if self._closing is None or not len(points):
            return np.zeros(len(points), bool)
        return (self.whole.windings(body, points) > 0) & (self._collider.windings(self._closing @ body, points) <= 0)

    def exposed(self, body: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The points inside a body that may overlap itself, but for those that the overlap hides; the deepest first."""
        if not len(under := self._deep(self.whole, body, points)):
            return under
        if not len(under := under[self.whole.windings(body, points[under]) == 1]):
            return under
        return under[~self.pinched(body, points[under])]

    def pinched(self, body: np.ndarray, points: np.ndarray) -> np.ndarray:
        """A mask of the points that are near a place where a body overlaps or touches itself."""
        pinch, low, high = PINCH * self._size, points.min(axis=0), points.max(axis=0)
        buried = self.buried(body, np.flatnonzero(((body > low - pinch) & (body < high + pinch)).all(axis=1)))
        return KDTree(body[buried]).query(points, distance_upper_bound=pinch)[0] <= pinch

    def buried(self, body: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        """Those of a body's own vertices that are inside it, or touch it."""
        probes = body[vertices] + TOUCHING * self._size * fast_vertex_normals(body, self._triangles)[vertices]
        return vertices[self.whole.windings(body, probes) != 0]

    def _deep(self, surface: solver.Surface, body: np.ndarray, points: np.ndarray, least: float = DEPTH) -> np.ndarray:
        if not len(points):
            return np.empty(0, int)
        depth = surface.depths(body, points)[0]
        deep = np.flatnonzero(depth > least * self._size)
        return deep[np.argsort(-depth[deep], kind="stable")]
