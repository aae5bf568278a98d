"""Waivers: failures that someone has looked at and accepted. Each sim's waiver is a file of its own."""

import getpass
import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from farm.errors import MALFORMED, FarmError
from farm.results.history import inputs_differ
from farm.results.sim_result import SimResult, WaiverSummary, from_json
from farm.store.result_store import Store, file_name

LONGEST_REASON = 2000


@dataclass(frozen=True)
class Waiver:
    id: str
    reason: str
    by: str
    at: str
    failures: list[list[str]]  # the garment and the kind of each finding
    inputs: dict[str, str]  # the sim's digests; empty if its report had none
    key: str | None = None
    later: list[dict[str, str]] = field(default_factory=list)  # `reason`, `by` and `at` of those who also waived it

    def covers(self, sim: SimResult) -> bool:
        """Whether the sim's inputs are the same as when it was waived, and it fails in no new way."""
        is_same = not inputs_differ(self.inputs, sim.inputs) if self.inputs else self.key == sim.key
        leading = (each for each in sim.findings if not each["part_of"])
        return is_same and all([each["garment"], each["kind"]] in self.failures for each in leading)

    def summary(self) -> WaiverSummary:
        summary = WaiverSummary(reason=str(self.reason), by=str(self.by), at=str(self.at))
        if self.later:
            summary["later"] = self.later
        return summary


class Waivers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def applied(self, sim: SimResult) -> SimResult:
        """A failed or waived sim, with the status that its waiver gives it now."""
        if sim.status not in ("failed", "waived"):
            return sim
        if waiver := self._covering(sim):
            return replace(sim, status="waived", waiver=waiver.summary(), change=None)
        return replace(sim, status="failed", waiver=None)

    def grant(self, sim: SimResult, reason: str) -> Waiver | None:
        """Waive a sim. If a waiver covers it already, that one stays and is returned, and this one is added to it."""
        if sim.status not in ("failed", "waived"):
            raise FarmError(f"{sim.id}: its status is {sim.status}; only a sim that failed a check can be waived")
        if not (reason := reason.strip()).strip(". …") or len(reason) > LONGEST_REASON:
            raise FarmError(f"{sim.id}: a waiver needs a reason in words, of at most {LONGEST_REASON:,} characters")
        own = {"reason": reason, "by": _user(), "at": datetime.now(UTC).isoformat(timespec="seconds")}
        if not (earlier := self._covering(sim)):
            failures = [[each["garment"], each["kind"]] for each in sim.findings]
            waiver = Waiver(sim.id, reason, own["by"], own["at"], failures, sim.inputs, sim.key)
        elif any((each["reason"], each["by"]) == (reason, own["by"]) for each in (vars(earlier), *earlier.later)):
            return None
        else:
            waiver = replace(earlier, later=[*earlier.later, own])
        self._store.write_record(self._file(sim.id), vars(waiver), indent=1)
        return earlier

    def withdraw(self, sim_id: str) -> None:
        try:
            self._file(sim_id).unlink(missing_ok=True)
        except OSError as error:
            raise FarmError(f"{error.filename}: cannot be removed ({error.strerror}); check its permissions") from None

    def _covering(self, sim: SimResult) -> Waiver | None:
        with suppress(*MALFORMED):
            waiver = from_json(Waiver, json.loads(self._file(sim.id).read_bytes()))
            later = [{name: str(each[name]) for name in ("reason", "by", "at")} for each in waiver.later]
            if waiver.covers(sim):
                return replace(waiver, later=later)
        return None

    def _file(self, sim_id: str) -> Path:
        return self._store.root / "waivers" / f"{file_name(sim_id)}.json"


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        return "unknown"
