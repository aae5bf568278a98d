"""Tailoring: the garment is made larger over the regions where it fails, on both sides of the body."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from farm.checks.blame.remark import Remark
from farm.frame import Frame
from farm.job.where import Where
from farm.sim.blame.experiment import Experiment, added_to_garment
from farm.sim.blame.failure import Failure
from farm.sim.blame.girth import girth_of
from farm.sim.blame.resimulation import Change
from farm.store.records import Advice, Ease
from solver import Cues

SHARES = (0.04, 0.08, 0.16, 0.32)
FALLOFF = 0.08  # m
LEAST = 0.1  # of the failing cloth, that a region must be under to be eased
PLACES = {  # a tailor's words for the regions that have other names
    "pelvis": "seat",
    "belly": "waist",
    "thigh": "thighs",
    "shin": "calves",
    "foot": "ankles",
    "upper_arm": "upper arms",
    "forearm": "forearms",
    "hand": "cuffs",
}
NOT_FOR = ("slip", "ooze")  # a looser garment only slides further


def eased(failure: Failure, shares: Sequence[float]) -> Iterator[Experiment]:
    """`shares` are of the garment's rest lengths."""
    if failure.defect.kind in NOT_FOR or failure.is_of_hair:
        return
    subject, outfit, regions = failure.subject, failure.sim.outfit, _regions(failure)
    where = {"region": regions, "falloff": round(FALLOFF * failure.scene.body.scale, 5)}
    weights = np.zeros(len(outfit.rest))
    outfit.split(weights)[subject.index][:] = failure.garment.selection.weights(Where.model_validate(where))
    girths = _girths(failure, regions)
    for share in shares:
        message = f"{subject.name} is too tight at the {failure.region} for the pose on frame {failure.peak.number}"
        cause = Remark(
            kind="tight",
            call="tailoring",
            message=message,
            region=failure.region,
            value=share,
            intervals=[(failure.defect.first, failure.defect.interval_end)],
            worst_frame=failure.peak.number,
            subject=subject,
        )
        ease = Ease(share=share, girths=girths)
        alteration = {"where": where, "warp": [1 + share] * 2, "weft": [1 + share] * 2}
        job = added_to_garment(failure, "alterations", alteration)
        change = Change(cues=partial(_scaled, failure, share * weights))
        advice = Advice.with_yaml(f"Give {subject.name} {ease.in_words}.", job, ease)
        yield Experiment(f"{subject.name} {100 * share:.0f} % larger at the {', '.join(girths)}", change, cause, advice)


def _regions(failure: Failure) -> list[str]:
    """Those under the first failure, and under the worst."""
    defect, parts = failure.defect, set[str]()
    for vertices in (each for each in (defect.touched, defect.worst_vertices) if each is not None):
        under = failure.scene.body.vertex_regions[failure.subject.nearest_skin[vertices]]
        names, counts = np.unique(under, return_counts=True)
        parts |= {_part(name) for name in names[counts >= min(LEAST * len(under), counts.max())]}
    return [name for name in failure.garment.wearer.body.region_names if _part(name) in parts]


def _girths(failure: Failure, regions: Sequence[str]) -> dict[str, float | None]:
    one_side = {PLACES.get(part := _part(region), part): region for region in regions}
    girths = {place: girth_of(failure.subject, failure.scene.body, region) for place, region in one_side.items()}
    return {place: girth and round(girth, 3) for place, girth in girths.items()}


def _part(region: str) -> str:
    return region.removeprefix("left_").removeprefix("right_")


def _scaled(failure: Failure, shares: np.ndarray, frame: Frame, cues: Cues) -> Cues:
    scales = np.ones((len(shares), 2)) if cues.scales is None else cues.scales
    return replace(cues, scales=scales * (1 + failure.ramp(frame) * shares[:, None]))
