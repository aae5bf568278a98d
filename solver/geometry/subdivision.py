"""Subdivision, as a matrix that gives the new vertices from the old."""

import numpy as np
from scipy import sparse

from solver.geometry.edge_splitting import cut_triangles
from solver.geometry.graph import adjacency
from solver.geometry.smoothing import averaging_matrix
from solver.geometry.topology import edge_keys, neighbouring_corners, sides, unique_edges


def subdivide(
    vertices: int, counts: np.ndarray, corners: np.ndarray, scheme: str
) -> tuple[sparse.csr_array, np.ndarray]:
    """One level of Loop's scheme on triangles, or Catmull and Clark's: the matrix and the corners."""
    face = np.repeat(np.arange(len(counts)), counts)
    after, before = neighbouring_corners(counts)
    keys = edge_keys(corners, corners[after])
    _, first, edge, sharing = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    ends, is_border = np.concatenate([corners[first], corners[after[first]]]), sharing != 2
    each_edge = np.tile(np.arange(len(first)), 2)
    middles, own = averaging_matrix(each_edge, ends, (len(first), vertices)), sparse.eye_array(vertices, format="csr")
    centres = averaging_matrix(face, corners, (len(counts), vertices))
    beside = averaging_matrix(edge, face, (len(first), len(counts))) @ centres
    around = averaging_matrix(ends, each_edge, (vertices, len(first))) @ middles
    valence = np.maximum(np.bincount(ends, minlength=vertices), 1)
    if scheme == "loop":
        pull = 2 * (5 / 8 - (3 / 8 + np.cos(2 * np.pi / valence) / 4) ** 2)
        inner, between = _scaled(1 - pull, own) + _scaled(pull, around), middles / 4 + beside * 0.75
    else:
        faces = averaging_matrix(corners, face, (vertices, len(counts))) @ centres
        inner = _scaled(1 / valence, faces + 2 * around) + _scaled(1 - 3 / valence, own)
        between = (middles + beside) / 2
    on_border = np.tile(is_border, 2)
    borders = np.bincount(ends[on_border], minlength=vertices)
    is_smooth, is_along = (borders == 0) & (valence > 2), (borders == 2) & (valence > 2)
    along = (own + averaging_matrix(ends[on_border], each_edge[on_border], (vertices, len(first))) @ middles) / 2
    rows = [
        _scaled(is_smooth, inner) + _scaled(is_along, along) + _scaled(~is_smooth & ~is_along, own),
        _scaled(is_border, middles) + _scaled(~is_border, between),
    ]
    fan = [corners, vertices + edge, vertices + len(first) + face, vertices + edge[before]]
    matrix = sparse.vstack(rows if scheme == "loop" else [*rows, centres], format="csr")
    return matrix, _faces(fan, scheme)


def subdivide_linearly(counts: np.ndarray, values: np.ndarray, scheme: str) -> np.ndarray:
    """Values at a mesh's corners, such as UVs, at the corners that `subdivide` gives."""
    face, (after, before) = np.repeat(np.arange(len(counts)), counts), neighbouring_corners(counts)
    in_face = (averaging_matrix(face, np.arange(len(face)), (len(counts), len(face))) @ values)[face]
    return _faces([values, (values + values[after]) / 2, in_face, (values + values[before]) / 2], scheme)


def subdivide_among(triangles: np.ndarray, chosen: np.ndarray) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Halve the edges within a mask of vertices. Each new vertex is raised to follow the curvature at its edge's ends.

    Returns the matrix, the new triangles, and the edge that each new vertex lies on.
    """
    count, (edges, edge_of) = len(chosen), unique_edges(sides(triangles))
    links, own, is_split = adjacency(edges, count), sparse.eye_array(count, format="csr"), chosen[edges].all(axis=1)
    risen = sparse.csr_array(1.25 * own - sparse.diags_array(0.25 / np.maximum(links.sum(axis=1), 1)) @ links)
    a, b = edges[is_split].T
    middles = np.where(is_split, count + np.cumsum(is_split) - 1, -1)[edge_of].reshape(-1, 3)
    matrix = sparse.vstack([own, (risen[a] + risen[b]) / 2], format="csr")
    return matrix, cut_triangles(triangles, middles), edges[is_split]


def _faces(fan: list[np.ndarray], scheme: str) -> np.ndarray:
    """From each old corner's own value, and those of the edge after it, its face and the edge before it."""
    new = np.stack([fan[0], fan[1], fan[3]] if scheme == "loop" else fan, axis=1).reshape(-1, *fan[0].shape[1:])
    return np.concatenate([new, fan[1]]) if scheme == "loop" else new


def _scaled(factors: np.ndarray, matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(factors.astype(float)) @ matrix
