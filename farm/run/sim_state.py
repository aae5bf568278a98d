"""One sim on its way to a verdict: as the job has it, and then through any attempts at repair."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from farm.errors import Fault, StorageError
from farm.job.sim_settings import Changes
from farm.plan.planner import Sim
from farm.plan.sim_digests import digests_of
from farm.plan.stages import SimStage
from farm.results.sim_result import SimResult, Status, WedgeRecord
from farm.run.repair import Attempt, as_yaml, next_attempt
from farm.store.records import SimRecord
from farm.store.result_store import Store

# The fields of a record that the report has as they are.
_REPORTED = {"frames", "reused_stages", "findings", "marginal", "remarks", "root", "spaces", "host", "resumed_at"}


class SimState:
    """Every attempt is an ordinary keyed stage, so the store alone says how far a sim has got."""

    def __init__(self, sim: Sim, store: Store, previous: "SimState | None" = None) -> None:
        self.sim, self._store = sim, store
        self.waits_for = previous  # the sim that it starts from, until that has its verdict
        self.pending: SimStage | None = sim.stage  # to be run next
        self.rung: str | None = None
        self.reused = True
        self.faults: list[Fault] = []  # after which it was retried
        self.stages: list[SimStage] = []  # of the attempts that are stored
        self._changes: Changes = {}
        self._attempts: list[Attempt] = []

    def load_stored(self) -> None:
        """Follow the attempts that are stored, up to the first that is not, which becomes `pending`."""
        if self.waits_for and self.pending:
            if self.waits_for.pending:
                return
            self.sim = self.sim.after(self.waits_for.shown_stage)
            self.pending, self.waits_for = self.sim.stage, None
        while (stage := self.pending) and (record := self._record_of(stage)):
            self._attempts.append(Attempt(self.rung, self._changes, record))
            self.stages.append(stage)
            self.pending = None
            if not (record.findings and self.sim.may_be_repaired):
                return
            if chosen := next_attempt(self._attempts):
                self.rung, self._changes = chosen
                self.pending = self.sim.stage_with(self._changes)

    def result(self, fault: Fault | None = None) -> SimResult:
        """`fault` is why the pending stage could not be run."""
        result = self._verdict(fault) if self._attempts else SimResult(self.sim.id, "error")
        if fault and not self._attempts:
            status: Status = "not_run" if fault.cause == "budget" else "error"
            details: dict[str, Any] = {"cause": fault.cause, "last_frame": fault.last_frame, "host": fault.host}
            result = replace(result, status=status, message=fault.message, **details)
        wedge = self.sim.wedge
        return replace(
            result,
            retries=[{"cause": each.cause, "message": each.message, "host": each.host} for each in self.faults],
            wedge=WedgeRecord(of=wedge.of, label=wedge.label, values=wedge.values) if wedge else None,
            inputs=digests_of(self.sim.stage) if self.sim.stage else {},
        )

    @property
    def shown_stage(self) -> SimStage:
        """The stored attempt that the report shows: the one that cured it, or else the job's own."""
        return self.stages[-self._is_cured]

    def _record_of(self, stage: SimStage) -> SimRecord | None:
        with suppress(StorageError):  # its worker looks again, and reports the fault if it lasts
            return SimRecord.find(self._store, stage.kind, stage.key)
        return None

    @property
    def _is_cured(self) -> bool:
        return len(self._attempts) > 1 and not self._attempts[-1].record.findings

    def _verdict(self, fault: Fault | None) -> SimResult:
        """A sim that nothing cures is shown as the job has it."""
        cured = self._is_cured
        stage, record = self.shown_stage, self._attempts[-cured].record
        attempts = [_plain(*pair) for pair in zip(self._attempts, self.stages, strict=True)]
        if fault:
            attempts.append({"rung": self.rung, "changes": self._changes, "status": "error", "findings": []})
        folder = self._store.folder(stage.kind, stage.key)

        def located(files: dict[str, str]) -> dict[str, str]:
            return {kind: str(folder / name) for kind, name in files.items()}

        return SimResult(
            id=self.sim.id,
            status="repaired" if cured else "failed" if record.findings else "passed",
            message=f"the repair was not finished: {fault.message}" if fault else None,
            cpu_seconds=round(sum(attempt.record.cpu_seconds for attempt in self._attempts), 3),
            reused=self.reused,
            attempts=attempts if len(attempts) > 1 else [],
            fix=as_yaml(self.sim.place, self._changes) if cured else None,
            warnings=[_with_own_paths(each, record.inputs, stage) for each in record.warnings],
            garments=[each.name for each in stage.worn],
            caches={garment: located(files) for garment, files in record.caches.items()},
            body=located(record.body),
            key=stage.key,
            **record.model_dump(include=_REPORTED),
        )


def sim_states(sims: Sequence[Sim], store: Store, kept: Collection[str] = ()) -> list[SimState]:
    """Those in `kept` reuse their results, even in a rerun."""
    states: dict[str, SimState] = {}
    for sim in sims:
        own_store = replace(store, rerun="") if sim.id in kept else store
        states[sim.id] = SimState(sim, own_store, states.get(sim.follows or ""))
    return list(states.values())


def _with_own_paths(warning: str, paths: Sequence[str], stage: SimStage) -> str:
    """The result may have been made from equal files in another place."""
    for path, file in zip(paths, stage.inputs, strict=True):
        if warning.startswith((f"{path}:", f"{path},")):
            return f"{file.path}{warning.removeprefix(path)}"
    return warning


def _plain(attempt: Attempt, stage: SimStage) -> dict[str, Any]:
    return {
        "rung": attempt.rung,
        "changes": attempt.changes,
        "status": "failed" if attempt.record.findings else "passed",
        "findings": [finding.model_dump() for finding in attempt.record.findings],
        "cpu_seconds": attempt.record.cpu_seconds,
        "key": stage.key,
    }
