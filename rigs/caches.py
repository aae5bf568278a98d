"""Point caches, written and read in the vertex order, units and up axis of the mesh's own file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from rigs import formats
from rigs.errors import InputError
from rigs.mesh import SourceMesh


class CacheWriter:
    """Takes frames in metres with Y up. Leaving the `with` block completes the file with the frames so far."""

    def __init__(self, writer: Any, source: SourceMesh) -> None:
        self._writer, self._source = writer, source

    def write(self, points: np.ndarray) -> None:
        if points.shape != self._source.points.shape:
            raise ValueError(f"a frame of shape {points.shape} for a mesh of {len(self._source.points)} vertices")
        with np.errstate(over="ignore", invalid="ignore"):  # the last frame of an exploded sim is cached too
            self._writer.write(self._source.space.to_file(points))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()


class CacheFrames:
    """A sized iterable of (n, 3) frames in metres with Y up. It holds one frame at a time, and can be read again."""

    def __init__(self, reader: Any, source: SourceMesh) -> None:
        self._reader, self._space = reader, source.space
        self.warnings: tuple[str, ...] = tuple(reader.warnings)

    def __len__(self) -> int:
        return len(self._reader)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self._space.to_world, self._reader)


def open_cache(
    format: str, path: str | Path, source: SourceMesh, *, fps: float, first_frame: int = 1, name: str = "mesh"
) -> CacheWriter:
    """Start a cache of `source` in one of `CACHE_FORMATS`. A failure to write raises `OSError`."""
    writer = formats.load(formats.CACHE_WRITERS[format][1])
    return CacheWriter(writer(Path(path), source, fps=fps, first_frame=first_frame, name=name), source)


def read_cache(path: str | Path, source: SourceMesh) -> CacheFrames:
    """The frames of a cache of `source`. Points that are not finite pass through."""
    path = Path(path)
    reader = formats.reader_for(path, formats.CACHE_READERS, "a point cache")(path)
    if reader.vertices != len(source.points):
        problem = f"the cache has {reader.vertices} vertices, but {source.path} has {len(source.points)}"
        raise InputError.at(path, problem, "Export the cache and the mesh from the same object")
    return CacheFrames(reader, source)
