"""Simulation: a sim that fails as it starts gets a longer preroll."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from itertools import takewhile

from farm.checks.blame.remark import Remark
from farm.frame import Frame
from farm.job.sim_settings import MAX_PREROLL
from farm.sim.blame.experiment import Experiment, of_settings
from farm.sim.blame.failure import Failure
from farm.sim.blame.resimulation import Change
from farm.sim.body import BodyMotion
from rigs import Preroll

OPENING = 0.5  # s from the start, in which too short a preroll may be the cause


def longer_preroll(failure: Failure) -> Iterator[Experiment]:
    sim, scene = failure.sim, failure.scene
    if failure.defect.first > scene.first_frame + scene.frames_in(OPENING) or not sim.stage.body.leads_in:
        return
    if sim.stage.body.loop or any(each.finished for each in sim.stage.garments):  # neither starts from the preroll
        return
    own, usual = sim.stage.body.preroll, asdict(Preroll())
    if failure.defect.kind == "stretch" and own.frames >= Preroll().frames:  # such cloth has long since settled
        return
    longer = {part: min(max(2 * frames, usual[part]), MAX_PREROLL) for part, frames in asdict(own).items()}
    stage = replace(sim.stage, body=replace(sim.stage.body, preroll=Preroll(**longer)))
    motion = BodyMotion(stage.body, sim.motion.store, first_frame=stage.first_frame)
    message = f"a preroll of {own.frames} frames is too short for the cloth to reach the first pose and settle"
    cause = Remark(kind="short_preroll", call="simulation", message=message, region=failure.region)
    change = Change(stage=stage, motion=motion, frames=_opening(failure, motion))
    description, advice = f"a preroll of {stage.body.preroll.frames} frames", "Give the sim a longer preroll."
    yield of_settings(description, change, cause, advice, "longer preroll", {"preroll": longer})


def _opening(failure: Failure, motion: BodyMotion) -> Generator[Frame, None, None]:
    with closing(motion.frames(failure.sim.heartbeat)) as frames:
        yield from takewhile(lambda frame: frame.number <= failure.frames[-1].number, frames)
