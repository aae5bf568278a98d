"""A sim's caches: one file for each garment and format, and the cleaned body's where it is asked for."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

import rigs
from farm.stages.body import BodyFrame, BodyMotion
from farm.stages.cloth import Worn
from farm.stages.keyed import SimStage
from farm.store import file_name
from rigs.caches import CacheWriter

BODY = "_body"  # no garment's file name starts with an underscore


class Caches:
    """Writers into `folder`, which stay open as long as `stack` does."""

    def __init__(
        self, stage: SimStage, motion: BodyMotion, outfit: Sequence[Worn], folder: Path, stack: ExitStack
    ) -> None:
        body, self._origin = motion.body, motion.animation.origin

        def open_all(source: rigs.SourceMesh, name: str, files: dict[str, str]) -> list[CacheWriter]:
            options: dict[str, Any] = {"fps": stage.body.fps, "first_frame": stage.first_frame, "name": name}
            caches = (rigs.open_cache(kind, folder / file, source, **options) for kind, file in files.items())
            return [stack.enter_context(cache) for cache in caches]

        def files_of(stem: str) -> dict[str, str]:
            return {kind: stem + rigs.CACHE_FORMATS[kind] for kind in stage.output.caches}

        self._body, self._outfit = body, [] if stage.only_checks or not stage.output.caches else outfit
        self.garment_files = {worn.name: files_of(file_name(worn.name)) for worn in self._outfit}
        self.body_files = files_of(BODY) if stage.output.body else {}
        self._writers = [open_all(worn.mesh.source, worn.name, self.garment_files[worn.name]) for worn in self._outfit]
        self._body_writers = open_all(body.source, "body", self.body_files)

    def write(self, body: BodyFrame, cloth: Sequence[np.ndarray]) -> None:
        for worn, writers, points in zip(self._outfit, self._writers, cloth, strict=False):
            _write(writers, worn.mesh.to_source(body.placement.apply(points) + self._origin))
        if self._body_writers:
            cleaned = self._body.to_source(body.pose, body.points)
            _write(self._body_writers, body.placement.apply(cleaned) + self._origin)


def _write(writers: Sequence[CacheWriter], points: np.ndarray) -> None:
    for writer in writers:
        writer.write(points)
