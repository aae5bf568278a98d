"""Digests of files. Those of input files are remembered, so that a library is read only when it changes.

A file counts as unchanged while its size and both of its times are. No program can set a file's change time back.
"""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from farm.store.memos import read_memo, write_memo
from farm.store.shared_disk import fresh_stat
from rigs.formats.files.dependencies import referenced_files

# A file written again within one tick of its clock keeps its times, so a fresher one is not remembered.
FINE_TICK, COARSE_TICK = 0.05, 3.0  # s


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class FileStamp(NamedTuple):
    size: int
    modified: int  # ns
    changed: int

    @classmethod
    def of(cls, path: Path) -> Self:
        status = fresh_stat(path)
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @property
    def is_settled(self) -> bool:
        return time.time() - self.changed / 1e9 > (FINE_TICK if self.changed % 10**9 else COARSE_TICK)


class DigestedFile(NamedTuple):
    """One of the files that make up an input."""

    path: Path
    stamp: FileStamp
    digest: str
    is_standalone: bool  # it refers to no other file, not even a missing one
    is_settled: bool  # it is old enough that any change to it changes its stamp


class FileDigests:
    """Remembers digests in the user's cache, one memo for each folder. A lost memo only costs reading the files."""

    def __init__(self, known: Iterable[DigestedFile] = ()) -> None:
        self._known = {part.path: part for part in known}
        self._memos: dict[Path, dict[str, Any]] = {}
        self._changed: set[Path] = set()

    def parts(self, path: Path) -> list[DigestedFile]:
        """A file and those that it refers to, which are looked for each time, since one may have appeared."""
        if (first := self._digested(path)).is_standalone:
            return [first]
        if not (others := referenced_files(path)):
            return [self._remembered(first._replace(is_standalone=True))]
        return [first, *(self._digested(other) for other in others if other.is_file())]

    def save(self) -> None:
        for folder in self._changed:
            write_memo("files", folder, self._memos[folder])
        self._changed.clear()

    def _digested(self, path: Path) -> DigestedFile:
        stamp = FileStamp.of(path)
        with suppress(LookupError, TypeError, ValueError):
            if not (known := self._known.get(path)):
                remembered, digest, is_standalone = self._memo(path.parent)[path.name]
                known = DigestedFile(path, FileStamp(*remembered), digest, is_standalone, True)
            if known.is_settled and known.stamp == stamp:
                return known
        is_settled = stamp.is_settled  # before it is read
        return self._remembered(DigestedFile(path, stamp, digest_of_file(path), False, is_settled))

    def _remembered(self, part: DigestedFile) -> DigestedFile:
        if part.is_settled:
            self._memo(part.path.parent)[part.path.name] = part.stamp, part.digest, part.is_standalone
            self._changed.add(part.path.parent)
        return part

    def _memo(self, folder: Path) -> dict[str, Any]:
        if folder not in self._memos:
            self._memos[folder] = read_memo("files", folder)
        return self._memos[folder]
