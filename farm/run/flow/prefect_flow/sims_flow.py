"""The Prefect flow. Each of its tasks stands for some sims, from the start of the first to the last verdict.

A task costs far more than the rest of a sim's handling, so beyond a few dozen sims a task takes several.
"""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.exceptions import Pause, TerminationSignal
from prefect.futures import PrefectFuture
from prefect.states import Cancelled, Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from farm.errors import FarmError, Fault, Stopped
from farm.results.report.wording import printable
from farm.run.flow.dask_cluster.worker_pool import WorkerPool
from farm.run.flow.prefect_flow.pause_and_cancel import Command, FlowStateWatcher
from farm.run.run_state import Run, Task

FEW_TASKS = 32
LARGEST_GROUP = 200

_MESSAGES: dict[Command, str] = {
    "run": "Resumed in Prefect.",
    "pause": "Paused in Prefect: the workers finish what they were given, and are given no more.",
    "suspend": "Suspended in Prefect.",
    "cancel": "Cancelled in Prefect.",
}


class SimGroup:
    """The sims of one Prefect task, with any attempts at repair that follow from them.

    No sim waits for Prefect, so they run even if it fails the task.
    """

    def __init__(
        self, run: Run, pool: WorkerPool, tasks: Sequence[Task], submit: Callable[[str], PrefectFuture[Any]]
    ) -> None:
        self._run, self._pool, self._submit = run, pool, submit
        self._name = printable(tasks[0].name) + (f" and {len(tasks) - 1} more" if len(tasks) > 1 else "")
        self._open, self._errors = len(tasks), list[str]()
        self.done = threading.Event()
        self._future: PrefectFuture[Any] | None = None
        for each in tasks:
            pool.add(each, self)

    @property
    def outcome(self) -> State[Any]:
        errors = self._errors + ["the run was stopped"] * bool(self._open)
        return Failed(message="\n".join(errors)) if errors else Completed()

    def started(self) -> None:
        self._future = self._future or self._submit(self._name)

    def finished(self, task: Task, fault: Fault | None) -> None:
        if fault:
            self._errors.append(f"{task.name}: {fault.message}")
        for following in self._run.finish(task, fault):
            self._pool.add(following, self, first=True)
            self._open += 1
        self._open -= 1
        if not self._open:
            self.done.set()


def run_flow(run: Run, pool: WorkerPool) -> None:
    stopped: list[BaseException] = []  # why the flow ended early, to be raised outside Prefect
    nightly = FlowRunContext.get()

    @task(name="sim", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
    def sim(number: int, name: str) -> State[Any]:
        groups[number].done.wait()
        return groups[number].outcome

    size = min(math.ceil(len(run.tasks) / FEW_TASKS), LARGEST_GROUP)
    groups = [
        SimGroup(run, pool, run.tasks[start : start + size], partial(sim.submit, number))
        for number, start in enumerate(range(0, len(run.tasks), size))
    ]

    @flow(name="drapefarm", task_runner=ThreadPoolTaskRunner(max_workers=len(groups)), persist_result=False)
    def sims(job: str) -> State[Any]:
        try:
            with FlowStateWatcher(nightly, FlowRunContext.get()) as watcher:
                state = _run_sims(run, pool, watcher)
            if state.is_cancelled():
                stopped.append(KeyboardInterrupt())
            return state
        except (FarmError, Stopped) as reason:
            stopped.append(reason)
            return Failed(message=str(reason) or "The time budget was spent.")
        finally:
            for group in groups:
                group.done.set()

    try:
        sims(str(run.source.path), return_state=True).result(raise_on_failure=not stopped)
    except (TerminationSignal, Pause):  # how Prefect ends a flow that is cancelled or suspended
        stopped.append(KeyboardInterrupt())
    except Exception as error:
        if not (stopped or run.is_done):
            problem = f"Prefect ended the flow ({type(error).__name__}: {error})"
            raise FarmError(f"{problem}; run the same command to resume") from None
    if stopped:
        if isinstance(stopped[0], KeyboardInterrupt):
            run.interrupted.set()
        raise stopped[0]


def _run_sims(run: Run, pool: WorkerPool, watcher: FlowStateWatcher) -> State[Any]:
    command = watcher.command
    while not run.is_done:
        run.stop_if_due()
        if command != watcher.command:
            run.progress.say(_MESSAGES[command := watcher.command])
        if command == "cancel":
            return Cancelled(message=_MESSAGES[command])
        if command == "suspend":
            raise Pause(_MESSAGES[command])
        if command == "pause":
            pool.handle_event()
        else:
            pool.step()
    return Completed()
