"""One contact for each vertex, with the nearest triangle that faces it.

The same search, on the inner side of the skin, keeps flesh from being squeezed through itself.
"""

from typing import NamedTuple

import numpy as np

from solver.body.overlaps import FOLD_DISTANCE, point_on
from solver.body.surface import BodySurface
from solver.collision.bvh import find_leaves, find_nodes, overlapping
from solver.collision.closest_point import blend, closest_weights, least_lane
from solver.collision.triangle_bvh import corners_at, normal_of, points_at
from solver.kernels.jit import inline, kernel, single, zeros
from solver.kernels.simd import WIDTH, Ints, layout
from solver.kernels.simd.geometry import dot, length, unit
from solver.kernels.simd.lanes import bits, first_bit, highest, lane, lowest, maximum, quad, where
from solver.kernels.simd.memory import floats_at, gather, ints_at, put, vec_at, vecs_at, view

MARGIN = 0.008  # m beyond the gap, within which a contact is watched
WIDEST = 1.6  # gaps: a gap that is widened further is watched with less margin
BURIED = 0.03  # m: deep in an overlap, which nobody sees into, the gap widens, to hold folds
MOST_BURIED_WIDENING = 0.75  # in gaps
SQUEEZED = 0.01  # m: skin displaced further is kept from going through its own flesh
LONGEST_PUSH = 0.03  # m
FIRM_FROM = 0.04  # m: contacts between skin that is nearer than this at rest are weakened in proportion

# The contact is open while `normal` · (the weighted sum of a, b, c and d) is over `gap`. The solve keeps how far
# open it is, and how fast that changes along its search direction.
CONTACT = layout(
    weights="vec", normal="vec", a="int", b="int", c="int", d="int", gap="float", open="float", rate="float"
)


class SearchSide(NamedTuple):
    """The side of the skin that is searched."""

    sign: int  # 1 outside, -1 inside
    facing: float  # the cosine between normals under which a triangle faces a vertex
    rest_share: float  # the gap is at most this fraction of the distance at rest
    deepest: float  # m that a vertex which has gone through looks for its way back


OUTSIDE, INSIDE = SearchSide(1, -0.1, 0.5, 0.06), SearchSide(-1, -0.3, 0.2, 0.03)


class WantedGaps(NamedTuple):
    gap: float  # m
    widening: np.ndarray  # of each vertex, in gaps
    displacement: np.ndarray  # from the animation
    exempt: np.ndarray  # True where the skin may cross


class Nearest(NamedTuple):
    """The nearest facing triangle, for each vertex."""

    distance: np.ndarray  # before one is found, how far to look; 0 where there is no search
    triangle: np.ndarray  # -1 for none
    weights: np.ndarray


def no_nearest(vertices: int) -> Nearest:
    return Nearest(zeros(vertices), zeros(vertices, np.int32), zeros((vertices, 4)))


