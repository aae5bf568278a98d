"""The broad phase: the leaves of the BVH that may come close during a step, and so their vertices and edges."""

import numpy as np

from solver.cloth.self_collision.leaf_pairs import Narrowing, list_pairs
from solver.cloth.self_collision.oriented_boxes import box_at, boxes_at, may_meet
from solver.cloth.self_collision.swept_bvh import SweptBvh, is_stale
from solver.collision.bvh import find_nodes, lanes_from, overlapping
from solver.kernels.jit import inline, kernel, single
from solver.kernels.simd import WIDTH
from solver.kernels.simd.geometry import length
from solver.kernels.simd.lanes import bits, first_bit, lane
from solver.kernels.simd.memory import floats_at, vec_at, view
from solver.kernels.thread_pool import Span

# Neighbouring leaves whose normals all fit in one cone cannot meet (Volino and Magnenat-Thalmann 1994).
# This is the widest such cone, as a sum of chords on the unit sphere: under 145° across.
FLAT_ENOUGH = 1.9


@kernel
def find_candidates(bvh: SweptBvh, nodes: Span, work: Narrowing, count: int, found: np.ndarray) -> int:
    """Add, to the first `count` of `found`, the pairs with a stale leaf among these nodes."""
    boxes = bvh.boxes
    work.straddled[0] = 0
    for node in range(nodes[0], nodes[1]):
        if not bvh.stale[node] or count >= len(found):
            continue
        for place in range(find_nodes(boxes, vec_at(boxes.nodes.low, node), vec_at(boxes.nodes.high, node))):
            other = boxes.found[place]
            near = _leaves_near(bvh, node, other, work)
            while near:
                first, second = WIDTH * node + (first_bit(near) >> 3), WIDTH * other + (first_bit(near) & 7)
                count = list_pairs(bvh, first, second, work, found, count)
                near &= near - 1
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
def _leaves_near(bvh: SweptBvh, node: int, other: int, work: Narrowing) -> int:
    """The leaves of two nodes to test against each other, as a byte for each stale one of the first.

    Of two that are stale, the earlier does the testing.
    """
    boxes, fresh = bvh.boxes, 255 & ~bvh.stale[other]
    if other < node and not fresh:
        return 0
    rows = bvh.stale[node] & overlapping(
        boxes.leaves.siblings, node, vec_at(boxes.nodes.low, other), vec_at(boxes.nodes.high, other)
    )
    theirs, spreads, near = boxes_at(bvh.oriented, other), floats_at(bvh.spread, other), 0
    while rows:
        row = first_bit(rows)
        rows &= rows - 1
        leaf = WIDTH * node + row
        hits = fresh | lanes_from(leaf, other)
        hits &= overlapping(
            boxes.leaves.siblings, other, vec_at(boxes.leaves.low, leaf), vec_at(boxes.leaves.high, leaf)
        )
        mine, beside = box_at(bvh.oriented, leaf), view(bvh.beside, leaf)
        is_flat = length(theirs.z - mine.z) + spreads + bvh.spread[leaf] < FLAT_ENOUGH
        listed = bits(beside.node == other)
        hits &= ~(bits(is_flat) & lane(beside.leaves, first_bit(listed | 256)) * (listed != 0))
        if hits:
            near |= (hits & bits(may_meet(mine, theirs, single(work.vertex_reach), single(work.edge_reach)))) << 8 * row
    return near
