"""A skinned body, played by a clip that was made on another skeleton."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rigs.character.body import Body, Pose
from rigs.character.humanoid.matching import require_driven_trunk, require_humanoid
from rigs.character.preroll.joint_blend import SkinnedHumanoid
from rigs.character.preroll.timing import Preroll, starts_smoothly
from rigs.character.retargeting.retargeter import Retargeter
from rigs.character.shot_scale import UNSCALED
from rigs.formats.contents.clip import Clip
from rigs.formats.contents.timing import frames_in, step_between
from rigs.formats.loading.playback import Playback

_BATCH = 64  # frames retargeted at once


class RetargetedMotion:
    shot_scale = UNSCALED

    def __init__(
        self, clip: Clip, body: Body, fps: float, preroll: Preroll, playback: Playback, handles: tuple[int, int]
    ) -> None:
        assert body.skin is not None and body.humanoid is not None
        require_humanoid(body.source.path, body.skin.skeleton, body.humanoid, "the character")
        require_driven_trunk(body.source.path, body.skin, body.humanoid)
        self._fps, self._skinned = fps, SkinnedHumanoid(body)
        step = step_between(playback.fps or clip.fps, fps) if clip.is_numbered else None
        first, last = playback.span(clip.path, clip.first, clip.first + clip.frames - 1, step, clip.reach)
        self.first_frame, playback = first / step if step else None, replace(playback, first=first, last=last)
        (low, high), (before, after) = (
            clip.reach or (first, last),
            np.multiply(handles, (playback.fps or clip.fps) / fps),
        )
        clip = clip.extended(max(first - before, low), min(last + after, high))
        self._retargeter = retargeter = Retargeter(clip, self._skinned.rig, playback)
        self.frames = frames_in(clip.path, retargeter.seconds, 1 / fps)
        self.lead = min(handles[0], frames_in(clip.path, retargeter.seconds_before, 1 / fps) - 1)
        self.available = self.lead + frames_in(clip.path, retargeter.seconds + retargeter.seconds_after, 1 / fps)
        self.origin = retargeter.origin
        self.warnings: tuple[str, ...] = (*clip.warnings, *retargeter.warnings)

        opening = self._skinned.rig.posture(
            retargeter.keys(self._seconds(np.arange(min(4, self.lead + self.frames))))
        ).positions
        first_two = retargeter.keys(self._seconds(np.array([0, starts_smoothly(opening / body.scale)])))
        self.placement, self._preroll_keys = self._skinned.preroll_keys(first_two, preroll)

    def preroll_poses(self) -> Iterator[Pose]:
        return self._skinned.poses(self._preroll_keys)

    def play(self, frames: int) -> Iterator[Pose]:
        for first in range(0, frames, _BATCH):
            seconds = self._seconds(np.arange(first, min(first + _BATCH, frames)))
            yield from self._skinned.poses(self._retargeter.keys(seconds))

    def joint_that_jumps(self, frame: int, root: bool) -> str:
        return self._retargeter.joint_that_jumps(self._seconds(np.arange(frame - 1, frame + 2)), root)

    def _seconds(self, frames: np.ndarray) -> np.ndarray:
        return (frames - self.lead) / self._fps
