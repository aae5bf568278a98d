"""Continuous collision detection, by conservative advancement (Mirtich 1996).

A pair is apart for as long as there is room between its two sides along some one direction. So its time advances for
as long as the direction between its closest points leaves room, and then takes a new direction.
"""

import numpy as np

from solver.cloth.self_collision.pairs import (
    closest_coordinates,
    edges_among,
    gap_along,
    pairs_at,
    pairs_between,
    weights_of,
)
from solver.cloth.self_collision.springs import append_spring
from solver.cloth.self_collision.untangle import Contours, is_tangled
from solver.kernels.growable_buffer import eight_rows, next_row
from solver.kernels.jit import kernel
from solver.kernels.simd import WIDTH
from solver.kernels.simd.geometry import clamp, dot, length, unit
from solver.kernels.simd.lanes import bits, first_bit, floats, lane, maximum, minimum, where

LEAST_GAP = 0.0003  # m: a pair that would end a step closer has an impact
APPROACH = 0.9  # of its distance, which a pair that starts closer than that must keep
TOUCHING = 1e-6  # m: a pair that starts this close has no side to be kept on
LEAST_PUSH = 0.0002  # m
MOST_ADVANCES = 24


@kernel
def find_impacts(
    start: np.ndarray, end: np.ndarray, candidates: np.ndarray, contours: Contours, impacts: np.ndarray
) -> int:
    """For each pair that would come too close, list a spring along its direction at that moment."""
    count = 0
    for place in range(0, len(candidates), WIDTH):
        rows, exist = eight_rows(place, len(candidates))
        are_edges = edges_among(candidates, rows)
        before, after = pairs_at(start, candidates, rows, are_edges), pairs_at(end, candidates, rows, are_edges)
        time, first_distance, unsure = floats(0), floats(0), exist
        for advance in range(MOST_ADVANCES):
            now = pairs_between(before, after, time)
            v, w = closest_coordinates(now, are_edges)
            miss = now.offset - now.first * v - now.second * w
            normal, first_distance = unit(miss), first_distance if advance else length(miss)
            least = minimum(APPROACH * first_distance, LEAST_GAP)
            room, last_room = gap_along(normal, now, are_edges), gap_along(normal, after, are_edges)
            unsure &= (first_distance > TOUCHING) & ~((last_room > least) & (room > 0))
            advancing = unsure & (room > 0.5 * least) & (time < 1)
            if not bits(advancing):
                break
            share = where(last_room > 0.25 * least, 1, clamp((room - 0.25 * least) / (room - last_room), 0, 1))
            time = where(advancing, 1 - (1 - time) * (1 - share), time)
        hits = bits(unsure)
        if not hits:
            continue
        # A pair that turns can come too close on its way, and still end far enough apart at these two points.
        gap = maximum(2 * least, dot(normal, after.offset - after.first * v - after.second * w) + LEAST_PUSH)
        while hits:
            row = first_bit(hits)
            hits &= hits - 1
            a, b, c, d, kind = candidates[place + row, :5]
            weights = weights_of(kind, lane(v, row), lane(w, row))
            append_spring(impacts, count, (a, b, c, d), weights, lane(normal, row), lane(gap, row))
            count += not is_tangled(contours, next_row(impacts, count))
    return count
