"""Recorded motion of a skeleton, in its file's own units, axes and frame rate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rigs.motion.rotations import slerp
from rigs.motion.skeleton import Posture, Skeleton

_GRAIN = 2.0**-20  # of the file's unit: finer than any capture, and coarser than the rounding of a far position


@dataclass(frozen=True, eq=False)
class Clip:
    path: Path
    skeleton: Skeleton
    fps: float
    frames: int
    decode: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # whole frames -> local rotations and offsets
    warnings: tuple[str, ...] = ()

    def centred(self) -> tuple["Clip", np.ndarray]:
        """The same motion, to the bit, wherever it was recorded; and the place that it is now relative to."""
        roots = self.skeleton.parents < 0
        origin = self.decode(np.array([min(1, self.frames - 1)]))[1][0, roots][0]  # frame 0 may be an added pose

        def decode(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            rotations, offsets = self.decode(frames)
            offsets[:, roots] = np.round((offsets[:, roots] - origin) / _GRAIN) * _GRAIN
            return rotations, offsets

        return replace(self, decode=decode), origin

    def sample(self, frames: np.ndarray) -> Posture:
        """The postures at frames that may be fractional. Rotations go the short way between two frames."""
        frames = np.clip(frames, 0, self.frames - 1)
        before = (frames + 1e-9).astype(np.int64)
        rotations, offsets = self.decode(before)
        share = frames - before
        if share.max() > 1e-9:
            next_rotations, next_offsets = self.decode(np.minimum(before + 1, self.frames - 1))
            rotations = slerp(rotations, next_rotations, share[:, None])
            offsets += share[:, None, None] * (next_offsets - offsets)
        return self.skeleton.posture(rotations, offsets)
