"""A sim's caches: one file for each format and each garment or part of a groom, and the cleaned body's if asked for."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from farm.frame import Frame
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
        self._bodies = [(each, writers.open(each.prefix + BODY, each.body.source, each)) for each in members]
        self.spaces, self.garment_files, self.warnings = writers.spaces, writers.files, writers.warnings
        self.body_files = writers.files.pop(BODY) if len(members) == 1 else {}  # several are listed with the garments

    def write(self, frame: Frame) -> None:
        """Between one cached frame and the next the body moves in straight lines, also across a cut."""
        last, self._last, self.frames = self._last or frame, frame, self.frames + 1
        if last is frame:
            self.root_start = (frame.pose.points.mean(axis=0) + self._origin) * [1, 0, 1]
        ends = (last, frame) if frame.subframes else (frame,)
        bodies = [[member.to_source(each.pose, each.body) for each in ends] for member, _ in self._bodies]
        for sample in [frame] if last is frame else frame.samples:
            # A teleport falls halfway, so that the shutter of neither frame sees it.
            placement, left = (frame if sample.fraction > 0.5 else last).placement, 1 - sample.fraction
            to_world, self._placement = ToWorld(placement, self._origin, placement is not self._placement), placement
            if self._garments:
                self._garments.write(sample, to_world)
            for hair in self._hair:
                hair.write(sample, frame.number - left, to_world)
            for body, (_, cache) in zip(bodies, self._bodies, strict=True):
                cache.write(body[-1] + (body[0] - body[-1]) * left if left else body[-1], to_world)

    def finish(self) -> None:
        for hair in self._hair:
            hair.finish()

    def discard(self) -> None:
        """Delete the caches, once their writers are closed."""
        self._writers.delete_files()
        self.garment_files, self.body_files = {}, {}
