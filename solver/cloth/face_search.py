"""The search for contacts between a collider's tips and the cloth's faces, and its ridges and the cloth's edges.

Cloth is kept on the side of a feature where it starts the step, unless that is just behind it, and so inside.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.cloth.self_collision.oriented_boxes import OrientedBox, box_at, box_outcodes
from solver.cloth.self_collision.pairs import Pairs, heights_of, passage_of
from solver.cloth.self_collision.prisms import OUTSIDE, Corners, outcodes, prisms_of
from solver.cloth.self_collision.swept_bvh import SweptBvh, is_stale
from solver.collision.bvh import find_leaves
from solver.collision.triangle_bvh import points_at
from solver.kernels.growable_buffer import next_row
from solver.kernels.jit import inline, kernel, single
from solver.kernels.simd import WIDTH, Floats, Ints, Mask, Vec, Vecs
from solver.kernels.simd.geometry import dot
from solver.kernels.simd.lanes import (
    absolute,
    bits,
    first_bit,
    floats,
    highest,
    lane,
    lowest,
    maximum,
    minimum,
    vec,
    vecs,
    where,
)
from solver.kernels.simd.memory import vec_at, view

CLEARANCE = 0.5  # of the offset that vertices keep, so that smooth skin touches no face
MARGIN = 0.0015  # m: contacts that are this far open are listed too
FACING = 0.5  # the cosine with a feature's normal over which cloth is in front of it or behind it, and not beside it


class FaceSearch(NamedTuple):
    features: np.ndarray  # a table of `sharp_features.FEATURES`
    before: np.ndarray  # the contacts that were found last, whose forces and anchors are handed on
    drift: np.ndarray  # the motion that the BVH leaves out
    offset: float
    limits: np.ndarray  # as `BodyContact.limits`, with no force where a vertex passes through this collider
    leaves: np.ndarray  # scratch space for the leaves near eight features
    near: np.ndarray  # and for those features that are near each, as bits


class _Feature(NamedTuple):
    """One feature or eight."""

    tail0: Vecs
    tail1: Vecs
    head0: Vecs
    head1: Vecs
    normal: Vecs
    depth: Floats


@kernel
def find_face_contacts(bvh: SweptBvh, search: FaceSearch, contacts: np.ndarray) -> int:
    """List the contacts, in the order of their features. Those on cloth that was not refitted stay as they were."""
    shared, count, known = vec(search.drift[0], search.drift[1], search.drift[2]), 0, 0
    ahead = single(CLEARANCE * search.offset + MARGIN)
    for pack in range(len(search.features)):
        table = view(search.features, pack)
        eight = _Feature(table.tail0, table.tail1, table.head0, table.head1, table.normal, table.depth)
        low = lowest(minimum(minimum(eight.tail0, eight.head0), minimum(eight.tail1, eight.head1) - shared))
        high = highest(maximum(maximum(eight.tail0, eight.head0), maximum(eight.tail1, eight.head1) - shared))
        found, rows = find_leaves(bvh.boxes, low - ahead, high + ahead, search.leaves), 0
        known = _first_from(search.before, known, WIDTH * pack)
        if found and not _any_stale(bvh, search.leaves[:found]):
            for index in range(known, _first_from(search.before, known, WIDTH * pack + WIDTH)):
                contacts[min(count, len(contacts) - 1)] = search.before[index]
                count += 1
            continue
        sunk = _sunk(eight, ahead)
        for place in range(found):
            search.near[place] = _near(box_at(bvh.oriented, search.leaves[place]), sunk, ahead)
            rows |= search.near[place]
        rows &= bits(table.depth > 0)
        while rows:
            row = first_bit(rows)
            rows &= rows - 1
            feature, middle, first = _one(eight, row), _one(sunk, row), count
            for place in range(found):
                leaf = view(bvh.leaves, search.leaves[place])
                if search.near[place] >> row & 1 and _meets_prisms(leaf, middle, ahead):
                    paths = points_at(bvh.start, (leaf.a, leaf.b, leaf.c)), points_at(bvh.end, (leaf.a, leaf.b, leaf.c))
                    if lane(table.a, row) == lane(table.b, row):
                        count = _on_faces(leaf, paths, feature, ahead, contacts, count)
                    else:
                        count = _on_edges(leaf, paths, feature, ahead, contacts, count)
            known = _first_from(search.before, known, WIDTH * pack + row)
            for index in range(first, count):
                _complete(next_row(contacts, index), WIDTH * pack + row, search, known)
    return count


@inline
def _first_from(contacts: np.ndarray, index: int, feature: int) -> int:
    """The first contact from `index` on that is of this feature or a later one."""
    while index < len(contacts) and view(contacts, index).feature < feature:
        index += 1
    return index


@inline
def _any_stale(bvh: SweptBvh, leaves: np.ndarray) -> bool:
    stale = False
    for leaf in leaves:
        stale |= is_stale(bvh, leaf)
    return stale


@inline
def _one(eight: _Feature, row: int) -> _Feature:
    tail0, tail1, head0, head1, normal, depth = eight
    return _Feature(
        lane(tail0, row), lane(tail1, row), lane(head0, row), lane(head1, row), lane(normal, row), lane(depth, row)
    )


@inline
def _sunk(eight: _Feature, ahead: float) -> _Feature:
    """The features moved to midway between `depth` behind them and `ahead` in front. Their `depth` is how far."""
    behind = maximum(eight.depth - ahead, 0) * 0.5
    shift = eight.normal * behind
    return _Feature(
        eight.tail0 - shift, eight.tail1 - shift, eight.head0 - shift, eight.head1 - shift, eight.normal, behind
    )


@inline
def _near(box: OrientedBox, sunk: _Feature, ahead: float) -> int:
    """As bits, the features that may meet a leaf's box."""
    reach = vec(MARGIN, MARGIN, ahead) + sunk.depth
    tail, head = box_outcodes(box, sunk.tail0, sunk.tail1, reach), box_outcodes(box, sunk.head0, sunk.head1, reach)
    return bits(tail & head == 0)


