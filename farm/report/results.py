"""The report of a run, made from the plan and the store."""

import json
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from farm.report.groups import Group, groups_of
from farm.store import FORMAT, Store

Status = Literal["passed", "repaired", "failed", "error"]
EXIT_STATUS: dict[Status, int] = {"passed": 0, "repaired": 0, "failed": 1, "error": 3}


@dataclass(frozen=True)
class SimResult:
    id: str
    status: Status
    message: str | None = None
    frames: int = 0
    cpu_seconds: float = 0.0
    reused: bool = False
    findings: list[dict[str, Any]] = field(default_factory=list)
    remarks: list[dict[str, Any]] = field(default_factory=list)
    attempts: list[dict[str, Any]] = field(default_factory=list)
    fix: str | None = None
    warnings: list[str] = field(default_factory=list)
    garments: list[str] = field(default_factory=list)
    caches: dict[str, dict[str, str]] = field(default_factory=dict)
    body: dict[str, str] = field(default_factory=dict)
    key: str | None = None

    @property
    def first_findings(self) -> list[dict[str, Any]]:
        """What the job's own settings gave, whether or not a repair has cured it."""
        return self.attempts[0]["findings"] if self.attempts else self.findings

    @property
    def files(self) -> list[Path]:
        return [Path(path) for formats in (*self.caches.values(), self.body) for path in formats.values()]


@dataclass(frozen=True)
class Report:
    job: Path
    started: datetime
    sims: Sequence[SimResult]
    finished: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def exit_status(self) -> int:
        return max(EXIT_STATUS[sim.status] for sim in self.sims)

    @property
    def counts(self) -> dict[str, int]:
        statuses = Counter(sim.status for sim in self.sims)
        return {status: statuses[status] for status in EXIT_STATUS} | {"reused": sum(sim.reused for sim in self.sims)}

    @property
    def groups(self) -> list[Group]:
        return groups_of((sim.id, sim.garments, sim.first_findings) for sim in self.sims)

    def to_json(self) -> str:
        report = {
            "format": FORMAT,
            "drapefarm": version("drapefarm"),
            "job": str(self.job),
            "started": self.started.isoformat(timespec="seconds"),
            "wall_seconds": round((self.finished - self.started).total_seconds(), 3),
            "counts": self.counts,
            "groups": [group.plain() for group in self.groups],
            "sims": [vars(sim) for sim in self.sims],
        }
        return json.dumps(report, indent=1, allow_nan=False) + "\n"

    def save(self, store: Store) -> Path:
        """Keep it among the folder's reports, and as the latest one."""
        contents, name = self.to_json().encode(), f"{self.started:%Y%m%dT%H%M%S.%fZ}-{uuid.uuid4().hex[:6]}.json"
        store.write_file(store.root / "reports" / name, contents)
        return store.write_file(store.root / "report.json", contents)
