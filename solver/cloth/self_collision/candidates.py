"""The broad phase: the vertex-triangle and edge-edge pairs that may come close during a step."""

from typing import Any, NamedTuple

import numpy as np

from solver.cloth.self_collision.pairs import EDGES, VERTEX
from solver.cloth.self_collision.swept_bvh import (
    Cylinder,
    SweptBvh,
    clear_of,
    comes_near,
    cylinder_of,
    is_stale,
    one_cylinder,
    passes_over,
)
from solver.collision.bvh import find_nodes, overlapping
from solver.collision.triangle_bvh import corners_at
from solver.kernels.growable_buffer import append_pair, next_row
from solver.kernels.jit import inline, kernel, single
from solver.kernels.simd import WIDTH, Ints, Vecs
from solver.kernels.simd.geometry import dot, length
from solver.kernels.simd.lanes import bits, first_bit, ints, lane, maximum, minimum, vec, where
from solver.kernels.simd.memory import floats_at, vec_at, vecs_at, view
from solver.kernels.thread_pool import Span

# Neighbouring leaves whose normals all fit in one cone cannot meet (Volino and Magnenat-Thalmann 1994).
# This is the widest such cone, as a sum of chords on the unit sphere: under 145° across.
FLAT_ENOUGH = 1.9


class Query(NamedTuple):
    """Pairs that never touch, and end the step further apart than their reach, are left out."""

    vertex_reach: float  # m, along the triangle's normal
    edge_reach: float  # m; also that of a vertex from a triangle's rim
    nodes: Span  # the search is for the pairs with a stale leaf among these
    beside: np.ndarray  # scratch space: bits by node, all zero between searches
    straddling: np.ndarray  # PAIR: filled with triangles that may start crossed, as many as fit
    straddled: np.ndarray  # how many those are


@kernel
def find_candidates(bvh: SweptBvh, query: Query, found: np.ndarray) -> int:
    boxes, graph, beside, count = bvh.boxes, bvh.beside, query.beside, 0
    query.straddled[0] = 0
    for node in range(query.nodes[0], query.nodes[1]):
        stale = np.int64(bvh.stale[node])
        if not stale:
            continue
        near_nodes = find_nodes(boxes, vec_at(boxes.nodes.low, node), vec_at(boxes.nodes.high, node))
        while stale and count < len(found):
            leaf = WIDTH * node + first_bit(stale)
            stale &= stale - 1
            neighbours = range(graph.start[leaf], graph.start[leaf + 1])
            for link in neighbours:
                beside[graph.neighbour[link] >> 3] |= 1 << (graph.neighbour[link] & 7)
            for place in range(near_nodes):
                other = boxes.found[place]
                hits = _leaves_near(bvh, leaf, other, beside[other])
                while hits:
                    count = _between_leaves(bvh, leaf, WIDTH * other + first_bit(hits), query, found, count)
                    hits &= hits - 1
            for link in neighbours:
                beside[graph.neighbour[link] >> 3] = 0
    return count


@kernel
def drop_stale(bvh: SweptBvh, candidates: np.ndarray) -> int:
    """Move the pairs with no stale leaf to the front, and return how many they are."""
    count = 0
    for index in range(len(candidates)):
        pair = candidates[index]
        candidates[count] = pair
        count += not (is_stale(bvh, pair.leaf) | is_stale(bvh, pair.other_leaf))
    return count


@inline
def _leaves_near(bvh: SweptBvh, leaf: int, node: int, beside: int) -> int:
    """As bits, the leaves of a node to test against one leaf. Of two that are stale, the earlier does the testing."""
    earlier = (1 << min(max(leaf - WIDTH * node, 0), WIDTH)) - 1
    hits = 255 & ~(bvh.stale[node] & earlier)
    if not hits:
        return 0
    boxes = bvh.boxes.leaves
    hits &= overlapping(boxes.siblings, node, vec_at(boxes.low, leaf), vec_at(boxes.high, leaf))
    if hits & beside:
        apart = length(vecs_at(bvh.axis, node) - vec_at(bvh.axis, leaf))
        hits &= ~(beside & bits(apart + floats_at(bvh.spread, node) + bvh.spread[leaf] < FLAT_ENOUGH))
    return hits


@inline
def _between_leaves(bvh: SweptBvh, first: int, second: int, query: Query, found: np.ndarray, count: int) -> int:
    count = _vertices(bvh, first, second, query, found, count)
    if first != second:
        count = _vertices(bvh, second, first, query, found, count)
    mine, theirs, reach = view(bvh.leaves, first), cylinder_of(view(bvh.cylinders, second)), query.edge_reach
    shrink = (query.vertex_reach / 2 - reach) * vec(1, 1, 1)
    low, high = vec_at(bvh.boxes.leaves.low, second) + shrink, vec_at(bvh.boxes.leaves.high, second) - shrink
    rows = overlapping(bvh.leaves, first, low, high) & _existing(mine)
    if not rows:
        return count
    rows &= bits(passes_over(theirs, mine.centre0, mine.centre1, mine.ball + reach))
    rows &= bits(_marks(theirs, _corners(mine), reach) != 0)
    while rows:
        count = _edges(bvh, WIDTH * first + first_bit(rows), second, query, found, count)
        rows &= rows - 1
    return count


@inline
def _existing(leaf: Any) -> int:
    return bits(leaf.owns != 0)


