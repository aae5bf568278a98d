"""A run: reuse what is stored, hand the rest to an executor, and report on all of it."""

import gc
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from farm.case import Case
from farm.errors import FarmError
from farm.kernel_cache import is_filled, load_kernels
from farm.plan import Sim
from farm.report.progress import Progress
from farm.report.results import Report, SimResult
from farm.stages.keyed import SimStage
from farm.store import Store

COMPILING = "Compiling the solver's kernels. This takes a minute or so, once."


class Run:
    """The state of a run. An executor takes each of `pending`, and tells `finish` how it went, until none is left.

    A failed sim that may be repaired is pending again, with other settings.
    """

    def __init__(self, job: Path, sims: Sequence[Sim], store: Store, progress: Progress) -> None:
        self.job, self.store, self.progress = job, store, progress
        self.interrupted = threading.Event()
        self.results: dict[str, SimResult] = {}
        self._waiting: dict[str, list[Case]] = {}  # by key: equal sims are run once
        self._can_link = True
        for sim in sorted(sims, key=lambda sim: sim.stage is None):
            if sim.stage is None:
                self._record(sim, SimResult(sim.id, "error", sim.problem))
            else:
                self._advance(Case(sim, store))

    @property
    def pending(self) -> list[tuple[str, SimStage]]:
        """The id and stage of each sim that is still to be run."""
        return [(case.sim.id, case.wanted) for case, *_ in self._waiting.values() if case.wanted]

    def finish(self, stage: SimStage, problem: str | None) -> None:
        cases = self._waiting.pop(stage.key)
        if not problem and self.store.find(stage.kind, stage.key) is None:
            problem = f"{self.store.root}: a worker's result is not here; all hosts must share the output folder"
        cases[0].reused = False
        for case in cases:
            if problem:
                self._record(case.sim, case.result(problem))
            else:
                self._advance(case)

    def abandon(self, reason: str) -> None:
        """Give every sim that has no verdict yet the reason why not."""
        self.progress.say(reason)
        for cases in self._waiting.values():
            for case in cases:
                case.reused = False
                case.catch_up()
                self.results[case.sim.id] = case.result(reason if case.wanted else None)
        self._waiting.clear()

    def _advance(self, case: Case) -> None:
        case.catch_up()
        if case.wanted is None:
            self._record(case.sim, case.result())
            return
        if case.rung:
            self.progress.say(f"{case.sim.id}: failed, and is tried again: {case.rung}")
        self._waiting.setdefault(case.wanted.key, []).append(case)

    def _record(self, sim: Sim, result: SimResult) -> None:
        self.results[sim.id] = result
        self.progress.finished(result)
        try:
            if self._can_link:
                self.store.link(sim.names, result.files)
        except OSError as error:
            self._can_link = False
            self.progress.say(
                f"warning: no links under {self.store.root / 'caches'} ({error.strerror}); see the report"
            )


Executor = Callable[[Run], None]


def run_sims(job: Path, sims: Sequence[Sim], store: Store, executor: Executor) -> Report:
    started = datetime.now(UTC)
    with Progress(len(sims)) as progress:
        run = Run(job, sims, store, progress)
        try:
            if run.pending:
                store.sweep()
                with store.draft():  # find out now, not after the first sim, whether the folder can be written to
                    pass
                with _interruptible(run.interrupted):
                    executor(run)
        except FarmError as problem:
            run.abandon(str(problem))
        except KeyboardInterrupt:
            run.abandon("The run was interrupted; the same command goes on from here.")
        store.sweep()
    return Report(job, started, [run.results[sim.id] for sim in sims])


def warm_up(say: Callable[[str], None]) -> Callable[[SimStage, Store, Callable[[int], None]], str | None]:
    """Load all that a process needs before its first sim, and return the function that runs one."""
    if not is_filled():
        say(COMPILING)
    with _long_lived():
        load_kernels()
        from farm.stages.pipeline import run_sim

    return run_sim


def in_this_process(run: Run) -> None:
    """The executor of `drapefarm sim`."""
    run_sim = warm_up(run.progress.say)
    while run.pending:
        sim_id, stage = run.pending[0]
        problem = run_sim(stage, run.store, partial(run.progress.frame, sim_id))
        if run.interrupted.is_set():  # on its way out of a kernel, an interrupt can turn into another exception
            raise KeyboardInterrupt
        run.finish(stage, problem)


@contextmanager
def _long_lived() -> Iterator[None]:
    """What is made here lasts as long as the process, so the garbage collector need never go through it."""
    if is_filled():  # compiling leaves plenty to collect
        gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _interruptible(interrupted: threading.Event) -> Iterator[None]:
    """Ctrl-C and SIGTERM raise KeyboardInterrupt, but only once, so that the clean-up is not cut short."""

    def interrupt(*_: object) -> None:
        if not interrupted.is_set():
            interrupted.set()
            raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except BaseException:
        if interrupted.is_set():
            raise KeyboardInterrupt from None
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
