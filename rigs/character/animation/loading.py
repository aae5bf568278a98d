"""A body's animation, preroll included, as a stream of poses."""

from pathlib import Path
from typing import Protocol

import numpy as np

from rigs.character.animation.animation import Animation, Motion, without_travel
from rigs.character.animation.cached import CachedMotion
from rigs.character.animation.handles import MotionWithHandles
from rigs.character.body import Body, Pose
from rigs.character.preroll.timing import Preroll
from rigs.character.shot_scale import ShotScale
from rigs.errors import InputError
from rigs.formats.contents.recording import PointCache, Recording
from rigs.formats.loading.caches import CacheFrames, read_recording, rows_for
from rigs.formats.loading.playback import Playback
from solver.geometry.measures import length
from solver.geometry.rotations import transformed

_DEFAULT_PREROLL, _DEFAULT_PLAYBACK = Preroll(), Playback()
_SAME_SHAPE = 0.004  # of the body's size: two files of the same body differ by less


class _FileMotion(Motion, Protocol):
    frames: int  # of the shot
    lead: int  # frames that it plays before those, for a handle
    available: int  # frames that it can play, with the lead and those after the shot's
    first_frame: float | None
    warnings: tuple[str, ...]
    origin: np.ndarray
    placement: np.ndarray  # of the rest pose, before `shot_scale`
    shot_scale: ShotScale


def load_animation(
    path: str | Path,
    body: Body,
    *,
    fps: float,
    preroll: Preroll = _DEFAULT_PREROLL,
    max_frames: int | None = None,
    playback: Playback = _DEFAULT_PLAYBACK,
    handles: tuple[int, int] = (0, 0),
) -> Animation:
    """Play a body's own points or own skeleton as they are, and retarget any other skeleton. All are resampled.

    `handles` asks for more frames before and after. Those before are played only as far as the file has them.
    """
    recording = read_recording(path := Path(path), playback.take)
    motion = _motion_of(path, recording, body, fps, preroll, playback, handles)
    anchor, origin = None, motion.origin
    if playback.in_place:
        names = body.vertex_regions
        anchor, origin = (names == "pelvis") | ("pelvis" not in names), np.zeros(3)
    start = Pose(transformed(body.points, motion.placement), lambda: transformed(body.source.points, motion.placement))
    frames = motion.frames if max_frames is None else min(motion.frames, max_frames)
    warnings = (*recording.warnings, *motion.warnings)
    start = without_travel(motion.shot_scale.pose(start), anchor)
    played = MotionWithHandles(motion, motion.lead, motion.available, body.scale) if any(handles) else motion
    first, scale, lead = motion.first_frame, motion.shot_scale, motion.lead
    return Animation(
        origin, frames, preroll.frames + lead, start, warnings, played, anchor, first, scale, lead, handles[1]
    )


def _motion_of(
    path: Path,
    recording: Recording,
    body: Body,
    fps: float,
    preroll: Preroll,
    playback: Playback,
    handles: tuple[int, int],
) -> _FileMotion:
    if not (cache := _own_points(path, recording, body)):
        # These bring in scipy, which a point cache does without.
        from rigs.character.animation.own_rig import skinned_by
        from rigs.character.animation.retargeted import RetargetedMotion
        from rigs.character.autorig.rigging import auto_rigged

        if recording.clip is None:
            raise InputError.at(path, "it holds neither a skeleton's motion nor moving points", "Export it again")
        if body.skin is None:
            if (rigged := auto_rigged(body)) is None:
                problem = f"{body.source.path} has no skeleton, and is no biped in an A or T pose that can be rigged"
                raise InputError.at(path, problem, "Use a skinned body, or animate this one with a cache of its points")
            motion = RetargetedMotion(recording.clip, rigged, fps, preroll, playback, handles)
            motion.warnings += (f"{body.source.path}: has no skeleton, so it is rigged automatically; see `inspect`",)
            return motion
        if not (cache := skinned_by(recording.clip, body)):
            return RetargetedMotion(recording.clip, body, fps, preroll, playback, handles)
    return CachedMotion(path, CacheFrames(path, cache, body.source, fps, playback), body, preroll, handles)


def _own_points(path: Path, recording: Recording, body: Body) -> PointCache | None:
    """The recording's points, unless they belong to another character that is built on the same base mesh."""
    cache, source = recording.points, body.source
    if cache is None or recording.clip is None or recording.rest is None or path == source.path:
        return cache
    if (rows := rows_for(cache, source)) is None:
        return None
    if body.skin is None:
        return cache
    cached, own = (length(points - points.mean(axis=0)) for points in (recording.rest.points[rows], source.points))
    return cache if np.abs(cached / cached.max() - own / own.max()).max() < _SAME_SHAPE else None
