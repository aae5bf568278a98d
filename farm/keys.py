"""Keys: hashes of everything that shapes a result."""

import dataclasses
import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from farm.digests import Digests, Part, Stamp, digest_of_file
from farm.errors import FarmError
from farm.locations import CODE
from farm.studio import version_of
from rigs.errors import InputError
from rigs.formats import READERS, sequence, studio_readers
from rigs.formats.companions import members

_MOST_SHARED = 4096
_shared: dict[int, tuple[Any, str]] = {}  # by identity; holding the value keeps its identity from being used again


@dataclass(frozen=True)
class InputFile:
    """A file that a stage reads. Only its contents and suffix count towards a key, so a library can be moved."""

    path: Path
    digest: str
    parts: tuple[Part, ...]  # the files that went into the digest

    @classmethod
    def read(cls, path: Path, digests: Digests) -> Self:
        try:
            files = members(path)
            if files[0].exists() and not files[0].is_file():
                raise FarmError(f"{path}: is not a file; name a file, or for clips a pattern such as mocap/*.bvh")
            parts = tuple(part for file in files for part in digests.parts(file))
            numbers = list(sequence.frames_of(path)) if files[0] != path else None
            return cls(
                path, key_of(_reader_of(files[0].suffix.lower()), numbers, [part.digest for part in parts]), parts
            )
        except InputError as problem:
            raise FarmError(str(problem)) from None
        except UnicodeError:
            raise FarmError(f"{path}: this locale cannot spell the name; set LC_ALL=C.UTF-8") from None
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            remedy = "paths are relative to the job file" if missing else "check the file and its permissions"
            raise FarmError(f"{error.filename or path}: cannot be read ({error.strerror}); {remedy}") from None

    @property
    def size(self) -> int:
        return sum(part.stamp.size for part in self.parts)

    def confirm_unchanged(self) -> None:
        """Refuse to store a result under the key of contents that it was not made from.

        A file that was only touched, or is another host's copy, has other times and the same contents.
        """
        for path, stamp, digest in self.parts:
            if not path.is_file() or (Stamp.of(path) != stamp and digest_of_file(path) != digest):
                raise FarmError(f"{self.path}: changed while the job ran; run the job again")


def shared_key_of(value: Any) -> str:
    """`key_of` a value that never changes, and that thousands of sims may have in common."""
    if isinstance(value, InputFile):
        return value.digest
    if (known := _shared.get(id(value))) is None:
        if len(_shared) > _MOST_SHARED:
            _shared.clear()
        known = _shared[id(value)] = value, key_of(value)
    return known[1]


def key_of(*parts: Any) -> str:
    """A hash of plain values, dataclasses, job sections and input files."""
    return hashlib.sha256(json.dumps(parts, default=_plain, sort_keys=True).encode()).hexdigest()[:24]


@cache
def code_version(*sources: str) -> str:
    """A hash of the named modules and packages, and of the versions of the libraries that do their arithmetic."""
    files = [file for name in sources for file in sorted((CODE / name).rglob("*.py")) or [CODE / name]]
    libraries = [version(name) for name in ("numba", "numpy", "scipy")]
    return key_of(libraries, [(file.relative_to(CODE).as_posix(), digest_of_file(file)) for file in files])


def whole_version() -> str:
    """What a worker must have in common with the driver, which works out the keys."""
    return code_version("solver", "rigs", "farm")


@cache
def _reader_of(suffix: str) -> str:
    if suffix not in READERS and (entry := studio_readers().get(suffix)):
        with suppress(Exception):  # the sim says what is wrong with it
            return f"{suffix} {version_of(entry, entry.load())}"
    return suffix


def _plain(value: Any) -> Any:
    if isinstance(value, InputFile):
        return value.digest
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.compare}
    return value.model_dump()
