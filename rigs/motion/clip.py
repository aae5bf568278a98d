"""Recorded motion of a skeleton, in its file's own units, axes and frame rate."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rigs.motion.rotations import slerp
from rigs.motion.skeleton import Posture, Skeleton


@dataclass(frozen=True, eq=False)
class Clip:
    path: Path
    skeleton: Skeleton
    fps: float
    frames: int
    decode: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # whole frames -> local rotations and offsets
    warnings: tuple[str, ...] = ()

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
