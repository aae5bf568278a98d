"""File formats. Each is one module and one line in a table here; a module is imported when first used."""

from importlib import import_module
from pathlib import Path
from typing import Any

from rigs.errors import InputError

MESH_READERS = {".obj": "obj:read_mesh", ".glb": "gltf:read_mesh", ".gltf": "gltf:read_mesh"}
CLIP_READERS = {".bvh": "bvh:read_clip"}
CACHE_READERS = {".pc2": "pc2:Reader"}
CACHE_WRITERS = {"usd": (".usdc", "usd:Writer"), "pc2": (".pc2", "pc2:Writer")}

CACHE_FORMATS = {name: suffix for name, (suffix, _) in CACHE_WRITERS.items()}


def load(entry: str) -> Any:
    module, name = entry.split(":")
    return getattr(import_module(f"rigs.formats.{module}"), name)


def reader_for(path: Path, table: dict[str, str], what: str) -> Any:
    entry = table.get(path.suffix.lower())
    if entry is None:
        found = f"a {path.suffix} file" if path.suffix else "a name without a suffix"
        raise InputError.at(path, f"{what} cannot be read from {found}", f"Export it as {' or '.join(table)}")
    return load(entry)
