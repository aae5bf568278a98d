"""Write a point cache in any format, in the vertex order, units and axes of the mesh's own file."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np

from rigs.formats import WRITERS
from rigs.formats.contents.cache_layout import CacheLayout, Shading
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.space import Space


class CacheWriter:
    """Takes samples in metres with Y up. Leaving the `with` block completes the file with the samples so far."""

    def __init__(self, writer: Any, source: SourceMesh, rate: float = 24.0) -> None:
        self._writer, self._source, self._rate = writer, source, rate
        self._pending: list[np.ndarray] = []  # the last sample waits for the next, which its velocity needs
        self._shading: Shading | None = None  # of that sample
        self.warnings: tuple[str, ...] = getattr(writer, "warnings", ())  # about the look, such as a missing texture

    def write(self, points: np.ndarray, *, after_cut: bool = False, shading: Shading | None = None) -> None:
        """Add a sample. `after_cut` keeps its velocity, and the sample before's, from spanning the cut."""
        if points.shape != self._source.points.shape:
            raise ValueError(f"a frame of shape {points.shape} for a mesh of {len(self._source.points)} vertices")
        with np.errstate(over="ignore", invalid="ignore"):  # the last frame of an exploded sim is cached too
            points = self._source.space.to_file(points)
            if not getattr(self._writer, "has_velocities", False):
                self._writer.write(points)
                return
            self._write_pending([] if after_cut else [points])
        self._pending = [*([] if after_cut else self._pending[-1:]), points]
        rotated = Space(up=self._source.space.up).to_file
        self._shading = shading and Shading(rotated(shading.tangents), shading.order)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                self._write_pending([])
        finally:
            self._writer.close()

    def _write_pending(self, following: list[np.ndarray]) -> None:
        if self._pending:
            around = [*self._pending, *following]
            velocities = (around[-1] - around[0]) * (self._rate / max(len(around) - 1, 1))
            self._writer.write(self._pending[-1], velocities, self._shading)


def open_cache(
    format: str,
    path: str | Path,
    source: SourceMesh,
    *,
    fps: float,
    first_frame: int = 1,
    name: str = "mesh",
    subframes: int = 1,
    space: Space | None = None,
) -> CacheWriter:
    """Start a cache of `source` in one of `CACHE_FORMATS`, in its own space unless one is given.

    It takes `subframes` samples for each frame after the first. A failure to write raises `OSError`.
    """
    source = replace(source, space=space or source.space)
    module = import_module(f"rigs.formats.{WRITERS[format][1]}")
    writer = module.Writer(Path(path), source, CacheLayout(name, fps, first_frame, subframes))
    return CacheWriter(writer, source, fps * subframes)
