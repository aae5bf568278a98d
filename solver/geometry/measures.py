"""Arithmetic on arrays of vectors, and a triangle mesh's normals, areas, angles, volume and distances."""

from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from solver.geometry.topology import half_edges

_Share = TypeVar("_Share", float, np.ndarray)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(length(vectors), 1e-30)[..., None]


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)


def translated(points: np.ndarray, offset: np.ndarray, dtype: DTypeLike = float) -> np.ndarray:
    """`points + offset`, three times as fast: numpy adds three long columns, and not many short rows."""
    return np.add(points, offset, out=np.empty(points.shape, dtype), order="F")


def centroid(points: np.ndarray) -> np.ndarray:
    """`points.mean(axis=0)`, ten times as fast."""
    return np.array([column.mean() for column in points.T])


def interpolated(weights: np.ndarray, at_corners: np.ndarray) -> np.ndarray:
    """Barycentric interpolation of (n, 3, k) values at triangles' corners, by (n, 3) weights."""
    return np.einsum("vc,vci->vi", weights, at_corners)


def smoothstep(share: _Share) -> _Share:
    """From 0 to 1 as the share goes from 0 to 1, starting and ending at rest."""
    return share * share * (3 - 2 * share)


def sum_by(index: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """The sum of the rows that carry each index."""
    return np.column_stack([np.bincount(index, column, count) for column in vectors.T])


def mean_by(index: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """The mean of the rows that carry each index, or 0 where none does."""
    return sum_by(index, vectors, count) / np.maximum(np.bincount(index, minlength=count), 1)[:, None]


def neighbour_means(values: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The mean of the values at each vertex's neighbours."""
    tails, heads = half_edges(triangles)
    return mean_by(tails, values[heads], len(values))


def area_vectors(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Each triangle's normal, as long as its area."""
    a, b, c = points.take(triangles.T, axis=0)
    return np.cross(b - a, c - a) / 2


def vertex_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    return unit(sum_by(triangles.ravel(), np.repeat(area_vectors(points, triangles), 3, axis=0), len(points)))


def vertex_areas(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    return np.bincount(triangles.ravel(), np.repeat(length(area_vectors(points, triangles)), 3) / 3, len(points))


def corner_angles(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(m, 3) angles in radians."""
    a, b, c = points.take(triangles.T, axis=0)
    ab, bc, ca = unit(b - a), unit(c - b), unit(a - c)
    return np.arccos(np.clip(-np.column_stack([dot(ab, ca), dot(bc, ab), dot(ca, bc)]), -1, 1))


def cone_volumes(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Signed volumes, one a triangle, that add up to the volume of a closed piece."""
    return dot(area_vectors(points, triangles), points[triangles[:, 0]] - points.mean(axis=0)) / 3


def winding_numbers(points: np.ndarray, triangles: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """1 for a probe inside a closed, outward-wound mesh and 0 outside (Van Oosterom and Strackee's solid angle)."""
    corners, windings = points[triangles].transpose(1, 2, 0).copy(), np.empty(len(probes))
    twice_area = np.cross(corners[1] - corners[0], corners[2] - corners[0], axis=0)
    for at, probe in enumerate(probes):
        a, b, c = rays = corners - probe[:, None]
        la, lb, lc = np.sqrt(np.einsum("cit,cit->ct", rays, rays))
        volume, ab, bc, ca = (np.einsum("it,it->t", *pair) for pair in ((a, twice_area), (a, b), (b, c), (c, a)))
        windings[at] = np.arctan2(volume, la * lb * lc + ab * lc + bc * la + ca * lb).sum() / (2 * np.pi)
    return windings


def edge_distances(points: np.ndarray, triangles: np.ndarray, start: int, limit: float) -> np.ndarray:
    """The length of the shortest path along edges from one vertex to each; infinite past `limit`."""
    tails, heads = half_edges(triangles)
    tails, heads = np.concatenate([tails, heads]), np.concatenate([heads, tails])
    near = (length(points - points[start]) < limit)[heads]
    tails, heads = tails[near], heads[near]
    lengths = length(points[heads] - points[tails])
    distances = np.full(len(points), np.inf)
    distances[start] = 0
    while True:
        offered = distances[tails] + lengths
        better = offered < np.minimum(distances[heads], limit)
        if not better.any():
            return distances
        np.minimum.at(distances, heads[better], offered[better])


def nearest_distances(probes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From each of a few probes to the nearest of the points, by brute force."""
    offsets = probes[:, None] - points
    return np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets).min(axis=1))
