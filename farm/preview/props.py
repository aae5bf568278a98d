"""The props of each frame, kept on the local disk until the viewer's files are written.

Each `props-N.bin` is a zlib stream with the frames of `frames-N.bin`. A frame is its number of props (uint32), and for
each of them: whether it is a plane, its numbers of vertices and of triangles (uint32), its (3, 4) transform into the
frame's coordinates and its points (float32), and its triangles (uint32). A number of 0 means that the points, or the
triangles, are those of the prop in the same place of the frame before.
"""

import io
import pickle
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from farm.preview.viewer_cache import CHUNK
from solver import MeshProp, Prop
from solver.geometry.prop_meshes import unposed_mesh
from solver.geometry.rotations import transformed

PLANE_REACH = 1.2  # m to each side of the character, for an adult, as far as a plane is shown
_SQUARE = np.array([[-1.0, 0, -1], [-1, 0, 1], [1, 0, 1], [1, 0, -1]]), np.array([[0, 1, 2], [0, 2, 3]])


class _PosedProp(NamedTuple):
    points: np.ndarray
    triangles: np.ndarray
    pose: np.ndarray  # (3, 4), from its points to the frame's coordinates
    is_plane: bool = False


def read_props(folder: Path, chunk: int) -> Iterator[list[tuple[np.ndarray, np.ndarray]]]:
    """The points and triangles of the props on each frame of one file, except planes, which would hide all else."""
    stream = io.BytesIO(data := zlib.decompress((folder / _file_name(chunk)).read_bytes()))

    def take(count: int, kind: str) -> np.ndarray:
        return np.frombuffer(stream.read(4 * int(count)), kind)

    latest: dict[tuple[int, str], np.ndarray] = {}
    while stream.tell() < len(data):
        meshes = []
        for at in range(take(1, "<u4")[0]):
            (is_plane, *counts), pose = take(3, "<u4"), take(12, "<f4").reshape(3, 4)
            for count, kind in zip(counts, ("<f4", "<u4"), strict=True):
                if count:
                    latest[at, kind] = take(3 * count, kind).reshape(-1, 3)
            if not is_plane:
                meshes.append((transformed(latest[at, "<f4"], pose), latest[at, "<u4"]))
        yield meshes


def _file_name(chunk: int) -> str:
    return f"props-{chunk}.bin"


class PropSpool:
    def __init__(self, size: float) -> None:
        self._size = size
        self._file: IO[bytes] | None = None
        self._places: list[int | None] = []

    @property
    def has_props(self) -> bool:
        return self._file is not None

    def add(self, props: Sequence[Prop | MeshProp], origin: np.ndarray) -> None:
        shown = [
            replace(prop, points=[prop.points[-1]] * 2, touches=None) if isinstance(prop, MeshProp) else prop
            for prop in props
        ]
        self._places.append(None)
        if shown:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._places[-1] = self._file.tell()
            pickle.dump((shown, origin), self._file)

    def write(self, folder: Path) -> None:
        """Write the viewer's files, if there are any props."""
        count = len(self._places) * self.has_props
        for start in range(0, count, CHUNK):
            packer = zlib.compressobj(1)
            parts = [packer.compress(part.tobytes()) for part in self._arrays(range(start, min(start + CHUNK, count)))]
            (folder / _file_name(start // CHUNK)).write_bytes(b"".join([*parts, packer.flush()]))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _arrays(self, frames: range) -> Iterator[np.ndarray]:
        written: dict[tuple[int, str], np.ndarray] = {}
        for frame in frames:
            yield np.array(len(props := self._posed(frame)), "<u4")
            for at, prop in enumerate(props):
                changed = []
                for array, kind in ((prop.points, "<f4"), (prop.triangles, "<u4")):
                    is_same = np.array_equal(array, written.get((at, kind), ()))
                    changed.append(np.asarray(array[:0] if is_same else array, kind))
                    written[at, kind] = array
                yield from (np.array([prop.is_plane, *map(len, changed)], "<u4"), prop.pose.astype("<f4"), *changed)

    def _posed(self, frame: int) -> list[_PosedProp]:
        if self._file is None or (place := self._places[frame]) is None:
            return []
        self._file.seek(place)
        props, origin = pickle.load(self._file)
        return [self._seen_from(origin, prop) for prop in props]

    def _seen_from(self, origin: np.ndarray, prop: Prop | MeshProp) -> _PosedProp:
        if isinstance(prop, MeshProp):
            return _PosedProp(prop.points[-1], prop.triangles, np.column_stack([np.eye(3), -origin]))
        axes, place = prop.poses[-1][:, :3], prop.poses[-1][:, 3] - origin
        if prop.shape != "plane":
            return _PosedProp(*unposed_mesh(prop), np.column_stack([axes, place]))
        nearest = axes[:, 1] * (axes[:, 1] @ place)
        return _PosedProp(*_SQUARE, np.column_stack([PLANE_REACH * self._size * axes, nearest]), is_plane=True)
