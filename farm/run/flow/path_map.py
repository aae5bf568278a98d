"""Paths between hosts. The driver sends its own, and a worker reads them through its map."""

import copyreg
import io
import json
import os
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

MAP_VARIABLE = "DRAPEFARM_PATH_MAP"


def encode(value: Any) -> bytes:
    """Pickle a value, so that whichever host unpickles it maps every path in it to its own."""
    pickler = pickle.Pickler(stream := io.BytesIO())
    pickler.dispatch_table = {**copyreg.dispatch_table, type(Path()): lambda path: (_path_here, (str(path),))}
    pickler.dump(value)
    return stream.getvalue()


def _path_here(text: str) -> Path:
    path_map = os.environ.get(MAP_VARIABLE)
    return mapped(Path(text), json.loads(path_map)) if path_map else Path(text)


def mapped(path: Path, path_map: Mapping[str, str]) -> Path:
    """Map a path by the longest folder that holds it, once any `..` is resolved."""
    plain = Path(os.path.normpath(path))
    theirs = max((folder for folder in path_map if plain.is_relative_to(folder)), key=len, default=None)
    return path if theirs is None else path_map[theirs] / plain.relative_to(theirs)
