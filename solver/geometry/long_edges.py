"""Splitting a mesh's long edges without changing its shape."""

import numpy as np
from scipy import sparse

from solver.geometry.edge_splitting import cut_triangles
from solver.geometry.measures import dot, length, unit
from solver.geometry.simd_normals import fast_vertex_normals
from solver.geometry.topology import sides, unique_edges

SHARP = 0.75  # the cosine between a vertex's normal and one of its faces', under which it is on a crease
FINER = 2.5  # how many times shorter edges must be beside a crease


def split_long_edges(points: np.ndarray, triangles: np.ndarray, longest: float) -> tuple[sparse.csr_array, np.ndarray]:
    """The weights that give the new mesh's vertices from the old ones, which come first, and its triangles.

    Beside a sharp crease edges are shorter, so that the faces on each side of it keep normals of their own.
    """
    weights = sparse.eye_array(len(points), format="csr")
    while True:
        corners = points.take(triangles.T, axis=0)
        spans = np.roll(corners, -1, axis=0) - corners
        normals = fast_vertex_normals(points, triangles).take(triangles.T, axis=0)
        is_sharp = np.zeros(len(points), bool)
        is_sharp[triangles.T[dot(normals, unit(np.cross(spans[0], spans[1]))) < SHARP]] = True
        at_crease = is_sharp[triangles]
        lengths = length(spans).T * np.where(at_crease | np.roll(at_crease, -1, axis=1), FINER, 1)
        split = lengths > max(longest, 0.7 * lengths.max())  # the longest first, which keeps triangles in shape
        if not split.any():
            return weights, triangles
        cut = split.any(axis=1)
        edges, edge_of = unique_edges(sides(triangles[cut])[split[cut].ravel()])
        middles = np.full(split.shape, -1)
        middles[split] = len(points) + edge_of
        tails, heads = edges.T
        points = np.vstack([points, (points[tails] + points[heads]) / 2])
        weights = sparse.vstack([weights, (weights[tails] + weights[heads]) / 2], format="csr")
        triangles = np.vstack([triangles[~cut], cut_triangles(triangles[cut], middles[cut])])
