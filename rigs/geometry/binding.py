"""Binding one mesh to another that covers the same cloth, where layers of that cloth may touch or cross.

The closest point in space may be on the wrong layer. So points get further coordinates, in which layers are far apart,
and the closest point is found in all of them.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from solver.geometry.graph import adjacency
from solver.geometry.measures import area_vectors, dot, interpolated, length, unit, vertex_areas
from solver.geometry.topology import components, half_edges, sides

_CANDIDATES = 10  # triangles that are tried for each point
_BLOCK = 512  # probes that are tried at once, so that the work stays in the CPU's cache
_SAMPLE_SPACING = 0.7  # of the side of a square with a triangle's mean area
_SAMPLE_GAP = 4  # spacings, within which any place on a mesh has a sample
_PLASTIC_RATIOS = np.array([0.7548776662, 0.5698402910])  # whose multiples cover the unit square evenly


class Feet(NamedTuple):
    """Places on a triangle mesh."""

    triangle: np.ndarray
    weights: np.ndarray  # (n, 3), barycentric

    def of(self, values: np.ndarray, triangles: np.ndarray) -> np.ndarray:
        """The values of the mesh's vertices, interpolated."""
        return interpolated(self.weights, values[triangles[self.triangle]])


def with_layer_coordinates(points: np.ndarray, triangles: np.ndarray, radius: float | None = None) -> np.ndarray:
    """(n, 7): the points, how far diffusion along the surface moves them, and their piece's number.

    Diffusion draws each of two overlapping borders back into its own cloth. It reaches as far as `radius`, or else
    a few triangles.
    """
    pairs, areas = sides(triangles), length(area_vectors(points, triangles))
    radius = radius or 4.5 * np.sqrt(areas.mean())
    squares = length(points[pairs[:, 0]] - points[pairs[:, 1]]) ** 2 + (1e-3 * radius) ** 2
    links = adjacency(pairs, len(points), radius**2 * np.repeat(areas, 3) / squares)
    masses = vertex_areas(points, triangles) + 1e-9 * radius**2
    diffused = splu((sparse.diags_array(masses + links.sum(axis=1)) - links).tocsc()).solve(masses[:, None] * points)
    piece = np.unique(components(len(points), *half_edges(triangles)), return_inverse=True)[1]
    return np.column_stack([points, (diffused - points) / 2, 10 * radius * piece])


def spread_over(points: np.ndarray, triangles: np.ndarray, spacing: float) -> Feet:
    """Places about `spacing` apart all over a mesh, among them the centre of each triangle."""
    corners, areas = points[triangles], length(area_vectors(points, triangles))
    longest = length(corners - np.roll(corners, 1, axis=1)).max(axis=1)
    counts = np.maximum(areas / spacing**2, longest / spacing / 2).astype(int) + 1
    owner = np.repeat(np.arange(len(triangles)), counts)
    shares = (1 / 3 + np.outer(np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner], _PLASTIC_RATIOS)) % 1
    shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
    return Feet(owner, np.column_stack([shares, 1 - shares.sum(axis=1)]))


def closest_feet(points: np.ndarray, triangles: np.ndarray, probes: np.ndarray, reach: float = np.inf) -> Feet:
    """The closest place on a mesh to each probe, in any number of dimensions.

    A probe with none within `reach` gets any place. Searching far from a mesh is slow in many dimensions.
    """
    spacing = _SAMPLE_SPACING * np.sqrt(length(area_vectors(points[:, :3], triangles)).mean())
    spread = spread_over(points[:, :3], triangles, spacing)
    corners, owner, samples = points[triangles], spread.triangle, spread.of(points, triangles)
    ranks, bound = range(1, min(_CANDIDATES, len(owner)) + 1), reach + _SAMPLE_GAP * spacing
    tried = owner.take(KDTree(samples).query(probes, ranks, distance_upper_bound=bound)[1], mode="clip")
    feet = Feet(np.empty(len(probes), int), np.empty((len(probes), 3)))
    for start in range(0, len(probes), _BLOCK):
        block = slice(start, start + _BLOCK)
        feet.triangle[block], feet.weights[block] = _closest_of(tried[block], corners, probes[block])
    return feet


