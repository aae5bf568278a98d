"""Whether a measure that is near its limit holds, when its frames are run again with a slight change."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from farm.checks.check import Check
from farm.frame import Frame
from farm.sim.blame.excerpt import Excerpt
from farm.sim.blame.failure import TAIL
from farm.sim.blame.rerun import readings
from farm.sim.blame.resimulation import Change, Resimulation
from farm.sim.loading import LoadedSim
from solver import Cues

# The shares of its limit between which a measure is near it. The pose sets these three; the others are more by chance.
NEAR, NEAR_BY_KIND = (0.8, 2.0), {"stretch": (0.95, 1.3), "slip": (0.95, 1.3), "snag": (0.9, 1.5)}
# Each rerun's seconds from its checkpoint to the peak, and its factor on the length of a frame.
PERTURBATIONS = ((1 / 3, 0.99), (2 / 3, 0.995))
MEMORY = {"jitter": 0.5, "ooze": 1.0}  # s of frames that a check needs for one reading


def near_its_limit(kind: str) -> tuple[float, float]:
    return NEAR_BY_KIND.get(kind, NEAR)


def disagreement(
    sim: LoadedSim, reruns: Resimulation, check: Check, recorded: Sequence[Frame], peak: int
) -> str | None:
    """A sentence on the first rerun that moves the measure on frame `peak` by as much as it is from its limit."""
    scene, own = check.scene, check.values[check.numbers.index(peak)]
    limit = check.defect.limit if check.defect else check.limit_on(peak)
    for lead, factor in PERTURBATIONS:
        begin = peak - scene.frames_in(lead + MEMORY.get(check.kind, 0))
        excerpt = Excerpt(sim, check, recorded, begin, peak + scene.frames_in(TAIL))
        frames = reruns.frames(excerpt, Change(cues=partial(_with_shorter_frame, factor)))
        value = max((each.value for each in readings(excerpt, frames, peak, {check: limit})), default=own)
        if abs(value - own) >= abs(limit - own):
            return (
                f"{check.kind} of {check.subject.name} measures {own:.4g} on frame {peak}, against a limit of "
                f"{limit:.4g}, but {value:.4g} in a perturbed rerun"
            )
    return None


def _with_shorter_frame(factor: float, _: Frame, cues: Cues) -> Cues:
    return replace(cues, time_scale=factor * cues.time_scale)