@kernel
def find_contacts(
    surface: BodySurface, side: SearchSide, wanted: WantedGaps, nearest: Nearest, contacts: np.ndarray
) -> int:
    """Write the contacts, and return how many."""
    shape, _, posed = surface
    for vertex in range(len(nearest.distance)):
        nearest.triangle[vertex] = -1
        if _is_searched(side, wanted, vertex) and posed.winding[vertex] * side.sign > 0:
            _search_way_back(surface, side, nearest, vertex)
        reach = min(wanted.gap + _widening(wanted, vertex), single(WIDEST) * wanted.gap) + single(MARGIN)
        nearest.distance[vertex] = reach * (_is_searched(side, wanted, vertex) & (posed.winding[vertex] == 0))
    for pack in range(len(shape.in_order) // WIDTH):
        _search_around(surface, side, nearest, ints_at(shape.in_order, pack))
    return _write_contacts(surface, side, wanted, nearest, contacts)


@inline
def _is_searched(side: SearchSide, wanted: WantedGaps, vertex: int) -> bool:
    moved = vec_at(wanted.displacement, vertex)
    return not wanted.exempt[vertex] if side.sign > 0 else dot(moved, moved) > SQUEEZED**2


@inline
def _widening(wanted: WantedGaps, vertex: int) -> float:
    buried = min(length(vec_at(wanted.displacement, vertex)) / single(BURIED), single(MOST_BURIED_WIDENING))
    return wanted.gap * max(wanted.widening[vertex], buried)


@inline
def _search_way_back(surface: BodySurface, side: SearchSide, nearest: Nearest, vertex: int) -> None:
    """For a vertex that has gone through skin."""
    bvh, point = surface.bvh, vec_at(surface.posed.points, vertex)
    for radius in (side.deepest / 4, side.deepest):
        if nearest.triangle[vertex] < 0:
            nearest.distance[vertex] = radius
            for place in range(find_leaves(bvh.boxes, point - radius, point + radius, bvh.found)):
                _try_leaf(surface, side, nearest, vertex, bvh.found[place], True)


@inline
def _search_around(surface: BodySurface, side: SearchSide, nearest: Nearest, vertices: Ints) -> None:
    """For eight vertices that are near each other, try the leaves that are near them and face them."""
    _, bvh, posed = surface
    reach = gather(nearest.distance, vertices)
    if not highest(reach):
        return
    points, normals = gather(posed.points, vertices), gather(posed.normals, vertices)
    low, high = lowest(where(reach > 0, points - reach, np.inf)), highest(where(reach > 0, points + reach, -np.inf))
    boxes, chord = bvh.boxes, single(np.sqrt(2 - 2 * side.facing))  # the least between normals that face each other
    axis = unit(lowest(normals) + highest(normals))
    spread = highest(length(normals - axis))
    for node in boxes.found[: find_nodes(boxes, low, high)]:
        may_face = length(vecs_at(bvh.axis, node) - axis) + floats_at(bvh.spread, node) + spread >= chord
        leaves, hits = overlapping(boxes.leaves.siblings, node, low, high) & bits(may_face), 0
        while leaves:
            row = first_bit(leaves)
            leaves &= leaves - 1
            leaf = WIDTH * node + row
            outside = maximum(vec_at(boxes.leaves.low, leaf) - points, points - vec_at(boxes.leaves.high, leaf))
            outside, apart = maximum(outside, 0), length(normals - vec_at(bvh.axis, leaf))
            hits |= bits((dot(outside, outside) < reach * reach) & (apart + bvh.spread[leaf] >= chord)) << WIDTH * row
        while hits:
            row, column = first_bit(hits) >> 3, first_bit(hits) & 7
            hits &= hits - 1
            _try_leaf(surface, side, nearest, lane(vertices, column), WIDTH * node + row, False)


@inline
def _try_leaf(surface: BodySurface, side: SearchSide, nearest: Nearest, vertex: int, index: int, through: bool) -> None:
    shape, bvh, posed = surface
    point, leaf, best = vec_at(posed.points, vertex), view(bvh.leaves, index), nearest.distance[vertex]
    outside = maximum(maximum(leaf.low - point, point - leaf.high), 0)
    height = dot(point - leaf.centre, leaf.normal) * (-side.sign if through else side.sign)
    fit = (dot(outside, outside) < best * best) & (height >= 0) & (height < best)
    fit &= dot(leaf.normal, vec_at(posed.normals, vertex)) < side.facing
    if not bits(fit):
        return
    corners = points_at(posed.points, (leaf.a, leaf.b, leaf.c))
    weights = closest_weights(point, corners[0], corners[1], corners[2])
    distance = length(point - blend(corners, weights))
    fit &= (distance < best) & (height >= 0.4 * distance) & (leaf.a != vertex) & (leaf.b != vertex) & (leaf.c != vertex)
    if through and bits(fit):
        # The way back is not through the far wall of the vertex's own flesh, nor further than the rest pose is.
        apart = vec_at(shape.rest, vertex) - blend(points_at(shape.rest, (leaf.a, leaf.b, leaf.c)), weights)
        span, normals = length(apart), points_at(shape.rest_normals, (leaf.a, leaf.b, leaf.c))
        mine, theirs = dot(apart, vec_at(shape.rest_normals, vertex)) * side.sign, dot(apart, normals[0]) * side.sign
        fit &= (distance < 0.9 * span) & ~((span < 0.2) & (mine > 0.4 * span) & (theirs < -0.4 * span))
    if bits(fit):
        row = least_lane(where(fit, distance, np.inf))
        nearest.distance[vertex] = lane(distance, row)
        nearest.triangle[vertex] = min(WIDTH * index + row, len(bvh.triangles) - 1)
        put(nearest.weights, vertex, lane(weights, row))


@inline
def _write_contacts(
    surface: BodySurface, side: SearchSide, wanted: WantedGaps, nearest: Nearest, contacts: np.ndarray
) -> int:
    (shape, bvh, posed), count = surface, 0
    for vertex in range(len(nearest.distance)):
        triangle, winding = nearest.triangle[vertex], posed.winding[vertex] * side.sign
        if triangle < 0:
            continue
        weights, sign = vec_at(nearest.weights, vertex), -1 if winding else 1
        offset = vec_at(posed.points, vertex) - point_on(posed.points, bvh.triangles, triangle, weights)
        span = length(vec_at(shape.rest, vertex) - point_on(shape.rest, bvh.triangles, triangle, weights))
        distance, gap = length(offset), min(wanted.gap, side.rest_share * span)
        widening = _widening(wanted, vertex)
        b, c, d = corners_at(bvh.triangles, triangle)
        if sign * distance > gap * (1 + MARGIN / wanted.gap) + widening:
            continue
        if span < FOLD_DISTANCE and (posed.folded[vertex] or posed.folded[b] or posed.folded[c] or posed.folded[d]):
            continue
        contact, firmness = view(contacts, count), min(span / FIRM_FROM, 1)
        contact.a, contact.b, contact.c, contact.d = vertex, b, c, d
        contact.weights = quad(1, -weights.x, -weights.y, -weights.z) * firmness
        contact.normal = offset * (sign / distance) if distance > 1e-6 else normal_of(bvh, triangle) * side.sign
        contact.gap = firmness * (min(gap, sign * distance + LONGEST_PUSH) + widening * (side.sign > 0))
        if firmness * sign * distance < contact.gap + 0.0005:
            posed.touching[vertex] = posed.touching[b] = posed.touching[c] = posed.touching[d] = True
        count += 1
    return count
