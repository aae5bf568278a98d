"""Runs each sim in a child process, so that a crash, a hang or too much memory comes back as a fault."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from farm.errors import Cause, Fault
from farm.plan.stages import SimStage
from farm.run.spawning import spawn
from farm.store.result_store import Store

POLL_SECONDS = 0.25
START_SECONDS = 1800  # to compile the kernels, or to wait for the process that does
SET_UP_SECONDS = 600  # before a sim's first frame
HANG_SECONDS, HANG_FRAMES = 90, 30  # a hang outlasts both this time, and this many of the sim's slowest frame
MEMORY_SHARE = 0.8  # of the host's; resident memory is polled, since RLIMIT_AS can hang numba
LOG_BYTES = 16_000
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Limits(NamedTuple):
    memory: int | None = None  # bytes
    hang: float | None = None  # s


class Supervisor:
    """Keeps one warm child, which runs one sim at a time, and starts another when it is lost.

    `tick` is called several times a second with the sim's frame, and may raise to end the sim.
    """

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()

    def warm_up(self, tick: Callable[[int], None] = lambda _: None) -> Fault | None:
        if self.process and self.process.poll() is None:
            return None
        self.close()
        self._pipe, theirs = Pipe()
        self._resources.enter_context(self._pipe)
        self._log = self._resources.enter_context(tempfile.TemporaryFile("a+b", buffering=0))  # noqa: SIM115
        self._frames, their_frames = os.pipe()
        os.set_blocking(self._frames, False)
        self._resources.callback(os.close, self._frames)
        with theirs, os.fdopen(their_frames, "wb"):
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log}
            ends = theirs.fileno(), their_frames
            self.process = spawn("farm.run.sim_process", *map(str, ends), pass_fds=ends, **streams)
        self._usage, self._memory = psutil.Process(self.process.pid), MEMORY_SHARE * memory_limit()
        if fault := self._outcome(self.process, "while loading the kernels", Limits(hang=START_SECONDS), tick):
            self.close()
            return fault._replace(cause="farm")
        return None

    def run(self, stage: SimStage, store: Store, tick: Callable[[int], None], limits: Limits) -> Fault | None:
        """None once the result is stored."""
        try:
            if fault := self.warm_up(tick):
                return fault
            assert self.process is not None
            self._log.truncate(0)
            with suppress(ConnectionError):  # its death is noticed below
                self._pipe.send((stage, store))
            return self._outcome(self.process, "before the first frame", limits, tick)
        except BaseException:
            self.close()
            raise
        finally:
            if self.process is None:
                store.sweep()

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None
        self._resources.close()

    def _outcome(
        self, child: subprocess.Popen[bytes], when: str, limits: Limits, tick: Callable[[int], None]
    ) -> Fault | None:
        allowed = limits.memory or self._memory
        frame, slowest, waited, polled, timeout = None, 0.0, 0.0, time.monotonic(), 0.0
        while True:
            has_ended, timeout = self._pipe.poll(timeout), POLL_SECONDS
            if heard := self._new_frames():
                frame, when = heard[-1], f"on frame {heard[-1]}"
            try:
                if has_ended:
                    return (fault := self._pipe.recv()) and self._reported(fault)
                resident = self._usage.memory_info().rss
            except (EOFError, ConnectionError, psutil.NoSuchProcess):
                return self._lost(*_death(child.wait(), when), frame)
            # Time in which this process did not run either, as on a suspended host, is not the sim's.
            waited, polled = waited + min(time.monotonic() - polled, 4 * POLL_SECONDS), time.monotonic()
            if heard:
                slowest, waited = max(slowest, waited), 0.0
            tick(frame or 0)
            if resident > allowed:
                return self._lost("memory", f"outgrew its {allowed / 2**20:.0f} MB {when}; raise `farm.memory`", frame)
            usual = SET_UP_SECONDS if frame is None else max(HANG_SECONDS, HANG_FRAMES * slowest)
            if waited > (limits.hang or usual):
                child.send_signal(signal.SIGUSR1)
                time.sleep(POLL_SECONDS)
                return self._lost("hang", f"hung {when}, and was stopped after {waited:.0f} s; see `farm.hang`", frame)

    def _new_frames(self) -> Sequence[int]:
        """The frames that the child has started on since the last call. Waking for each would slow the sim."""
        with suppress(BlockingIOError):
            return array("q", os.read(self._frames, 2**16))
        return ()

    def _reported(self, fault: Fault) -> Fault:
        size = os.fstat(self._log.fileno()).st_size
        output = os.pread(self._log.fileno(), LOG_BYTES, max(size - LOG_BYTES, 0)).decode(errors="replace")
        return fault._replace(host=socket.gethostname(), log=output + fault.log)

    def _lost(self, cause: Cause, how: str, frame: int | None) -> Fault:
        fault = self._reported(Fault(cause, f"the sim's process {how}", frame))
        self.close()
        return fault


def _death(status: int, when: str) -> tuple[Cause, str]:
    if status >= 0:
        return "crash", f"exited with status {status} {when}"
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    return "killed" if -status in _FROM_OUTSIDE else "crash", f"was killed by {name} {when}"


def memory_limit(root: Path = Path("/")) -> int:
    """The bytes that this process may have: the host's, or less in a cgroup. `root` holds `proc` and `sys`."""
    limits = [psutil.virtual_memory().total]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # a cgroup without a limit has no such file, or "max" in it
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    """The limit files of this process's cgroup and all above it, in v2 and v1. SLURM's is a few levels up."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                cgroup, name = Path(path.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
                yield from (root / "sys/fs/cgroup" / controllers / each / name for each in (cgroup, *cgroup.parents))
