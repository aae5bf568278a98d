"""A night of outfits: whom its failures call, whether the advice cures them, what blame costs, and how steady it is."""

import copy
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml

from benchmarks.outfits import OUTFITS, job_of
from benchmarks.tables import table
from farm.job.fabric import presets
from farm.job.sim_settings import merged
from farm.results.report.gathered_advice import gathered_advice
from farm.results.sim_result import SimResult
from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.records import SimRecord
from farm.store.result_store import Store

# Trousers that were cut for a knit, and so are too tight in some poses.
WOVEN = {"slim_woven": ("slim", {"trousers": "cotton"}), "heavy_woven": ("heavy", {"trousers": "denim"})}
FAILING = 0.1  # of a night's sims, for the cost of blame
HEAVIER = 1.0001
GLITCHES = ("spike", "cut", "teleport")


def report(data: Path | None, outfits: Sequence[str], clips: Sequence[str], frames: int, keep: Path | None) -> str:
    """`outfits` and `clips` are patterns of names. The results are left in `keep`, if that is given."""
    job = job_of(OUTFITS | WOVEN, data and data.resolve(), frames) | {"output": {"previews": False}}
    only = [f"stability/{outfit}/{clip}" for outfit in outfits for clip in clips]
    with tempfile.TemporaryDirectory() as scratch:
        (folder := keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        sims = _simulated(job, only, folder)
        parts = _calls(sims), _cost(sims, folder), _advice(job, sims, folder)
        return "\n\n".join([*parts, _steadiness(sims, _simulated(_heavier(job), only, folder))])


def _simulated(job: dict[str, Any], only: Sequence[str], folder: Path) -> list[SimResult]:
    (folder / "job.yaml").write_text(json.dumps(job, indent=1))
    request = Request(folder / "job.yaml", Store(folder / "results"), only)
    sims = list(run_request(request, run_locally, lambda _: None).sims)
    if errors := [f"{sim.id}: {sim.message}" for sim in sims if sim.status == "error"]:
        raise SystemExit("\n".join(errors))
    return sims


def _calls(sims: Sequence[SimResult]) -> str:
    failed = [sim for sim in sims if sim.findings]
    leads = {sim.id: sim.finding_families[0].lead for sim in failed}
    causes = Counter((each["call"], each["cause"]["kind"] if each["cause"] else "") for each in leads.values())
    sound = [sim for sim in failed if not any(each["kind"] in GLITCHES for each in sim.remarks)]
    called = sum(any(each["call"] == "animation" for each in sim.findings) for sim in sound)
    rows = [[*cause, str(count)] for cause, count in causes.most_common()]
    return (
        f"{table(['Call', 'Cause of the worst finding', 'Sims'], rows)}\n\n{len(failed)} of {len(sims)} sims fail. "
        f"Of the {len(sound)} on clips without a glitch, {called} have a finding that calls animation."
    )


def _cost(sims: Sequence[SimResult], folder: Path) -> str:
    records = [record for sim in sims if (record := SimRecord.find(Store(folder / "results"), "sim", str(sim.key)))]
    failed, passed = ([each for each in records if bool(each.findings) == fails] for fails in (True, False))
    if not (failed and passed):
        return "The cost of blame needs a sim that fails and one that passes."
    blame, whole = (
        [fmean(getattr(each, name) for each in some) for some in (failed, passed)]
        for name in ("blame_seconds", "cpu_seconds")
    )
    added, total = (FAILING * of_failed + (1 - FAILING) * of_passed for of_failed, of_passed in (blame, whole))
    of_failed, of_passed = (100 * own / (both - own) for own, both in zip(blame, whole, strict=True))
    return (
        f"Reruns add {of_failed:.0f} % to the sims that fail and {of_passed:.1f} % to those that pass, and so "
        f"{100 * added / (total - added):.0f} % to a night in which a tenth fail."
    )


def _advice(job: dict[str, Any], sims: Sequence[SimResult], folder: Path) -> str:
    def passes(id_: str, texts: Sequence[str]) -> bool:
        return _simulated(merged(job, *map(yaml.safe_load, texts)), [id_], folder)[0].status == "passed"

    own = []
    for sim in sims:
        if texts := [each["advice"]["yaml"] for each in sim.worst_first if each["advice"] and each["advice"]["yaml"]]:
            own.append(passes(sim.id, texts[::-1]))
    lines = [f"{len(own)} sims have advice with YAML, and with it {sum(own)} of them pass."]
    for each in gathered_advice(sims):
        if each.yaml:
            lines.append(f"- {each.summary} With it {sum(passes(id_, [each.yaml]) for id_ in each.sims)} of them pass.")
    return "\n".join(lines)


def _heavier(job: dict[str, Any]) -> dict[str, Any]:
    job = copy.deepcopy(job)
    for garment in job["garments"].values():
        garment["fabric"] = {"preset": garment["fabric"], "density": HEAVIER * presets()[garment["fabric"]]["density"]}
    return job


def _steadiness(sims: Sequence[SimResult], heavier: Sequence[SimResult]) -> str:
    changed = [pair for pair in zip(sims, heavier, strict=True) if pair[0].status != pair[1].status]
    unmarked = sum(not (before.marginal or after.marginal) for before, after in changed)
    marginal = Counter(sim.status for sim in (*sims, *heavier) if sim.marginal)
    return (
        f"With density raised by 0.01 %, {len(changed)} of {len(sims)} verdicts change, and {unmarked} of those are "
        f"marginal in neither run. Of both runs' verdicts, {marginal['passed']} passes and {marginal['failed']} "
        "failures are marginal."
    )
