"""A body's animation, preroll included, as a stream of poses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import NamedTuple, Protocol

import numpy as np

from rigs.character.body import Body, Pose
from rigs.character.preroll.timing import Preroll
from rigs.character.shot_scale import UNSCALED, ShotScale
from solver.geometry.rotations import UP


class Motion(Protocol):
    """A source of poses."""

    def preroll_poses(self) -> Iterator[Pose]: ...
    def play(self, frames: int) -> Iterator[Pose]: ...
    def joint_that_jumps(self, frame: int, root: bool) -> str | None: ...


@dataclass(frozen=True, eq=False)
class Animation:
    """Poses are relative to `origin`, so that a shot rounds alike wherever it is. Cloth magnifies rounding."""

    origin: np.ndarray  # in the world, on the floor near the first frame
    frames: int  # without the preroll
    preroll_frames: int
    start: Pose  # the rest pose, moved and turned about the vertical to where the preroll starts
    warnings: tuple[str, ...]
    _motion: Motion
    _anchor: np.ndarray | None = None  # the vertices that stay over the origin, when it plays in place
    first_frame: float | None = None  # the first frame's number, at the job's rate, if the file numbers them
    shot_scale: ShotScale = UNSCALED  # that `start` and the poses have, and that the body itself has not
    lead: int = 0  # of the `preroll_frames`, the last ones, which are the file's own frames from before the first
    tail: int = 0  # frames of a handle after the last, which `frames` does not count

    def poses(self) -> Iterator[Pose]:
        """The preroll, which follows on from `start`, then the frames. Each is computed when it is asked for."""
        poses = chain(self._motion.preroll_poses(), self._motion.play(self.frames + self.tail))
        return (without_travel(pose, self._anchor) for pose in poses)

    def joint_that_jumps(self, frame: int, *, root: bool = False) -> str | None:
        """The clip's name for the joint that pops most on a frame, counted from 0; with `root`, for its root."""
        return self._motion.joint_that_jumps(frame, root)


class DerivedMotion(NamedTuple):
    """A motion that is computed from other animations."""

    poses: Callable[[], Iterator[Pose]]
    preroll_frames: int
    original: Animation | None = None  # the animation whose frames and joints this one still has, if any

    def preroll_poses(self) -> Iterator[Pose]:
        return islice(self.poses(), self.preroll_frames)

    def play(self, frames: int) -> Iterator[Pose]:
        return islice(self.poses(), self.preroll_frames, self.preroll_frames + frames)

    def joint_that_jumps(self, frame: int, root: bool) -> str | None:
        return self.original.joint_that_jumps(frame, root=root) if self.original else None


def standing_still(body: Body, frames: int, preroll: Preroll, tail: int = 0) -> Animation:
    pose = Pose(body.points, lambda: body.source.points)
    motion = DerivedMotion(lambda: repeat(pose), preroll.frames)
    return Animation(np.zeros(3), frames, preroll.frames, pose, (), motion, tail=tail)


def without_travel(pose: Pose, anchor: np.ndarray | None) -> Pose:
    """The pose, moved along the floor to put the centre of the `anchor` vertices over the origin."""
    if anchor is None:
        return pose
    travel = pose.points[anchor].mean(axis=0) * (1 - UP)
    return Pose(pose.points - travel, lambda: pose.source_points() - travel)
