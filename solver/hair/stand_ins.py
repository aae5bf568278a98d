"""Ellipsoids that stand in for a mesh in the fast mode, and follow it rigidly."""

from collections.abc import Iterator

import numpy as np

from solver.collision.nearby import tree_of
from solver.mesh import norms, vertex_areas

LONGEST, MOST_HALVINGS = 1 / 6, 2  # of the mesh's size: a longer part is halved
COVERED = 0.8  # the share of a part's surface that is inside its ellipsoid
THINNEST = 0.01  # m
CLINGING = 0.03  # m: cloth this near to a part makes it fatter
MARKERS = 24  # vertices whose motion a part follows


class StandIns:
    def __init__(self, points: np.ndarray, triangles: np.ndarray, parts: np.ndarray, cloth: np.ndarray) -> None:
        """`parts` numbers each vertex's, or is negative where there is to be none."""
        areas, surface = vertex_areas(points, triangles) + 1e-12, points.copy()
        if len(cloth):
            distances, nearest = tree_of(cloth).query(points, distance_upper_bound=CLINGING)
            surface[distances < CLINGING] = cloth[nearest[distances < CLINGING]]
        longest = LONGEST * np.ptp(points, axis=0).max()
        pieces = [
            piece
            for part in np.unique(parts[parts >= 0])
            for piece in _halved(points, np.flatnonzero(parts == part), longest, MOST_HALVINGS)
        ]
        centres, axes, radii = map(
            np.array, zip(*(_fitted(surface[each], areas[each]) for each in pieces), strict=True)
        )
        self.sizes = np.pad(radii, ((0, 0), (0, 1))).astype(np.float32)
        self._markers = np.array([each[np.linspace(0, len(each) - 1, MARKERS).astype(int)] for each in pieces])
        middles = points[self._markers].mean(axis=1, keepdims=True)
        self._spread = (points[self._markers] - middles).mT
        self._rest = np.concatenate([axes, centres[:, None] - middles], axis=1)

    def poses(self, points: np.ndarray) -> np.ndarray:
        """(solids, 4, 3): three axes, then the centre."""
        markers = np.nan_to_num(points[self._markers])
        u, _, vt = np.linalg.svd(self._spread @ markers)
        u[..., 2] *= np.linalg.det(u @ vt)[:, None]
        poses = self._rest @ u @ vt
        poses[:, 3] += markers.mean(axis=1)
        return poses


def _halved(points: np.ndarray, vertices: np.ndarray, longest: float, halvings: int) -> Iterator[np.ndarray]:
    """The halves overlap, so that there is no waist between their ellipsoids."""
    extent = np.ptp(own := points[vertices], axis=0)
    if not halvings or extent.max() <= longest:
        yield vertices
        return
    along = (own - own.min(axis=0))[:, extent.argmax()] / extent.max()
    for half in (along < 0.62, along > 0.38):
        yield from _halved(points, vertices[half], longest, halvings - 1)


def _fitted(points: np.ndarray, areas: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A centre, three rows of axes, and the radii."""
    offsets = points - (centre := np.average(points, axis=0, weights=areas))
    variances, axes = np.linalg.eigh(offsets.T * areas @ offsets / areas.sum())
    radii = np.sqrt(3 * np.abs(variances)) + 1e-6
    scale = np.quantile(norms(offsets @ axes / radii), COVERED, weights=areas, method="inverted_cdf")
    return centre, axes.T, np.maximum(radii * scale, THINNEST)
