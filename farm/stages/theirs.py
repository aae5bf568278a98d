"""Cloth from another program's caches, which `check:` names."""

from collections.abc import Callable, Sequence

import numpy as np

from farm.controls.director import Director
from farm.controls.staging import Staging
from farm.errors import FarmError
from farm.stages.body import BodyMotion
from farm.stages.cloth import ClothFrames, Simulated
from farm.stages.keyed import SimStage
from farm.stages.outfit import Worn


class TheirCloth:
    def __init__(self, stage: SimStage, motion: BodyMotion, outfit: Sequence[Worn]) -> None:
        self._stage, self._motion, self._outfit = stage, motion, outfit
        paths = [worn.settings.theirs.path for worn in outfit if worn.settings.theirs]
        self._caches = [motion.cache_of(path, worn.mesh.source) for path, worn in zip(paths, outfit, strict=True)]
        self.warnings, needed = [line for cache in self._caches for line in cache.warnings], motion.animation.frames
        for path, cache in zip(paths, self._caches, strict=True):
            if len(cache) < needed or (len(cache) > needed and not stage.body.frames):
                raise FarmError(
                    f"{path}: has {len(cache)} frames, but {stage.body.animation.path} has {needed}; "
                    "cache the same range, or give the shot `frames` that both cover"
                )

    def frames(self, beat: Callable[[int], None]) -> ClothFrames:
        """They have no preroll. The shot's controls say what the checks excuse, and where the props are."""
        stage, motion, subframes = self._stage, self._motion, self._stage.output.subframes
        director, cloth = Director(stage.controls, Staging(motion, self._outfit, stage.files), subframes), None
        for number, body in motion.numbered():
            beat(number)
            if number >= stage.first_frame and not body.hidden:
                cues = director.cues(number, body, np.vstack(cloth) if cloth else None)
                times = number - stage.first_frame - np.arange(subframes)[::-1] / subframes
                *between, cloth = ([body.placement.undo(points) for points in self._at(time)] for time in times)
                yield Simulated(number, body, cloth, between, cues)

    def _at(self, frame: float) -> list[np.ndarray]:
        origin = self._motion.animation.origin
        return [
            cache.at(frame)[worn.file_vertices] - origin for cache, worn in zip(self._caches, self._outfit, strict=True)
        ]
