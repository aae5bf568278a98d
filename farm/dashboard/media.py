"""The files of stored results, as the pages reach them: under `media/<key>/`."""

import base64
import json
import re
import zlib
from contextlib import suppress
from pathlib import Path

from farm.errors import MALFORMED
from farm.preview import ABOUT, FOLDER, MESHES, PICTURES
from farm.store.kernel_cache import use_kernel_cache
from farm.store.result_store import Store

PICTURE_TYPES = {".jpg": "image/jpeg", ".webp": "image/webp"}


def stored_file(store: Store, key: str | None, *names: str) -> Path | None:
    """The path of a result's file, if it is a plain file inside the folder of results, even after any links."""
    if not (key and re.fullmatch(r"[0-9a-f]{24}", key)) or any("/" in name or "\0" in name for name in names):
        return None
    return inside(store, store.folder("sim", key).joinpath(*names))


def inside(store: Store, path: Path) -> Path | None:
    try:
        return path if path.resolve().is_relative_to(store.root) and path.is_file() else None
    except (OSError, RuntimeError, ValueError):
        return None


def preview_file(store: Store, key: str | None, name: str) -> Path | None:
    return stored_file(store, key, FOLDER, name)


def has_picture(store: Store, key: str | None, name: str) -> bool:
    """Whether one of a sim's pictures is stored, or can be drawn from its viewer's files."""
    return bool(preview_file(store, key, name) or (name in PICTURES and preview_file(store, key, MESHES)))


def picture(store: Store, key: str, name: str) -> bytes | None:
    """A picture's contents. One that is drawn here is not stored, so the folder of results may be read-only."""
    with suppress(*MALFORMED, zlib.error):
        if file := preview_file(store, key, name):
            return file.read_bytes()
        if has_picture(store, key, name):
            use_kernel_cache()
            from farm.preview.pictures import Pictures

            return Pictures(store.folder("sim", key) / FOLDER).draw(name)
    return None


def as_script(key: str, file: Path) -> bytes:
    """Wrap the viewer's data in a script. A page that is opened from disk may load scripts, but not fetch."""
    contents = file.read_bytes()
    text = contents.decode(errors="replace") if file.name == ABOUT else base64.b64encode(contents).decode()
    return f"Drapefarm.received({json.dumps(f'{key}/{file.name}')},{json.dumps(text)});".encode()