@inline
def _meets_prisms(leaf: Any, sunk: _Feature, ahead: float) -> bool:
    prisms, reach = prisms_of(leaf), ahead + sunk.depth
    tail = outcodes(prisms, sunk.tail0, sunk.tail1, reach, reach)
    return bits(tail & outcodes(prisms, sunk.head0, sunk.head1, reach, reach) & OUTSIDE == 0) != 0


@inline
def _touching(before: Pairs, after: Pairs, are_edges: Mask, feature: _Feature, ahead: float) -> tuple[Any, ...]:
    """Of pairs whose offset runs to the cloth: which touch, as bits, the way out, and their two coordinates."""
    normal, first, last = heights_of(before, after)
    facing = dot(normal, feature.normal)
    side = where(where((absolute(facing) > FACING) & (absolute(first) < feature.depth), facing, first) > 0, 1, -1)
    v, w, is_over = passage_of(before, after, first * side, last * side, are_edges)
    return bits(is_over & (last * side < ahead) & (facing * side > -FACING)), normal * side, v, w


@inline
def _on_faces(
    leaf: Any, paths: tuple[Corners, Corners], tip: _Feature, ahead: float, contacts: np.ndarray, count: int
) -> int:
    (a0, b0, c0), (a1, b1, c1) = paths
    before, after = Pairs(a0 - tip.tail0, a0 - b0, a0 - c0), Pairs(a1 - tip.tail1, a1 - b1, a1 - c1)
    hits, normal, v, w = _touching(before, after, leaf.owns < 0, tip, ahead)
    corners, weights = (leaf.a, leaf.b, leaf.c), vec(1 - v - w, v, w)
    return _append(hits & bits(leaf.owns != 0), corners, (weights, normal, floats(0)), contacts, count)


@inline
def _on_edges(
    leaf: Any, paths: tuple[Corners, Corners], ridge: _Feature, ahead: float, contacts: np.ndarray, count: int
) -> int:
    corners, (start, end) = (leaf.a, leaf.b, leaf.c), paths
    for side in range(3):
        onward, bit = (side + 1) % 3, 1 << side
        a, b, a0, a1, b0, b1 = corners[side], corners[onward], start[side], end[side], start[onward], end[onward]
        before = Pairs(a0 - ridge.tail0, vecs(ridge.head0 - ridge.tail0), a0 - b0)
        after = Pairs(a1 - ridge.tail1, vecs(ridge.head1 - ridge.tail1), a1 - b1)
        hits, normal, share, w = _touching(before, after, leaf.owns >= 0, ridge, ahead)
        count = _append(
            hits & bits(leaf.owns & bit != 0), (a, b, b), (vec(1 - w, w, 0), normal, share), contacts, count
        )
    return count


@inline
def _append(
    hits: int, corners: tuple[Ints, Ints, Ints], touch: tuple[Vecs, Vecs, Floats], contacts: np.ndarray, count: int
) -> int:
    while hits:
        row, contact = first_bit(hits), next_row(contacts, count)
        contact.a, contact.b, contact.c = lane(corners[0], row), lane(corners[1], row), lane(corners[2], row)
        contact.weights, contact.normal, contact.share = lane(touch[0], row), lane(touch[1], row), lane(touch[2], row)
        hits &= hits - 1
        count += 1
    return count


@inline
def _complete(contact: Any, feature: int, search: FaceSearch, known: int) -> None:
    """Set a contact's limits, and hand it the history of its like among its feature's, which start at `known`."""
    limits: Vec = vec_at(search.limits, contact.a)
    contact.feature, contact.clearance = feature, CLEARANCE * search.offset
    contact.most, contact.friction, contact.scale = limits.x, limits.y, limits.z
    contact.force, contact.stiffness, contact.anchor = 0, 0, vec(0, 0, 0)
    for index in range(known, len(search.before)):
        earlier = view(search.before, index)
        if earlier.feature != feature:
            break
        if earlier.a == contact.a and earlier.b == contact.b:
            contact.force, contact.anchor = earlier.force, earlier.anchor
