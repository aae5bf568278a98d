"""What runs on a Dask worker: it hands each sim to a child process, and turns the child's death into a message."""

import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe

import psutil

from farm.flow.processes import spawn
from farm.stages.keyed import SimStage
from farm.store import Store

_POLL_SECONDS = 0.2
_threads = threading.local()


@dataclass(frozen=True)
class Limits:
    start_seconds: float = 1800  # to compile the kernels, or to wait for the process that does
    frame_seconds: float = 600
    memory_share: float = 0.8  # of the host's; resident memory is polled, since RLIMIT_AS can hang numba


class Child:
    """A warm process that runs one sim at a time."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._pipe, theirs = Pipe()
        with theirs:
            end = theirs.fileno()
            self.process = spawn("farm.flow.child", str(end), pass_fds=[end], stdin=subprocess.DEVNULL, stdout=2)
        self._usage = psutil.Process(self.process.pid)
        self._warm = False

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def warm_up(self) -> str | None:
        if not self._warm:
            if problem := self._outcome("while loading the kernels", self.limits.start_seconds):
                self.close()
                return problem
            self._warm = True
        return None

    def run(self, stage: SimStage, store: Store) -> str | None:
        """None once the result is stored, or else what went wrong."""
        if problem := self.warm_up():
            return problem
        with suppress(ConnectionError):  # its death is noticed below
            self._pipe.send((stage, store))
        problem = self._outcome("before the first frame", self.limits.frame_seconds)
        if not self.alive:
            store.sweep()
        return problem

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._pipe.close()

    def _outcome(self, when: str, patience: float) -> str | None:
        allowed = self.limits.memory_share * psutil.virtual_memory().total
        heard = time.monotonic()
        while True:
            try:
                if self._pipe.poll(_POLL_SECONDS):
                    if not isinstance(message := self._pipe.recv(), int):
                        return message
                    when, heard = f"on frame {message}", time.monotonic()
                resident = self._usage.memory_info().rss
            except (EOFError, ConnectionError, psutil.NoSuchProcess):
                return self._lost(f"{_cause_of_death(self.process.wait())} {when}")
            if resident > allowed:
                return self._lost(f"outgrew its {allowed / 2**20:.0f} MB of memory {when}")
            if time.monotonic() - heard > patience:
                return self._lost(f"hung {when}, and was stopped after {patience:g} s")

    def _lost(self, how: str) -> str:
        self.close()
        return f"the sim's process {how}; `drapefarm sim --only ID` runs it alone"


def warm_up() -> str | None:
    return _child().warm_up()


def simulate(stage: SimStage, store: Store) -> str | None:
    return _child().run(stage, store)


def _child() -> Child:
    """Each of a worker's threads has its own, which ends when the thread does."""
    if not (hasattr(_threads, "child") and _threads.child.alive):
        _threads.child = Child(Limits())
    return _threads.child


def _cause_of_death(status: int) -> str:
    return f"exited with status {status}" if status >= 0 else f"was killed by {signal.Signals(-status).name}"
