"""One contact for each vertex, with the nearest triangle that faces it.

The same search, on the inner side of the skin, keeps flesh from being squeezed through itself.
"""

from typing import NamedTuple

import numpy as np

from solver.body.overlaps import FOLD_DISTANCE, point_on
from solver.body.surface import BodySurface
from solver.collision.bvh import find_leaves, find_nodes
from solver.collision.closest_point import blend, closest_weights, least_lane
from solver.collision.triangle_bvh import corners_at, normal_of, points_at
from solver.kernels.jit import inline, kernel, single, zeros
from solver.kernels.simd import WIDTH, layout
from solver.kernels.simd.geometry import dot, length
from solver.kernels.simd.lanes import bits, first_bit, lane, maximum, quad, where
from solver.kernels.simd.memory import floats_at, put, vec_at, vecs_at, view

MARGIN = 0.008  # m beyond the gap, within which a contact is watched
WIDEST = 1.6  # gaps: a gap that is widened further is watched with less margin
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


class Nearest(NamedTuple):
    """The nearest facing triangle, for each vertex."""

    wanted: np.ndarray  # whether to search at all
    distance: np.ndarray
    triangle: np.ndarray  # -1 for none
    weights: np.ndarray


def no_nearest(vertices: int) -> Nearest:
    return Nearest(zeros(vertices, bool), zeros(vertices), zeros(vertices, np.int32), zeros((vertices, 4)))


@kernel
def find_nearest(surface: BodySurface, side: SearchSide, reach: np.ndarray, nearest: Nearest) -> None:
    shape, bvh, posed = surface
    for vertex in range(len(nearest.distance)):
        nearest.distance[vertex], nearest.triangle[vertex] = reach[vertex], -1
    for node in range(len(bvh.boxes.found)):
        links = shape.owned.start[WIDTH * node], shape.owned.start[min(WIDTH * node + WIDTH, len(bvh.leaves))]
        _search_around(surface, side, nearest, node, shape.owned.neighbour[links[0] : links[1]])
    for vertex in range(len(nearest.distance)):
        if nearest.wanted[vertex] and posed.winding[vertex] * side.sign > 0:
            point = vec_at(posed.points, vertex)
            for radius in (side.deepest / 4, side.deepest):
                if nearest.triangle[vertex] < 0:
                    nearest.distance[vertex] = radius
                    for place in range(find_leaves(bvh.boxes, point - radius, point + radius, bvh.found)):
                        _try_leaf(surface, side, nearest, vertex, bvh.found[place], True)


@inline
def _search_around(surface: BodySurface, side: SearchSide, nearest: Nearest, node: int, vertices: np.ndarray) -> None:
    """For those vertices of one BVH node that have gone through no skin, try the leaves that are near and face them."""
    _, bvh, posed = surface
    boxes, reach, chord = bvh.boxes, single(0), single(np.sqrt(2 - 2 * side.facing))
    for vertex in vertices:
        reach = max(reach, nearest.distance[vertex] * nearest.wanted[vertex])
    if not reach:
        return
    found = find_nodes(boxes, vec_at(boxes.nodes.low, node) - reach, vec_at(boxes.nodes.high, node) + reach)
    for other in boxes.found[:found]:
        leaves, axes, spreads = (
            view(boxes.leaves.siblings, other),
            vecs_at(bvh.axis, other),
            floats_at(bvh.spread, other),
        )
        least = maximum(chord - spreads, 0)  # between a vertex's normal and the axis of a leaf that may face it
        for vertex in vertices:
            if nearest.wanted[vertex] and posed.winding[vertex] * side.sign <= 0:
                point, best = vec_at(posed.points, vertex), nearest.distance[vertex]
                outside = maximum(maximum(leaves.low - point, point - leaves.high), 0)
                apart = axes - vec_at(posed.normals, vertex)
                hits = bits((dot(outside, outside) < best * best) & (dot(apart, apart) >= least * least))
                while hits:
                    _try_leaf(surface, side, nearest, vertex, WIDTH * other + first_bit(hits), False)
                    hits &= hits - 1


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


@kernel
def write_contacts(
    surface: BodySurface, side: SearchSide, nearest: Nearest, gaps: np.ndarray, contacts: np.ndarray
) -> int:
    """Write the contacts, and return how many. `gaps` is (vertices, 2): the wanted gap, and its widening."""
    (shape, bvh, posed), count = surface, 0
    for vertex in range(len(nearest.distance)):
        triangle, winding = nearest.triangle[vertex], posed.winding[vertex] * side.sign
        if triangle < 0 or winding < 0:
            continue
        weights, sign = vec_at(nearest.weights, vertex), -1 if winding else 1
        offset = vec_at(posed.points, vertex) - point_on(posed.points, bvh.triangles, triangle, weights)
        span = length(vec_at(shape.rest, vertex) - point_on(shape.rest, bvh.triangles, triangle, weights))
        distance, gap = length(offset), min(gaps[vertex, 0], side.rest_share * span)
        b, c, d = corners_at(bvh.triangles, triangle)
        if sign * distance > gap * (1 + MARGIN / gaps[vertex, 0]) + gaps[vertex, 1]:
            continue
        if span < FOLD_DISTANCE and (posed.folded[vertex] or posed.folded[b] or posed.folded[c] or posed.folded[d]):
            continue
        contact, firmness = view(contacts, count), min(span / FIRM_FROM, 1)
        contact.a, contact.b, contact.c, contact.d = vertex, b, c, d
        contact.weights = quad(1, -weights.x, -weights.y, -weights.z) * firmness
        contact.normal = offset * (sign / distance) if distance > 1e-6 else normal_of(bvh, triangle) * side.sign
        contact.gap = firmness * (min(gap, sign * distance + LONGEST_PUSH) + gaps[vertex, 1] * (side.sign > 0))
        if firmness * sign * distance < contact.gap + 0.0005:
            posed.touching[vertex] = posed.touching[b] = posed.touching[c] = posed.touching[d] = True
        count += 1
    return count
