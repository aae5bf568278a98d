"""A sim's caches: one file for each format and each garment or part of a groom, and the cleaned body's if asked for."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from farm.frame import Frame, with_subframes
from farm.job.output import LAYER
from farm.sim.loading import LoadedSim
from farm.sim.outputs.cache_writers import BODY, CacheWriters, ToWorld
from farm.sim.outputs.garment_caches import GarmentCaches
from farm.sim.outputs.hair_caches import HairCaches
from rigs.character.glitches.frame import IDENTITY


class Caches:
    """Writers into `folder`, which stay open as long as `stack` does."""

    def __init__(self, sim: LoadedSim, folder: Path, stack: ExitStack) -> None:
        stage, motion, outfit = sim.stage, sim.motion, sim.outfit
        self._writers = writers = CacheWriters(stage, folder, stack)
        self._origin, self._placement = motion.animation.origin, IDENTITY
        self._last: Frame | None = None
        self.frames, self.root_start = 0, np.zeros(3)
        is_wanted = stage.output.caches and (stage.fixes or not stage.only_checks)
        self._garments = GarmentCaches(sim.delivery, writers) if is_wanted and outfit.garments else None
        self._hair = [HairCaches(each, writers) for each in sim.hair_deliveries] if is_wanted else []
        members = motion.members if stage.output.body else []
        self._bodies = [writers.open(each.prefix + BODY, each.body.source, each) for each in members]
        self._members, self._first, self._layer = motion.members, writers.layout("").first_frame, None
        if is_wanted and LAYER in stage.output.caches:
            from farm.sim.outputs.layer_cache import LayerCache  # it imports USD

            self._layer = LayerCache(sim, writers, stack)
        self.spaces, self.garment_files, self.warnings = writers.spaces, writers.files, writers.warnings
        self.body_files = writers.files.pop(BODY, {})  # those of characters that touch are listed with the garments

    def watch(self, frame: Frame) -> None:
        """Write a frame of the shot or its handles. If the first handle is longer than the preroll, it starts still."""
        if frame.is_shown and not self.frames:
            self.root_start = (frame.pose.points.mean(axis=0) + self._origin) * [1, 0, 1]
        self.frames += frame.is_shown
        if frame.hidden or frame.number < self._first:
            return
        if self._last or frame.number == self._first:
            self._write(frame)
            return
        still = (replace(frame, number=number, subframes=()) for number in range(self._first, frame.number + 1))
        for each in with_subframes(still, len(frame.samples)):
            self._write(each)

    def _write(self, frame: Frame) -> None:
        """Between one cached frame and the next the body moves in straight lines, also across a cut."""
        last, self._last = self._last or frame, frame
        cleaned = cache(lambda at, end: self._members[at].to_source(end.pose, end.body))

        def body(at: int, left: float) -> np.ndarray:
            return cleaned(at, frame) + (cleaned(at, last) - cleaned(at, frame)) * left if left else cleaned(at, frame)

        for sample in [frame] if last is frame else frame.samples:
            # A teleport falls halfway, so that the shutter of neither frame sees it.
            placement, left = (frame if sample.fraction > 0.5 else last).placement, 1 - sample.fraction
            to_world, self._placement = ToWorld(placement, self._origin, placement is not self._placement), placement
            if self._garments:
                self._garments.write(sample, to_world)
            for hair in self._hair:
                hair.write(sample, frame.number - left, to_world)
            for at, own in enumerate(self._bodies):
                own.write(body(at, left), to_world)
            if self._layer:
                self._layer.write(sample, [partial(body, at, left) for at in range(len(self._members))], to_world)

    def finish(self) -> None:
        for hair in self._hair:
            hair.finish()

    def discard(self) -> None:
        """Delete the caches, once their writers are closed."""
        self._writers.delete_files()
        self.garment_files, self.body_files = {}, {}
