"""The broad phase for one pose of a mesh: pairs of its triangles that may touch."""

import numpy as np

from solver.collision.bvh import find_nodes, overlapping
from solver.collision.neighbourhood import Neighbours
from solver.collision.triangle_bvh import TriangleBvh
from solver.geometry.graph import Graph
from solver.kernels.growable_buffer import PAIR, GrowableBuffer, append_pair, as_columns
from solver.kernels.jit import kernel, zeros
from solver.kernels.simd import WIDTH
from solver.kernels.simd.geometry import dot, length
from solver.kernels.simd.lanes import bits, first_bit, lane
from solver.kernels.simd.memory import floats_at, vec_at, vecs_at, view

# Neighbouring leaves whose normals all fit in one cone cannot meet (Volino and Magnenat-Thalmann 1994).
# This is the widest such cone, as a sum of chords on the unit sphere: under 145° across.
FLAT_ENOUGH = 1.9
FOLDED = -0.4  # triangles that share a vertex are tested only if the cosine between their normals is under this
PLEATED = 1.1  # the spread of normals over which a leaf holds a fold
MOST_PAIRS_EACH = 256  # for each triangle: only a mesh that has collapsed or exploded has more


class BroadPhase:
    def __init__(self, bvh: TriangleBvh, neighbours: Neighbours) -> None:
        self._bvh, self._neighbours = bvh, neighbours
        self._near, self._creased = zeros((2, len(bvh.boxes.found)), np.uint8)
        self._leaves = GrowableBuffer(PAIR, limit=MOST_PAIRS_EACH * len(bvh.leaves))
        self._triangles = GrowableBuffer(PAIR, limit=MOST_PAIRS_EACH * len(bvh.triangles))

    def leaf_pairs(self) -> np.ndarray:
        bvh, (beside, near) = self._bvh, self._neighbours
        _find_creases(bvh, beside, self._creased)
        return as_columns(self._leaves.fill(_leaf_pairs, bvh, near, self._near, self._creased))

    def triangle_pairs(self, leaf_pairs: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """The pairs within the BVH's margin, less `slack`, among these pairs of leaves."""
        return as_columns(self._triangles.fill(_triangle_pairs, self._bvh, leaf_pairs, slack))


@kernel
def _find_creases(bvh: TriangleBvh, beside: Graph, creased: np.ndarray) -> None:
    """Mark leaves beside a pleat, as bits by node. Two leaves that face alike can touch if a pleat is between them."""
    for node in range(len(creased)):
        creased[node] = 0
    for leaf in range(len(bvh.leaves)):
        folded = False
        for link in range(beside.start[leaf], beside.start[leaf + 1]):
            other = beside.neighbour[link]
            folded |= (bvh.spread[other] > PLEATED) | (dot(vec_at(bvh.axis, leaf), vec_at(bvh.axis, other)) < FOLDED)
        creased[leaf >> 3] |= folded << (leaf & 7)


@kernel
def _leaf_pairs(bvh: TriangleBvh, graph: Graph, near: np.ndarray, creased: np.ndarray, pairs: np.ndarray) -> int:
    """`near` is all zero between calls. It holds, as bits by node, the neighbours of the current leaf."""
    boxes, count = bvh.boxes, 0
    for node in range(len(boxes.found)):
        found = find_nodes(boxes, vec_at(boxes.nodes.low, node), vec_at(boxes.nodes.high, node))
        first = 0
        while first < found and boxes.found[first] < node:
            first += 1
        for leaf in range(WIDTH * node, min(WIDTH * node + WIDTH, len(bvh.leaves))):
            neighbours = range(graph.start[leaf], graph.start[leaf + 1])
            for place in neighbours:
                other = graph.neighbour[place]
                near[other >> 3] |= 1 << (other & 7)
            low, high = vec_at(boxes.leaves.low, leaf), vec_at(boxes.leaves.high, leaf)
            for place in range(first, found):
                other = boxes.found[place]
                hits = overlapping(boxes.leaves.siblings, other, low, high)
                if other == node:
                    hits &= -1 << (leaf & 7)
                if hits & near[other]:
                    apart = length(vecs_at(bvh.axis, other) - vec_at(bvh.axis, leaf))
                    flat = bits(apart + floats_at(bvh.spread, other) + bvh.spread[leaf] < FLAT_ENOUGH)
                    hits &= ~(near[other] & flat) | creased[other] * (creased[node] >> (leaf & 7) & 1)
                while hits:
                    count = append_pair(pairs, count, leaf, WIDTH * other + first_bit(hits))
                    hits &= hits - 1
            for place in neighbours:
                near[graph.neighbour[place] >> 3] = 0
        if count >= len(pairs):
            break
    return count


@kernel
def _triangle_pairs(bvh: TriangleBvh, leaf_pairs: np.ndarray, slack: float, pairs: np.ndarray) -> int:
    count, boxes = 0, bvh.boxes.leaves
    for place in range(len(leaf_pairs)):
        first, second = leaf_pairs[place, 0], leaf_pairs[place, 1]
        mine, theirs = view(bvh.leaves, first), view(bvh.leaves, second)
        exist = (1 << min(WIDTH, len(bvh.triangles) - WIDTH * second)) - 1
        rows = overlapping(bvh.leaves, first, vec_at(boxes.low, second) + slack, vec_at(boxes.high, second) - slack)
        while rows:
            row = first_bit(rows)
            rows &= rows - 1
            hits = exist & overlapping(bvh.leaves, second, lane(mine.low, row) + slack, lane(mine.high, row) - slack)
            if first == second:
                hits &= -2 << row

            apart, reach = theirs.centre - lane(mine.centre, row), theirs.radius + lane(mine.radius, row) - slack
            hits &= bits(dot(apart, apart) < reach * reach)
            if not hits:
                continue

            joined = 0
            for corner in (lane(mine.a, row), lane(mine.b, row), lane(mine.c, row)):
                joined |= bits((theirs.a == corner) | (theirs.b == corner) | (theirs.c == corner))
            hits &= ~joined | bits(dot(theirs.normal, lane(mine.normal, row)) < FOLDED)
            while hits:
                count = append_pair(pairs, count, WIDTH * first + row, WIDTH * second + first_bit(hits))
                hits &= hits - 1
        if count >= len(pairs):
            break
    return count
