"""Watches a rerun with one check: for its readings, or for a failure to come back."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from farm.checks.check import Check
from farm.checks.explode import Explode
from farm.frame import Frame
from farm.sim.blame.excerpt import Excerpt
from farm.sim.blame.failure import Failure
from farm.store.severity import AT_REST

CURED = 0.8  # of a failure's own peak: a measure that only dips under its limit is no cure
EARLY = 2  # frames before a failure's first or a peak, from which a rerun is judged


class RerunReading(NamedTuple):
    frame: int
    value: float  # infinite if it has exploded
    vertices: np.ndarray | None  # that are bad, if any are


class Outcome(NamedTuple):
    fails_on: int | None  # the frame on which it fails again; None if it is cured
    value: float  # the check's highest measure, on the frames that passed


def readings(excerpt: Excerpt, frames: Iterator[Frame], first: int, limit: float) -> Iterator[RerunReading]:
    """Those of the excerpt's check on these frames, from just before frame `first`. An explosion ends them."""
    subject = excerpt.subject
    subject.forget_motion()
    explosion = Explode(excerpt.scene, subject)
    check: Check = explosion if excerpt.check.kind == "explode" else type(excerpt.check)(excerpt.scene, subject)
    if check is not explosion:
        check.set_limit(limit)
    for frame in frames:
        excerpt.sim.heartbeat(frame.number)
        with np.errstate(all="ignore"):  # an explosion overflows
            subject.add(frame)
            explosion.watch(frame)
        if explosion.defect:
            yield RerunReading(frame.number, np.inf, np.arange(len(subject.points)))
            return
        if frame.is_shown and check is not explosion:
            check.watch(frame)
        if check.numbers and check.numbers[-1] >= first - EARLY:
            yield RerunReading(check.numbers[-1], check.values[-1], check.defect.vertices if check.defect else None)
        check.defect = None


def outcome_of(failure: Failure, frames: Iterator[Frame]) -> Outcome:
    """It stops as soon as the failure is back, at the same place."""
    highest = 0.0
    for number, value, vertices in readings(failure, frames, failure.defect.first, _limit_for_a_cure(failure)):
        if vertices is None:
            highest = max(highest, value)
        elif failure.cloth_near[vertices].any():
            return Outcome(number, highest)
    return Outcome(None, highest)


def _limit_for_a_cure(failure: Failure) -> float:
    """The check's limit, or less where the failure was only just over that."""
    check, first, last = failure.check, failure.defect.first, failure.frames[-1].number
    limit = check.limit_on(first)
    numbers, rest = np.array(check.numbers), AT_REST.get(check.kind, 0)
    peak = np.array(check.values)[(numbers >= first) & (numbers <= last)].max(initial=0)
    return min(limit, rest + CURED * (float(peak) - rest)) if peak > limit else limit
