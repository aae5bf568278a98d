"""The pairs of a mesh's triangles that may intersect, in one pose or on a straight path between two."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from solver.collision.bvh import BvhLevel, lanes_from, overlapping
from solver.collision.triangle_bvh import TriangleBvh, has_corner, points_at, refit_still, twin_of
from solver.kernels.growable_buffer import PAIR, GrowableBuffer, append_pair, as_columns
from solver.kernels.jit import inline, kernel, single
from solver.kernels.simd import WIDTH, Floats, Vec, Vecs
from solver.kernels.simd.geometry import dot, length
from solver.kernels.simd.lanes import all_below, bits, first_bit, lane, maximum, minimum
from solver.kernels.simd.memory import floats_at, vec_at, vecs_at, view

MOST_PAIRS_EACH = 256
ROUNDING = 2e-6  # of the mesh's size: more than single precision can move a point or its projection

_Corners = tuple[Vecs, Vecs, Vecs]
_Box = tuple[Vec, Vec]


class _Search(NamedTuple):
    bvh: TriangleBvh  # fitted to `end`
    earlier: TriangleBvh  # fitted to `start`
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
        """Refit the BVH to `end`, and list each pair once, in the BVH's numbers. The list is valid until the next call.

        Triangles that share a vertex are listed only if the cosine between their normals is under `adjacent`.
        Leaves whose normals are all within the distance `alike` of each other, at both ends, are skipped.
        """
        moves, rounding = start is not end, ROUNDING * float(np.fmax.reduce(np.abs(end), axis=None))
        refit_still(self._bvh, end, rounding)
        if moves:
            refit_still(self._earlier, start, rounding)
        earlier = self._earlier if moves else self._bvh
        limits = map(single, (rounding, adjacent, alike))
        search = _Search(self._bvh, earlier, start, end, moves, *limits)
        return as_columns(self._pairs.fill(_find_pairs, search))

    @cached_property
    def _earlier(self) -> TriangleBvh:
        return twin_of(self._bvh)


@kernel
def _find_pairs(search: _Search, pairs: np.ndarray) -> int:
    was, now, count = search.earlier.boxes, search.bvh.boxes, 0
    for node in range(len(now.found)):
        for root in range(node // WIDTH**2, len(now.top_nodes.siblings)):
            top_nodes = _meeting(search, (was.top_nodes, now.top_nodes), root, (was.nodes, now.nodes), node)
            while top_nodes:
                top_node = WIDTH * root + first_bit(top_nodes)
                top_nodes &= top_nodes - 1
                others = _meeting(search, (was.nodes, now.nodes), top_node, (was.nodes, now.nodes), node)
                others &= lanes_from(node, top_node)
                while others:
                    count = _add_node_pairs(search, node, WIDTH * top_node + first_bit(others), pairs, count)
                    others &= others - 1
        if count >= len(pairs):
            break
    return count


@inline
def _meeting(
    search: _Search, theirs: tuple[BvhLevel, BvhLevel], parent: int, mine: tuple[BvhLevel, BvhLevel], index: int
) -> int:
    """As bits, which of a parent's eight boxes meet one box. Levels are given at the start and at the end."""
    was, now = (
        (vec_at(mine[0].low, index), vec_at(mine[0].high, index)),
        (vec_at(mine[1].low, index), vec_at(mine[1].high, index)),
    )
    return _boxes_meeting(search, (theirs[0].siblings, theirs[1].siblings), parent, was, now)


@inline
def _boxes_meeting(search: _Search, tables: tuple[np.ndarray, np.ndarray], index: int, was: _Box, now: _Box) -> int:
    """Boxes that are apart on one side at both ends of a straight path are so all along it, however far both go."""
    if not search.moves:
        return overlapping(tables[1], index, now[0], now[1])
    before, after = view(tables[0], index), view(tables[1], index)
    above, below = minimum(before.low - was[1], after.low - now[1]), minimum(was[0] - before.high, now[0] - after.high)
    return bits(all_below(maximum(above, below), 0))


@inline
def _alike_leaves(search: _Search, bvh: TriangleBvh, leaf: int, node: int) -> int:
    """As bits, which of a node's leaves face the way that one leaf does."""
    apart = length(vecs_at(bvh.axis, node) - vec_at(bvh.axis, leaf))
    return bits(apart + floats_at(bvh.spread, node) + bvh.spread[leaf] < search.alike)


@inline
def _add_node_pairs(search: _Search, node: int, other: int, pairs: np.ndarray, count: int) -> int:
    """All 64 pairs of leaves are tested before any is visited, since branches on each would be mispredicted."""
    leaves, hits = (search.earlier.boxes.leaves, search.bvh.boxes.leaves), 0
    for row in range(WIDTH):
        leaf = WIDTH * node + row
        alike = _alike_leaves(search, search.bvh, leaf, other)
        if search.moves:
            alike &= _alike_leaves(search, search.earlier, leaf, other)
        hits |= (_meeting(search, leaves, other, leaves, leaf) & lanes_from(leaf, other) & ~alike) << WIDTH * row
    while hits:
        row, column = first_bit(hits) >> 3, first_bit(hits) & 7
        hits &= hits - 1
        count = _add_leaf_pairs(search, WIDTH * node + row, WIDTH * other + column, pairs, count)
    return count


@inline
def _add_leaf_pairs(search: _Search, first: int, second: int, pairs: np.ndarray, count: int) -> int:
    mine, theirs = view(search.bvh.leaves, first), view(search.bvh.leaves, second)
    near = _near_triangles(search, first, second)
    if not near:
        return count
    starts = ends = points_at(search.end, (theirs.a, theirs.b, theirs.c))
    if search.moves:
        starts = points_at(search.start, (theirs.a, theirs.b, theirs.c))
    while near:
        row = first_bit(near) >> 3
        hits, own = near >> WIDTH * row & 255, (lane(mine.a, row), lane(mine.b, row), lane(mine.c, row))
        near &= ~(255 << WIDTH * row)
        hits &= ~_separated(search, own, starts, ends, theirs.centre - lane(mine.centre, row))
        hits &= ~_separated(search, own, starts, ends, theirs.normal)
        while hits:
            count = append_pair(pairs, count, WIDTH * first + row, WIDTH * second + first_bit(hits))
            hits &= hits - 1
    return count


@inline
def _near_triangles(search: _Search, first: int, second: int) -> int:
    """A byte for each triangle of the first leaf: as bits, those of the second that it may intersect."""
    tables, near = (search.earlier.leaves, search.bvh.leaves), 0
    before, mine, theirs = view(tables[0], first), view(tables[1], first), view(tables[1], second)
    exist = ~lanes_from(len(search.bvh.triangles), second)
    for row in range(WIDTH):
        was, now = (lane(before.low, row), lane(before.high, row)), (lane(mine.low, row), lane(mine.high, row))
        hits = _boxes_meeting(search, tables, second, was, now) & exist & lanes_from(WIDTH * first + row + 1, second)
        a, b, c = lane(mine.a, row), lane(mine.b, row), lane(mine.c, row)
        joined = has_corner(theirs, a) | has_corner(theirs, b) | has_corner(theirs, c)
        hits &= bits(~joined | (dot(theirs.normal, lane(mine.normal, row)) < search.adjacent))
        near |= hits << WIDTH * row
    return near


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
