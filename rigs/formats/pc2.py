"""PC2 point caches: a 32-byte header, then every frame's points as little-endian float32."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rigs.errors import InputError, open_input
from rigs.mesh import SourceMesh

_HEADER = struct.Struct("<12siiffi")  # magic, version, points, first frame, frames between samples, samples
_MAGIC = b"POINTCACHE2\0"


class Reader:
    """The frames of a cache, in the file's own units, read one at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_input(path) as file:
            header = file.read(_HEADER.size)
            size = file.seek(0, 2)
        if len(header) < _HEADER.size or not header.startswith(_MAGIC):
            raise InputError.at(path, "it does not start with a PC2 header", "Export it again as PC2")
        _, _, self.vertices, _, step, self._samples = _HEADER.unpack(header)
        if self.vertices < 1 or self._samples < 1:
            problem = f"its header gives {self.vertices} points and {self._samples} frames"
            raise InputError.at(path, problem, "Export it again")
        held = (size - _HEADER.size) // (12 * self.vertices)
        if held < self._samples:
            problem = f"its header gives {self._samples} frames, but it ends in frame {held + 1}"
            raise InputError.at(path, problem, "The file is cut short: export it again")
        self._step = step if 1e-3 <= step <= 1e3 else 1.0
        self.warnings = []
        if held > self._samples:
            self.warnings.append(f"{path}: holds {held} frames, but only the {self._samples} in its header are used")
        if self._step != 1:
            self.warnings.append(f"{path}: has a sample every {step:g} frames, and is read at whole frames")

    def __len__(self) -> int:
        return int((self._samples - 1) * self._step + 1e-3) + 1

    def __iter__(self) -> Iterator[np.ndarray]:
        for frame in range(len(self)):
            sample, part = divmod(round(frame / self._step, 3), 1)
            points = self._sample(int(sample))
            yield points if part < 2e-3 else (1 - part) * points + part * self._sample(int(sample) + 1)

    def _sample(self, index: int) -> np.ndarray:
        size = 12 * self.vertices
        with open_input(self.path) as file:
            file.seek(_HEADER.size + size * min(index, self._samples - 1))
            data = file.read(size)
        if len(data) < size:
            raise InputError.at(self.path, f"it was cut short at frame {index + 1} while in use", "Export it again")
        return np.frombuffer(data, "<f4").reshape(-1, 3)


class Writer:
    """Appends frames, and counts them in the header on closing. PC2 has no place for a rate or a name."""

    def __init__(self, path: Path, source: SourceMesh, *, fps: float, first_frame: int, name: str) -> None:
        self._file = path.open("wb")
        self._vertices, self._first_frame, self._frames = len(source.points), first_frame, 0
        self._write_header()

    def write(self, points: np.ndarray) -> None:
        self._file.write(points.astype("<f4").tobytes())
        self._frames += 1

    def close(self) -> None:
        with self._file:
            self._file.seek(0)
            self._write_header()

    def _write_header(self) -> None:
        self._file.write(_HEADER.pack(_MAGIC, 1, self._vertices, self._first_frame, 1.0, self._frames))
