"""A glTF document that is being written, with its binary chunk."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from rigs.formats.gltf.container import COMPONENTS, WIDTHS

VERTICES, INDICES = 34962, 34963  # the targets of buffer views
_COMPONENTS = {np.dtype(dtype): code for code, dtype in COMPONENTS.items()}
_TYPES = {width: name for name, width in WIDTHS.items()}


class GltfDocument:
    def __init__(self) -> None:
        self.json: dict[str, Any] = {"asset": {"version": "2.0", "generator": "drapefarm"}}
        self._chunk = bytearray()

    def add(self, kind: str, item: Any) -> int:
        """Append to one of the document's lists, and return the item's index."""
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, data: bytes, target: int | None = None) -> int:
        view = {"buffer": 0, "byteOffset": len(self._chunk), "byteLength": len(data)}
        self._chunk += data + bytes(-len(data) % 4)
        return self.add("bufferViews", view | ({"target": target} if target else {}))

    def accessor(self, values: np.ndarray, dtype: str = "<f4", target: int | None = None) -> int:
        """`values` have a row for each element."""
        array = values.astype(dtype).reshape(len(values), -1)
        return self.add(
            "accessors",
            {"bufferView": self.view(array.tobytes(), target), "componentType": _COMPONENTS[array.dtype]}
            | {"type": _TYPES[array.shape[1]], "count": len(array)}
            | {"min": array.min(axis=0).tolist(), "max": array.max(axis=0).tolist()},
        )

    def save(self, path: Path) -> None:
        text = json.dumps(self.json | {"buffers": [{"byteLength": len(self._chunk)}]}).encode()
        text += b" " * (-len(text) % 4)
        header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(self._chunk), len(text), b"JSON")
        path.write_bytes(header + text + struct.pack("<I4s", len(self._chunk), b"BIN\0") + self._chunk)
