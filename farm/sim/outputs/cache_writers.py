"""Opens a sim's cache files in each of the job's formats, and lists them."""

import shutil
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rigs
from farm import preview
from farm.job.output import LAYER
from farm.plan.resolve import cache_space_of
from farm.plan.stages import SimStage
from farm.store.result_store import file_name
from rigs.character.glitches.frame import Placement
from rigs.character.merging import MergedCharacter
from rigs.formats.contents.cache_layout import CacheLayout, Shading
from rigs.formats.contents.look import Look
from solver.geometry.measures import translated

BODY = "_body"  # no garment's file name starts with an underscore
LAYER_CACHE = "_layer"


class ToWorld(NamedTuple):
    """From a sim's own space to the world, on one sample."""

    placement: Placement
    origin: np.ndarray
    is_after_cut: bool

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return translated(self.placement.apply(points), self.origin)


class MeshCache(NamedTuple):
    """The writers of one mesh, one for each format."""

    writers: list[rigs.CacheWriter]

    def write(self, points: np.ndarray, to_world: ToWorld, shading: Shading | None = None) -> None:
        points = to_world(points)
        for writer in self.writers:
            writer.write(points, after_cut=to_world.is_after_cut, shading=shading)


class CacheWriters:
    def __init__(self, stage: SimStage, folder: Path, stack: ExitStack) -> None:
        self._stage, self._folder, self._stack = stage, folder, stack
        self.files: dict[str, dict[str, str]] = {}  # by name and format
        self.spaces: dict[str, dict[str, str]] = {}
        self.warnings: dict[str, None] = {}  # in order

    def open(
        self, name: str, source: rigs.SourceMesh, wearer: MergedCharacter, also: Collection[str] = ()
    ) -> MeshCache:
        """Open a mesh's cache in the job's formats, and `also` in these."""
        if not (kinds := {*self._stage.output.caches, *also} - {LAYER}):
            return MeshCache([])
        suffixes = {kind: rigs.CACHE_FORMATS[kind] for kind in sorted(kinds)}
        if wearer.shot_scale.is_mirrored:  # its faces are then inside out
            source = replace(source, look=source.look_after(Look.double_sided))
        space = self.space_of(source, wearer)
        paths, layout = self.register(name, suffixes, space), self.layout("body" if name == BODY else name)._asdict()
        caches = (rigs.open_cache(kind, path, source, space=space, **layout) for kind, path in paths.items())
        writers = [self._stack.enter_context(cache) for cache in caches]
        self.warnings |= dict.fromkeys(line for writer in writers for line in writer.warnings)
        return MeshCache(writers)

    def register(self, name: str, suffixes: dict[str, str], space: rigs.Space) -> dict[str, Path]:
        """List a cache, and return its path in each format."""
        stem = name if name == LAYER_CACHE or (name == BODY and self._stage.output.body) else file_name(name)
        self.files[name], self.spaces[name] = {kind: stem + suffix for kind, suffix in suffixes.items()}, vars(space)
        return {kind: self._folder / file for kind, file in self.files[name].items()}

    def delete_files(self) -> None:
        for cache in set(self._folder.iterdir()) - {self._folder / preview.FOLDER}:
            (shutil.rmtree if cache.is_dir() else Path.unlink)(cache)

    def space_of(self, source: rigs.SourceMesh, wearer: MergedCharacter) -> rigs.Space:
        return cache_space_of(self._stage.output, source.space, wearer.body.source.space)

    def layout(self, name: str) -> CacheLayout:
        stage = self._stage
        return CacheLayout(name, stage.body.fps, stage.first_frame - stage.body.handles[0], stage.output.subframes)
