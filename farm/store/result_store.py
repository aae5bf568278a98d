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
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from farm.errors import MALFORMED, StorageError
from farm.store.shared_disk import flush, names_in, reading, refresh
from rigs.atomic_write import atomic_write

FORMAT = 1
RECORD = "record.json"
VISIBLE_SECONDS = 70.0  # NFS may hide a new file for a minute
_OWN_NAME = re.compile(r"[0-9a-f]{24}(-\d+)?|.+@\d+@[0-9a-f]{12}")  # of results, checkpoints and drafts


def file_name(name: str) -> str:
    """Turn a name from the job into one safe step of a path. Different names give different results."""
    letters = re.UNICODE if sys.getfilesystemencoding() == "utf-8" else re.ASCII
    if re.fullmatch(r"[^\W_]([\w .-]*\w)?", name, letters) and len(name.encode()) <= 100:
        return name
    readable = re.sub(r"[\W_]+", "_", name, flags=letters).strip("_")[:40] or "name"
    return f"{readable}~{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:8]}"


@cache
def this_host() -> str:
    """A name for this host that tells containers apart too. They may share a host name, but not process ids."""
    try:
        return f"{socket.gethostname()}+{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return socket.gethostname()


def has_ended(host: str, process: int) -> bool:
    """Whether a process is known to have ended, which only its own host can tell."""
    try:
        return host == this_host() and psutil.Process(process).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


@dataclass(frozen=True)
class Store:
    root: Path
    rerun: str = ""  # the name of a rerun: results from before it count as missing, and are replaced

    def folder(self, stage: str, key: str) -> Path:
        return self.root.joinpath("store", stage, key)

    def find(self, stage: str, key: str) -> dict[str, Any] | None:
        """The record of a stored result, if it and all of its files are whole. Raises StorageError."""
        folder = self.folder(stage, key)
        with suppress(StorageError):
            if record := self._record(folder):
                return record
        refresh([self.root, *reversed(folder.parents[:2]), folder])
        return self._record(folder)

    def wait_for(self, stage: str, key: str) -> None:
        """Wait until a result that another host has stored is visible on this one."""
        deadline = time.monotonic() + VISIBLE_SECONDS
        while time.monotonic() < deadline:
            with suppress(StorageError):
                if self.find(stage, key):
                    return
            time.sleep(0.25)

    def keys(self, stage: str) -> list[str]:
        """The keys of a stage's stored results, complete or not. Other files in the folder are left out."""
        return [name for name in names_in(self.root / "store" / stage) if _OWN_NAME.fullmatch(name)]

    def discard(self, stage: str, key: str) -> None:
        """Remove a result. It is renamed first, so that no reader sees a part of it."""
        with suppress(OSError):
            shutil.rmtree(self.folder(stage, key).rename(self._draft_name()), ignore_errors=True)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder to write a result into. Unless it is committed, it is gone afterwards."""
        folder = self._draft_name()
        try:
            with self.writing():
                folder.mkdir(parents=True)
                yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def commit(self, stage: str, key: str, draft: Path, record: dict[str, Any]) -> None:
        """Links, which point to the user's textures, need not be whole for the result to be."""
        files = sorted(path for path in draft.rglob("*") if path.is_file() and not path.is_symlink())
        sizes = {path.relative_to(draft).as_posix(): path.stat().st_size for path in files}
        record = {"format": FORMAT, **record, "files": sizes} | ({"rerun": self.rerun} if self.rerun else {})
        (draft / RECORD).write_text(json.dumps(record, indent=1))
        flush([*files, draft / RECORD])
        folder, replaced = self.folder(stage, key), self._draft_name()
        folder.parent.mkdir(parents=True, exist_ok=True)
        if folder.exists() and self.find(stage, key) is None:
            with suppress(FileNotFoundError):  # another worker is replacing it too
                folder.rename(replaced)
        try:
            draft.rename(folder)
        except OSError:
            with suppress(OSError):
                replaced.rename(folder)
            if self.find(stage, key) is None:
                raise
        finally:
            shutil.rmtree(replaced, ignore_errors=True)

    def write_file(self, path: Path, contents: bytes) -> Path:
        """Put a file under the output folder, whole or not at all."""
        with self.writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as draft:
                draft.write_bytes(contents)
                flush([draft])
        return path

    def write_record(self, path: Path, record: dict[str, Any], indent: int | None = None) -> None:
        self.write_file(path, json.dumps({"format": FORMAT, **record}, indent=indent).encode())

    def check_writable(self) -> None:
        """Raise StorageError now, and not after the first sim."""
        with self.draft():
            pass

    def sweep(self) -> None:
        """Remove the drafts that killed processes of this host left behind."""
        with suppress(StorageError):
            for host, process, name in (name.rsplit("@", 2) for name in self.keys("drafts") if "@" in name):
                if has_ended(host, int(process)):
                    shutil.rmtree(self.folder("drafts", f"{host}@{process}@{name}"), ignore_errors=True)

    def _record(self, folder: Path) -> dict[str, Any] | None:
        with suppress(*MALFORMED), reading(folder):
            record = json.loads((folder / RECORD).read_bytes())
            whole = all((folder / name).stat().st_size == size for name, size in record["files"].items())
            return record if whole and record["format"] == FORMAT and record.get("rerun", "") >= self.rerun else None
        return None

    def _draft_name(self) -> Path:
        return self.root / "store" / "drafts" / f"{this_host()}@{os.getpid()}@{uuid.uuid4().hex[:12]}"

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # USD reports a failed write without its error number.
            full = error.errno == errno.ENOSPC or os.strerror(errno.ENOSPC) in str(error)
            reason = "the disk is full" if full else error.strerror or error
            remedy = "free some space" if full else "check its path, permissions and free space"
            raise StorageError(f"{self.root}: cannot be written to ({reason}); {remedy}, and run again") from None
