"""A vertex and a triangle, or two edges, as one shape: an offset, and the polygon of two spans.

The pair touches where the offset lies in that polygon: a triangle for a vertex, and a parallelogram for two edges.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.collision.closest_point import on_segment, plane_coordinates
from solver.kernels.jit import inline
from solver.kernels.simd import Floats, Ints, Mask, Vecs, layout
from solver.kernels.simd.geometry import cross, dot, lerp, unit
from solver.kernels.simd.lanes import maximum, minimum, quad, where
from solver.kernels.simd.memory import gather

# A pair, and the two leaves of the BVH between which it was found.
CANDIDATE = layout(a="int", b="int", c="int", d="int", kind="int", leaf="int", other_leaf="int")
COLUMNS = CANDIDATE.itemsize // 4
VERTEX, EDGES = 0, 1  # the kinds: vertex a and triangle bcd, or edges ab and cd
OVERHANG, EDGE_OVERHANG = 0.08, 0.02  # of a triangle or an edge: neighbours overlap, so nothing slips between them


class Pairs(NamedTuple):
    """Eight pairs at one moment."""

    offset: Vecs
    first: Vecs
    second: Vecs


@inline
def edges_among(candidates: np.ndarray, rows: Ints) -> Mask:
    return gather(candidates, COLUMNS * rows + 4) == EDGES


@inline
def pairs_at(positions: np.ndarray, candidates: np.ndarray, rows: Ints, are_edges: Mask) -> Pairs:
    at = COLUMNS * rows
    a, b = gather(positions, gather(candidates, at)), gather(positions, gather(candidates, at + 1))
    c, d = gather(positions, gather(candidates, at + 2)), gather(positions, gather(candidates, at + 3))
    return Pairs(where(are_edges, c - a, a - b), where(are_edges, b - a, c - b), where(are_edges, c - d, d - b))


@inline
def pairs_between(before: Pairs, after: Pairs, time: Floats) -> Pairs:
    return Pairs(
        lerp(before.offset, after.offset, time),
        lerp(before.first, after.first, time),
        lerp(before.second, after.second, time),
    )


@inline
def depth_within(v: Floats, w: Floats, are_edges: Mask) -> Floats:
    """How far these coordinates along the spans are inside the polygon; negative outside it."""
    return minimum(minimum(v, w), 1 - where(are_edges, maximum(v, w), v + w))


@inline
def heights_of(before: Pairs, after: Pairs) -> tuple[Vecs, Floats, Floats]:
    """The polygon's normal at the end of a step, and the offset's height over it at the start and at the end."""
    normal = unit(cross(after.first, after.second))
    return normal, dot(before.offset, unit(cross(before.first, before.second))), dot(after.offset, normal)


@inline
def passage_of(
    before: Pairs, after: Pairs, first: Floats, last: Floats, are_edges: Mask
) -> tuple[Floats, Floats, Mask]:
    """Where the offset sinks through the polygon's plane from one height to the other, or else where it ends.

    Returns its coordinates along the spans, and whether that is over the polygon. Edges that are nearly parallel, or
    that turn past it, have no reliable plane, and are never over it.
    """
    passing = pairs_between(before, after, where((first > 0) & (last < 0), first / (first - last), 1))
    v, w = plane_coordinates(passing.offset, passing.first, passing.second)
    spanned = cross(after.first, after.second)
    steady = dot(spanned, spanned) > 0.02 * dot(after.first, after.first) * dot(after.second, after.second)
    steady &= dot(spanned, cross(before.first, before.second)) > 0.3 * dot(spanned, spanned)
    inside = depth_within(v, w, are_edges)
    return v, w, are_edges & steady & (inside > -EDGE_OVERHANG) | ~are_edges & (inside > -OVERHANG)


@inline
def closest_coordinates(pairs: Pairs, are_edges: Mask) -> tuple[Floats, Floats]:
    """The polygon's closest point to the offset."""
    offset, first, second = pairs
    v, w = plane_coordinates(offset, first, second)
    miss, far = offset - first * v - second * w, where(are_edges, 1, 0)
    least = where(depth_within(v, w, are_edges) > 0, dot(miss, miss), np.inf)
    zero = far * 0
    for v0, w0, by_v, by_w in (
        (zero, zero, zero + 1, zero),
        (zero, zero, zero, zero + 1),
        (zero + 1, zero, far - 1, zero + 1),
        (zero, zero + 1, far, zero),
    ):
        share, squared = on_segment(offset - first * v0 - second * w0, first * by_v + second * by_w)
        closer = squared < least
        v, w = where(closer, v0 + by_v * share, v), where(closer, w0 + by_w * share, w)
        least = minimum(squared, least)
    return v, w


@inline
def gap_along(normal: Vecs, pairs: Pairs, are_edges: Mask) -> Floats:
    """The room between the two sides of a pair, measured along a direction. They are at least that far apart."""
    first, second = dot(normal, pairs.first), dot(normal, pairs.second)
    furthest = maximum(maximum(first, 0), second + where(are_edges, maximum(first, 0), 0))
    return dot(normal, pairs.offset) - furthest


@inline
def weights_of(kind: int, v: float, w: float) -> Any:
    """The weights of a, b, c and d whose sum runs from the polygon's point at these coordinates to the offset."""
    return quad(v - 1, -v, 1 - w, w) if kind == EDGES else quad(1, v + w - 1, -v, -w)
