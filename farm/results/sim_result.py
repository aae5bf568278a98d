"""One sim's entry in a report."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple, NotRequired, Self, TypedDict, TypeVar

from farm.store.plugins import is_check_name
from farm.store.severity import severity_of
from rigs.formats.files.textures import textures_folder

Status = Literal["passed", "repaired", "waived", "failed", "error", "not_run"]
Change = Literal["new_failures", "fixed", "still_failing"]

EXIT_STATUS: dict[Status, int] = {"passed": 0, "repaired": 0, "waived": 0, "failed": 1, "error": 3, "not_run": 3}
CHANGES: tuple[Change, ...] = ("new_failures", "fixed", "still_failing")
_URGENCY: tuple[Status, ...] = ("failed", "error", "not_run", "waived", "repaired", "passed")
_Record = TypeVar("_Record")
# Defaults for the keys of a finding that older reports lack.
_FINDING: dict[str, Any] = {
    "part_of": None,
    "call": "simulation",
    "cause": None,
    "vertices": [],
    "evidence": [],
    "advice": None,
    "repair": None,
}


def from_json(kind: type[_Record], plain: Mapping[str, Any]) -> _Record:
    """Make a dataclass from a JSON object. Keys that a later release has added are ignored."""
    return kind(**{name: plain[name] for name in kind.__annotations__ if name in plain})


class WaiverSummary(TypedDict):
    reason: str
    by: str
    at: str
    later: NotRequired[list[dict[str, str]]]  # the same three keys of any waivers that were added to it


class PublishedVersion(TypedDict):
    version: int
    folder: str
    is_latest: bool


class WedgeRecord(TypedDict):
    of: str  # the sim's id without the variant's label
    label: str
    values: dict[str, str]
    still: NotRequired[str]  # the paths of the wedge's mosaics
    film: NotRequired[str]


class FindingFamily(NamedTuple):
    """A finding, and those that are `part_of` it, worst first."""

    lead: dict[str, Any]
    parts: list[dict[str, Any]]

    @property
    def severity(self) -> float:
        return float(max(each["severity"] for each in (self.lead, *self.parts)))


@dataclass(frozen=True)
class SimResult:
    id: str
    status: Status
    message: str | None = None
    frames: int = 0
    cpu_seconds: float = 0.0
    reused: bool = False
    reused_stages: list[str] = field(default_factory=list)
    change: Change | None = None
    findings: list[dict[str, Any]] = field(default_factory=list)
    remarks: list[dict[str, Any]] = field(default_factory=list)
    attempts: list[dict[str, Any]] = field(default_factory=list)
    fix: str | None = None
    waiver: WaiverSummary | None = None
    warnings: list[str] = field(default_factory=list)
    garments: list[str] = field(default_factory=list)
    caches: dict[str, dict[str, str]] = field(default_factory=dict)
    body: dict[str, str] = field(default_factory=dict)
    spaces: dict[str, dict[str, str]] = field(default_factory=dict)
    root: dict[str, Any] | None = None
    stage: str | None = None
    film: str | None = None
    published: PublishedVersion | None = None
    bones: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the entry of the job's `bones`
    wedge: WedgeRecord | None = None
    cause: str | None = None
    last_frame: int | None = None
    log: str | None = None
    host: str | None = None
    retries: list[dict[str, Any]] = field(default_factory=list)
    resumed_at: int | None = None
    marginal: str | None = None
    key: str | None = None
    inputs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """Read a sim from the report of any release. Raises one of `MALFORMED` if it is damaged."""
        attempts = [_with_whole_findings(attempt) for attempt in plain.get("attempts", ())]
        defaults = {"garments": list(plain.get("caches", ()))}
        sim = from_json(cls, defaults | _with_whole_findings(plain) | {"attempts": attempts})
        if sim.status not in EXIT_STATUS or not sim._is_well_formed():
            raise TypeError(plain["id"])
        return sim

    def _is_well_formed(self) -> bool:
        """Check the fields that tables and pages of many sims rely on."""
        names, numbers = [self.id, *self.garments], [self.frames, self.cpu_seconds]
        for each in self.first_findings:
            names += [each["garment"], each["region"], each["call"]]
            numbers += [each["value"] or 0, each["limit"] or 0]
        if self.wedge is not None:
            names += [self.wedge["of"], self.wedge["label"]]
        return (
            all(isinstance(name, str) for name in names)
            and all(isinstance(number, int | float) for number in numbers)
            and all(is_check_name(each["kind"]) for each in self.first_findings)
            and isinstance(self.inputs, dict)
            and bool(self.first_findings) == (self.status in ("failed", "waived", "repaired"))
        )

    @property
    def first_findings(self) -> list[dict[str, Any]]:
        """The findings with the job's own settings, whether or not a repair has cured them."""
        return self.attempts[0]["findings"] if self.attempts else self.findings

    @property
    def worst_first(self) -> list[dict[str, Any]]:
        """`first_findings` by severity, those that are part of another included."""
        return sorted(self.first_findings, key=itemgetter("severity"), reverse=True)

    @property
    def severity(self) -> float:
        """That of the worst of `first_findings`; 0 if there is none."""
        return max((each["severity"] for each in self.first_findings), default=0.0)

    @property
    def finding_families(self) -> list[FindingFamily]:
        """`first_findings`, each with those that are part of it. The family with the worst finding is first."""
        ranked = self.worst_first
        families = [
            FindingFamily(lead, [each for each in ranked if _is_part(each, lead)])
            for lead in ranked
            if not lead["part_of"]
        ]
        return sorted(families, key=lambda family: -family.severity)

    @property
    def is_marginal(self) -> bool:
        """Whether it might as well have the other verdict, so that this one is no news."""
        return bool(self.marginal) and self.status in ("passed", "repaired", "failed")

    @property
    def was_reached(self) -> bool:
        """Whether the run got to it. If not, its status says nothing about the sim."""
        return self.status != "not_run" and self.cause != "interrupted"

    @property
    def shown_caches(self) -> dict[str, dict[str, str]]:
        """The caches that a USD stage references: all but those of bones, and the layer."""
        return {name: files for name, files in self.caches.items() if files.keys().isdisjoint(("glb", "layer"))}

    @property
    def files(self) -> list[Path]:
        """The paths of all its caches, with the OBJ that goes with each MDD, and their folders of textures."""
        files = [Path(path) for formats in (*self.caches.values(), self.body) for path in formats.values()]
        textures = filter(Path.is_dir, dict.fromkeys(map(textures_folder, files)))
        return [*files, *(file.with_suffix(".obj") for file in files if file.suffix == ".mdd"), *textures]


def _with_whole_findings(record: Mapping[str, Any]) -> dict[str, Any]:
    """A sim or an attempt, with the keys that its findings lack in an older report."""
    findings = [
        _FINDING
        | {"worst_frame": each["frame"], "last_frame": each["frame"]}
        | each
        | {"severity": severity_of(each["kind"], each["value"], each["limit"])}
        for each in record.get("findings", ())
    ]
    return {**record, "findings": findings}


def _is_part(finding: Mapping[str, Any], lead: Mapping[str, Any]) -> bool:
    return (finding["garment"], finding["part_of"]) == (lead["garment"], lead["kind"])


def by_severity(sims: Iterable[SimResult]) -> list[SimResult]:
    """The sims that failed, worst first; then errors, waived and repaired sims likewise; then the others."""
    return sorted(sims, key=lambda sim: (_URGENCY.index(sim.status), -sim.severity))


def counts_of(statuses: Iterable[str]) -> dict[str, int]:
    counts = Counter(statuses)
    return {status: counts[status] for status in EXIT_STATUS}


def exit_status_of(sims: Iterable[SimResult]) -> int:
    return max((EXIT_STATUS[sim.status] for sim in sims), default=0)
