"""The report of a run, and its JSON."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from farm.results.report.failure_groups import FailureGroup, groups_of
from farm.results.report.gathered_advice import GatheredAdvice, gathered_advice
from farm.results.sim_result import CHANGES, SimResult, by_severity, counts_of, exit_status_of
from farm.store.result_store import FORMAT, Store


def run_name(started: datetime) -> str:
    """A unique name for a run. Names sort by time."""
    return f"{started:%Y%m%dT%H%M%S.%fZ}-{uuid.uuid4().hex[:6]}"


def report_path(store: Store, run: str) -> Path:
    return store.root / "reports" / f"{run}.json"


@dataclass(frozen=True, kw_only=True)
class RunHeading:
    """What a report says of the run as a whole. Older reports lack some of the fields that have defaults."""

    format: int = FORMAT
    drapefarm: str = ""
    run: str
    job: str
    out: str | None = None
    set: Sequence[str] = ()
    only: Sequence[str] = ()
    started: str
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    counts: dict[str, int]
    previous: str | None = None
    set_aside: Mapping[str, str] = field(default_factory=dict)
    moved_from: str | None = None  # `out` as the run had it, if the folder has been moved since

    def plain(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "moved_from" or value}


@dataclass(frozen=True)
class Report:
    name: str
    job: Path
    started: datetime
    sims: Sequence[SimResult]
    overrides: Sequence[str] = ()
    only: Sequence[str] = ()
    previous: str | None = None  # the name of the run before it
    set_aside: Mapping[str, str] = field(default_factory=dict)  # hosts and workers, with the reason
    out: Path | None = None
    finished: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def exit_status(self) -> int:
        return exit_status_of(self.sims)

    @property
    def counts(self) -> dict[str, int]:
        return counts_of(sim.status for sim in self.sims) | {"reused": sum(sim.reused for sim in self.sims)}

    @property
    def changes(self) -> dict[str, list[str]]:
        return {change: [sim.id for sim in self.worst_first if sim.change == change] for change in CHANGES}

    @cached_property
    def worst_first(self) -> list[SimResult]:
        return by_severity(self.sims)

    @cached_property
    def groups(self) -> list[FailureGroup]:
        return groups_of(self.sims)

    @cached_property
    def advice(self) -> list[GatheredAdvice]:
        return gathered_advice(self.sims)

    @property
    def marginal(self) -> list[SimResult]:
        return [sim for sim in self.worst_first if sim.is_marginal]

    def heading(self) -> RunHeading:
        return RunHeading(
            drapefarm=version("drapefarm"),
            run=self.name,
            job=str(self.job),
            out=str(self.out) if self.out else None,
            set=list(self.overrides),
            only=list(self.only),
            started=self.started.isoformat(timespec="seconds"),
            wall_seconds=round((self.finished - self.started).total_seconds(), 3),
            cpu_seconds=round(sum(sim.cpu_seconds for sim in self.sims if not sim.reused), 3),
            counts=self.counts,
            previous=self.previous,
            set_aside=dict(self.set_aside),
        )

    @cached_property
    def json(self) -> str:
        """The report's text. Each sim, group and advice has a line of its own, to grep and to compare."""
        top, encode = self.heading().plain() | {"changes": self.changes}, json.JSONEncoder(allow_nan=False).encode
        lines = [f' "{key}": {encode(value)}' for key, value in top.items()]
        groups, advice = map(FailureGroup.plain, self.groups), map(GatheredAdvice.plain, self.advice)
        for key, items in (("groups", groups), ("advice", advice), ("sims", map(vars, self.sims))):
            lines.append(f' "{key}": [' + ",".join(f"\n  {encode(item)}" for item in items) + "\n ]")
        return "{\n" + ",\n".join(lines) + "\n}\n"
