"""Keeping the coarse faces of a garment's file from collapsing, when an even sim mesh carries them.

A face that spans a whole fold cannot show it. Its corners come together, and its texture is crushed.
"""

import numpy as np

from rigs.garment.cached_faces import CachedFaces
from rigs.garment.even_mesh import EDGE
from solver.geometry.measures import length, sum_by

COARSE = 4  # of the sim mesh's edges, in a face's mean side
LEAST = 0.7  # of its perimeter at rest, that such a face keeps
MOST_GROWTH = 1.2  # in a round, so that a face with no size, and so no direction, stays put
ROUNDS = 6


class CollapsedFaces:
    def __init__(self, faces: CachedFaces, rest: np.ndarray, is_free: np.ndarray) -> None:
        perimeters = _perimeters(rest[faces.triangles])
        is_coarse = (perimeters > 3 * COARSE * EDGE * faces.scale) & is_free[faces.triangles].all(axis=1)
        self._faces, self._triangles, self._least = faces, faces.triangles[is_coarse], LEAST * perimeters[is_coarse]

    def spread(self, points: np.ndarray, skin: np.ndarray) -> np.ndarray:
        """The points with those faces grown about their centres. No vertex moves further than it is from the skin."""
        moves, triangles = np.zeros_like(points), self._triangles
        for _ in range(ROUNDS):
            corners = points[triangles] + moves[triangles]
            growth = np.minimum(self._least / (_perimeters(corners) + 1e-12), MOST_GROWTH) - 1
            if not (is_small := growth > 0).any():
                break
            outward = corners[is_small] - corners[is_small].mean(axis=1, keepdims=True)
            pushes = outward * growth[is_small, None, None]
            moves += sum_by(triangles[is_small].ravel(), pushes.reshape(-1, 3), len(points))
        if not len(moved := np.unique(triangles[moves[triangles].any(axis=2)])):
            return points
        room = self._faces.skin.distances(skin, points[moved])
        moves[moved] *= np.minimum(room / length(moves[moved]), 1)[:, None]
        return points + moves[self._faces.same]


def _perimeters(corners: np.ndarray) -> np.ndarray:
    return length(corners - corners[:, [1, 2, 0]]).sum(axis=1)