def _closest_of(tried: np.ndarray, corners: np.ndarray, probes: np.ndarray) -> Feet:
    """`tried` has a row of triangles for each probe."""
    around = corners.take(tried.ravel(), axis=0) - np.repeat(probes, tried.shape[1], axis=0)[:, None]
    weights = _closest_to_origin(around)
    best = length(interpolated(weights, around)).reshape(tried.shape).argmin(axis=1)
    best += np.arange(len(probes)) * tried.shape[1]
    return Feet(tried.ravel()[best], weights[best])


def _closest_to_origin(corners: np.ndarray) -> np.ndarray:
    """Barycentric weights for (n, 3, k) triangles: of the foot in the plane if that is inside, or else on a side."""
    along, rows = np.roll(corners, -1, axis=1) - corners, np.arange(len(corners))
    shares = np.clip(-dot(corners, along) / np.maximum(dot(along, along), 1e-30), 0, 1)
    side = length(corners + shares[..., None] * along).argmin(axis=1)
    on_side = np.zeros((len(corners), 3))
    on_side[rows, side], on_side[rows, (side + 1) % 3] = 1 - shares[rows, side], shares[rows, side]
    a, u, v = corners[:, 0], along[:, 0], -along[:, 2]
    uu, uv, vv, au, av = dot(u, u), dot(u, v), dot(v, v), dot(a, u), dot(a, v)
    s, t = np.array([av * uv - au * vv, au * uv - av * uu]) / np.maximum(uu * vv - uv**2, 1e-9 * uu * vv + 1e-60)
    inside = np.column_stack([1 - s - t, s, t])
    return np.where((inside > 0).all(axis=1, keepdims=True), inside, on_side)


class MeshBinding:
    """Points that keep their offsets from given feet on a mesh. The offsets turn with its vertices' normals."""

    def __init__(
        self, bound: np.ndarray, feet: Feet, points: np.ndarray, triangles: np.ndarray, scale: float = 1.0
    ) -> None:
        """`scale` is how much larger the mesh will be than it is at `points`."""
        corners, rows = triangles[feet.triangle], np.arange(len(bound))
        self.weights = sparse.csr_array(
            (feet.weights.ravel(), (rows.repeat(3), corners.ravel())), (len(bound), len(points))
        )
        tails, heads = half_edges(triangles)
        order = np.argsort(length(points[tails] - points[heads]), kind="stable")
        self._triangles, self._farthest = triangles, np.arange(len(points))
        self._farthest[tails[order]] = heads[order]
        faces = np.arange(len(triangles)).repeat(3)
        self._faces_at = sparse.csr_array((np.ones(len(faces)), (tails, faces)), (len(points), len(triangles)))
        offsets = scale * (bound - self.weights @ points)
        local = np.einsum("ncai,ni,nc->nca", self._axes(points)[corners], offsets, feet.weights)
        columns = 3 * corners[..., None] + np.arange(3)
        self._offsets = sparse.csr_array(
            (local.ravel(), (rows.repeat(9), columns.ravel())), (len(bound), 3 * len(points))
        )

    def follow(self, points: np.ndarray) -> np.ndarray:
        return self.weights @ points + self._offsets @ self._axes(points).reshape(-1, 3)

    def _axes(self, points: np.ndarray) -> np.ndarray:
        """(n, 3, 3), with each vertex's normal and two tangents as rows."""
        normals = unit(self._faces_at @ area_vectors(points, self._triangles))
        tangents = unit(np.cross(normals, points[self._farthest] - points))
        return np.stack([normals, tangents, np.cross(normals, tangents)], axis=1)
