"""Repair: a failed sim is run again from its start, first with the setting that cured it in blame's experiments.

Failing that, it goes up a short ladder of ordinary settings for its kind of finding. None lets skin through the cloth.
Each attempt is the best one so far with one more change, so a change that did harm is dropped again.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import yaml

from farm.job.default_lengths import sized
from farm.job.keyframes import at
from farm.job.sim_settings import MAX_PREROLL, Changes, SimSettings, merged
from farm.store.records import Finding, SimRecord

MOST_RETRIES = 4
FINEST_STEP = 1 / 720  # s
MOST_GAP = 0.1  # m
WIDER = 1.5
OPENING = 1.0  # s from the start, in which too short a preroll may be the cause of a failure


class Attempt(NamedTuple):
    rung: str | None  # None for the sim as the job has it
    changes: Changes  # all that it has beyond the job
    record: SimRecord


class Failure(NamedTuple):
    """What a rung is given, to choose its change."""

    settings: SimSettings  # as on the finding's frame
    finding: Finding
    record: SimRecord
    fps: float
    first_frame: int
    body_gap: float  # that the sim had, with the room that a default leaves for layers


def _finer_steps(failure: Failure) -> Changes | None:
    solver, finest = failure.settings.solver, math.ceil(1 / FINEST_STEP / failure.fps)
    if solver.quality != "final":
        return {"solver": {"quality": "normal" if solver.quality == "draft" else "final"}}
    return {"solver": {"substeps": finest}} if solver.substeps < finest else None


def _wider(length: float) -> float:
    return round(min(WIDER * length, MOST_GAP), 5)


def _wider_gap(failure: Failure) -> Changes | None:
    return {"solver": {"body": {"gap": _wider(failure.body_gap)}}}


def _further_from_the_skin(failure: Failure) -> Changes | None:
    solver = failure.settings.solver
    return {"solver": {"body_offset": _wider(solver.body_offset), "body": {"gap": _wider(failure.body_gap)}}}


def _longer_preroll(failure: Failure) -> Changes | None:
    if failure.finding.frame > failure.first_frame + OPENING * failure.fps:
        return None
    usual, own = SimSettings().preroll, failure.settings.preroll
    return {"preroll": {part: min(2 * max(frames, getattr(usual, part)), MAX_PREROLL) for part, frames in own}}


def _no_spikes(failure: Failure) -> Changes | None:
    spikes = (each.frame for each in failure.record.remarks if each.kind == "spike" and each.frame is not None)
    return {"despike": True} if any(frame <= failure.finding.frame + 2 for frame in spikes) else None


RUNGS: dict[str, Callable[[Failure], Changes | None]] = {
    "filter spikes": _no_spikes,
    "longer preroll": _longer_preroll,
    "wider body gap": _wider_gap,
    "further from the skin": _further_from_the_skin,
    "finer steps": _finer_steps,
}
# The cheaper of two likely cures comes first. A rung that does not apply is skipped.
LADDERS = {
    "explode": ("finer steps", "wider body gap", "longer preroll"),
    "snag": ("longer preroll", "wider body gap", "finer steps"),
    "stretch": ("longer preroll", "finer steps", "wider body gap"),
    "jitter": ("wider body gap", "finer steps", "longer preroll"),
    "pop": ("longer preroll", "wider body gap", "finer steps"),
    "ooze": ("longer preroll", "finer steps"),
    "poke_through": ("longer preroll", "wider body gap", "finer steps", "further from the skin"),
    "tangle": ("longer preroll", "finer steps", "wider body gap"),
    "slip": ("longer preroll", "finer steps"),
}
FIRST_FOR_CAUSE = {
    "spike": "filter spikes",
    "short_preroll": "longer preroll",
    "unconverged": "finer steps",
    "starts_crossed": "longer preroll",
    "starts_inside": "longer preroll",
}
FOR_THE_TAILOR = ("unpinned", "tight")  # causes that no setting of the sim mends


def next_attempt(
    settings: SimSettings, attempts: Sequence[Attempt], fps: float, first_frame: int, layers: int = 1
) -> tuple[str, Changes] | None:
    """The rung to try after these failed attempts, and all the changes to the job that it takes."""
    if len(attempts) > MOST_RETRIES:
        return None
    best = min(attempts, key=lambda attempt: _badness(attempt.record))
    current, tried = settings.changed(best.changes), {attempt.rung for attempt in attempts}
    if any(each.cause and each.cause.kind in FOR_THE_TAILOR for each in best.record.findings):
        return None
    for finding in best.record.findings:
        own = at(sized(current, best.record.scale), finding.frame)
        gap = own.solver.body.gap * (layers if current.solver.body.default_lengths() else 1)
        for rung in _ladder(finding):
            change = None if rung in tried else RUNGS[rung](Failure(own, finding, best.record, fps, first_frame, gap))
            if change and current.changed(change).model_dump() != current.model_dump():
                return rung, merged(best.changes, change)
    return None


def as_yaml(place: Sequence[str], changes: Changes) -> str:
    """The lines to merge into the job file."""
    for key in reversed(place):
        changes = {key: changes}
    return yaml.safe_dump(changes, sort_keys=False, allow_unicode=True)


def _ladder(finding: Finding) -> Iterator[str]:
    if finding.cause and finding.cause.kind in FIRST_FOR_CAUSE:
        yield FIRST_FOR_CAUSE[finding.cause.kind]
    yield from LADDERS.get(finding.kind, ("finer steps",))
    yield "filter spikes"


def _badness(record: SimRecord) -> tuple[int, float]:
    """For sorting attempts: one that got further is better, and then one that is less far over its limits."""
    overs = (1 + math.log((finding.value or 1e9) / finding.limit) for finding in record.findings)
    return -record.frames, sum(overs)
