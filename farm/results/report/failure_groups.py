"""A run's findings by garment, kind and region, so that a fault that shows on many clips is one line."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from farm.results.sim_result import FindingFamily, SimResult

NEARLY_ALL, ENOUGH = 0.75, 4  # the share of a garment's sims and their least number, for a fault of the costume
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
    is_costume: bool  # whether the fault is in nearly every sim, on either side of the body

    def call_for(self, finding: Mapping[str, Any]) -> str:
        """Whom to call about one of its findings, given the others."""
        return _call(finding, self.is_costume)

    @property
    def summary(self) -> str:
        where = f"{VERBS.get(self.kind) or f'fails {self.kind} at'} the {self.region.replace('_', ' ')}"
        line = f"{self.garment} {where} in {len(self.sims)} of {self.of} {clips_or_sims(self.sims)}"
        return f"{line}; it does so in nearly all, which points at the costume" if self.is_costume else line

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
    either_side: dict[tuple[str, str, str], set[str]] = {}
    for place, members in places.items():
        either_side.setdefault(_without_side(*place), set()).update(id_ for id_, _ in members)
    groups = []
    for place, members in places.items():
        ids, families = zip(*sorted(members, key=lambda member: -member[1].severity), strict=True)
        is_common = len(either_side[_without_side(*place)]) >= max(NEARLY_ALL * worn[place[0]], ENOUGH)
        call = Counter(_call(family.lead, is_common) for family in families).most_common(1)[0][0]
        is_costume = is_common and call == "tailoring"
        call = call if is_costume else Counter(family.lead["call"] for family in families).most_common(1)[0][0]
        groups.append(FailureGroup(*place, list(ids), worn[place[0]], call, families[0].severity, is_costume))
    return sorted(groups, key=lambda group: (-group.severity, -len(group.sims)))


def clips_or_sims(ids: Iterable[str]) -> str:
    return "clips" if all(id_.startswith("stability/") for id_ in ids) else "sims"


def _without_side(garment: str, kind: str, region: str) -> tuple[str, str, str]:
    return garment, kind, region.removeprefix("left_").removeprefix("right_")


def _call(finding: Mapping[str, Any], is_costume: bool) -> str:
    """Not every clip is at fault. A rig or a setting is shared by them all, so blame on those stands."""
    return "tailoring" if is_costume and finding["call"] in ("animation", "unknown") else str(finding["call"])
