"""The vertex-triangle and edge-edge pairs between two leaves of the BVH, from their vertices' outcodes."""

from typing import Any, NamedTuple

import numpy as np

from solver.cloth.self_collision.pairs import EDGES, VERTEX
from solver.cloth.self_collision.prisms import ABOVE, BELOW, BESIDE, FAR, OUTSIDE, STARTS_APART, outcodes, prisms_of
from solver.cloth.self_collision.swept_bvh import SweptBvh
from solver.collision.triangle_bvh import corners_at, has_corner
from solver.kernels.growable_buffer import append_pair, next_row
from solver.kernels.jit import inline, single
from solver.kernels.simd import WIDTH
from solver.kernels.simd.lanes import bits, first_bit, lane, where
from solver.kernels.simd.memory import ints_at, put, vec_at, view

SHARED = FAR << 1  # added to an outcode: the vertex is a corner of that triangle, and is not creased
MOST_VERTICES = 3 * WIDTH  # of a leaf
# A table of eight triangles against eight is the bits of one integer, a byte to a row.
LATER = sum(1 << WIDTH * row + column for row in range(WIDTH) for column in range(row + 1, WIDTH))


class Narrowing(NamedTuple):
    """Pairs that never touch, and end the step further apart than their reach, are left out."""

    vertex_reach: float  # m, along the triangle's normal
    edge_reach: float  # m; also that of a vertex from a triangle's rim
    codes: np.ndarray  # (2 * MOST_VERTICES, 8), scratch space: each leaf's vertices against the other's triangles
    straddling: np.ndarray  # PAIR: filled with triangles that may start crossed, as many as fit
    straddled: np.ndarray  # how many those are


@inline
def list_pairs(bvh: SweptBvh, first: int, second: int, work: Narrowing, found: np.ndarray, count: int) -> int:
    mine, theirs, leaves = view(bvh.leaves, first), view(bvh.leaves, second), (first, second)
    count = _vertices(bvh, leaves, _vertex_count(bvh, first), 0, work, found, count)
    near, their_codes = _triangles(mine, theirs, work.codes, 0), 0
    if first == second:
        near &= _transposed(near) & LATER
    else:
        needed, their_codes = _vertex_count(bvh, second) if near else bvh.owned[second], MOST_VERTICES
        count = _vertices(bvh, (second, first), needed, their_codes, work, found, count)
        if near:
            near &= _transposed(_triangles(theirs, mine, work.codes, their_codes))
    while near:
        row, column = first_bit(near) >> 3, first_bit(near) & 7
        near &= near - 1
        my_sides, i_straddle = _sides(mine, row, work.codes, 0, column)
        their_sides, they_straddle = _sides(theirs, column, work.codes, their_codes, row)
        triangles = WIDTH * first + row, WIDTH * second + column
        straddled = append_pair(work.straddling, work.straddled[0], triangles[0], triangles[1])
        work.straddled[0] = straddled - 1 + (i_straddle & they_straddle)
        count = _edges(bvh, triangles, my_sides, their_sides, found, count)
    return count


@inline
def _vertex_count(bvh: SweptBvh, leaf: int) -> int:
    return bvh.vertices.start[leaf + 1] - bvh.vertices.start[leaf]


@inline
def _vertices(
    bvh: SweptBvh, leaves: tuple[int, int], needed: int, first_code: int, work: Narrowing, found: np.ndarray, count: int
) -> int:
    """Work out the outcodes of one leaf's first vertices against another's triangles, and list those that it owns."""
    leaf, other = leaves
    theirs, first, owned = view(bvh.leaves, other), bvh.vertices.start[leaf], bvh.owned[leaf]
    prisms, exist = prisms_of(theirs), theirs.owns != 0
    for place in range(needed):
        vertex = bvh.vertices.neighbour[first + place]
        start, end = vec_at(bvh.start, vertex), vec_at(bvh.end, vertex)
        code = outcodes(prisms, start, end, single(work.edge_reach), single(work.vertex_reach))
        around = has_corner(theirs, vertex)
        put(work.codes, first_code + place, where(around, code | (0 if bvh.creased[vertex] else SHARED), code))
        is_clear = (code & BESIDE != 0) | (code & (ABOVE | BELOW) != 0) & (code & FAR != 0)
        hits = bits(exist & ~(is_clear | around)) * (place < owned)
        while hits:
            corners = corners_at(bvh.triangles, WIDTH * other + first_bit(hits))
            count = _append(found, count, (vertex, *corners), VERTEX, leaves)
            hits &= hits - 1
    return count


@inline
def _triangles(mine: Any, theirs: Any, codes: np.ndarray, first_code: int) -> int:
    """The table of which of my triangles may meet the prisms of theirs."""
    near, exist = 0, theirs.owns != 0
    for row in range(WIDTH):
        a = ints_at(codes, first_code + lane(mine.at_a, row))
        b = ints_at(codes, first_code + lane(mine.at_b, row))
        c = ints_at(codes, first_code + lane(mine.at_c, row))
        near |= bits(exist & (a & b & c & OUTSIDE | (a | b | c) & SHARED == 0)) << WIDTH * row
    return near


@inline
def _transposed(table: int) -> int:
    """Swap single bits, then squares of two, then of four (Hacker's Delight, 7-3)."""
    for shift, mask in ((7, 0x00AA00AA00AA00AA), (14, 0x0000CCCC0000CCCC), (28, 0x00000000F0F0F0F0)):
        differing = (table ^ table >> shift) & mask
        table ^= differing ^ differing << shift
    return table


@inline
def _sides(leaf: Any, row: int, codes: np.ndarray, first_code: int, column: int) -> tuple[int, bool]:
    """As bits, a triangle's own sides that may meet one prism; and whether it starts on both sides of that."""
    a = lane(ints_at(codes, first_code + lane(leaf.at_a, row)), column)
    b = lane(ints_at(codes, first_code + lane(leaf.at_b, row)), column)
    c = lane(ints_at(codes, first_code + lane(leaf.at_c, row)), column)
    sides = (a & b & OUTSIDE == 0) | (b & c & OUTSIDE == 0) << 1 | (c & a & OUTSIDE == 0) << 2
    return sides & lane(leaf.owns, row), a & b & c & STARTS_APART == 0


@inline
def _edges(bvh: SweptBvh, triangles: tuple[int, int], mine: int, theirs: int, found: np.ndarray, count: int) -> int:
    """List these sides of one triangle, each with those of another."""
    first, second = triangles
    both = (theirs * (mine & 1)) | (theirs * (mine & 2)) << 3 | (theirs * (mine & 4)) << 6  # bit 4i + j
    while both:
        side, crossed = first_bit(both) >> 2, first_bit(both) & 3
        both &= both - 1
        (a, b), (c, d) = _ends(bvh.triangles, first, side), _ends(bvh.triangles, second, crossed)
        _append(found, count, (a, b, c, d), EDGES, (first >> 3, second >> 3))
        count += (a != c) & (a != d) & (b != c) & (b != d)
    return count


@inline
def _ends(triangles: np.ndarray, triangle: int, side: int) -> tuple[int, int]:
    return triangles[triangle, side], triangles[triangle, side + 1 if side < 2 else 0]


@inline
def _append(found: np.ndarray, count: int, four: tuple[int, int, int, int], kind: int, leaves: tuple[int, int]) -> int:
    row = next_row(found, count)
    row.a, row.b, row.c, row.d = four
    row.kind, (row.leaf, row.other_leaf) = kind, leaves
    return count + 1
