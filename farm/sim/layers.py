"""Inner layers: garments that are finished already.

They stay in the sim, held to their frames, so that the outer garments meet them from either side and are untangled from
them as from any cloth.
"""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

import solver
from farm.errors import FarmError
from farm.frame import Frame
from farm.plan.stages import ClothStage
from farm.sim.body import BodyMotion
from farm.sim.faults import errors_at
from farm.sim.garment.instance import GarmentInstance
from farm.sim.input_caches import cache_samples, read_input_cache
from farm.sim.scene import SimScene
from farm.sim.storage import solved_frames, unpacked
from farm.store.input_file import InputFile
from solver.cues import during


class HeldGarments:
    """Garments that follow the points that each frame comes with."""

    def __init__(self, mask: np.ndarray, scene: SimScene) -> None:
        self._mask, self._whole_body = mask, np.ones(len(scene.body.points), bool)
        self._samples: list[np.ndarray] = []  # from the frame before to the current one

    def follow(self, frame: Frame) -> None:
        if samples := self._samples_of(frame):
            self._samples = [self._samples[-1] if self._samples else samples[0], *samples]

    def held(self, cues: solver.Cues) -> solver.Cues:
        """The cues, with the inner garments held in place and colliding with neither the body nor one another."""
        if not self._samples:
            return cues
        mask = self._mask
        return replace(
            cues,
            holds=[*cues.holds, solver.Hold(np.flatnonzero(mask), self._samples, np.ones(mask.sum()))],
            through_body=[*cues.through_body, solver.Passage(mask, self._whole_body)],
            through_cloth=[*cues.through_cloth, solver.Passage(mask, mask)],
        )

    def restored(self, samples: list[np.ndarray]) -> list[np.ndarray]:
        """The solver's points, with the inner garments exactly as they were finished."""
        for count, points in enumerate(samples if self._samples else (), 1):
            points[self._mask] = during(self._samples, count / len(samples))
        return samples

    def _samples_of(self, frame: Frame) -> list[np.ndarray]:
        return [frame.cloth[self._mask]] if self._mask.any() else []


class InnerLayers(HeldGarments):
    """Garments that follow the stored frames of the layer under a stage's own, or their `finished` caches."""

    def __init__(self, stage: ClothStage, scene: SimScene) -> None:
        inner = stage.under.garments if stage.under else [each for each in stage.garments if each.finished]
        is_inner = [garment.name in [each.name for each in inner] for garment in scene.garments]
        super().__init__(np.repeat(is_inner, np.diff(scene.outfit.starts)), scene)
        self._under = stage.under
        self._stored = solved_frames(stage.under, scene.motion.store) if stage.under else None
        finished = [] if stage.under else scene.garments
        self._caches = [
            GarmentCache(each, scene.motion, file, f"finished.{each.name}")
            for each in finished
            if (file := each.settings.finished)
        ]

    def _samples_of(self, frame: Frame) -> list[np.ndarray]:
        if self._under and self._stored:
            return np.split(unpacked(next(self._stored)), self._under.subframes)
        return list(np.hstack([cache.samples(frame) for cache in self._caches])) if self._caches else []


class GarmentCache:
    """A cache of a garment. It has no preroll, so there it follows the skin and blends from rest to its first shape."""

    def __init__(self, garment: GarmentInstance, motion: BodyMotion, file: InputFile, place: str) -> None:
        """`place` is where the job names it."""
        self._place = place
        self._motion, animation, path = motion, motion.animation, file.path
        self._cache, self._sim_points = garment.given.read(partial(read_input_cache, motion, file))
        if len(self._cache) < animation.frames:
            raise FarmError(
                f"{path}: has {len(self._cache)} frames, but the shot has {animation.frames}; cache them all"
            )
        first = next(islice(animation.poses(), animation.preroll_frames, None)).points
        shapes = (
            (garment.at_rest.points, motion.body.points),
            (self._sim_points(self._cache.at(0)) - animation.origin, first),
        )
        self._bindings = [solver.SkinBinding(cloth, body, motion.body.triangles) for cloth, body in shapes]
        self._last: np.ndarray | None = None

    def samples(self, frame: Frame) -> np.ndarray:
        """Its points after the frame before, up to this one."""
        first_frame, animation = self._motion.first_frame, self._motion.animation
        with errors_at(self._place):
            cached = np.array([*map(self._sim_points, cache_samples(self._cache, frame.number, self._motion)[1:])])
        samples, early = frame.placement.undo(cached - animation.origin), first_frame - frame.number
        if early > 0 or frame.hidden:
            share = 1 if frame.hidden else min(2 - 2 * early / animation.preroll_frames, 1)
            rest, first = (binding.follow(frame.pose.points) for binding in self._bindings)
            samples[-1] = rest + share * (first - rest)
        if early >= 0 or frame.hidden or frame.glitches or self._last is None:
            samples = np.linspace(samples[-1] if self._last is None else self._last, samples[-1], len(samples) + 1)[1:]
        self._last = samples[-1]
        return samples
