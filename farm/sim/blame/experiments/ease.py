"""Tailoring: the garment is made larger over the regions where it fails, on both sides of the body."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from farm.checks.blame.remark import Remark
from farm.frame import Frame
from farm.job.where import Where
from farm.sim.blame.experiment import Experiment, added_to_garment, advice_with
from farm.sim.blame.failure import Failure
from farm.sim.blame.rerun import Change
from solver import Cues

FALLOFF = 0.08  # m
LEAST = 0.1  # of the failing cloth, that a region must be under to be eased
NOT_FOR = ("slip", "ooze")  # a looser garment only slides further


def eased(failure: Failure, shares: Sequence[float]) -> Iterator[Experiment]:
    """`shares` are of the garment's rest lengths."""
    if failure.defect.kind in NOT_FOR:
        return
    subject, outfit, regions = failure.subject, failure.sim.outfit, _regions(failure)
    where = {"region": regions, "falloff": round(FALLOFF * failure.scene.body.scale, 5)}
    weights = np.zeros(len(outfit.rest))
    outfit.split(weights)[subject.index][:] = failure.garment.selection.weights(Where.model_validate(where))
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
        larger = f"{100 * share:.0f} % larger at the {', '.join(regions)}"
        alteration = {"where": where, "warp": [1 + share] * 2, "weft": [1 + share] * 2}
        job = added_to_garment(failure, "alterations", alteration)
        change = Change(cues=partial(_scaled, failure, share * weights))
        yield Experiment(f"{subject.name} {larger}", change, cause, advice_with(f"Make {subject.name} {larger}.", job))


def _regions(failure: Failure) -> list[str]:
    under = failure.scene.body.vertex_regions[failure.subject.nearest_skin[failure.defect.touched]]
    names, counts = np.unique(under, return_counts=True)
    parts = {_part(name) for name in names[counts >= min(LEAST * len(under), counts.max())]}
    return [name for name in failure.garment.wearer.body.region_names if _part(name) in parts]


def _part(region: str) -> str:
    return region.removeprefix("left_").removeprefix("right_")


def _scaled(failure: Failure, shares: np.ndarray, frame: Frame, cues: Cues) -> Cues:
    scales = np.ones((len(shares), 2)) if cues.scales is None else cues.scales
    return replace(cues, scales=scales * (1 + failure.ramp(frame) * shares[:, None]))
