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
from rigs.motion.glitches import IN_PLACE

BODY = "_body"  # no garment's file name starts with an underscore


class Caches:
    """Writers into `folder`, which stay open as long as `stack` does."""

    def __init__(
        self, stage: SimStage, motion: BodyMotion, outfit: Sequence[Worn], folder: Path, stack: ExitStack
    ) -> None:
        body, self._origin = motion.body, motion.animation.origin
        self.spaces: dict[str, dict[str, str]] = {}
        self._last: BodyFrame | None = None
        self._placement = IN_PLACE

        def open_all(source: rigs.SourceMesh, name: str, files: dict[str, str]) -> list[CacheWriter]:
            space = stage.output.space_of(source.space, body.source.space)
            self.spaces[BODY if source is body.source else name] = vars(space)
            options: dict[str, Any] = {"fps": stage.body.fps, "first_frame": stage.first_frame, "name": name}
            options |= {"space": space, "subframes": stage.output.subframes}
            caches = (rigs.open_cache(kind, folder / file, source, **options) for kind, file in files.items())
            return [stack.enter_context(cache) for cache in caches]

        def files_of(stem: str) -> dict[str, str]:
            return {kind: stem + rigs.CACHE_FORMATS[kind] for kind in stage.output.caches}

        self._body, self._outfit = body, [] if stage.only_checks or not stage.output.caches else outfit
        self.garment_files = {worn.name: files_of(file_name(worn.name)) for worn in self._outfit}
        self.body_files = files_of(BODY) if stage.output.body else {}
        self._writers = [open_all(worn.mesh.source, worn.name, self.garment_files[worn.name]) for worn in self._outfit]
        self._body_writers = open_all(body.source, "body", self.body_files)

    def write(self, body: BodyFrame, cloth: Sequence[np.ndarray], between: Sequence[Sequence[np.ndarray]]) -> None:
        """Between frames the body moves in straight lines, as it did for the cloth."""
        last, self._last = self._last or body, body
        moments = [*between, cloth] if last is not body else [cloth]
        ends = [
            self._body.to_source(each.pose, each.points)
            for each in ((last, body) if between else (body,))
            if self._body_writers
        ]
        for at, garments in enumerate(moments, 1):
            # A teleport falls halfway, so that the shutter of neither frame sees it.
            placement, before = (body if 2 * at > len(moments) else last).placement, self._placement
            meshes = [worn.mesh.to_source(points) for worn, points in zip(self._outfit, garments, strict=False)]
            if ends:
                meshes.append(ends[-1] + (ends[0] - ends[-1]) * (1 - at / len(moments)))
            for writers, points in zip([*self._writers, self._body_writers], meshes, strict=False):
                for writer in writers:
                    writer.write(placement.apply(points) + self._origin, after_cut=placement is not before)
            self._placement = placement
