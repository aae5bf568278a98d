"""Checkpoints, from which an interrupted stage resumes and gives the same bytes.

Each is an ordinary stored result, named by its stage's key and its first frame: the frames since the last checkpoint,
and the solver's state after them. A stage that resumes plays those frames through its checks and cache writers again,
which therefore need no state of their own. Two workers on one sim need no lock either: their frames are the same.
"""

import math
import os
import pickle
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import IO, Any, Self

from farm.errors import StorageError
from farm.plan.stage_key import Stage
from farm.store.records import CheckpointRecord, FrameHealth
from farm.store.result_store import Store

KIND = "checkpoint"
FRAMES, STATE = "frames.bin", "state.pickle"
SPACING = 0.1  # of the work so far, at least, so that an endless sim leaves few files


class Checkpoints:
    def __init__(self, stage: Stage, store: Store, seconds: float = math.inf) -> None:
        self._stage, self._key, self._store, self._seconds = stage, stage.key, store, seconds
        self._open = ExitStack()  # all are opened now, since whoever finishes the stage first clears them
        self._stored: list[tuple[IO[bytes], int]] = []  # each file, and its number of frames
        self.state: Any = None  # the solver's
        self.health: list[FrameHealth] = []  # of the frames that were found; the stage appends the others'
        self.done, self.cpu_seconds = 0, 0.0  # as of the last checkpoint that was found
        while record := CheckpointRecord.find(store, KIND, name := f"{self._key}-{self.done}"):
            try:
                frames = self._open.enter_context((store.folder(KIND, name) / FRAMES).open("rb"))
                with (store.folder(KIND, name) / STATE).open("rb") as file:
                    self.state = _Unpickler(file).load()
            except Exception:  # a damaged pickle raises whatever it runs into
                store.discard(KIND, name)
                break
            self._stored.append((frames, record.frames))
            self.health += record.health
            self.done, self.cpu_seconds = self.done + record.frames, record.cpu_seconds
        self._first, self._waiting = self.done, 0
        self._spool: IO[bytes] | None = None
        self._started, self._due = time.process_time() - self.cpu_seconds, time.monotonic() + seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._open.close()

    def frames(self) -> Iterator[bytes]:
        for file, count in self._stored:
            size = os.fstat(file.fileno()).st_size // count
            yield from (file.read(size) for _ in range(count))

    def add(self, frame: bytes, state: Callable[[], Any], file: IO[bytes] | None = None) -> None:
        """Add a frame, and write it to the stage's own `file`, which is open to append and to read.

        Frames wait there, or else on the local disk, until a checkpoint is due. A failure ends the saving.
        """
        if file:
            file.write(frame)
        if self._due == math.inf:
            return
        try:
            if not file:
                file = self._spool = self._spool or self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                file.write(frame)
            self._waiting += 1
            if time.monotonic() >= self._due:
                file.seek(-self._waiting * len(frame), os.SEEK_END)
                self._save(file, state())
        except (OSError, StorageError):
            self._due = math.inf

    def clear(self) -> None:
        """Delete them, once the stage's result is stored."""
        if self._first:
            for name in self._store.keys(KIND):
                if name.startswith(f"{self._key}-"):
                    self._store.discard(KIND, name)

    def _save(self, waiting: IO[bytes], state: Any) -> None:
        self._stage.confirm_inputs()
        spent = time.process_time() - self._started
        with self._store.draft() as draft:
            with (draft / FRAMES).open("wb") as file:
                shutil.copyfileobj(waiting, file)
            (draft / STATE).write_bytes(pickle.dumps(state, protocol=4))
            record = CheckpointRecord(frames=self._waiting, cpu_seconds=spent, health=self.health[self._first :])
            self._store.commit(KIND, f"{self._key}-{self._first}", draft, record.model_dump())
        if self._spool:
            self._spool.seek(0)
            self._spool.truncate()
        self._first, self._waiting = self._first + self._waiting, 0
        self._due = time.monotonic() + max(self._seconds, SPACING * spent)


class _Unpickler(pickle.Unpickler):
    """Others can write to the output folder, so a state may hold arrays and the solver's own records, and no calls."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("solver.") and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        elif module in ("numpy", "numpy._core.multiarray") and name in ("ndarray", "dtype", "_reconstruct", "scalar"):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a solver's state")
