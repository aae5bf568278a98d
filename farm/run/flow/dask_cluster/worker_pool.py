"""The driver's view of the Dask workers: it admits those that join, notices those that are lost, and submits sims."""

import concurrent.futures
import queue
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import Any, Protocol

from distributed import Client, Future

from farm.errors import FarmError, Fault, StorageError
from farm.run.flow.dispatcher import Batch, Dispatcher
from farm.run.flow.job_queues.walltime import Walltime
from farm.run.flow.path_map import encode
from farm.run.run_state import Run, Task
from farm.run.supervisor import Limits
from farm.store.code_version import whole_version

POLL_SECONDS = 2.0
REFUSAL_SECONDS = 10.0  # to wait for a better worker, when every one has been refused
SAMPLED_FOLDERS = 50  # folders of inputs that a worker must see


class SimListener(Protocol):
    def started(self) -> None: ...

    def finished(self, task: Task, fault: Fault | None) -> None: ...


class WorkerPool:
    """Only the calling thread touches its state. Other threads put callbacks into `_events`."""

    def __init__(
        self,
        run: Run,
        client: Client,
        jobs: concurrent.futures.Future[None] | None,
        token: Path,
        most_in_flight: int | None,
        wait_seconds: float,
    ) -> None:
        """`token` is a file in the store that workers must see. It waits `wait_seconds` for a worker, if it has none.

        If the workers are a queue's, `jobs` fails when no more will come.
        """
        self._run, self._client, self._jobs, self._wait_seconds = run, client, jobs, wait_seconds
        section = run.source.job.cluster
        self._walltime = Walltime(section.walltime, run.store) if jobs and section else None
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._dispatcher = Dispatcher(run.settings.retries, most_in_flight)
        self._tasks: dict[str, tuple[Task, SimListener]] = {}
        self._futures: dict[str, Future] = {}  # by a batch's first key, or the address of a worker being admitted
        self._heartbeats: dict[str, tuple[Any, float]] = {}  # each worker's last heartbeat, and when it was first seen
        self._silent: set[str] = set()
        self._refused: dict[str, str] = {}
        self._polled = self._had_workers = time.monotonic()
        inputs = {file.path.parent: file.path for task in run.tasks for file in task.stage.inputs}
        self._release = version("drapefarm")
        self._admission = encode((run.name, whole_version(), token, list(inputs.values())[:SAMPLED_FOLDERS]))
        self._poll_workers()

    def add(self, task: Task, listener: SimListener, *, first: bool = False) -> None:
        self._tasks[task.key] = task, listener
        self._dispatcher.add(task.key, first=first)

    def step(self) -> None:
        """Start the sims that can start, and handle the next event."""
        if time.monotonic() - self._polled > (POLL_SECONDS if self._dispatcher.workers else 0):
            self._poll_workers()
        for batch in self._dispatcher.starts(time.monotonic()):
            self._start(batch)
        self.handle_event()

    def handle_event(self) -> None:
        """Waits a moment if there is none."""
        with suppress(queue.Empty):
            self._events.get(timeout=0.5)()

    def _start(self, batch: Batch) -> None:
        run, (tasks, listeners) = self._run, zip(*(self._tasks[key] for key in batch.keys), strict=True)
        limits = Limits(run.settings.memory, run.settings.hang)
        data = encode((run.name, [task.stage for task in tasks], batch.seconds, run.store, limits))
        self._submit(batch.keys[0], batch.slot.worker, "simulate", data, self._on_result)
        run.start(*tasks)
        for task, listener in zip(tasks, listeners, strict=True):
            listener.started()
            if self._walltime:
                self._walltime.started(task, batch.slot.worker, batch.started)

    def _submit(self, name: str, worker: str, function: str, data: bytes, then: Callable[[str, Future], None]) -> None:
        def on_done(future: Future) -> None:
            if self._futures.get(name) is future:  # and not one that has been given up on
                then(name, self._futures.pop(name))

        arguments = self._release, function, data
        future = self._futures[name] = self._client.submit(_remote(), *arguments, workers=[worker], pure=False)
        future.add_done_callback(lambda _: self._events.put(partial(on_done, future)))

    def _on_result(self, key: str, future: Future) -> None:
        batch = self._dispatcher.in_flight[key]
        try:
            faults = future.result(timeout=self._run.settings.silence)
        except Exception as error:
            self._lost(batch, f"Dask lost it on {batch.slot.worker} ({type(error).__name__})")
        else:
            self._ended(batch, [Fault("farm", f"its worker {faults}")] if isinstance(faults, str) else faults)

    def _lost(self, batch: Batch, message: str) -> None:
        """The fault falls on the batch's first sim that is not stored."""
        stored = takewhile(self._is_stored, batch.keys[:-1])
        self._ended(batch, [*(None for _ in stored), Fault("worker", message)])

    def _is_stored(self, key: str) -> bool:
        with suppress(StorageError):
            return self._run.store.find(self._tasks[key][0].stage.kind, key) is not None
        return False

    def _ended(self, batch: Batch, faults: Sequence[Fault | None]) -> None:
        """`faults` are of the sims that started. Only the last can be the host's."""
        run, host, now = self._run, batch.slot.host, time.monotonic()
        faults = [fault and fault._replace(host=fault.host or host) for fault in faults]
        sims = [self._tasks[key] for key in batch.keys[: len(faults)]]
        is_excused = self._walltime is not None and self._walltime.excuses(sims[-1][0], faults[-1], now)
        are_final = self._dispatcher.ended(batch, faults, now, is_excused=is_excused)
        for (task, listener), fault, is_final in zip(sims, faults, are_final, strict=True):
            if is_final:
                del self._tasks[task.key]
                listener.finished(task, fault)
            elif fault:
                run.retry(task, fault)
        if faults[-1] and host in self._dispatcher.retries.set_aside and host not in run.set_aside:
            run.set_aside[host] = f"set aside, since it keeps failing: {faults[-1].message}"
            run.progress.say(f"{host}: {run.set_aside[host]}")

    def _poll_workers(self) -> None:
        now, present = time.monotonic(), self._present()
        pause, self._polled = max(now - self._polled - 2 * POLL_SECONDS, 0), now  # the driver was not running
        self._had_workers += pause
        for address in [address for address in self._heartbeats if address not in present]:
            self._lose(address, "died or left")
            del self._heartbeats[address]
            self._silent.discard(address)
            self._refused.pop(address, None)
        for address, worker in present.items():
            heartbeat, since = self._heartbeats.get(address, (None, now))
            is_new = address not in self._heartbeats or (address in self._silent and heartbeat != worker["last_seen"])
            self._heartbeats[address] = worker["last_seen"], since + pause if heartbeat == worker["last_seen"] else now
            if is_new:
                self._silent.discard(address)
                admitted = partial(self._admitted, worker["host"], worker["nthreads"])
                self._submit(address, address, "admit", self._admission, admitted)
            elif now - self._heartbeats[address][1] > self._run.settings.silence and address not in self._silent:
                self._silent.add(address)
                self._lose(address, f"was not heard from for {self._run.settings.silence:g} s")
        self._wait_for_workers(now)

    def _present(self) -> dict[str, Any]:
        try:
            if self._client.status == "running":
                answer = self._client.sync(
                    self._client.scheduler.identity, n_workers=-1, callback_timeout=self._run.settings.silence
                )
                return dict(answer["workers"])
        except (OSError, TimeoutError, AttributeError):  # a client that is reconnecting has no scheduler
            pass
        if self._client.status == "closed":
            raise FarmError("The Dask scheduler is gone; start it again, and run the same command to resume.")
        return {}

    def _wait_for_workers(self, now: float) -> None:
        if self._jobs and self._jobs.done():
            self._jobs.result()
        if self._dispatcher.workers or any(address in self._futures for address in self._heartbeats):
            self._had_workers = now
        elif self._refused and now - self._had_workers > min(REFUSAL_SECONDS, self._wait_seconds):
            address, reason = next(iter(self._refused.items()))
            raise FarmError(f"Every worker was refused. The one at {address} {reason}")
        elif now - self._had_workers > self._wait_seconds:
            remedy = "see why the queue starts no job" if self._jobs else "start some with `drapefarm worker`"
            problem = f"The Dask scheduler has had no workers for {self._wait_seconds:g} s"
            raise FarmError(f"{problem}; {remedy}, or raise `farm.wait`")

    def _admitted(self, host: str, threads: int, address: str, future: Future) -> None:
        try:
            reason = future.result(timeout=self._run.settings.silence)
        except Exception as error:
            if future.status != "error" or type(error).__name__ == "KilledWorker":
                self._silent.add(address)  # it is asked again if it is heard from
                return
            reason = f"cannot run drapefarm ({type(error).__name__}: {error}); install the driver's release there"
        if reason:
            self._refused[address] = self._run.set_aside[address] = reason
            self._run.progress.say(f"The worker at {address} is refused: it {reason}")
        else:
            self._dispatcher.joined(address, host, threads)
            if self._walltime:
                self._walltime.joined(address, time.monotonic())

    def _lose(self, address: str, how: str) -> None:
        batches = self._dispatcher.left(address) if address in self._dispatcher.workers else []
        for name in (address, *(batch.keys[0] for batch in batches)):
            if future := self._futures.pop(name, None):
                future.release()
        for batch in batches:
            self._lost(batch, f"the worker at {address} {how}")


@cache
def _remote() -> Callable[[str, str, bytes], Any]:
    """A function that is pickled as code, so the scheduler needs no Drapefarm, and a worker can report its version."""

    def drapefarm(wanted: str, function: str, arguments: bytes) -> Any:
        from importlib import import_module, metadata

        if (found := metadata.version("drapefarm")) != wanted:
            return f"has drapefarm {found}, and the driver {wanted}; install the same release on both"
        return getattr(import_module("farm.run.flow.dask_cluster.worker_tasks"), function)(arguments)

    return drapefarm
