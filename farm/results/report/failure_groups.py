"""A run's findings by garment, kind and region, so that a fault that shows on many clips is one line."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from farm.results.sim_result import FindingFamily, SimResult

VERBS = {
    "explode": "explodes at",
    "snag": "snags on",
    "stretch": "overstretches at",
    "jitter": "jitters at",
    "pop": "pops at",
    "ooze": "oozes at",
    "poke_through": "sinks into",
    "tangle": "tangles at",
    "slip": "slips from",
}


class FailureGroup(NamedTuple):
    garment: str
    kind: str
    region: str
    sims: list[str]  # the worst first
    of: int  # sims with a verdict on that garment
    call: str  # the department that most of them blame
    severity: float  # of the worst of its findings, and of those that are part of them

    @property
    def summary(self) -> str:
        unit = "clips" if all(sim.startswith("stability/") for sim in self.sims) else "sims"
        where = f"{VERBS.get(self.kind) or f'fails {self.kind} at'} the {self.region.replace('_', ' ')}"
        return f"{self.garment} {where} in {len(self.sims)} of {self.of} {unit}"

    def plain(self) -> dict[str, Any]:
        return {"summary": self.summary, **self._asdict()}


def groups_of(sims: Iterable[SimResult]) -> list[FailureGroup]:
    """The worst groups come first. A finding that is part of another has no group of its own."""
    worn: Counter[str] = Counter()
    places: dict[tuple[str, str, str], list[tuple[str, FindingFamily]]] = {}
    for sim in sims:
        worn.update(sim.garments)
        for family in sim.finding_families:
            place = family.lead["garment"], family.lead["kind"], family.lead["region"]
            places.setdefault(place, []).append((sim.id, family))
    groups = []
    for place, members in places.items():
        ids, families = zip(*sorted(members, key=lambda member: -member[1].severity), strict=True)
        call = Counter(family.lead["call"] for family in families).most_common(1)[0][0]
        groups.append(FailureGroup(*place, list(ids), worn[place[0]], call, families[0].severity))
    return sorted(groups, key=lambda group: (-group.severity, -len(group.sims)))
