"""Whom to call about a failure, as far as that can be told without running it again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farm.checks.blame.remark import Remark
from farm.checks.check import Defect
from farm.store.records import Advice, Department, Repair

NEARBY_DELAY = 0.5  # s in which a glitch can still break the cloth near it
ANYWHERE_DELAY = 0.125  # s in which a glitch can break cloth anywhere
NEAR = 0.08  # m
REMARK_OF = {"tangle": "starts_crossed", "poke_through": "starts_inside"}  # the remarks with those checks' measures


class Blame(NamedTuple):
    call: Department
    cause: Remark | None
    evidence: list[str]
    advice: Advice | None = None
    repair: Repair | None = None


def at_rest(defect: Defect, remarks: Sequence[Remark]) -> Blame | None:
    """A garment that fails from the first frame, and at that place on the rest pose too, was modelled so."""
    for remark in remarks if defect.first == defect.check.scene.first_frame else ():
        is_same = remark.kind == REMARK_OF.get(defect.kind) and remark.subject is defect.subject
        if is_same and (remark.value or 0) > defect.limit and defect.touched[remark.vertices].any():
            evidence = f"On the rest pose, with no animation and no sim, it measures {remark.value:.3g} already."
            advice = Advice(message=f"Model {defect.subject.name} clear of the body and of other cloth there.")
            return Blame("tailoring", remark, [evidence], advice)
    return None


def in_another_character(defect: Defect) -> Blame | None:
    """No setting of a sim keeps its cloth out of a character that it does not have."""
    family, _, other = (defect.obstacle or "").partition(".")
    if family != "cast":
        return None
    message = (
        f"{other} goes through {defect.subject.name} on frame {defect.worst_frame}, and is simulated apart from it"
    )
    cause = Remark(kind="apart", call="simulation", message=message, region=defect.check.region(defect))
    advice = Advice(message=f"List {other} and this character in the shot's `together`, or move them apart.")
    return Blame("simulation", cause, ["It was not run again, since the other character is not in this sim."], advice)


def by_coincidence(defect: Defect, remarks: Sequence[Remark], reason: str) -> Blame:
    """For a failure that cannot be run again, for this `reason`. Only a glitch is rare enough to be blamed so."""
    scene, evidence = defect.check.scene, [f"It was not run again, since {reason}."]
    around = {defect.check.region(defect)} | _regions_around(defect)
    for remark in reversed(remarks):
        seconds = NEARBY_DELAY if remark.regions & around else ANYWHERE_DELAY
        if remark.is_glitch and remark.overlaps(defect.first - scene.frames_in(seconds), defect.first + 2):
            return Blame("animation", remark, [*evidence, f"It follows a {remark.kind}, which is no proof."])
    return Blame("unknown", None, evidence)


def _regions_around(defect: Defect) -> set[str]:
    scene, frame = defect.check.scene, defect.seen_in
    if defect.kind == "explode":
        return set(scene.body.region_names)
    near = frame.body_tree.query_ball_point(defect.subject.points_on(frame)[defect.sample], NEAR * scene.size)
    return {scene.body.region_names[at] for at in np.unique(scene.body.regions[np.concatenate(near).astype(int)])}
