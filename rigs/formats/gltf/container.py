"""The glTF 2.0 container: JSON, buffers and accessors, from a .gltf or a .glb."""

import base64
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from rigs.errors import CUT_SHORT, InputError, open_input
from rigs.formats.gltf.compression import DRACO, MESHOPT, decode_draco, decode_meshopt, draco_primitives
from rigs.limits import check_limit

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
# Accessors may have no data behind them, or all share the same, so what they yield is held to the file's size.
_FREE_VALUES, _VALUES_PER_BYTE = 1_000_000, 100


class GltfFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._buffers: dict[int, bytes] = {}
        self._files: dict[Path, bytes] = {}  # several buffers may name one
        with open_input(path) as file:
            check_limit(path, "bytes of glTF or FBX", path.stat().st_size)
            data = file.read()
        self._bytes, self._claimed = len(data), 0
        text, self._chunk = self._split_glb(data) if data.startswith(b"glTF") else (data, b"")
        try:
            self.json: dict[str, Any] = json.loads(text.rstrip(b"\0") if self._chunk else text)
        except (ValueError, RecursionError) as error:
            raise InputError.at(path, f"this is not glTF ({error})", CUT_SHORT) from None
        self._draco_primitives = draco_primitives(self.json)
        self._decoded_accessors: dict[int, np.ndarray] = {}
        self._decoded_views: dict[int, memoryview] = {}

    def accessor(self, index: int) -> np.ndarray:
        """An accessor's (count, width) values: float64, or int64 for integers that are not normalised."""
        spec = self.json["accessors"][index]
        dtype, count, width = np.dtype(COMPONENTS[spec["componentType"]]), spec["count"], WIDTHS[spec["type"]]
        stored = self._view(spec, dtype, count, width) if "bufferView" in spec else self._from_draco(index)
        self.claim(count * width if stored is None else stored.size)
        values = np.zeros((count, width), dtype) if stored is None else stored.copy()
        if sparse := spec.get("sparse"):
            where = self._view(sparse["indices"], COMPONENTS[sparse["indices"]["componentType"]], sparse["count"], 1)
            values[where[:, 0]] = self._view(sparse["values"], dtype, sparse["count"], width)
        if dtype.kind != "f":
            return np.maximum(values / np.iinfo(dtype).max, -1) if spec.get("normalized") else values.astype(np.int64)
        if not np.isfinite(values).all():
            element = np.isfinite(values).all(axis=1).argmin()
            raise InputError.at(self.path, f"element {element} of accessor {index} is not finite", "Export it again")
        return values.astype(np.float64)

    def claim(self, values: int) -> None:
        """Count values that are about to be made, and refuse more than a file of this size can plausibly hold."""
        self._claimed += values
        if self._claimed > (most := _FREE_VALUES + _VALUES_PER_BYTE * self._bytes):
            problem = f"it claims {self._claimed:,} values or more, and the limit is {most:,} for {self._bytes:,} bytes"
            raise InputError.at(self.path, problem, "Export it again, with its data")

    def _view(self, spec: dict[str, Any], dtype: np.dtype | str, count: int, width: int) -> np.ndarray:
        view, size = self.json["bufferViews"][spec["bufferView"]], np.dtype(dtype).itemsize
        data, stride = self.view_bytes(spec["bufferView"]), view.get("byteStride") or size * width
        if (offset := spec.get("byteOffset", 0)) + stride * (count - 1) + size * width > len(data):
            raise InputError.at(self.path, f"the data of buffer view {spec['bufferView']} ends too soon", CUT_SHORT)
        return np.ndarray((count, width), dtype, data, offset, (stride, size))

    def _from_draco(self, accessor: int) -> np.ndarray | None:
        """An accessor's values, if they are in a Draco stream."""
        if accessor not in self._decoded_accessors and (primitive := self._draco_primitives.get(accessor)):
            data = self.view_bytes(primitive["extensions"][DRACO]["bufferView"])
            self._decoded_accessors |= decode_draco(bytes(data), primitive)
        return self._decoded_accessors.get(accessor)

    def view_bytes(self, index: int) -> memoryview:
        view = self.json["bufferViews"][index]
        if not (stream := next(filter(None, map(view.get("extensions", {}).get, MESHOPT)), None)):
            return self._range(view)
        if index not in self._decoded_views:
            self.claim(stream["count"] * stream["byteStride"] // 4)
            self._decoded_views[index] = memoryview(decode_meshopt(bytes(self._range(stream)), stream))
        return self._decoded_views[index]

    def _range(self, spec: dict[str, Any]) -> memoryview:
        return memoryview(self._buffer(spec["buffer"]))[spec.get("byteOffset", 0) :][: spec["byteLength"]]

    def _buffer(self, index: int) -> bytes:
        if index not in self._buffers:
            uri = self.json["buffers"][index].get("uri")
            if uri is None:
                self._buffers[index] = self._chunk
            elif uri.startswith("data:"):
                self._buffers[index] = base64.b64decode(uri.partition(",")[2])
            elif (beside := self.path.parent / unquote(uri).replace("\\", "/")).is_file():
                self._buffers[index] = self._file(beside.resolve())
            else:
                raise InputError.at(self.path, f"its buffer {uri!r} is missing", "Copy it along, or export a .glb")
        return self._buffers[index]

    def _file(self, path: Path) -> bytes:
        if path not in self._files:
            with open_input(path) as file:
                check_limit(path, "bytes of glTF or FBX", path.stat().st_size)
                self._files[path] = file.read()
            self._bytes += len(self._files[path])
        return self._files[path]

    def _split_glb(self, data: bytes) -> tuple[bytes, bytes]:
        _, version, length, json_length = struct.unpack_from("<4sIII", data.ljust(16, b"\xff"))
        if len(data) < length:
            raise InputError.at(self.path, f"it ends after {len(data)} of its {length} bytes", CUT_SHORT)
        if version != 2:
            raise InputError.at(self.path, f"this is glTF {version}", "Export it as glTF 2.0")
        return data[20 : 20 + json_length], data[28 + json_length : length]
