"""Pop: cloth that jumps in one frame, by more than the motion before and after it explains."""

from collections import deque

import numpy as np

from farm.checks.area_quantile import area_quantile
from farm.checks.check import Check, Reading
from farm.checks.motion_history import MotionHistory
from farm.checks.scene import CheckedScene
from farm.checks.subject import Subject, worst_first
from farm.frame import Frame
from solver.geometry.discontinuities import FRAMES, LAG, discontinuities_of
from solver.geometry.measures import length

JUMP = 0.02  # m
SHARE = 0.0005  # of the garment's area; a vertex that tears the cloth counts alone
# A tear: in one frame an edge gains this share of a snag's strain, or this share of the area all of its stretch.
TEAR, TORN_SHARE = 0.7, 0.005
# A limb that passes within this many metres may knock cloth aside by a share of its own step, but hardly back again.
REACH, KNOCK, KNOCK_BACK = 0.25, 0.5, 0.1
WATCHED = 128  # of the body's vertices


class Pop(Check):
    kind = "pop"

    def __init__(self, scene: CheckedScene, subject: Subject) -> None:
        super().__init__(scene, subject)
        self._frames: deque[Frame] = deque(maxlen=LAG + 2)

    def default_limit(self) -> float:
        return JUMP * self.scene.size * self.scene.coarseness

    def read(self, frame: Frame) -> Reading | None:
        subject, number = self.subject, frame.number - LAG
        self._frames.append(frame)
        if subject.history.frames < FRAMES or number < self.scene.first_frame:
            return None
        tears, broad = _tears(subject.history), subject.stretch_limits.overall - 1
        is_broad = tears.max() > broad and area_quantile(tears, subject.edge_areas, TORN_SHARE) > broad
        least_tear = broad if is_broad else TEAR * (subject.stretch_limits.anywhere - 1)
        torn = subject.edges[(tears > least_tear).nonzero()].ravel()
        spikes, leaps = _pops(subject.history, torn)
        jumps = np.maximum(spikes, leaps)
        if jumps.max() > self.limit and len(knocked := np.setdiff1d(np.flatnonzero(jumps > self.limit), torn)):
            step = self._fastest_skin_near(knocked)
            jumps[knocked] = np.maximum(spikes[knocked] - KNOCK_BACK * step, leaps[knocked] - KNOCK * step)
        worst = max(area_quantile(jumps, subject.areas, SHARE), float(jumps[torn].max(initial=0)))
        return Reading(worst, worst_first(jumps, self.limit) if worst > self.limit else None, frame=number)

    def _fastest_skin_near(self, vertices: np.ndarray) -> np.ndarray:
        """The largest step of the skin near each vertex on the frame of the jump, relative to the whole body's."""
        before, then = self._frames[0], self._frames[1]
        watched = slice(None, None, 1 + len(then.body) // WATCHED)
        steps = then.body[watched] - before.body[watched]
        near = length(self.subject.points_on(then)[vertices, None] - then.body[watched]) < REACH * self.scene.size
        return (near * length(steps - steps.mean(axis=0))).max(axis=1)


def _tears(history: MotionHistory) -> np.ndarray:
    """How much each edge lengthened into the frame `LAG` ago, beyond its rest length and as a share of that."""
    before, after = history.lengths.last(LAG + 2)[:2]
    return (after - np.maximum(before, history.rest_lengths)) / history.rest_lengths


def _pops(history: MotionHistory, torn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spikes and leaps `LAG` frames ago, that show both in the world and over the skin. `torn` get no allowance."""
    is_whole = np.ones(history.vertices, bool)
    is_whole[torn] = False
    in_world, over_skin = history.in_world.last(FRAMES - 1), history.over_skin.last(FRAMES - 1)
    one, other = discontinuities_of(in_world, is_whole), discontinuities_of(over_skin, is_whole)
    return np.minimum(one.spikes, other.spikes), np.minimum(one.leaps, other.leaps)
