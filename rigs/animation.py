"""A body's animation, preroll included, as a stream of poses."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Protocol

import numpy as np

from rigs import formats
from rigs.body import Body, Pose
from rigs.motion.cached import CachedMotion
from rigs.motion.preroll import Preroll

_USUAL_PREROLL = Preroll()


class _Motion(Protocol):
    frames: int
    warnings: tuple[str, ...]
    origin: np.ndarray
    placement: np.ndarray

    def lead_in(self) -> Iterator[Pose]: ...
    def play(self, frames: int) -> Iterator[Pose]: ...
    def joint_that_jumps(self, frame: int, root: bool) -> str | None: ...


@dataclass(frozen=True, eq=False)
class Animation:
    """Poses are relative to `origin`. Cloth magnifies rounding, so a shot has to give the same bits wherever it is."""

    origin: np.ndarray  # in the world, on the floor near the first frame
    frames: int  # without the preroll
    preroll_frames: int
    start: Pose  # the rest pose, moved and turned about the vertical to where the preroll starts
    warnings: tuple[str, ...]
    _motion: _Motion

    def poses(self) -> Iterator[Pose]:
        """The preroll, which follows on from `start`, then the frames. Each is worked out when it is asked for."""
        return chain(self._motion.lead_in(), self._motion.play(self.frames))

    def joint_that_jumps(self, frame: int, *, root: bool = False) -> str | None:
        """The clip's name for its root, or for the joint that moves least evenly on a frame, from 0."""
        return self._motion.joint_that_jumps(frame, root)


def load_animation(
    path: str | Path, body: Body, *, fps: float, preroll: Preroll = _USUAL_PREROLL, max_frames: int | None = None
) -> Animation:
    """Put a clip on a skinned body, resampled to `fps`, or a point cache on any body."""
    path = Path(path)
    formats.reader_for(path, formats.CLIP_READERS | formats.CACHE_READERS, "animation")
    motion: _Motion
    if path.suffix.lower() in formats.CACHE_READERS:
        motion = CachedMotion(path, body, preroll)
    else:
        from rigs.motion.skeletal import SkeletalMotion  # brings in scipy, which a point cache does without

        motion = SkeletalMotion(path, body, fps, preroll)
    start = Pose(_moved(body.points, motion.placement), lambda: _moved(body.source.points, motion.placement))
    frames = motion.frames if max_frames is None else min(motion.frames, max_frames)
    return Animation(motion.origin, frames, preroll.frames, start, motion.warnings, motion)


def _moved(points: np.ndarray, placement: np.ndarray) -> np.ndarray:
    return points @ placement[:, :3].T + placement[:, 3]