@inline
def _corners(leaf: Any) -> tuple[Vecs, ...]:
    return leaf.a0, leaf.a1, leaf.b0, leaf.b1, leaf.c0, leaf.c1


@inline
def _marks(cylinder: Cylinder, corners: tuple[Vecs, ...], reach: float) -> Ints:
    """As bits, the sides of a triangle that are not clear of a cylinder's ends."""
    a, b = clear_of(cylinder, corners[0], corners[1], reach), clear_of(cylinder, corners[2], corners[3], reach)
    c = clear_of(cylinder, corners[4], corners[5], reach)
    marks = where(a[0] & b[0] | a[1] & b[1], 0, ints(1)) | where(b[0] & c[0] | b[1] & c[1], 0, ints(2))
    return marks | where(c[0] & a[0] | c[1] & a[1], 0, ints(4))


@inline
def _vertices(bvh: SweptBvh, leaf: int, other: int, query: Query, found: np.ndarray, count: int) -> int:
    """List the vertices that one leaf owns, with the triangles of another."""
    theirs = view(bvh.leaves, other)
    for place in range(bvh.first_vertices[leaf], bvh.first_vertices[leaf + 1]):
        mine = view(bvh.vertices, place)
        rows = _near(cylinder_of(view(bvh.cylinders, other)), mine.start, mine.end, query) & bits(mine.exists != 0)
        while rows:
            row = first_bit(rows)
            rows &= rows - 1
            vertex = lane(mine.vertex, row)
            hits = _near(cylinder_of(theirs), lane(mine.start, row), lane(mine.end, row), query)
            hits &= _existing(theirs) & ~_around(theirs, vertex)
            while hits:
                a, b, c = corners_at(bvh.triangles, WIDTH * other + first_bit(hits))
                count = _append(found, count, (vertex, a, b, c), VERTEX, (leaf, other))
                hits &= hits - 1
    return count


@inline
def _near(cylinder: Cylinder, start: Vecs, end: Vecs, query: Query) -> int:
    return bits(comes_near(cylinder, start, end, single(query.vertex_reach), single(query.edge_reach)))


@inline
def _around(leaf: Any, vertex: int) -> int:
    return bits((leaf.a == vertex) | (leaf.b == vertex) | (leaf.c == vertex))


@inline
def _edges(bvh: SweptBvh, triangle: int, leaf: int, query: Query, found: np.ndarray, count: int) -> int:
    """List the sides that one triangle owns, with those that the triangles of a leaf own."""
    mine, theirs, row = view(bvh.leaves, triangle >> 3), view(bvh.leaves, leaf), triangle & 7
    own, reach = one_cylinder(mine, row), query.edge_reach
    lanes = _existing(theirs) & (-2 << row if triangle >> 3 == leaf else -1)
    lanes &= bits(passes_over(cylinder_of(theirs), own.centre0, own.centre1, lane(mine.ball, row) + single(reach)))
    for corner in range(3):
        vertex = bvh.triangles[triangle, corner]
        if not bvh.creased[vertex]:
            lanes &= ~_around(theirs, vertex)
    if not lanes:
        return count
    a0, a1, b0, b1, c0, c1 = _corners(mine)
    corners = lane(a0, row), lane(a1, row), lane(b0, row), lane(b1, row), lane(c0, row), lane(c1, row)
    my_sides, their_sides = _marks(cylinder_of(theirs), corners, reach), _marks(own, _corners(theirs), reach)
    lanes &= bits((my_sides != 0) & (their_sides != 0))
    if not lanes:
        return count
    straddling = _straddles(cylinder_of(theirs), corners) & _straddles(own, _corners(theirs))
    while lanes:
        at = first_bit(lanes)
        lanes &= lanes - 1
        other = WIDTH * leaf + at
        if straddling >> at & 1:
            query.straddled[0] = append_pair(query.straddling, query.straddled[0], triangle, other)
        first, second = lane(my_sides, at) & lane(mine.owns, row), lane(their_sides, at) & lane(theirs.owns, at)
        both = (second * (first & 1)) | (second * (first & 2)) << 3 | (second * (first & 4)) << 6  # bit 4i + j
        while both:
            side, crossed = first_bit(both) >> 2, first_bit(both) & 3
            both &= both - 1
            a, b = bvh.triangles[triangle, side], bvh.triangles[triangle, (side + 1) % 3]
            c, d = bvh.triangles[other, crossed], bvh.triangles[other, (crossed + 1) % 3]
            if (a != c) & (a != d) & (b != c) & (b != d):
                count = _append(found, count, (a, b, c, d), EDGES, (triangle >> 3, leaf))
    return count


@inline
def _straddles(plane: Cylinder, corners: tuple[Vecs, ...]) -> int:
    """As bits, whether a triangle starts the step on both sides of a plane."""
    level = dot(plane.centre0, plane.axis)
    a, b, c = dot(corners[0], plane.axis), dot(corners[2], plane.axis), dot(corners[4], plane.axis)
    return bits((minimum(minimum(a, b), c) < level + 1e-6) & (maximum(maximum(a, b), c) > level - 1e-6))


@inline
def _append(found: np.ndarray, count: int, four: tuple[int, int, int, int], kind: int, leaves: tuple[int, int]) -> int:
    row = next_row(found, count)
    row.a, row.b, row.c, row.d = four
    row.kind, (row.leaf, row.other_leaf) = kind, leaves
    return count + 1
