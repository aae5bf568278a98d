"""An index of a folder's reports: its runs, and each sim's latest result, whichever run had it.

The reports are the truth. `store/history.json` saves reading them all, and is brought up to date by whoever opens it.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from farm.errors import MALFORMED, FarmError
from farm.plan.sim_digests import CODE, OUTPUT
from farm.results.report.reader import damaged_result, read_report
from farm.results.report.run_report import RunHeading
from farm.results.sim_result import Change, SimResult, from_json
from farm.store.result_store import Store
from farm.store.shared_disk import names_in

INDEX_VERSION = 4
RUNS_REMEMBERED = 14
FAILING, PASSING = ("failed", "error"), ("passed", "repaired")


class LastPass(NamedTuple):
    """The last run in which a sim passed or was repaired."""

    run: str
    key: str | None
    inputs: dict[str, str]


class LatestResult(NamedTuple):
    status: str
    run: str
    firm_status: str  # the last that was not marginal; `passed` before there is one
    since: str  # the run in which that last went from passing to failing, or back
    cpu_seconds: float  # of the last run in which it had a verdict
    keys: list[str]  # of its stored results; the reported one is first
    inputs: dict[str, str]
    statuses: list[str]  # in its last runs, the oldest first
    last_pass: LastPass | None


class History:
    def __init__(self, store: Store) -> None:
        self._store, self._index = store, store.root / "store" / "history.json"
        self.runs: dict[str, RunHeading] = {}  # by name, the oldest first
        self.sims: dict[str, LatestResult] = {}
        names = {name.removesuffix(".json") for name in names_in(store.root / "reports") if name.endswith(".json")}
        self._load(names)
        if unread := sorted(names - self.runs.keys()):
            for name in unread:
                with suppress(*MALFORMED):  # a damaged report counts as missing
                    self.add(*read_report(store, name))
            if self.runs:
                self.save()

    @property
    def last_run(self) -> RunHeading:
        if not self.runs:
            raise FarmError(f"{self._store.root}: holds no report; give the folder that a run had as its --out")
        return self.runs[max(self.runs)]

    def add(self, heading: RunHeading, sims: Sequence[SimResult]) -> None:
        self.runs[heading.run] = heading
        if not heading.only:
            self._forget_all_but({sim.id for sim in sims}, heading)
        for sim in sims:
            if sim.was_reached:
                self.sims[sim.id] = _latest_result(heading.run, sim, self.sims.get(sim.id))

    def save(self) -> None:
        with suppress(FarmError):  # a folder that cannot be written to can still be looked at
            index = {"runs": {name: run.plain() for name, run in self.runs.items()}, "sims": self.sims}
            self._store.write_record(self._index, {"version": INDEX_VERSION, "out": str(self._store.root), **index})

    def keys_of(self, sim_id: str) -> list[str]:
        return self.sims[sim_id].keys if sim_id in self.sims else []

    def change_of(self, sim: SimResult) -> Change | None:
        """A marginal verdict is neither a new failure nor a fix, and the next one is compared with that before it."""
        was_failing = sim.id in self.sims and self.sims[sim.id].firm_status in FAILING
        if sim.was_reached and sim.status in FAILING:
            return "still_failing" if was_failing else None if sim.is_marginal else "new_failures"
        return "fixed" if was_failing and sim.status in PASSING and not sim.is_marginal else None

    def latest(self, ids: Sequence[str]) -> Iterator[SimResult]:
        """The full results of these sims, each from the last run that reached it."""
        for name in sorted({self.sims[id_].run for id_ in ids}):
            wanted = {id_ for id_ in ids if self.sims[id_].run == name}
            try:
                sims = [sim for sim in read_report(self._store, name)[1] if sim.id in wanted]
            except MALFORMED:
                sims = []
            yield from sims
            for id_ in sorted(wanted - {sim.id for sim in sims}):
                yield damaged_result(id_, name)

    def _forget_all_but(self, ids: set[str], run: RunHeading) -> None:
        """Forget the sims that a whole run of their job lacks: they have been taken out of the job."""
        alike = {name for name, other in self.runs.items() if (other.job, [*other.set]) == (run.job, [*run.set])}
        self.sims = {id_: sim for id_, sim in self.sims.items() if id_ in ids or sim.run not in alike}

    def _load(self, reports: set[str]) -> None:
        """Take the saved index, unless it is damaged, is another folder's, or lists a report that is gone."""
        with suppress(*MALFORMED):
            index = json.loads(self._index.read_bytes())
            is_current = (index["version"], index["out"]) == (INDEX_VERSION, str(self._store.root))
            if is_current and index["runs"].keys() <= reports:
                runs = {name: from_json(RunHeading, plain) for name, plain in index["runs"].items()}
                rows = ((id_, [*row, passed and LastPass(*passed)]) for id_, (*row, passed) in index["sims"].items())
                self.runs, self.sims = runs, {id_: LatestResult._make(row) for id_, row in rows}


def differences(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The names of the digests that differ. A result from a release that kept none differs in its code."""
    return [name for name in {**now, **before} if before.get(name) != now.get(name)] if before else [CODE]


def inputs_differ(before: Mapping[str, str], now: Mapping[str, str]) -> bool:
    return bool(set(differences(before, now)) - {CODE, OUTPUT})


def _latest_result(run: str, sim: SimResult, before: LatestResult | None) -> LatestResult:
    firm_status = sim.status if not sim.is_marginal else before.firm_status if before else "passed"
    is_same = before and (before.firm_status in PASSING) == (firm_status in PASSING)
    keys = [key for key in (sim.key, *(attempt.get("key") for attempt in sim.attempts)) if key]
    return LatestResult(
        status=sim.status,
        run=run,
        firm_status=firm_status,
        since=before.since if before and is_same else run,
        cpu_seconds=sim.cpu_seconds or (before.cpu_seconds if before else 0.0),
        keys=list(dict.fromkeys(keys)) or (before.keys if before else []),
        inputs=sim.inputs,
        statuses=[*(before.statuses if before else ()), sim.status][-RUNS_REMEMBERED:],
        last_pass=LastPass(run, sim.key, sim.inputs) if sim.status in PASSING else before.last_pass if before else None,
    )
