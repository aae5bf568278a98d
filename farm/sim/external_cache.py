"""Cloth and hair from another program's caches, which `check:` names."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import rigs
from farm.errors import FarmError
from farm.frame import Frame, with_subframes
from farm.sim.controls.evaluator import ControlEvaluator
from farm.sim.input_caches import read_input_cache
from farm.sim.loading import LoadedSim
from farm.sim.scene import SimScene
from solver.cues import NO_CUES


def with_external_caches(frames: Iterator[Frame], sim: LoadedSim) -> Iterator[Frame]:
    """The caches have no preroll. The shot's controls only say what the checks ignore, and where the props are."""
    stage, motion, outfit, grooms = sim.stage, sim.motion, sim.outfit, sim.grooms
    garments, subframes, cloth = outfit.garments, stage.output.subframes, None
    given = [each.given.read(partial(_read, sim, index)) for index, each in enumerate(garments)]
    caches = [each.contents for each in given]
    caches += [_read(sim, index, each.groom.source) for index, each in enumerate(grooms, len(garments))]
    controls = ControlEvaluator(stage.controls, SimScene(motion, outfit, stage.files), subframes) if garments else None

    def filled_in(sample: Frame) -> Frame:
        files = (cache.at(sample.time - stage.first_frame) - motion.animation.origin for cache in caches)
        points = np.vstack([sample.cloth, *(each.sim_points(next(files)) for each in given)])
        hair = (each.groom.guides_of(next(files)).reshape(-1, 3) for each in grooms)
        return replace(sample, cloth=sample.placement.undo(points), hair=tuple(map(sample.placement.undo, hair)))

    for frame in with_subframes((each for each in frames if each.is_shown), subframes):
        cues = controls.cues(frame, cloth) if controls else NO_CUES
        yield (frame := Frame.of_samples(replace(filled_in(sample), cues=cues) for sample in frame.samples))
        cloth = frame.cloth


def _read(sim: LoadedSim, index: int, source: rigs.SourceMesh) -> rigs.CacheFrames:
    stage, motion = sim.stage, sim.motion
    file, needed = stage.worn[index].external_cache, motion.animation.frames
    assert file is not None
    cache = read_input_cache(motion, file, source)
    if len(cache) < needed or (len(cache) > needed and not stage.body.frames):
        raise FarmError(
            f"{file.path}: has {len(cache)} frames, but {stage.body.animation.path} has {needed}; "
            "cache the same range, or give the shot `frames` that both cover"
        )
    return cache
