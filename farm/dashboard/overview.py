"""What the overview page shows: the garments ranked, a list for each department, and the pass rate of recent runs."""

from collections import Counter
from typing import Any, NamedTuple

from farm.dashboard.results_index import ResultsIndex, SimFinding
from farm.results.report.failure_groups import FailureGroup
from farm.results.report.run_report import RunHeading
from farm.results.sim_result import FindingFamily, SimResult

ERRORS = {
    "input": "An input file cannot be used",
    "bug": "Drapefarm has a bug",
    "crash": "The sim's process crashed",
    "hang": "The sim hung",
    "memory": "The sim outgrew its memory",
    "killed": "The sim's process was killed",
    "worker": "Its workers were lost",
    "storage": "The results could not be written or read",
    "interrupted": "The run was interrupted",
}
CHART = 600, 84  # its width and height


class GarmentRank(NamedTuple):
    name: str
    worn: int  # sims
    failed: int  # sims that have failed, with a finding on it
    accepted: int  # sims with a finding on it that are repaired or waived
    worst: SimFinding | None  # in the failed sims
    kinds: list[tuple[str, int]]  # how many of the failed sims have each kind on it, the worst kind first


class DepartmentTask(NamedTuple):
    """A group of the report, with those of its sims that call one department."""

    group: FailureGroup
    members: list[tuple[SimResult, FindingFamily]]  # the failed ones first, and among those the worst

    @property
    def parts(self) -> list[str]:
        """The kinds of the findings that are part of its own."""
        return list(dict.fromkeys(part["kind"] for _, family in self.members for part in family.parts))


class ErrorGroup(NamedTuple):
    title: str
    sims: list[SimResult]  # the new ones first


class TrendPoint(NamedTuple):
    x: float
    y: float
    rate: float
    run: RunHeading


def garment_ranks(index: ResultsIndex) -> list[GarmentRank]:
    """The garment that fails in most sims first, and among equals the one with the worst finding."""
    ranks = []
    for name, sims in index.garments.items():
        found = index.findings.get(name, [])
        unresolved = [each for each in found if each.sim.status == "failed"]
        failed, with_any = (len({each.sim.id for each in some}) for some in (unresolved, found))
        kinds = list(Counter(each.finding["kind"] for each in unresolved).items())
        ranks.append(GarmentRank(name, len(sims), failed, with_any - failed, next(iter(unresolved), None), kinds))
    return sorted(ranks, key=lambda rank: (-rank.failed, -(rank.worst.finding["severity"] if rank.worst else 0)))


def departments(index: ResultsIndex) -> dict[str, list[DepartmentTask]]:
    """Every group of the report, under each department that one of its findings calls. The most urgent is first."""
    tasks: dict[tuple[str, str, str, str], DepartmentTask] = {}
    groups = {(group.garment, group.kind, group.region): group for group in index.groups}
    members = [(sim, family) for sim in index.sims.values() for family in sim.finding_families]
    for sim, family in sorted(members, key=lambda member: (member[0].status != "failed", -member[1].severity)):
        place = family.lead["garment"], family.lead["kind"], family.lead["region"]
        group = groups[place]
        tasks.setdefault((group.call_for(family.lead), *place), DepartmentTask(group, [])).members.append((sim, family))
    found: dict[str, list[DepartmentTask]] = {}
    for (call, *_), task in tasks.items():
        found.setdefault(call, []).append(task)
    return found


def errors(index: ResultsIndex) -> list[ErrorGroup]:
    """By cause. Causes with a new error come first, and then the most common."""
    causes: dict[str, list[SimResult]] = {}
    for sim in sorted(index.with_status("error"), key=lambda sim: not index.is_new(sim)):
        causes.setdefault(sim.cause or "", []).append(sim)
    groups = [ErrorGroup(ERRORS.get(cause, "The farm could not run it"), sims) for cause, sims in causes.items()]
    return sorted(groups, key=lambda group: (not index.is_new(group.sims[0]), -len(group.sims)))


def review_order(index: ResultsIndex) -> list[SimResult]:
    """The order that the j and k keys step in. A waived or repaired sim keeps its place, so that they go on from it."""
    found = sorted((sim for sim in index.sims.values() if sim.first_findings), key=lambda sim: -sim.severity)
    return [*found, *(sim for group in errors(index) for sim in group.sims)]


def pass_rate(counts: dict[str, int]) -> float | None:
    """In % of the sims that got a verdict. A waived failure does not count as a pass."""
    good, bad = counts.get("passed", 0) + counts.get("repaired", 0), counts.get("failed", 0) + counts.get("waived", 0)
    return 100 * good / (good + bad) if good + bad else None


def trend(index: ResultsIndex) -> dict[str, Any]:
    """The pass rate of each full run, as points of the chart."""
    rates = [(run, rate) for run in index.full_runs if (rate := pass_rate(run.counts)) is not None]
    low, (width, height) = min((5 * (rate // 5) - 5 for _, rate in rates), default=0.0), CHART
    low = max(low, 0.0)
    points = [
        TrendPoint(round(width * (at + 0.5) / len(rates), 1), round(height * (100 - rate) / (100 - low), 1), rate, run)
        for at, (run, rate) in enumerate(rates)
    ]
    return {"points": points, "low": low, "width": width, "height": height}
