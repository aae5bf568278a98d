"""The pairs of a still mesh's triangles that may intersect. No pair is left out for how its triangles face."""

from typing import Any

import numpy as np

from solver.collision.bvh import find_nodes, overlapping
from solver.collision.triangle_bvh import TriangleBvh, points_at
from solver.kernels.growable_buffer import append_pair
from solver.kernels.jit import inline, kernel
from solver.kernels.simd import WIDTH, Vec, Vecs
from solver.kernels.simd.geometry import dot, length
from solver.kernels.simd.lanes import bits, first_bit, lane, maximum, minimum
from solver.kernels.simd.memory import vec_at, view


@kernel
def overlapping_triangles(
    bvh: TriangleBvh, points: np.ndarray, rounding: float, with_adjacent: bool, pairs: np.ndarray
) -> int:
    """Each pair is listed once. The BVH is refitted with `rounding`, the error in the points, as its reach.

    Triangles that share a vertex are listed only `with_adjacent`.
    """
    boxes, count = bvh.boxes, 0
    for node in range(len(boxes.found)):
        found = find_nodes(boxes, vec_at(boxes.nodes.low, node), vec_at(boxes.nodes.high, node))
        for leaf in range(WIDTH * node, min(WIDTH * node + WIDTH, len(bvh.leaves))):
            low, high = vec_at(boxes.leaves.low, leaf), vec_at(boxes.leaves.high, leaf)
            for other in boxes.found[:found]:
                if other < node:
                    continue
                hits = overlapping(boxes.leaves.siblings, other, low, high) & (-1 << (leaf & 7) * (other == node))
                while hits:
                    leaves = leaf, WIDTH * other + first_bit(hits)
                    count = _add_pairs(bvh, points, leaves, rounding, with_adjacent, pairs, count)
                    hits &= hits - 1
        if count >= len(pairs):
            break
    return count


@inline
def _add_pairs(
    bvh: TriangleBvh,
    points: np.ndarray,
    leaves: tuple[int, int],
    rounding: float,
    with_adjacent: bool,
    pairs: np.ndarray,
    count: int,
) -> int:
    (first, second), boxes = leaves, bvh.boxes.leaves
    mine, theirs = view(bvh.leaves, first), view(bvh.leaves, second)
    exist = (1 << min(WIDTH, len(bvh.triangles) - WIDTH * second)) - 1
    rows = overlapping(bvh.leaves, first, vec_at(boxes.low, second), vec_at(boxes.high, second))
    corners = points_at(points, (theirs.a, theirs.b, theirs.c))
    while rows:
        row = first_bit(rows)
        rows &= rows - 1
        a, b, c = lane(mine.a, row), lane(mine.b, row), lane(mine.c, row)
        hits = exist & overlapping(bvh.leaves, second, lane(mine.low, row), lane(mine.high, row))
        hits &= -1 << (row + 1) * (first == second)
        for corner in (a, b, c):
            hits &= ~bits((theirs.a == corner) | (theirs.b == corner) | (theirs.c == corner)) | -with_adjacent
        if not hits:
            continue
        own = vec_at(points, a), vec_at(points, b), vec_at(points, c)
        hits &= ~_separated(own, corners, theirs.centre - lane(mine.centre, row), rounding)
        hits &= ~_separated(own, corners, theirs.normal, rounding)
        while hits:
            count = append_pair(pairs, count, WIDTH * first + row, WIDTH * second + first_bit(hits))
            hits &= hits - 1
    return count


@inline
def _separated(own: tuple[Vec, Vec, Vec], others: tuple[Vecs, Vecs, Vecs], axis: Any, rounding: float) -> int:
    """As bits, which of eight triangles lie clear of one triangle along an axis for each."""
    a, b, c = dot(axis, own[0]), dot(axis, own[1]), dot(axis, own[2])
    p, q, r = dot(axis, others[0]), dot(axis, others[1]), dot(axis, others[2])
    above = minimum(minimum(p, q), r) - maximum(maximum(a, b), c)
    below = minimum(minimum(a, b), c) - maximum(maximum(p, q), r)
    return bits(maximum(above, below) > length(axis) * rounding)
