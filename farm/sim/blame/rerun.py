"""Runs a failure's frames again from its checkpoint, and watches for the same failure. Nothing is stored."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farm.checks.explode import Explode
from farm.frame import Frame
from farm.job.default_lengths import sized
from farm.job.keyframes import Curve
from farm.plan.stages import SimStage
from farm.sim.blame.failure import Failure
from farm.sim.body import BodyMotion
from farm.sim.cloth import ClothMotion
from farm.sim.controls.evaluator import ControlEvaluator
from farm.sim.fixes.stack import with_fixes
from farm.store.severity import AT_REST
from solver import Cues

CURED = 0.8  # of a failure's own peak: a measure that only dips under its limit is no cure
EARLY = 2  # frames before the failure's first, from which a rerun is judged


@dataclass(frozen=True, kw_only=True)
class Change:
    """How a rerun differs from the sim. What is left out is as the sim had it."""

    stage: SimStage | None = None
    frames: Iterable[Frame] | None = None  # of the body, in place of the failure's
    motion: BodyMotion | None = None  # that those come from; the rerun then goes from its start
    cues: Callable[[Frame, Cues], Cues] = lambda _, cues: cues


class Outcome(NamedTuple):
    fails_on: int | None  # the frame on which it fails again; None if it is cured
    value: float  # the check's highest measure, on the frames that passed


def rerun(failure: Failure, change: Change) -> Outcome:
    """It stops as soon as the failure is back, at the same place."""
    defect, subject = failure.defect, failure.subject
    subject.forget_motion()
    explosion = Explode(failure.scene, subject)
    check = explosion if defect.kind == "explode" else type(defect.check)(failure.scene, subject)
    if check is not explosion:
        check.set_limit(_limit_for_a_cure(failure))
    highest = 0.0
    for frame in _frames(failure, change):
        failure.sim.heartbeat(frame.number)
        with np.errstate(all="ignore"):  # an explosion overflows
            subject.add(frame)
            explosion.watch(frame)
        if explosion.defect:
            return Outcome(frame.number, np.inf)
        if frame.is_shown and check is not explosion:
            check.watch(frame)
        if check.numbers and check.numbers[-1] >= defect.first - EARLY:
            if not check.defect:
                highest = max(highest, check.values[-1])
            elif failure.cloth_near[check.defect.vertices].any():
                return Outcome(check.numbers[-1], highest)
        check.defect = None
    return Outcome(None, highest)


def _limit_for_a_cure(failure: Failure) -> float:
    """The check's limit, or less where the failure was only just over that."""
    check, first, last = failure.defect.check, failure.defect.first, failure.frames[-1].number
    limit = own.at(first) if isinstance(own := check.limits, Curve) else own
    numbers, rest = np.array(check.numbers), AT_REST.get(check.kind, 0)
    peak = np.array(check.values)[(numbers >= first) & (numbers <= last)].max(initial=0)
    return min(limit, rest + CURED * (float(peak) - rest)) if peak > limit else limit


def _frames(failure: Failure, change: Change) -> Iterator[Frame]:
    sim = failure.sim
    stage, motion = change.stage or sim.stage, change.motion or sim.motion
    stage = replace(stage, output=stage.output.model_copy(update={"subframes": 1}))
    frames = _solved(failure, change, ClothMotion(stage.cloth, motion, sim.outfit, keep=False))
    return with_fixes(frames, stage, motion, sim.outfit) if stage.fixes else frames


def _solved(failure: Failure, change: Change, cloth: ClothMotion) -> Iterator[Frame]:
    with cloth.checkpoints:  # those on the disk are of the sim itself
        cloth.solver, points = cloth.set_up(), None
    controls = ControlEvaluator(sized(cloth.stage.controls, cloth.scene.body.scale), cloth.scene, 1)
    if failure.checkpoint and not change.motion:
        last, velocities = failure.checkpoint
        cloth.solver.restart(last.body, points := last.cloth, velocities)
        controls.cues(last, points)
    for frame in change.frames or failure.frames:
        cues = change.cues(frame, controls.cues(frame, points))
        (points,) = cloth.advance(frame, cues, is_first=points is None)
        yield cloth.filled_in(frame, points, cues)
