"""Sequences of OBJ files, one for each frame."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rigs.errors import InputError
from rigs.formats.contents.cache_layout import CacheLayout
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.recording import PointCache, Recording
from rigs.formats.contents.timing import interpolated
from rigs.formats.files.sequence import frames_of
from rigs.formats.obj import reader as obj
from rigs.formats.obj.look_writer import ObjText
from rigs.limits import check_limit


def read_mesh(path: Path) -> SourceMesh:
    """The mesh in the sequence's first file."""
    return replace(obj.read_mesh(next(iter(frames_of(path).values()))), path=path)


def read_curves(path: Path) -> SourceMesh | None:
    """The curves in the sequence's first file, or None if it has none."""
    curves = obj.read_curves(next(iter(frames_of(path).values())))
    return curves and replace(curves, path=path)


def read_animation(path: Path, take: str | None) -> Recording:
    numbers, files = zip(*frames_of(path).items(), strict=True)
    check_limit(path, "frames", numbers[-1] - numbers[0] + 1)
    steps, vertices = np.diff(numbers), len(obj.read_points(files[0]))
    if len(steps) and steps.max() > steps.min():
        raise InputError.at(path, f"frame {numbers[steps.argmax()] + steps.min()} is missing", "Export it again")

    def sample(index: int) -> np.ndarray:
        if len(points := obj.read_points(files[index])) != vertices:
            problem = f"it has {len(points)} vertices, but {files[0].name} has {vertices}"
            raise InputError.at(files[index], problem, "Export every frame with the same mesh")
        return points

    cache = PointCache({"": vertices}, numbers[0], numbers[-1], interpolated(numbers, sample), numbered=True)
    return Recording(points=cache)


class Writer:
    """Writes a file for each sample into a folder. A sample between frames has a number such as 1001.25."""

    def __init__(self, path: Path, source: SourceMesh, layout: CacheLayout) -> None:
        path.mkdir(exist_ok=True)
        self._stem, self._layout, self._samples = path / path.name.removesuffix("_obj"), layout, 0
        self._text = ObjText(source, path, self._stem.name)
        self.warnings = self._text.warnings

    def write(self, points: np.ndarray) -> None:
        frame, self._samples = self._layout.frame(self._samples), self._samples + 1
        number = f"{int(frame):04d}" if frame == int(frame) else f"{frame:09.4f}".rstrip("0")
        with Path(f"{self._stem}.{number}.obj").open("wb") as file:
            file.writelines(self._text.of(points))

    def close(self) -> None:
        """Each file is whole as soon as it is written."""
