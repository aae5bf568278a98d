"""Where segments first meet a mesh, from either side."""

from typing import NamedTuple

import numpy as np

from solver.collision.bvh import find_leaves
from solver.collision.closest_point import least_lane
from solver.collision.triangle_bvh import TriangleBvh, normal_of, points_at, refit_still, triangle_bvh
from solver.kernels.jit import inline, kernel, single, zeros
from solver.kernels.simd import WIDTH, Floats, Vec, Vecs, as_vectors
from solver.kernels.simd.geometry import cross, dot
from solver.kernels.simd.lanes import lane, maximum, minimum, quad, where
from solver.kernels.simd.memory import put, vec_at, view

OVERLAP = 1e-4  # of a triangle, by which it is widened so that rounding leaves no gap between two


class Hits(NamedTuple):
    shares: np.ndarray  # of the way along each segment; infinite where it meets nothing
    normals: np.ndarray  # of the triangles that are met, as they are wound


class RayCaster:
    """A triangle mesh, ready for segments to be cast at any pose of it."""

    def __init__(self, rest_points: np.ndarray, triangles: np.ndarray) -> None:
        self._bvh = triangle_bvh(np.asarray(rest_points, float), np.asarray(triangles))

    def cast(self, points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Hits:
        origin, found = np.nan_to_num(points[0], posinf=0, neginf=0), zeros((len(starts), 4))
        refit_still(self._bvh, local := as_vectors(points - origin))
        _cast(self._bvh, local, as_vectors(starts - origin), as_vectors(ends - starts), found)
        return Hits(found[:, 3], found[:, :3])


@inline
def hit_shares(start: Vec, way: Vec, corners: tuple[Vecs, Vecs, Vecs]) -> Floats:
    """The share of its `way` at which a segment meets each of eight triangles, or infinity (Moeller and Trumbore)."""
    a, b, c = corners
    across, turned = cross(way, c - a), cross(start - a, b - a)
    scale = 1 / dot(b - a, across)
    v, w, share = dot(start - a, across) * scale, dot(way, turned) * scale, dot(c - a, turned) * scale
    return where((v > -OVERLAP) & (w > -OVERLAP) & (v + w < 1 + OVERLAP) & (share >= 0) & (share <= 1), share, np.inf)


@inline
def first_hit(bvh: TriangleBvh, points: np.ndarray, start: Vec, way: Vec) -> tuple[int, float]:
    """The first triangle that a segment meets, and the share of its `way` to that; or -1 and infinity."""
    first, least = -1, single(np.inf)
    for place in range(find_leaves(bvh.boxes, minimum(start, start + way), maximum(start, start + way), bvh.found)):
        leaf = view(bvh.leaves, bvh.found[place])
        shares = hit_shares(start, way, points_at(points, (leaf.a, leaf.b, leaf.c)))
        row = least_lane(shares)
        nearest = lane(shares, row)
        if nearest < least:
            first, least = WIDTH * bvh.found[place] + row, nearest
    return first, least


@kernel
def _cast(bvh: TriangleBvh, points: np.ndarray, starts: np.ndarray, ways: np.ndarray, found: np.ndarray) -> None:
    for ray in range(len(found)):
        triangle, share = first_hit(bvh, points, vec_at(starts, ray), vec_at(ways, ray))
        normal = normal_of(bvh, max(triangle, 0))
        put(found, ray, quad(normal.x, normal.y, normal.z, share))
