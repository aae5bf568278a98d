"""Temporal smoothing: where flesh hits flesh or springs back in one frame, spread the pop over three frames."""

from typing import NamedTuple

import numpy as np

from solver.body.self_intersection import SelfIntersectionQuery
from solver.collision.kd_tree import build_kd_tree
from solver.geometry.measures import length

POP = 0.006  # m per frame², at 24 frames a second: less is left alone
REACH = 0.04  # m around a crossing within which smoothing is undone
MOST_TRIES = 3


class SolvedFrame(NamedTuple):
    """One frame of the body, before and after it is cleaned."""

    animated: np.ndarray
    cleaned: np.ndarray
    pressed: np.ndarray  # the normal of each vertex that is in contact, and zero for the others


def smoothed_frame(
    before: SolvedFrame, now: SolvedFrame, after: SolvedFrame, frame: float, query: SelfIntersectionQuery
) -> SolvedFrame:
    """The middle frame, smoothed. `frame` is its length, in 24ths of a second."""
    own = before.animated - 2 * now.animated + after.animated
    whole = before.cleaned - 2 * now.cleaned + after.cleaned
    excess = length(whole) - length(own) - POP * frame**2
    if not excess.max() > POP * frame**2:
        return now
    shift = (whole - own) * (np.maximum(excess, 0) / (3 * length(whole - own) + 1e-9))[:, None]
    shift -= now.pressed * np.maximum((shift * now.pressed).sum(axis=1), 0)[:, None]  # no gap gets narrower
    for _ in range(MOST_TRIES):
        points = now.cleaned + shift
        found = query.worst_between(before.cleaned, points) or query.worst_between(points, after.cleaned)
        if not found:
            return now._replace(cleaned=points)
        distance = build_kd_tree(points[found[1]]).query(points, distance_upper_bound=2 * REACH)[0]
        shift *= np.clip(distance / REACH - 1, 0, 1)[:, None]
    return now
