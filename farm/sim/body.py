"""The body stage: the cleaned collision body on every frame, preroll included."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import lru_cache
from itertools import islice, tee
from typing import IO

import numpy as np

import rigs
import solver
from farm.errors import FarmError
from farm.frame import Frame
from farm.plan.stages import Actor, BodyStage
from farm.sim.checkpoints import Checkpoints
from farm.sim.collision_body import load_body
from farm.sim.read_ahead import read_ahead
from farm.sim.storage import POINTS, commit, packed, stored_frames, unpacked
from farm.store.records import BodyRecord
from farm.store.result_store import Store
from rigs.character.animation.animation import standing_still
from rigs.character.animation.looping import looped
from rigs.character.animation.transform import transform_animation
from rigs.character.glitches.cuts import preroll_cuts
from rigs.character.glitches.filtering import filter_glitches
from rigs.character.glitches.frame import FilteredFrame
from rigs.character.merging import merge_animations, merge_bodies

_Packed = Generator[tuple[FilteredFrame, bytes], None, None]  # each frame of the animation, with its cleaned points


class BodyMotion:
    """A body on its clip. Its frames are read from the store, or else made and stored as they are asked for."""

    def __init__(
        self, stage: BodyStage, store: Store, checkpoint_seconds: float = math.inf, first_frame: int = 1
    ) -> None:
        self.stage, self.store, self.checkpoint_seconds = stage, store, checkpoint_seconds
        self.first_frame = first_frame
        self.warnings: dict[str, None] = {}  # in order, of the props and caches that the sim has read beside the body
        bodies = [load_body(actor.mesh, store) for actor in stage.actors]
        animations = self._animations_of(bodies, stage.handles[0] if stage.leads_in else 0)
        names, scales = [actor.name for actor in stage.actors], [each.shot_scale for each in animations]
        self.body, self.members = merge_bodies(bodies, names, scales)
        self.animation = merge_animations(animations)
        self.travel: np.ndarray | None = None  # in each cycle of a loop
        if stage.loop:
            self.animation, self.travel = looped(stage.animation.path, self.animation)
        self.preroll_start = first_frame - self.animation.preroll_frames
        self.last_frame = first_frame + self.animation.frames - 1
        record = BodyRecord.find(store, stage.kind, stage.key)
        self.reused = record is not None
        self.cpu_seconds = record.cpu_seconds if record else 0.0  # in the body volume, whichever sim ran it

    def frames(self, heartbeat: Callable[[int], None], threads: int = 1) -> Generator[Frame, None, None]:
        number = self.preroll_start
        with closing(self._stored() if self.reused else self._fresh()) as made, read_ahead(made, threads) as frames:
            for animated, data in frames:
                heartbeat(number)
                is_shown = self.first_frame <= number <= self.last_frame and not animated.hidden
                yield Frame(number, body=unpacked(data), is_shown=is_shown, **animated._asdict())
                number += not animated.hidden

    def volume(self) -> "solver.BodyVolume":
        """A new body volume, at rest."""
        return _set_up_volume(self.body, self.stage.settings_for(self.body), self.stage.fps).twin()

    def _animations_of(self, bodies: list[rigs.Body], lead: int) -> list[rigs.Animation]:
        """Characters that touch start together, so each plays only as much of the first handle as they all have."""
        animations = [self._animation_of(*each, lead) for each in zip(self.stage.actors, bodies, strict=True)]
        leads = {each.lead for each in animations}
        return animations if len(leads) == 1 else self._animations_of(bodies, min(leads))

    def _animation_of(self, actor: Actor, body: rigs.Body, lead: int) -> rigs.Animation:
        stage, tail = self.stage, self.stage.handles[1]
        preroll, most = stage.preroll if stage.leads_in else rigs.Preroll(0, 0), stage.frames or stage.max_frames
        if actor.is_still:
            animation = standing_still(body, most or 1, preroll, tail)
        else:
            animation = rigs.load_animation(
                actor.animation.path,
                body,
                fps=stage.fps,
                preroll=preroll,
                max_frames=most,
                playback=actor.playback,
                handles=(lead, tail),
            )
        if stage.frames and animation.frames < stage.frames:
            raise FarmError(
                f"{actor.animation.path}: has {animation.frames} frames at {stage.fps:g} fps, but the shot has "
                f"{stage.frames}; shorten the shot's `frames`"
            )
        if (place := actor.place) is None:
            return animation
        return transform_animation(
            animation, lambda frame: ((now := place.at(self.first_frame + frame)).move, now.turn)
        )

    def _animated(self) -> Iterator[FilteredFrame]:
        stage, poses = self.stage, self.animation.poses()
        size = float(np.ptp(self.body.points[self.members[0].rows], axis=0).max())
        yield from map(FilteredFrame, islice(poses, self.animation.preroll_frames - self.animation.lead))
        filtered = filter_glitches(poses, size=size, fps=stage.fps, despike=stage.despike)
        start = self.first_frame - self.animation.lead
        yield from preroll_cuts(filtered, {frame - start for frame in stage.cuts}, stage.preroll)

    def _stored(self) -> _Packed:
        yield from zip(self._animated(), stored_frames(self.stage, self.store, len(self.body.points)), strict=True)

    def _fresh(self) -> _Packed:
        """A sim that stops early leaves no stored body."""
        with self.store.draft() as draft, Checkpoints(self.stage, self.store, self.checkpoint_seconds) as checkpoints:
            started = time.thread_time()
            with (draft / POINTS).open("a+b") as file:
                for frame in self._cleaned(checkpoints, file):
                    self.cpu_seconds += time.thread_time() - started
                    yield frame
                    started = time.thread_time()
            record = BodyRecord(
                vertices=len(self.body.points),
                preroll_frames=self.animation.preroll_frames,
                frames=self.animation.frames,
                cpu_seconds=self.cpu_seconds,
            )
            commit(self.stage, self.store, draft, record)
            checkpoints.clear()

    def _cleaned(self, checkpoints: Checkpoints, file: IO[bytes]) -> _Packed:
        """The frames that the checkpoints have, and then new ones. Each is written to the file."""
        frames, volume = self._animated(), self.volume()
        for animated, data in zip(islice(frames, checkpoints.done), checkpoints.frames(), strict=True):
            file.write(data)
            yield animated, data
        if checkpoints.done:
            volume.restore(checkpoints.state)
        frames, ahead = tee(frames)
        for animated, cleaned in zip(frames, volume.clean(frame.pose.points for frame in ahead), strict=True):
            checkpoints.add(data := packed(cleaned, animated.pose.points), volume.save, file)
            yield animated, data


@lru_cache(maxsize=2)
def _set_up_volume(body: rigs.Body, settings: solver.BodySettings, fps: float) -> "solver.BodyVolume":
    """It is never run, but has a twin for each clip that this process puts the body on."""
    return solver.BodyVolume(body.points, body.triangles, settings, fps=fps, scale=body.scale)
