"""How many times a closed mesh encloses a point."""

import numpy as np

from solver.collision.bvh import find_leaves
from solver.collision.closest_point import blend
from solver.collision.triangle_bvh import TriangleBvh, points_at
from solver.kernels.jit import inline, single
from solver.kernels.simd import WIDTH, Floats, Mask, Vec, Vecs
from solver.kernels.simd.lanes import counting, total, vec, where
from solver.kernels.simd.memory import view


@inline
def _passes_left(start: Vecs, end: Vecs) -> Mask:
    """Whether a side, seen along z, runs anticlockwise around the origin.

    The two triangles on a side must never agree, even by rounding, so this compares two products instead of
    subtracting them, and breaks a tie by the direction of the side.
    """
    left, right = start.x * end.y, start.y * end.x
    return (left > right) | ((left == right) & ((start.y < end.y) | ((start.y == end.y) & (start.x > end.x))))


@inline
def exits_along_z(a: Vecs, b: Vecs, c: Vecs) -> Floats:
    """1 where a ray from the origin along +z leaves through a triangle, -1 where it enters, and 0 where it misses."""
    leaving = _passes_left(a, b)
    met = ~(leaving ^ _passes_left(b, c)) & ~(leaving ^ _passes_left(c, a))
    sign = where(leaving, 1, -1)
    weights = vec(b.x * c.y - b.y * c.x, c.x * a.y - c.y * a.x, a.x * b.y - a.y * b.x)
    return where(met & (blend((a, b, c), weights).z * sign > 0), sign, 0)


@inline
def winding_number(bvh: TriangleBvh, points: np.ndarray, probe: Vec) -> int:
    """Exits less entries along a ray in +z: 0 outside, 1 inside, 2 in an overlap, -1 where the mesh is inside out."""
    winding = single(0)
    for place in range(find_leaves(bvh.boxes, probe, probe + vec(0, 0, np.inf), bvh.found)):
        leaf = view(bvh.leaves, bvh.found[place])
        a, b, c = points_at(points, (leaf.a, leaf.b, leaf.c))
        exists = counting(WIDTH * bvh.found[place]) < len(bvh.triangles)
        winding += total(where(exists, exits_along_z(a - probe, b - probe, c - probe), 0))
    return int(winding)
