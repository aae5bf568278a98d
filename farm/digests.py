"""Digests of input files, remembered between runs so that a library on a slow mount is read only when it changes.

A file counts as unchanged while its size and both of its times are. No program can set a file's change time back.
"""

import hashlib
import json
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from farm.errors import FarmError
from farm.locations import cache_folder
from rigs.formats.companions import referenced

# A file written again within one tick of its clock keeps its times, so a fresher one is not remembered.
FINE_TICK, COARSE_TICK = 0.05, 3.0  # s


class Stamp(NamedTuple):
    size: int
    modified: int  # ns
    changed: int

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @property
    def is_settled(self) -> bool:
        return time.time() - self.changed / 1e9 > (FINE_TICK if self.changed % 10**9 else COARSE_TICK)


class Part(NamedTuple):
    path: Path
    stamp: Stamp
    digest: str


def read_parts(path: Path) -> list[Part]:
    """A file, and those that it refers to."""
    return [Part(part, Stamp.of(part), digest_of_file(part)) for part in (path, *referenced(path))]


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Digests:
    """One note in the user's cache for each folder of inputs. Losing any of it only costs the reading."""

    def __init__(self) -> None:
        self._notes: dict[Path, dict[str, Any]] = {}
        self._changed: set[Path] = set()

    def parts(self, path: Path) -> list[Part]:
        note = self._note(folder := path.parent)
        with suppress(LookupError, TypeError, ValueError, OSError):
            known = [Part(folder / name, Stamp(*stamp), digest) for name, stamp, digest in note[path.name]]
            if known and all(Stamp.of(part.path) == part.stamp for part in known):
                return known
        is_settled, parts = Stamp.of(path).is_settled, read_parts(path)
        if is_settled and all(part.stamp.is_settled and Stamp.of(part.path) == part.stamp for part in parts):
            note[path.name] = [(os.path.relpath(part.path, folder), part.stamp, part.digest) for part in parts]
            self._changed.add(folder)
        return parts

    def save(self) -> None:
        for folder in self._changed:
            with suppress(OSError, FarmError):
                (file := _note_file(folder)).parent.mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(dir=file.parent) as draft:
                    Path(draft, "note").write_text(json.dumps(self._notes[folder]))
                    Path(draft, "note").replace(file)
        self._changed.clear()

    def _note(self, folder: Path) -> dict[str, Any]:
        if folder not in self._notes:
            self._notes[folder] = {}
            with suppress(OSError, ValueError, TypeError, FarmError):
                self._notes[folder] = dict(json.loads(_note_file(folder).read_bytes()))
        return self._notes[folder]


def _note_file(folder: Path) -> Path:
    return cache_folder() / "digests" / f"{hashlib.sha256(os.fsencode(folder.absolute())).hexdigest()[:24]}.json"
