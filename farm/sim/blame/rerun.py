"""Watches a rerun with a few checks: for their readings, or for a failure to come back."""

from collections.abc import Iterator, Mapping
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
    check: Check
    frame: int
    value: float  # infinite if it has exploded
    vertices: np.ndarray | None  # that are bad, if any are


class Outcome(NamedTuple):
    fails_on: int | None  # the frame on which it fails again; None if it is cured
    value: float | None  # the check's highest measure, on the frames that passed; None for an explosion


def readings(
    excerpt: Excerpt, frames: Iterator[Frame], first: int, limits: Mapping[Check, float]
) -> Iterator[RerunReading]:
    """Those of some of a sim's checks, with these limits, from just before frame `first`. An explosion ends them."""
    subject = excerpt.subject
    subject.forget_motion()
    explosion = Explode(excerpt.scene, subject)
    checks = {own: type(own)(excerpt.scene, subject) for own in limits if own.kind != "explode"}
    for own, check in checks.items():
        check.set_limit(limits[own])
    for frame in frames:
        excerpt.sim.heartbeat(frame.number)
        with np.errstate(all="ignore"):  # an explosion overflows
            subject.add(frame)
            explosion.watch(frame)
        if explosion.defect:
            yield RerunReading(explosion, frame.number, np.inf, np.arange(len(subject.points)))
            return
        for own, check in checks.items() if frame.is_shown else ():
            check.watch(frame)
            if check.numbers and check.numbers[-1] >= first - EARLY:
                yield RerunReading(
                    own, check.numbers[-1], check.values[-1], check.defect.vertices if check.defect else None
                )
            check.defect = None


def outcome_of(failure: Failure, frames: Iterator[Frame]) -> Outcome:
    """It stops as soon as the failure or one of its symptoms is back, at the same place."""
    first, highest = failure.defect.first, None
    limits = {failure.check: _limit_for_a_cure(failure)}
    limits |= {each.check: each.check.limit_on(first) for each in failure.symptoms}
    for check, number, value, vertices in readings(failure, frames, first, limits):
        if vertices is not None and failure.cloth_near[vertices].any():
            return Outcome(number, highest)
        if vertices is None and check is failure.check:
            highest = max(highest or 0.0, value)
    return Outcome(None, highest)


def _limit_for_a_cure(failure: Failure) -> float:
    """The check's limit, or less where the failure was only just over that."""
    check, first, last = failure.check, failure.defect.first, failure.frames[-1].number
    limit = check.limit_on(first)
    numbers, rest = np.array(check.numbers), AT_REST.get(check.kind, 0)
    peak = np.array(check.values)[(numbers >= first) & (numbers <= last)].max(initial=0)
    return min(limit, rest + CURED * (float(peak) - rest)) if peak > limit else limit
