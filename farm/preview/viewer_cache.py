"""The viewer's cache: cloth, both bodies and each vertex's marks, in about a byte for each coordinate.

`meshes.bin` and each `frames-N.bin` are zlib streams. The first has, for every garment and then the body, its triangles
(uint32) and rest points (float32), and for a garment its vertices' numbers in its file (uint32). A frame is its origin
(3 float32), then the low and then the high bytes of its int16 coordinates, then a byte of marks for each cloth vertex.
Coordinates are the cloth's and the cleaned body's from the origin, then the animated body's from the cleaned one's.
Each is stored as 128 more than its second difference in time, which starts afresh in every file.
A groom is listed with the garments, and each of its segments is a triangle whose last two corners are one.
"""

import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solver.geometry.measures import translated

CHUNK = 24  # frames in a file
STEP = 0.00025  # m, for an adult
PENETRATING, CROSSED = 1, 2
_BIAS = np.int16(128)


class ViewerMesh(NamedTuple):
    triangles: np.ndarray
    rest: np.ndarray
    file_vertices: np.ndarray


def chunk_name(number: int | str) -> str:
    return f"frames-{number}.bin"


def write_meshes(path: Path, meshes: Collection[ViewerMesh], *, compressed: bool) -> None:
    parts = (pair for mesh in meshes for pair in zip(mesh, ("<u4", "<f4", "<u4"), strict=True))
    path.write_bytes(zlib.compress(b"".join(np.asarray(part, kind).tobytes() for part, kind in parts), int(compressed)))


def read_meshes(path: Path, about: Mapping[str, Any]) -> list[ViewerMesh]:
    """The garments' meshes, and then the body's."""
    words, meshes = np.frombuffer(zlib.decompress(path.read_bytes()), "<u4"), []
    for each in (*about["garments"], about["body"]):
        ends = np.cumsum([3 * each["triangles"], 3 * each["vertices"], each["vertices"]])
        triangles, rest, numbers, words = np.split(words, ends)
        if triangles.max(initial=0) >= len(rest) // 3:
            raise ValueError(f"{path}: does not hold the meshes that its preview lists")
        meshes.append(ViewerMesh(triangles.reshape(-1, 3), rest.view("<f4").reshape(-1, 3), numbers))
    return meshes


def read_frames(folder: Path, about: Mapping[str, Any], wanted: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
    """These frames, in order: the points of the cloth and of the cleaned body, in metres from the frame's origin."""
    cloth, body = sum(each["vertices"] for each in about["garments"]), about["body"]["vertices"]
    count, used = 3 * (cloth + 2 * body), 3 * (cloth + body)
    for chunk in sorted({frame // CHUNK for frame in wanted}):
        data = np.frombuffer(zlib.decompress((folder / chunk_name(chunk)).read_bytes()), np.uint8)
        values, speed = np.zeros((2, used), np.int16)
        for frame, planes in enumerate(data.reshape(-1, 12 + 2 * count + cloth)[:, 12:], chunk * CHUNK):
            speed += (planes[count : count + used].astype(np.int16) << 8 | planes[:used]) - _BIAS
            values += speed
            if frame in wanted:
                yield frame, values.reshape(-1, 3) * np.float32(about["step"])


class ViewerCache:
    """Writes the frames. A cache that will likely be deleted need not be `compressed` until it is known to be kept."""

    def __init__(self, folder: Path, step: float, *, compressed: bool = True) -> None:
        self._folder, self.step, self.frames, self._compressed = folder, step, 0, compressed
        self._data: list[bytes] = []

    def add(self, cloth: list[np.ndarray], body: np.ndarray, animated: np.ndarray, marks: np.ndarray) -> None:
        self.origin = origin = body[:: 1 + len(body) // 64].mean(axis=0)
        with np.errstate(all="ignore"):  # an explosion overflows
            from_origin = (translated(points, -origin, np.float32) for points in (*cloth, body))
            offsets = np.concatenate([*from_origin, animated - body], dtype=np.float32)
            values = np.rint(offsets * np.float32(1 / self.step)).clip(-32767, 32767).ravel()
            values[np.isnan(values)] = 0
        now = values.astype("<i2")
        if self.frames % CHUNK == 0:
            self.close()
            self._packer = _packer(self._compressed)
            self._last = self._speed = np.zeros_like(now)
        speed = now - self._last
        codes = speed - self._speed + _BIAS
        self._last, self._speed = now, speed
        parts = origin.astype("<f4"), codes.astype(np.uint8), (codes >> 8).astype(np.uint8), marks
        self._data += [self._packer.compress(part.data) for part in parts]
        self.frames += 1

    def close(self) -> None:
        if self._data:
            file = self._folder / chunk_name((self.frames - 1) // CHUNK)
            file.write_bytes(b"".join([*self._data, self._packer.flush()]))
            self._data = []

    def compress(self) -> None:
        """Compress the files that were written, once it is closed."""
        for file in () if self._compressed else list(self._folder.glob(chunk_name("*"))):
            packer = _packer(True)
            file.write_bytes(packer.compress(zlib.decompress(file.read_bytes())) + packer.flush())


def _packer(compresses: bool) -> Any:
    return zlib.compressobj(int(compresses), strategy=zlib.Z_RLE)
