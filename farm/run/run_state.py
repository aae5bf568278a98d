"""The state of a run: which sims are stored, which wait for a task, and which wait for the shot before them."""

import math
import os
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from farm.errors import Fault, Stopped
from farm.job.reader import JobFile
from farm.plan.planner import Sim, cannot_follow
from farm.plan.stages import SimStage
from farm.results.fault_logs import FaultLogs
from farm.results.heartbeat import Heartbeat, RunProgress
from farm.results.history import History
from farm.results.last_job import shaping_overrides
from farm.results.report.progress import Progress
from farm.results.report.run_report import Report, run_name
from farm.results.sim_result import SimResult
from farm.run.collector import Collector
from farm.run.forecast import forecast, in_starting_order
from farm.run.sim_state import SimState, sim_states
from farm.store.result_store import Store, this_host

INTERRUPTED = Fault("interrupted", "The run was interrupted; run the same command to resume.")


class Task(NamedTuple):
    name: str  # the id of a sim that waits for it
    stage: SimStage

    @property
    def key(self) -> str:
        return self.stage.key


class Run:
    """An executor takes `tasks` in their order, and calls `start` and then `finish` for each."""

    def __init__(
        self,
        source: JobFile,
        sims: Sequence[Sim],
        store: Store,
        history: History,
        waived: Mapping[str, str] | None = None,
        redone: Collection[str] = (),
    ) -> None:
        """Record the sims that are stored, and queue the others. Those in `redone` reuse no stage."""
        self.source, self.settings, self.started = source, source.job.farm, datetime.now(UTC)
        self.name, self.progress, self.interrupted = run_name(self.started), Progress(), threading.Event()
        self.store = replace(store, rerun=self.name) if redone else store
        self.heartbeat = Heartbeat(store, self.name, self._progress_now)
        self.set_aside: dict[str, str] = {}  # hosts and workers that are not used, with the reason
        self.running: dict[str, str] = {}  # the names of the tasks that have started, by key
        self._handed_out: set[str] = set()  # the keys of the tasks that may have been stored since the run began
        self._deadline = time.monotonic() + (self.settings.budget or math.inf)
        self._previous, self._logs = max(history.runs, default=None), FaultLogs(store)
        self._collector = Collector(sims, self.store, history, waived or {}, self.progress.say)
        self._waiting: dict[str, list[SimState]] = {}  # by key: equal sims are run once
        self._followers: dict[str, list[SimState]] = {}  # by the id of the sim that they start from
        kept = self._collector.results.keys() - redone if redone else ()
        self.tasks = self._queue(sim_states(sims, self.store, kept), history)

    @property
    def is_done(self) -> bool:
        return not self._waiting

    def stop_if_due(self) -> None:
        """Raise if the run has been interrupted, or its time budget is spent."""
        if self.interrupted.is_set():  # a library may have swallowed the exception
            raise KeyboardInterrupt
        if time.monotonic() > self._deadline:
            raise Stopped

    def start(self, task: Task, *later: Task) -> None:
        """`later` are the rest of its batch."""
        self.running[task.key] = task.name
        self._handed_out.update(each.key for each in (task, *later))
        self.progress.started()

    def retry(self, task: Task, fault: Fault) -> None:
        self.running.pop(task.key, None)
        self.progress.say(f"{task.name}: will be run again: {fault.message}")
        for state in self._waiting[task.key]:
            state.faults.append(fault)

    def finish(self, task: Task, fault: Fault | None) -> list[Task]:
        """Record a task's outcome. Returns the tasks that follow from it: attempts at repair, and follow-on shots."""
        self.running.pop(task.key, None)
        self._waiting[task.key][0].reused = False
        if fault is None:
            self.store.wait_for(task.stage.kind, task.key)
        following = []
        for state in self._waiting.pop(task.key):
            state.load_stored()  # whatever became of its process, a stored result stands
            if state.pending and state.pending.key != task.key:
                self.progress.say(f"{state.sim.id}: failed, and is tried again: {state.rung}")
                following += self._wait(state)
                continue
            unseen = f"{self.store.root}: a worker's result is not here; all hosts must share the output folder"
            self._record(state, (fault or Fault("storage", unseen)) if state.pending else None, logged=True)
            following += self._release(state)
        return following

    def abandon(self, fault: Fault) -> None:
        """Give every sim that has no verdict yet the reason why not."""
        self.progress.say(fault.message)
        for key, states in (*self._waiting.items(), *self._followers.items()):
            for state in states:
                state.reused = False
                if key in self._handed_out:
                    state.load_stored()
                result = self._collector.add(state.result(fault if state.pending else None))
                if not state.pending:
                    self._collector.link(state.sim, result)
        self._waiting.clear()

    def gather(self) -> None:
        """For `drapefarm report`, which runs nothing: give each unfinished sim the fault that a part has logged."""
        for task in self.tasks:
            for state in self._waiting.pop(task.key):
                fault = self._logs.last_fault(state.sim.id, task.key)
                result = state.result(fault or Fault("budget", "no part of the run has simulated it"))
                log = str(self._logs.path(state.sim.id)) if fault else None
                self._collector.add(replace(result, log=log))
        for state in (state for states in self._followers.values() for state in states):
            self._collector.add(state.result(Fault("budget", cannot_follow(str(state.sim.follows)))))

    def report(self, only: Sequence[str] = ()) -> Report:
        sims = [  # an interrupt can fall between a sim's leaving the queue and its being recorded
            result or SimResult(id_, "error", INTERRUPTED.message, cause=INTERRUPTED.cause)
            for id_, result in self._collector.results.items()
        ]
        job, overrides = self.source.path, shaping_overrides(self.source.overrides)
        return Report(
            self.name, job, self.started, sims, overrides, only, self._previous, self.set_aside, self.store.root
        )

    def _queue(self, states: Sequence[SimState], history: History) -> list[Task]:
        for state in states:
            state.load_stored()
            if state.pending is None:
                self._record(state, Fault("input", state.sim.problem) if state.sim.problem else None)
        due = [each for each in forecast(states, history.sims) if each.is_due]
        self.progress.expect({each.sim.id: each.cost for each in due})
        by_id = {state.sim.id: state for state in states if state.pending}
        ordered = in_starting_order(due, history.sims, budgeted=self.settings.budget is not None)
        return [task for each in ordered for task in self._wait(by_id[each.sim.id])]

    def _release(self, finished: SimState) -> list[Task]:
        """Queue the sims that start from a finished one. Any that needs no task releases its own followers in turn."""
        tasks, freed = [], self._followers.pop(finished.sim.id, [])
        for state in freed:  # it grows as it goes
            state.load_stored()
            if state.pending and not state.waits_for:
                tasks += self._wait(state)
                continue
            state.reused &= not state.pending
            self._record(state, Fault("input", cannot_follow(str(state.sim.follows))) if state.pending else None)
            freed += self._followers.pop(state.sim.id, [])
        return tasks

    def _wait(self, state: SimState) -> list[Task]:
        assert state.pending is not None
        if state.waits_for:
            self._followers.setdefault(state.waits_for.sim.id, []).append(state)
            return []
        (states := self._waiting.setdefault(state.pending.key, [])).append(state)
        return [Task(state.sim.id, state.pending)] if len(states) == 1 else []

    def _record(self, state: SimState, fault: Fault | None, *, logged: bool = False) -> None:
        result = state.result(fault)
        if logged and fault and state.pending:
            log = self._logs.write(result.id, state.pending.key, [*state.faults, fault])
            result = replace(result, log=str(log) if log else None)
        self.progress.finished(result := self._collector.add(result))
        if not result.reused:
            self.heartbeat.finished(result)
        self._collector.link(state.sim, result)

    def _progress_now(self) -> RunProgress:
        return RunProgress(
            host=this_host(),
            process=os.getpid(),
            run=self.name,
            job=str(self.source.path),
            set=shaping_overrides(self.source.overrides),
            started=self.started.isoformat(timespec="seconds"),
            sims=len(self._collector.results),
            counts=dict(self.progress.counts),
            running=list(self.running.values())[:50],
            seconds_left=self.progress.seconds_left,
        )


Executor = Callable[[Run], None]
