"""The result store: plain files, a folder per key, written under a temporary name and renamed.

Workers share nothing but the files. Two that make the same result at once both finish, and the first rename wins.
"""

import errno
import hashlib
import json
import os
import re
import shutil
import socket
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from farm.errors import StorageError

FORMAT = 1
RECORD = "record.json"


def file_name(name: str) -> str:
    """A name of the user's as one plain step of a path. Different names give different results."""
    letters = re.UNICODE if sys.getfilesystemencoding() == "utf-8" else re.ASCII
    if re.fullmatch(r"[^\W_]([\w .-]*\w)?", name, letters) and len(name.encode()) <= 100:
        return name
    readable = re.sub(r"[\W_]+", "_", name, flags=letters).strip("_")[:40] or "name"
    return f"{readable}~{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:8]}"


@cache
def this_host() -> str:
    """Tells apart containers too, which may share a name but not their process ids."""
    try:
        return f"{socket.gethostname()}+{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return socket.gethostname()


def has_ended(host: str, process: int) -> bool:
    """Known only of this host's processes."""
    try:
        return host == this_host() and psutil.Process(process).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


@dataclass(frozen=True)
class Store:
    root: Path

    def folder(self, stage: str, key: str) -> Path:
        return self.root / "store" / stage / key

    def find(self, stage: str, key: str) -> dict[str, Any] | None:
        """The record of a stored result, if it and all of its files are whole."""
        folder = self.folder(stage, key)
        try:
            record = json.loads((folder / RECORD).read_bytes())
            whole = all((folder / name).stat().st_size == size for name, size in record["files"].items())
            return record if whole and record["format"] == FORMAT else None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def keys(self, stage: str) -> list[str]:
        """Of all that is stored, whole or not."""
        try:
            return os.listdir(self.root / "store" / stage)  # noqa: PTH208
        except OSError:
            return []

    def discard(self, stage: str, key: str) -> None:
        """At once, as others see it."""
        with suppress(OSError):
            shutil.rmtree(self.folder(stage, key).rename(self._draft_name()), ignore_errors=True)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder to write a result into. Unless it is committed, it is gone afterwards."""
        folder = self._draft_name()
        try:
            with self._writing():
                folder.mkdir(parents=True)
                yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def commit(self, stage: str, key: str, draft: Path, record: dict[str, Any]) -> None:
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        sizes = {path.relative_to(draft).as_posix(): path.stat().st_size for path in files}
        (draft / RECORD).write_text(json.dumps({"format": FORMAT, **record, "files": sizes}, indent=1))
        flush([*files, draft / RECORD])
        folder = self.folder(stage, key)
        folder.parent.mkdir(parents=True, exist_ok=True)
        if folder.exists() and self.find(stage, key) is None:
            self.discard(stage, key)
        try:
            draft.rename(folder)
        except OSError:
            if self.find(stage, key) is None:
                raise

    def write_file(self, path: Path, contents: bytes) -> Path:
        """Put a file under the output folder, whole or not at all."""
        with self.draft() as draft:
            (draft / "file").write_bytes(contents)
            flush([draft / "file"])
            path.parent.mkdir(parents=True, exist_ok=True)
            return (draft / "file").replace(path)

    def link(self, names: Sequence[str], files: Iterable[Path]) -> None:
        """Make `caches/<names>/` hold links to these stored files, and to no others."""
        folder = self.root.joinpath("caches", *map(file_name, names))
        wanted = {file.name: Path(os.path.relpath(file, folder)) for file in files}
        for old in folder.glob("*"):
            if old.is_symlink() and old.readlink() != wanted.get(old.name):
                old.unlink(missing_ok=True)
        for name, target in wanted.items():
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                (folder / name).symlink_to(target)

    def sweep(self) -> None:
        """Remove the drafts that killed processes of this host left behind."""
        for draft in (self.root / "store" / "drafts").glob("*@*@*"):
            host, process, _ = draft.name.rsplit("@", 2)
            if process.isdecimal() and has_ended(host, int(process)):
                shutil.rmtree(draft, ignore_errors=True)

    def _draft_name(self) -> Path:
        return self.root / "store" / "drafts" / f"{this_host()}@{os.getpid()}@{uuid.uuid4().hex[:12]}"

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # USD reports a failed write without its error number.
            full = error.errno == errno.ENOSPC or os.strerror(errno.ENOSPC) in str(error)
            reason = "the disk is full" if full else error.strerror or error
            remedy = "free some space" if full else "check its path, permissions and free space"
            raise StorageError(f"{self.root}: cannot be written to ({reason}); {remedy}, and run again") from None


def flush(files: Iterable[Path]) -> None:
    """A rename can reach the disk before the contents do, and NFS may report a full disk no sooner than here."""
    for path in files:
        with path.open("rb") as file:
            os.fsync(file.fileno())
