"""The dashboard's index of a folder: each sim's latest result, with waivers and runs in progress applied."""

import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from farm.results.heartbeat import LiveRun, RunProgress, live_runs
from farm.results.history import FAILING, History
from farm.results.report.failure_groups import FailureGroup, groups_of
from farm.results.report.gathered_advice import GatheredAdvice, gathered_advice
from farm.results.report.run_report import RunHeading
from farm.results.sim_result import SimResult, counts_of
from farm.results.waivers import Waivers
from farm.results.wedge_mosaics import wedges_of
from farm.store.keys import key_of
from farm.store.result_store import Store, file_name
from rigs.garbage_collection import collection_paused

RUNS_SHOWN = 30
slug = lru_cache(maxsize=2**18)(file_name)  # the file name of a sim's, garment's or wedge's page


class SimFinding(NamedTuple):
    sim: SimResult
    finding: dict[str, Any]


@dataclass(frozen=True, eq=False)
class ResultsIndex:
    store: Store
    history: History
    sims: dict[str, SimResult]
    live: list[LiveRun]
    from_live_runs: dict[str, RunProgress]  # by sim: the run in progress that gave it its result
    version: str

    @cached_property
    def full_runs(self) -> list[RunHeading]:
        """The last runs of a whole job, the oldest first."""
        runs = [run for _, run in sorted(self.history.runs.items())]
        return ([run for run in runs if not run.only] or runs)[-RUNS_SHOWN:]

    @cached_property
    def counts(self) -> dict[str, int]:
        return counts_of(sim.status for sim in self.sims.values())

    @cached_property
    def by_slug(self) -> dict[str, SimResult]:
        return {slug(id_): sim for id_, sim in self.sims.items()}

    @cached_property
    def garments(self) -> dict[str, list[SimResult]]:
        worn: dict[str, list[SimResult]] = {}
        for sim in self.sims.values():
            for garment in sim.garments:
                worn.setdefault(garment, []).append(sim)
        return dict(sorted(worn.items()))

    @cached_property
    def findings(self) -> dict[str, list[SimFinding]]:
        """Every finding, by its garment: those of failed sims first, and among those the worst."""
        found: dict[str, list[SimFinding]] = {}
        every = (SimFinding(sim, finding) for sim in self.sims.values() for finding in sim.first_findings)
        for each in sorted(every, key=lambda each: (each.sim.status != "failed", -each.finding["severity"])):
            found.setdefault(each.finding["garment"], []).append(each)
        return found

    @cached_property
    def groups(self) -> list[FailureGroup]:
        return groups_of(self.sims.values())

    @cached_property
    def advice(self) -> list[GatheredAdvice]:
        return gathered_advice(self.sims.values())

    @cached_property
    def wedges(self) -> dict[str, list[SimResult]]:
        return wedges_of(self.sims.values())

    def with_status(self, status: str) -> list[SimResult]:
        """The worst first."""
        return sorted((sim for sim in self.sims.values() if sim.status == status), key=lambda sim: -sim.severity)

    def is_new(self, sim: SimResult) -> bool:
        """Whether the sim began to fail in the last full run or since. Nothing is new in a folder's first run."""
        if sim.status not in FAILING or sim.is_marginal or not self.full_runs:
            return False
        if sim.id in self.from_live_runs:
            return sim.change == "new_failures"
        latest, last = self.history.sims.get(sim.id), self.full_runs[-1].run
        return latest is not None and latest.since >= last and latest.since > min(self.history.runs)

    def run_of(self, sim: SimResult) -> RunHeading | RunProgress:
        latest = self.history.sims.get(sim.id)
        return self.from_live_runs.get(sim.id) or (self.history.runs[latest.run] if latest else self.history.last_run)


class IndexLoader:
    """Gives the current index, and reads again only what has changed since the last call."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._reports: object = None
        self._reported: dict[str, tuple[str, SimResult]] = {}  # with the run that each is from
        self._journals: dict[Path, tuple[list[SimResult], int]] = {}
        self._index: ResultsIndex | None = None

    @collection_paused()
    def current(self) -> ResultsIndex:
        with self._lock:
            if (reports := _listing(self._store.root / "reports")) != self._reports:
                self._read_reports()
                self._reports = reports
            live = list(live_runs(self._store))
            self._journals = {run.file: self._journal(run) for run in live}
            progress = [(run.state, run.is_alive, self._journals[run.file][1]) for run in live]
            version = key_of(reports, _listing(self._store.root / "waivers"), progress)
            if self._index is None or self._index.version != version:
                self._index = self._build(live, version)
            return self._index

    def _read_reports(self) -> None:
        self._history = history = History(self._store)
        runs = {id_: latest.run for id_, latest in history.sims.items()}
        known = {id_: pair for id_, pair in self._reported.items() if pair[0] == runs.get(id_)}
        unknown = [id_ for id_ in runs if id_ not in known]
        self._reported = known | {sim.id: (runs[sim.id], sim) for sim in history.latest(unknown)}

    def _journal(self, run: LiveRun) -> tuple[list[SimResult], int]:
        sims, place = self._journals.get(run.file, ([], 0))
        more, place = run.sims(place)
        return sims + more, place

    def _build(self, live: list[LiveRun], version: str) -> ResultsIndex:
        sims, from_live_runs = {id_: self._reported[id_][1] for id_ in self._history.sims}, {}
        for run in live:
            for sim in self._journals[run.file][0]:
                sims[sim.id], from_live_runs[sim.id] = sim, run.state
        sims = dict(zip(sims, map(Waivers(self._store).applied, sims.values()), strict=True))
        return ResultsIndex(self._store, self._history, sims, live, from_live_runs, version)


def _listing(folder: Path) -> list[tuple[str, int, int]]:
    entries = []
    with suppress(OSError):
        for entry in os.scandir(folder):
            with suppress(OSError):
                entries.append((entry.name, entry.stat().st_mtime_ns, entry.stat().st_size))
    return sorted(entries)
