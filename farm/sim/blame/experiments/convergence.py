"""Simulation: the solver converges further, on each better quality, and on the best in finer steps."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from farm.checks.blame.remark import Remark
from farm.job.keyframes import at
from farm.sim.blame.experiment import Experiment, of_settings
from farm.sim.blame.failure import Failure
from farm.sim.blame.resimulation import Change
from solver.cloth.quality import QUALITIES

FINEST_STEP = 1 / 720  # s


def converged(failure: Failure) -> Iterator[Experiment]:
    stage, qualities = failure.sim.stage, list(QUALITIES)
    own, finest = at(stage.settings, failure.defect.first), math.ceil(1 / FINEST_STEP / failure.scene.fps)
    better: list[tuple[str, Any]] = [("quality", each) for each in qualities[qualities.index(own.quality) + 1 :]]
    message = f"the solver does not converge far enough on {own.quality} quality"
    cause = Remark(kind="unconverged", call="simulation", message=message, region=failure.region)
    if not better and own.substeps < finest:
        better = [("substeps", finest)]
    for key, value in better:
        change = Change(stage=replace(stage, settings=replace(stage.settings, **{key: value})))
        description, advice = f"the solver's {key} set to {value}", f"Set the solver's `{key}` to {value}."
        yield of_settings(description, change, cause, advice, "finer steps", {"solver": {key: value}})
