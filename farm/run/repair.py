"""Repair: a failed sim is run again from its start, with the settings that cured its failures in blame's experiments.

Each attempt is the best one so far with its own findings' cures, so a change that did harm is dropped again.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import yaml

from farm.job.sim_settings import Changes, merged
from farm.store.records import FOR_THE_TAILOR, SimRecord

MOST_RETRIES = 4


class Attempt(NamedTuple):
    rung: str | None  # None for the sim as the job has it
    changes: Changes  # all that it has beyond the job
    record: SimRecord


def next_attempt(attempts: Sequence[Attempt]) -> tuple[str, Changes] | None:
    """The name of what to try after these failed attempts, and all the changes to the job that it takes."""
    best = min(attempts, key=lambda attempt: _badness(attempt.record))
    findings = best.record.findings
    if len(attempts) > MOST_RETRIES or any(each.cause and each.cause.kind in FOR_THE_TAILOR for each in findings):
        return None
    cures = [each.repair for each in findings if each.repair]
    for chosen in filter(None, [cures, *([cure] for cure in cures)]):  # all at once, and then each alone
        changes = merged(best.changes, *(cure.changes for cure in chosen))
        if all(changes != attempt.changes for attempt in attempts):
            return " and ".join(dict.fromkeys(cure.name for cure in chosen)), changes
    return None


def as_yaml(place: Sequence[str], changes: Changes) -> str:
    """The lines to merge into the job file."""
    for key in reversed(place):
        changes = {key: changes}
    return yaml.safe_dump(changes, sort_keys=False, allow_unicode=True)


def _badness(record: SimRecord) -> tuple[int, float]:
    """For sorting attempts: one that got further is better, and then one that is less far over its limits."""
    overs = (1 + math.log(finding.severity) for finding in record.findings)
    return -record.frames, sum(overs)
