"""A sim's caches: one file for each garment and format, and the cleaned body's where it is asked for."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

import rigs
from farm.stages.body import BodyFrame, BodyMotion
from farm.stages.keyed import SimStage
from farm.stages.outfit import Worn
from farm.store import file_name
from rigs.caches import CacheWriter
from rigs.ensemble import Member
from rigs.motion.glitches import IN_PLACE

BODY = "_body"  # no garment's file name starts with an underscore


class Caches:
    """Writers into `folder`, which stay open as long as `stack` does."""

    def __init__(
        self, stage: SimStage, motion: BodyMotion, outfit: Sequence[Worn], folder: Path, stack: ExitStack
    ) -> None:
        self._origin = motion.animation.origin
        self.spaces: dict[str, dict[str, str]] = {}
        self._last: BodyFrame | None = None
        self._placement = IN_PLACE

        def open_all(source: rigs.SourceMesh, wearer: Member, name: str, files: dict[str, str]) -> list[CacheWriter]:
            space = stage.output.space_of(source.space, wearer.body.source.space)
            self.spaces[name], name = vars(space), "body" if name == BODY else name
            options: dict[str, Any] = {"fps": stage.body.fps, "first_frame": stage.first_frame, "name": name}
            options |= {"space": space, "subframes": stage.output.subframes}
            caches = (rigs.open_cache(kind, folder / file, source, **options) for kind, file in files.items())
            return [stack.enter_context(cache) for cache in caches]

        def files_of(stem: str) -> dict[str, str]:
            return {kind: stem + rigs.CACHE_FORMATS[kind] for kind in stage.output.caches}

        is_wanted = stage.output.caches and (stage.fixes or not stage.only_checks)
        self._renders = {at: render for at, worn in enumerate(outfit) if is_wanted and (render := worn.render())}
        self._members = motion.members if stage.output.body else []
        meshes = [(render.source, outfit[at].wearer, outfit[at].name) for at, render in self._renders.items()]
        meshes += [(each.body.source, each, each.prefix + BODY) for each in self._members]
        stems = [file_name(name) for *_, name in meshes]
        if is_alone := len(self._members) == 1:
            stems[-1] = BODY
        named = [(name, files_of(stem)) for (*_, name), stem in zip(meshes, stems, strict=True)]
        self._writers = [open_all(*mesh, files) for mesh, (_, files) in zip(meshes, named, strict=True)]
        self.body_files = named.pop()[1] if is_alone else {}  # bodies that share a sim are listed with its garments
        self.garment_files = dict(named)

    def write(self, body: BodyFrame, cloth: Sequence[np.ndarray], between: Sequence[Sequence[np.ndarray]]) -> None:
        """Between frames the body moves in straight lines, as it did for the cloth."""
        last, self._last = self._last or body, body
        moments = [*between, cloth] if last is not body else [cloth]
        frames = (last, body) if between else (body,)
        bodies = [[member.to_source(each.pose, each.points) for each in frames] for member in self._members]
        for at, garments in enumerate(moments, 1):
            # A teleport falls halfway, so that the shutter of neither frame sees it.
            placement, before = (body if 2 * at > len(moments) else last).placement, self._placement
            meshes = [render.follow(garments[number]) for number, render in self._renders.items()]
            meshes += [ends[-1] + (ends[0] - ends[-1]) * (1 - at / len(moments)) for ends in bodies]
            for writers, points in zip(self._writers, meshes, strict=True):
                for writer in writers:
                    writer.write(placement.apply(points) + self._origin, after_cut=placement is not before)
            self._placement = placement
