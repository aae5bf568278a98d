"""Simulation: cloth gets more room, between skins that press together or over the skin that it sinks into."""

import copy
from collections.abc import Iterator
from dataclasses import replace

from farm.checks.blame.remark import Remark
from farm.job.controls.handling import HANDS
from farm.job.keyframes import at
from farm.sim.blame.experiment import Experiment, of_settings
from farm.sim.blame.failure import Failure
from farm.sim.blame.resimulation import Change
from solver.geometry.measures import length

WIDER = 1.5
MOST = 0.1  # m
PRESSED = 0.001  # m by which the body volume moves skin


def wider_gap(failure: Failure) -> Iterator[Experiment]:
    """Not where a hand presses: the cloth would only pass by moving further into the hand that is rendered."""
    stage, body, peak = failure.sim.stage, failure.scene.body, failure.peak
    pressed = failure.skin_near(peak) & (length(peak.body - peak.pose.points) > PRESSED * failure.scene.size)
    own = stage.body.settings_for(body)
    if not pressed.any() or (pressed & body.in_regions(HANDS)).any() or (gap := _wider(own.gap)) <= own.gap:
        return
    motion = copy.copy(failure.sim.motion)
    motion.stage = replace(stage.body, settings=replace(own, gap=gap), default_lengths=())
    change = Change(frames=failure.with_poses([frame.pose for frame in failure.frames], motion))
    message = f"a gap of {1000 * own.gap:.3g} mm leaves too little room between the skins at the {failure.region}"
    cause = Remark(kind="pinched", call="simulation", message=message, region=failure.region)
    settings = {"solver": {"body": {"gap": gap}}}
    advice = f"Set `solver.body.gap` to {gap}."
    yield of_settings(f"a body gap of {1000 * gap:.3g} mm", change, cause, advice, "wider body gap", settings)


def further_from_the_skin(failure: Failure) -> Iterator[Experiment]:
    stage = failure.sim.stage
    if failure.defect.kind != "poke_through" or failure.is_of_hair:
        return
    settings = stage.settings_for(failure.scene.body)
    if (offset := _wider(own := at(settings, failure.defect.first).body_offset)) <= own:
        return
    change = Change(stage=replace(stage, settings=replace(settings, body_offset=offset), default_lengths=()))
    message = f"an offset of {1000 * own:.3g} mm lets the skin through at the {failure.region}"
    cause = Remark(kind="thin_offset", call="simulation", message=message, region=failure.region)
    description, advice = f"a body offset of {1000 * offset:.3g} mm", f"Set `solver.body_offset` to {offset}."
    yield of_settings(description, change, cause, advice, "further from the skin", {"solver": {"body_offset": offset}})


def _wider(distance: float) -> float:
    return round(min(WIDER * distance, MOST), 5)
