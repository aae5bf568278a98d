"""A bounding volume hierarchy (BVH) of boxes. Each BVH node has eight children, so one vector test visits them all.

A leaf is eight elements, a node eight leaves, and a top node eight nodes. The elements are sorted once, on the rest
shape, so the BVH needs no pointers, and following a deforming mesh only takes a refit.
"""

from typing import NamedTuple

import numpy as np

from solver.kernels.jit import inline, zeros
from solver.kernels.simd import WIDTH, Vec, layout, packs
from solver.kernels.simd.lanes import all_below, bits, first_bit, highest, lowest
from solver.kernels.simd.memory import put, vecs_at, view

BOXES = layout(low="vecs", high="vecs")


class BvhLevel(NamedTuple):
    """The boxes of one level, one to a row and again eight to a record."""

    low: np.ndarray
    high: np.ndarray
    siblings: np.ndarray


class Bvh(NamedTuple):
    leaves: BvhLevel
    nodes: BvhLevel
    top_nodes: BvhLevel
    found: np.ndarray  # the nodes that the last search found


def empty_bvh(leaves: int) -> Bvh:
    levels = []
    for count in (leaves, packs(leaves), packs(packs(leaves))):
        low, high = zeros((2, WIDTH * packs(count), 4))
        low[:, :3], high[:, :3] = np.inf, -np.inf
        levels.append(BvhLevel(low, high, zeros(packs(count), BOXES)))
    return Bvh(levels[0], levels[1], levels[2], zeros(packs(leaves), np.int32))


@inline
def set_box(level: BvhLevel, index: int, low: Vec, high: Vec) -> None:
    put(level.low, index, low)
    put(level.high, index, high)


@inline
def _pack_siblings(level: BvhLevel, parent: int) -> tuple[Vec, Vec]:
    boxes = view(level.siblings, parent)
    boxes.low, boxes.high = vecs_at(level.low, parent), vecs_at(level.high, parent)
    return lowest(boxes.low), highest(boxes.high)


@inline
def refit_above_leaves(bvh: Bvh) -> None:
    for node in range(len(bvh.leaves.siblings)):
        low, high = _pack_siblings(bvh.leaves, node)
        set_box(bvh.nodes, node, low, high)
    for top_node in range(len(bvh.nodes.siblings)):
        low, high = _pack_siblings(bvh.nodes, top_node)
        set_box(bvh.top_nodes, top_node, low, high)
    for root in range(len(bvh.top_nodes.siblings)):
        _pack_siblings(bvh.top_nodes, root)


@inline
def lanes_from(first: int, pack: int) -> int:
    """As bits, which of a pack's eight elements are number `first` or later."""
    return -1 << min(max(first - WIDTH * pack, 0), WIDTH)


@inline
def overlapping(boxes: np.ndarray, index: int, low: Vec, high: Vec) -> int:
    """As bits, which of the eight boxes in a record overlap this box."""
    eight = view(boxes, index)
    return bits(all_below(eight.low, high) & all_below(low, eight.high))


@inline
def find_nodes(bvh: Bvh, low: Vec, high: Vec) -> int:
    """List in `bvh.found`, in order, the nodes that overlap a box, and return how many."""
    count = 0
    for root in range(len(bvh.top_nodes.siblings)):
        top_nodes = overlapping(bvh.top_nodes.siblings, root, low, high)
        while top_nodes:
            top_node = WIDTH * root + first_bit(top_nodes)
            top_nodes &= top_nodes - 1
            nodes = overlapping(bvh.nodes.siblings, top_node, low, high)
            while nodes:
                bvh.found[count] = WIDTH * top_node + first_bit(nodes)
                nodes &= nodes - 1
                count += 1
    return count


@inline
def find_leaves(bvh: Bvh, low: Vec, high: Vec, leaves: np.ndarray) -> int:
    """List the leaves that overlap a box, and return how many."""
    count = 0
    for place in range(find_nodes(bvh, low, high)):
        node = bvh.found[place]
        hits = overlapping(bvh.leaves.siblings, node, low, high)
        while hits:
            leaves[count] = WIDTH * node + first_bit(hits)
            hits &= hits - 1
            count += 1
    return count
