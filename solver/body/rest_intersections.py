"""Crossings that a body has already in its rest pose."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from solver.collision.kd_tree import build_kd_tree
from solver.collision.surface import Surface
from solver.geometry.graph import mesh_adjacency

MOST_PASSES = 60
PASS_SHARE = 0.15
NEAR = 0.03  # m around a crossing, within which smoothing can make another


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
    surface, exempt = Surface(points, triangles), np.zeros(len(points), bool)
    links, at_rest = mesh_adjacency(triangles, len(points)), _crossed(surface, points)
    for _ in range(2):  # the second time, without those that the first could not mend
        weights, moved = _smoothing(points, triangles, links, at_rest & ~exempt, exempt)
        if not moved.any() or not (crossing := _crossed(surface, weights @ points) & ~exempt).any():
            break
        around = moved | crossing
        for _ in range(MOST_PASSES):
            crossing = around & (links @ crossing + crossing > 0)
        exempt |= links @ (links @ crossing) > 0
    return RestRepair(np.flatnonzero(moved), weights[moved], exempt)


def _smoothing(
    points: np.ndarray, triangles: np.ndarray, links: sparse.csr_array, crossing: np.ndarray, exempt: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """The matrix that smooths skin for as long as it crosses, and which vertices that moves."""
    weights, moved = sparse.eye_array(len(points), format="csr"), np.zeros(len(points), bool)
    if not crossing.any():
        return weights, moved
    is_near = build_kd_tree(points[crossing]).query(points, distance_upper_bound=NEAR)[0] < NEAR
    nearby = Surface(points, triangles[is_near[triangles].any(axis=1)])
    to_mean = sparse.diags_array(PASS_SHARE / np.maximum(links.sum(axis=1), 1)) @ links - PASS_SHARE * weights
    for _ in range(MOST_PASSES):
        step = sparse.diags_array(crossing, dtype=float, format="csr") @ to_mean
        weights, moved = weights + step @ weights, moved | crossing
        if not (crossing := _crossed(nearby, weights @ points) & ~exempt).any():
            return weights + step @ weights, moved  # one pass more, so that rounding cannot bring a crossing back
    return weights, moved


def _crossed(surface: Surface, points: np.ndarray) -> np.ndarray:
    return np.bincount(surface.crossing_vertices(points), minlength=len(points)) > 0
