"""Recorded motion of a skeleton, in its file's own units, axes and frame rate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from rigs.motion.rotations import nearest_rotations, slerp, turn
from rigs.motion.skeleton import Posture, Skeleton
from rigs.space import Space

_GRAIN = 2.0**-20  # of the file's unit: finer than any capture, and coarser than the rounding of a far position


@dataclass(frozen=True, eq=False)
class Clip:
    path: Path
    skeleton: Skeleton
    fps: float
    frames: int
    decode: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # whole frames -> local rotations and offsets
    warnings: tuple[str, ...] = ()
    stated: Space | None = None
    first: float = 1  # the file's number for its first frame

    def centred(self, joint: int) -> tuple["Clip", np.ndarray]:
        """The same motion, to the bit, wherever it was recorded; and the joint's place that it is now relative to."""
        roots = self.skeleton.parents < 0
        origin = self.sample(np.array([min(1, self.frames - 1)])).positions[0, joint]  # frame 0 may be an added pose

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


def baked_clip(
    path: Path, skeleton: Skeleton, rest: np.ndarray, fps: float, frames: int, worlds: Callable[[int], np.ndarray]
) -> Clip:
    """From the joints' (j, 4, 4) transforms in the world, at rest and on each frame. Scale and shear are dropped."""
    to_rest, is_root = np.linalg.pinv(rest[:, :3, :3]), skeleton.parents < 0

    @lru_cache(maxsize=256)
    def local(frame: int) -> tuple[np.ndarray, np.ndarray]:
        now = worlds(frame)
        rotations, positions = nearest_rotations(now[:, :3, :3] @ to_rest), now[:, :3, 3]
        above = np.where(is_root[:, None, None], np.eye(3), rotations[skeleton.parents]).mT
        return above @ rotations, turn(above, positions - np.where(is_root[:, None], 0, positions[skeleton.parents]))

    def decode(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rotations, offsets = zip(*map(local, numbers.tolist()), strict=True)
        return np.array(rotations), np.array(offsets)

    return Clip(path, skeleton, fps, frames, decode)
