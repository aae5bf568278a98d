"""Contacts that keep the cloth's thickness: a vertex over a triangle, or an edge across another.

A pair is kept on the side where it starts the step, however far through the guess has carried it.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.cloth.self_collision.pairs import (
    EDGES,
    edges_among,
    heights_of,
    pairs_at,
    passage_of,
    weights_of,
)
from solver.cloth.self_collision.springs import UNTANGLING, append_spring
from solver.cloth.self_collision.untangle import PUSH, Contours, blocks_untangling
from solver.kernels.growable_buffer import eight_rows, next_row
from solver.kernels.jit import inline, kernel
from solver.kernels.simd import WIDTH
from solver.kernels.simd.geometry import dot, length
from solver.kernels.simd.lanes import bits, first_bit, lane, where
from solver.kernels.simd.memory import vec_at
from solver.linear.couplings import weighted_sum

ALONG_CLOTH, ACROSS_CLOTH = 0.45, 0.9  # of their distance at rest: the most that two parts of a garment are kept apart
EDGE_SHARE = 0.5  # of the gap, between edges. They meet only at ridges, since vertices hold flat layers apart.
MARGIN = 0.0025  # m beyond the gap: later Newton rounds may still close a pair that is this far open


class Gaps(NamedTuple):
    """What decides how far apart a pair is kept."""

    rest: np.ndarray
    rest_normals: np.ndarray
    normals: np.ndarray  # of the vertices at the start of the step
    garment: np.ndarray  # of each vertex
    offsets: np.ndarray  # (2, rows): m from other garments, and from its own
    widest: float  # m, of all the offsets
    widest_edges: float  # m, between two edges


@kernel
def find_contacts(
    start: np.ndarray, end: np.ndarray, candidates: np.ndarray, contours: Contours, gaps: Gaps, springs: np.ndarray
) -> int:
    count = 0
    for place in range(0, len(candidates), WIDTH):
        rows, exist = eight_rows(place, len(candidates))
        are_edges = edges_among(candidates, rows)
        before = pairs_at(start, candidates, rows, are_edges)
        after = pairs_at(end, candidates, rows, are_edges)
        normal, first, last = heights_of(before, after)
        side = where(first > 0, 1, -1)
        v, w, is_over = passage_of(before, after, first * side, last * side, are_edges)
        hits = bits(exist & is_over & (last * side < where(are_edges, gaps.widest_edges, gaps.widest) + MARGIN))
        while hits:
            row = first_bit(hits)
            hits &= hits - 1
            a, b, c, d, kind = candidates[place + row, :5]
            weights = weights_of(kind, lane(v, row), lane(w, row))
            append_spring(springs, count, (a, b, c, d), weights, lane(normal * side, row), 0.0)
            spring = next_row(springs, count)
            spring.gap = _gap(gaps, spring)
            if kind == EDGES:
                spring.gap = min(EDGE_SHARE * spring.gap, gaps.widest_edges)
            else:
                spring.anchor = 2 * a + (dot(spring.normal, vec_at(gaps.normals, a)) > 0)
            if blocks_untangling(contours, spring):
                spring.normal, spring.anchor = -spring.normal, UNTANGLING
                spring.gap = PUSH - abs(lane(first, row))
                count += kind != EDGES
            else:
                count += 1
    return count


@inline
def _gap(gaps: Gaps, spring: Any) -> float:
    """Within a garment the rest shape has the last word: it may have close layers, or edges shorter than the gap."""
    is_own = int(gaps.garment[spring.a] == gaps.garment[spring.d])
    gap = max(gaps.offsets[is_own, spring.a], gaps.offsets[is_own, spring.d])
    if not is_own:
        return gap
    at_rest = weighted_sum(spring, gaps.rest)
    return min(
        gap, max(ALONG_CLOTH * length(at_rest), ACROSS_CLOTH * abs(dot(at_rest, vec_at(gaps.rest_normals, spring.a))))
    )
