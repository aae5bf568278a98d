"""Crossings that a body has already in its rest pose."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from solver.collision.surface import Surface
from solver.geometry.graph import mesh_adjacency

MOST_PASSES = 60
PASS_SHARE = 0.15


class RestRepair(NamedTuple):
    """Small crossings, such as a ragged cap's, are smoothed away in every pose. Large ones are left alone."""

    vertices: np.ndarray
    weights: sparse.csr_array  # gives those vertices from all of them
    exempt: np.ndarray  # True around the crossings that are left, such as those between a body's pieces

    def apply(self, points: np.ndarray) -> np.ndarray:
        repaired = np.array(points, float, order="C")
        if len(self.vertices):
            repaired[self.vertices] = self.weights @ points
        return repaired


def rest_repair(points: np.ndarray, triangles: np.ndarray) -> RestRepair:
    surface, links = Surface(points, triangles), mesh_adjacency(triangles, len(points))
    mean = sparse.diags_array(1 / np.maximum(links.sum(axis=1), 1)) @ links

    def crossed(pose: np.ndarray) -> np.ndarray:
        return np.bincount(surface.crossing_vertices(pose), minlength=len(points)) > 0

    identity = sparse.eye_array(len(points), format="csr")
    exempt = np.zeros(len(points), bool)
    for _ in range(2):  # the second time, without those that the first could not mend
        weights, moved, crossing = identity, np.zeros(len(points), bool), crossed(points) & ~exempt
        for _ in range(MOST_PASSES):
            if not crossing.any():
                break
            # One pass more than is needed, so that rounding cannot bring a crossing back.
            step = identity + sparse.diags_array(PASS_SHARE * crossing) @ (mean - identity)
            weights, moved = step @ weights, moved | crossing
            crossing = crossed(weights @ points) & ~exempt
            if not crossing.any():
                weights = step @ weights
        if not crossing.any():
            break
        around = moved | crossing
        for _ in range(MOST_PASSES):
            crossing = around & (links @ crossing + crossing > 0)
        exempt |= links @ (links @ crossing) > 0
    return RestRepair(np.flatnonzero(moved), weights[moved], exempt)
