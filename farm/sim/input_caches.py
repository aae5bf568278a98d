"""Caches that a sim reads beside its body: moving props, finished layers, warp targets and other programs' cloth."""

import numpy as np

import rigs
from farm.errors import FarmError
from farm.sim.body import BodyMotion
from farm.store.input_file import InputFile

SAMPLES = 4  # that are read of each frame of a moving prop or a finished layer


def read_input_cache(
    motion: BodyMotion, file: InputFile, source: rigs.SourceMesh, *, holds_ends: bool = False
) -> rigs.CacheFrames:
    """With `holds_ends` it need not have all of the shot's frames, and stands still on those that it lacks."""
    shot, is_numbered = (motion.first_frame, motion.last_frame), motion.stage.frames or motion.first_frame != 1
    goes_by_numbers = is_numbered or any(motion.stage.handles)  # another sim's cache may then start before frame 1
    playback = rigs.Playback(take=file.take, shot=shot if goes_by_numbers and not holds_ends else None)
    cache = rigs.read_cache(file.path, source, fps=motion.stage.fps, playback=playback)
    if holds_ends:
        body_first = motion.animation.first_frame
        if is_numbered or body_first is None:
            cache = cache.waiting_in(shot, body_first)
        else:  # such a shot has no numbers but its body's
            cache = cache.waiting_in((body_first, body_first + motion.animation.frames - 1), 1)
    motion.warnings |= dict.fromkeys(cache.warnings)
    return cache


def cache_samples(cache: rigs.CacheFrames, number: int, motion: BodyMotion) -> list[np.ndarray]:
    """Points in the world, from the frame before `number` to that one. The preroll has the first that is played."""
    frames = np.linspace(-1, 0, SAMPLES + 1) + number - motion.first_frame
    samples = [cache.at(max(frame, -motion.animation.lead)) for frame in frames]
    if not np.isfinite(samples).all():
        raise FarmError(f"its cache has points that are not finite by frame {number}; export it again")
    return samples
