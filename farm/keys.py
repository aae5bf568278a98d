"""Keys: hashes of everything that shapes a result."""

import dataclasses
import hashlib
import json
import struct
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from farm.errors import FarmError
from farm.locations import CODE


@dataclass(frozen=True)
class InputFile:
    """A file that a stage reads. Only its contents and suffix count towards a key, so a library can be moved."""

    path: Path
    digest: str
    stamps: tuple[tuple[Path, int, int], ...]  # the size and time of each file that went into the digest

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.exists() and not path.is_file():
                raise FarmError(f"{path}: is not a file; name a file, or for clips a pattern such as mocap/*.bvh")
            parts = [path, *_gltf_buffers(path)]
            stamps = tuple(_stamp(part) for part in parts)
            return cls(path, key_of(path.suffix.lower(), [_digest(part) for part in parts]), stamps)
        except UnicodeError:
            raise FarmError(f"{path}: this locale cannot spell the name; set LC_ALL=C.UTF-8") from None
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            remedy = "paths are relative to the job file" if missing else "check the file and its permissions"
            raise FarmError(f"{error.filename or path}: cannot be read ({error.strerror}); {remedy}") from None

    @property
    def size(self) -> int:
        return self.stamps[0][1]

    def confirm_unchanged(self) -> None:
        """Refuse to store a result under the key of contents that it was not made from."""
        if any(not stamp[0].exists() or _stamp(stamp[0]) != stamp for stamp in self.stamps):
            raise FarmError(f"{self.path}: changed while the job ran; run the job again")


def key_of(*parts: Any) -> str:
    """A hash of plain values, dataclasses, job sections and input files."""
    return hashlib.sha256(json.dumps(parts, default=_plain, sort_keys=True).encode()).hexdigest()[:24]


@cache
def code_version(*sources: str) -> str:
    """A hash of the named modules and packages, and of the versions of the libraries that do their arithmetic."""
    files = [file for name in sources for file in sorted((CODE / name).rglob("*.py")) or [CODE / name]]
    libraries = [version(name) for name in ("numba", "numpy", "scipy")]
    return key_of(libraries, [(file.relative_to(CODE).as_posix(), _digest(file)) for file in files])


def _plain(value: Any) -> Any:
    if isinstance(value, InputFile):
        return value.digest
    if dataclasses.is_dataclass(value):
        if key := getattr(value, "key", None):  # an upstream stage
            return key
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.model_dump()


def _stamp(path: Path) -> tuple[Path, int, int]:
    status = path.stat()
    return path, status.st_size, status.st_mtime_ns


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _gltf_buffers(path: Path) -> list[Path]:
    """The files beside a glTF that hold its geometry."""
    if path.suffix.lower() not in (".gltf", ".glb"):
        return []
    text = path.read_bytes()
    try:
        if text.startswith(b"glTF"):
            text = text[20 : 20 + struct.unpack_from("<I", text, 12)[0]]
        uris = [buffer.get("uri", "data:") for buffer in json.loads(text)["buffers"]]
        files = [path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error):
        return []  # the reader says what is wrong with a damaged file
    return [file for file in files if file.is_file()]
