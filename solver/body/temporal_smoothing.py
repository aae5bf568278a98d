"""Temporal smoothing: where flesh hits flesh or springs back in one frame, spread the pop over three frames."""

from typing import NamedTuple

import numpy as np

from solver.body.self_intersection import SelfIntersectionQuery
from solver.collision.kd_tree import build_kd_tree
from solver.geometry.discontinuities import difference
from solver.kernels.jit import inline, kernel, single, zeros
from solver.kernels.simd import Vec
from solver.kernels.simd.geometry import dot, length
from solver.kernels.simd.memory import put, vec_at

POP = 0.006  # m per frame², at 24 frames a second: less is left alone
REACH = 0.04  # m around a crossing within which smoothing is undone
MOST_TRIES = 3


class SolvedFrame(NamedTuple):
    """One frame of the body, before and after it is cleaned."""

    animated: np.ndarray
    cleaned: np.ndarray
    normals: np.ndarray
    touching: np.ndarray  # True for each vertex that is in contact


def smoothed_frame(
    before: SolvedFrame, now: SolvedFrame, after: SolvedFrame, frame: float, query: SelfIntersectionQuery
) -> SolvedFrame:
    """The middle frame, smoothed. `frame` is its length, in 24ths of a second."""
    shift = zeros(now.normals.shape)
    if not _spread_pops(before, now, after, single(POP * frame**2), shift) > POP * frame**2:
        return now
    shift = shift[:, :3].astype(float)
    for _ in range(MOST_TRIES):
        points = now.cleaned + shift
        found = query.worst_between(before.cleaned, points) or query.worst_between(points, after.cleaned)
        if not found:
            return now._replace(cleaned=points)
        distance = build_kd_tree(points[found[1]]).query(points, distance_upper_bound=2 * REACH)[0]
        shift *= np.clip(distance / REACH - 1, 0, 1)[:, None]
    return now


@inline
def _acceleration(before: np.ndarray, now: np.ndarray, after: np.ndarray, vertex: int) -> Vec:
    return difference(after, vertex, now, vertex) - difference(now, vertex, before, vertex)


@kernel
def _spread_pops(before: SolvedFrame, now: SolvedFrame, after: SolvedFrame, least: float, shift: np.ndarray) -> float:
    """Fill in the move of each vertex that gains over `least` of acceleration by the cleaning; return the most over."""
    most = single(0)
    for vertex in range(len(shift)):
        own = _acceleration(before.animated, now.animated, after.animated, vertex)
        whole = _acceleration(before.cleaned, now.cleaned, after.cleaned, vertex)
        excess = length(whole) - length(own) - least
        if excess > 0:
            move, normal = (whole - own) * (excess / (3 * length(whole - own))), vec_at(now.normals, vertex)
            put(shift, vertex, move - normal * (max(dot(move, normal), 0) * now.touching[vertex]))  # no gap narrows
            most = max(most, excess)
    return most
