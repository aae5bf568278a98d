"""Advice that several sims of one garment share, as one change to make."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median_high
from typing import Any, NamedTuple

import yaml

from farm.results.report.failure_groups import clips_or_sims
from farm.results.sim_result import SimResult, by_severity
from farm.store.records import Advice, Ease

_Findings = dict[str, list[dict[str, Any]]]  # a garment's leading findings, by sim


class GatheredAdvice(NamedTuple):
    garment: str
    call: str
    message: str
    yaml: str | None
    sims: list[str]  # in which it cured the garment's failures, the worst first
    of: int  # sims in which the garment fails

    @property
    def summary(self) -> str:
        cured = f"{len(self.sims)} of the {self.of} {clips_or_sims(self.sims)} in which {self.garment} fails"
        return f"{self.message} On the frames that were tried, that cures {cured}."

    def plain(self) -> dict[str, Any]:
        return {"summary": self.summary, **self._asdict()}


def gathered_advice(sims: Iterable[SimResult]) -> list[GatheredAdvice]:
    """What cures most sims comes first. Advice on the animation is for one clip, and is not gathered."""
    garments: dict[str, _Findings] = {}
    for sim in by_severity(sim for sim in sims if sim.first_findings):
        for lead, _ in sim.finding_families:
            garments.setdefault(lead["garment"], {}).setdefault(sim.id, []).append(lead)
    found = (each for garment, failing in garments.items() for each in _of_garment(garment, failing))
    return sorted((each for each in found if len(each.sims) > 1), key=lambda each: -len(each.sims))


def _of_garment(garment: str, failing: _Findings) -> Iterator[GatheredAdvice]:
    alike: dict[tuple[str, str], _Findings] = {}
    for id_, findings in failing.items():
        if len(remedies := set(map(_remedy, findings))) == 1 and (remedy := remedies.pop()):
            alike.setdefault(remedy, {})[id_] = findings
    for (call, _), cured in alike.items():
        id_, (worst, *_) = next(iter(cured.items()))
        advice = Advice.model_validate(worst["advice"])
        if advice.ease:
            cured, advice = _one_alteration(garment, cured)
        message = advice.message if advice.yaml else f"{advice.message} That pose is in {id_}."
        yield GatheredAdvice(garment, call, message, advice.yaml, list(cured), len(failing))


def _remedy(finding: dict[str, Any]) -> tuple[str, str] | None:
    """It is equal for findings that one change cures."""
    if not (advice := finding["advice"]) or finding["call"] == "animation":
        return None
    return finding["call"], "ease" if advice.get("ease") else advice["yaml"] or finding["cause"]["region"]


def _one_alteration(garment: str, tight: _Findings) -> tuple[_Findings, Advice]:
    """The sims' median ease at all of their places, and those that need no more. The most would leave slack."""
    needs = {id_: max(each["advice"]["ease"]["share"] for each in findings) for id_, findings in tight.items()}
    share = median_high(needs.values())
    cured = {id_: findings for id_, findings in tight.items() if needs[id_] <= share}
    advice = sorted((each["advice"] for own in cured.values() for each in own), key=lambda each: each["ease"]["share"])
    jobs = [yaml.safe_load(each["yaml"]) for each in advice]
    regions = dict.fromkeys(region for job in jobs for region in _added(job)["region"])
    _added(jobs[-1])["region"] = list(regions)
    ease = Ease(share=share, girths=_girths([each["ease"]["girths"] for each in advice]))
    return cured, Advice.with_yaml(f"Give {garment} {ease.in_words}.", jobs[-1], ease)


def _added(job: dict[str, Any]) -> Any:
    """The `where` of the alteration that an advice's YAML adds."""
    (garment,) = job["garments"].values()
    return garment["alterations"][-1]["where"]


def _girths(measured: Sequence[dict[str, float | None]]) -> dict[str, float | None]:
    return {place: girth for girths in measured for place, girth in girths.items()}
