"""Handles: frames that are simulated and cached before a shot's first frame and after its last."""

from collections import deque
from collections.abc import Iterator
from itertools import accumulate, chain, islice, repeat
from typing import NamedTuple

import numpy as np

from rigs.character.animation.animation import Motion
from rigs.character.body import Pose
from rigs.character.preroll.timing import starts_smoothly

_RUN_OUT = (1.0, 0.5)  # shares of its last speed with which a body goes on past its animation's end, and then stops


class MotionWithHandles(NamedTuple):
    """The first `lead` frames of a motion count as the end of its preroll, and it can be played past its end."""

    motion: Motion
    lead: int
    available: int  # frames that it has, with the lead
    scale: float  # of the body

    def preroll_poses(self) -> Iterator[Pose]:
        return chain(self.motion.preroll_poses(), self.motion.play(self.lead))

    def play(self, frames: int) -> Iterator[Pose]:
        wanted = self.lead + frames
        return islice(self._with_run_out(self.motion.play(min(wanted, self.available))), self.lead, wanted)

    def joint_that_jumps(self, frame: int, root: bool) -> str | None:
        return self.motion.joint_that_jumps(self.lead + frame, root)

    def _with_run_out(self, poses: Iterator[Pose]) -> Iterator[Pose]:
        """A sudden stop would halve the last frame's motion blur. A glitch on that frame is not carried on."""
        ending = deque[Pose](maxlen=4)
        for pose in poses:
            ending.appendleft(pose)
            yield pose
        is_smooth = len(ending) > 1 and starts_smoothly(np.array([each.points for each in ending]) / self.scale)
        before, last = ending[int(is_smooth)], ending[0]
        yield from (run_out := [_extrapolated(before, last, frames) for frames in accumulate(_RUN_OUT)])
        yield from repeat(run_out[-1])


def _extrapolated(before: Pose, last: Pose, frames: float) -> Pose:
    def ahead(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return end + frames * (end - start)

    return Pose(ahead(before.points, last.points), lambda: ahead(before.source_points(), last.source_points()))
