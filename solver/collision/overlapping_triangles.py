"""The pairs of a mesh's triangles that may intersect, in one pose or on a straight path between two."""

from typing import NamedTuple

import numpy as np

from solver.collision.bvh import find_nodes, overlapping
from solver.collision.triangle_bvh import TriangleBvh, points_at, refit_above, refit_leaves
from solver.kernels.growable_buffer import PAIR, GrowableBuffer, append_pair, as_columns
from solver.kernels.jit import inline, kernel, single
from solver.kernels.simd import WIDTH, Floats, Vecs
from solver.kernels.simd.geometry import dot, length
from solver.kernels.simd.lanes import bits, first_bit, lane, maximum, minimum
from solver.kernels.simd.memory import floats_at, vec_at, vecs_at, view

MOST_PAIRS_EACH = 256
ROUNDING = 2e-6  # of the mesh's size: more than single precision can move a point or its projection

_Corners = tuple[Vecs, Vecs, Vecs]


class _Search(NamedTuple):
    bvh: TriangleBvh
    start: np.ndarray
    end: np.ndarray
    moves: bool
    rounding: float  # m
    adjacent: float
    alike: float


class OverlappingTriangles:
    def __init__(self, bvh: TriangleBvh) -> None:
        self._bvh, self._pairs = bvh, GrowableBuffer(PAIR, limit=MOST_PAIRS_EACH * len(bvh.triangles))

    def find(self, start: np.ndarray, end: np.ndarray, *, adjacent: float = -np.inf, alike: float = 0.0) -> np.ndarray:
        """Refit the BVH, and list each pair once, in the BVH's numbers. The list is valid until the next call.

        Triangles that share a vertex are listed only if the cosine between their normals is under `adjacent`.
        Leaves whose normals are all within the distance `alike` of each other are skipped; by default, none is.
        """
        bvh, rounding = self._bvh, ROUNDING * float(np.fmax.reduce(np.abs(end), axis=None))
        refit_leaves(bvh, start, end, rounding, (0, len(bvh.leaves)))
        refit_above(bvh.boxes)
        search = _Search(bvh, start, end, start is not end, single(rounding), single(adjacent), single(alike))
        return as_columns(self._pairs.fill(_find_pairs, search))


@kernel
def _find_pairs(search: _Search, pairs: np.ndarray) -> int:
    bvh, boxes, count = search.bvh, search.bvh.boxes, 0
    for node in range(len(boxes.found)):
        found = find_nodes(boxes, vec_at(boxes.nodes.low, node), vec_at(boxes.nodes.high, node))
        for other in boxes.found[:found]:
            if other < node:
                continue
            rows = overlapping(
                boxes.leaves.siblings, node, vec_at(boxes.nodes.low, other), vec_at(boxes.nodes.high, other)
            )
            while rows:
                leaf = WIDTH * node + first_bit(rows)
                rows &= rows - 1
                low, high = vec_at(boxes.leaves.low, leaf), vec_at(boxes.leaves.high, leaf)
                hits = overlapping(boxes.leaves.siblings, other, low, high) & (-1 << (leaf & 7) * (other == node))
                if search.alike:
                    apart = length(vecs_at(bvh.axis, other) - vec_at(bvh.axis, leaf))
                    hits &= ~bits(apart + floats_at(bvh.spread, other) + bvh.spread[leaf] < search.alike)
                while hits:
                    count = _add_pairs(search, leaf, WIDTH * other + first_bit(hits), pairs, count)
                    hits &= hits - 1
        if count >= len(pairs):
            break
    return count


@inline
def _add_pairs(search: _Search, first: int, second: int, pairs: np.ndarray, count: int) -> int:
    bvh, boxes = search.bvh, search.bvh.boxes.leaves
    mine, theirs = view(bvh.leaves, first), view(bvh.leaves, second)
    exist = (1 << min(WIDTH, len(bvh.triangles) - WIDTH * second)) - 1
    rows = overlapping(bvh.leaves, first, vec_at(boxes.low, second), vec_at(boxes.high, second))
    starts = ends = points_at(search.start, (theirs.a, theirs.b, theirs.c))
    if search.moves:
        ends = points_at(search.end, (theirs.a, theirs.b, theirs.c))
    while rows:
        row = first_bit(rows)
        rows &= rows - 1
        own, joined = (lane(mine.a, row), lane(mine.b, row), lane(mine.c, row)), 0
        hits = exist & overlapping(bvh.leaves, second, lane(mine.low, row), lane(mine.high, row))
        hits &= -1 << (row + 1) * (first == second)
        for corner in own:
            joined |= bits((theirs.a == corner) | (theirs.b == corner) | (theirs.c == corner))
        hits &= ~joined | bits(dot(theirs.normal, lane(mine.normal, row)) < search.adjacent)
        if hits:
            apart = theirs.centre - lane(mine.centre, row) + (theirs.motion - lane(mine.motion, row)) * 0.5
            hits &= ~_separated(search, own, starts, ends, apart)
        if hits:
            hits &= ~_separated(search, own, starts, ends, theirs.normal)
        while hits:
            count = append_pair(pairs, count, WIDTH * first + row, WIDTH * second + first_bit(hits))
            hits &= hits - 1
    return count


@inline
def _separated(search: _Search, own: tuple[int, int, int], starts: _Corners, ends: _Corners, axis: Vecs) -> int:
    """As bits, which of eight triangles keep to one side of one triangle, along an axis for each."""
    margin = length(axis) * search.rounding
    above, below = _sides(search.start, own, starts, axis, margin)
    if search.moves:
        still_above, still_below = _sides(search.end, own, ends, axis, margin)
        above, below = above & still_above, below & still_below
    return above | below


@inline
def _sides(
    points: np.ndarray, own: tuple[int, int, int], others: _Corners, axis: Vecs, margin: Floats
) -> tuple[int, int]:
    a, b, c = dot(axis, vec_at(points, own[0])), dot(axis, vec_at(points, own[1])), dot(axis, vec_at(points, own[2]))
    p, q, r = dot(axis, others[0]), dot(axis, others[1]), dot(axis, others[2])
    above = minimum(minimum(p, q), r) - maximum(maximum(a, b), c)
    below = minimum(minimum(a, b), c) - maximum(maximum(p, q), r)
    return bits(above > margin), bits(below > margin)
