"""The body stage: the cleaned collision body on every frame, preroll included, stored as packed frames."""

import math
import time
from collections.abc import Generator, Iterator
from functools import lru_cache
from itertools import chain, islice, tee
from typing import NamedTuple

import numpy as np

import rigs
import solver
from farm.errors import FarmError
from farm.stages.checkpoints import Checkpoints
from farm.stages.keyed import BodyStage, MeshInput
from farm.stages.packing import packed, packed_size, unpacked
from farm.store import Store
from rigs.motion.glitches import Glitch, Placement, Steadied, steadied

POINTS = "points.bin"


class BodyFrame(NamedTuple):
    """Points are relative to the animation's origin, with its teleports taken out; `placement` puts those back."""

    pose: rigs.Pose  # as animated
    placement: Placement
    glitches: tuple[Glitch, ...]
    points: np.ndarray  # cleaned


class BodyMotion:
    """A body on its clip. Its frames are read from the store, or else made and stored as they are asked for."""

    def __init__(self, stage: BodyStage, store: Store, checkpoint_seconds: float = math.inf) -> None:
        self.stage, self.store, self._checkpoint_seconds = stage, store, checkpoint_seconds
        self.body = _load_body(stage.mesh)
        self.animation = rigs.load_animation(
            stage.animation.path,
            self.body,
            fps=stage.fps,
            preroll=stage.preroll,
            max_frames=stage.frames or stage.max_frames,
            playback=stage.playback,
        )
        if stage.frames and self.animation.frames < stage.frames:
            raise FarmError(
                f"{stage.animation.path}: has {self.animation.frames} frames at {stage.fps:g} fps, but the shot has "
                f"{stage.frames}; shorten the shot's `frames`"
            )
        record = store.find(stage.kind, stage.key)
        self.reused = record is not None
        self.cpu_seconds: float = record["cpu_seconds"] if record else 0.0  # in the body volume, whichever sim ran it

    def frames(self) -> Generator[BodyFrame, None, None]:
        """Fresh frames pass through their stored form too, so that reuse changes no bit of a sim."""
        for animated, data in self._stored() if self.reused else self._fresh():
            yield BodyFrame(*animated, unpacked(data))

    def _animated(self) -> Iterator[Steadied]:
        poses, size = self.animation.poses(), float(np.ptp(self.body.points, axis=0).max())
        yield from map(Steadied, islice(poses, self.animation.preroll_frames))
        yield from steadied(poses, size=size, fps=self.stage.fps, despike=self.stage.despike)

    def _stored(self) -> Iterator[tuple[Steadied, bytes]]:
        with (self.store.folder(self.stage.kind, self.stage.key) / POINTS).open("rb") as file:
            for animated in self._animated():
                yield animated, file.read(packed_size(len(self.body.points)))

    def _fresh(self) -> Iterator[tuple[Steadied, bytes]]:
        """A sim that stops early leaves no stored body."""
        with self.store.draft() as draft, Checkpoints(self.stage, self.store, self._checkpoint_seconds) as checkpoints:
            frames = self._animated()
            with (draft / POINTS).open("wb") as file:
                started = time.process_time()
                replayed = zip(islice(frames, checkpoints.done), checkpoints.frames(), strict=True)
                for animated, data in chain(replayed, self._cleaned(frames, checkpoints)):
                    file.write(data)
                    self.cpu_seconds += time.process_time() - started
                    yield animated, data
                    started = time.process_time()
            for source in self.stage.inputs:
                source.confirm_unchanged()
            record = {
                "vertices": len(self.body.points),
                "preroll_frames": self.animation.preroll_frames,
                "frames": self.animation.frames,
                "cpu_seconds": self.cpu_seconds,
            }
            self.store.commit(self.stage.kind, self.stage.key, draft, record)
            checkpoints.clear()

    def _cleaned(self, frames: Iterator[Steadied], checkpoints: Checkpoints) -> Iterator[tuple[Steadied, bytes]]:
        volume = solver.BodyVolume(self.body.points, self.body.triangles, self.stage.settings, fps=self.stage.fps)
        if checkpoints.done:
            volume.restore(checkpoints.state())
        frames, ahead = tee(frames)
        for animated, cleaned in zip(frames, volume.clean(frame.pose.points for frame in ahead), strict=True):
            checkpoints.add(data := packed(cleaned, animated.pose.points), volume.save)
            yield animated, data


@lru_cache(maxsize=4)
def _load_body(mesh: MeshInput) -> rigs.Body:
    return rigs.load_body(**mesh.arguments)
