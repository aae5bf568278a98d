"""Tailoring: a garment that slips and has no pins is pinned at its top."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from farm.checks.blame.remark import Remark
from farm.frame import Frame
from farm.job.where import Where
from farm.sim.blame.experiment import Experiment, added_to_garment
from farm.sim.blame.failure import Failure
from farm.sim.blame.resimulation import Change
from farm.store.records import Advice
from solver import Cues, Hold

BAND = 0.012  # m


def pinned(failure: Failure) -> Iterator[Experiment]:
    subject, outfit = failure.subject, failure.sim.outfit
    if failure.defect.kind != "slip" or len(subject.pinned):
        return
    where = {"top": round(BAND * failure.scene.body.scale, 5)}
    rows = outfit.starts[subject.index] + np.flatnonzero(failure.garment.selection.weights(Where.model_validate(where)))
    start = failure.checkpoint.last if failure.checkpoint else failure.frames[0]
    places = [start.cloth[rows]]
    slipped = places[0] - outfit.binding.follow(start.body)[rows]

    def held(frame: Frame, cues: Cues) -> Cues:
        places[:] = places[-1], outfit.binding.follow(frame.body)[rows] + (1 - failure.ramp(frame)) * slipped
        return replace(cues, holds=[*cues.holds, Hold(rows, [*places], np.ones(len(rows)))])

    message = f"nothing pins {subject.name} to the body"
    cause = Remark(kind="unpinned", call="tailoring", message=message, region=failure.region, subject=subject)
    job = added_to_garment(failure, "constraints", {"type": "pin", "where": where})
    advice = Advice.with_yaml(f"Pin the top of {subject.name} to the body.", job)
    yield Experiment(f"the top of {subject.name} pinned", Change(cues=held), cause, advice)
