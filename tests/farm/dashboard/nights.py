import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx

from farm.results.report.run_report import Report, run_name
from farm.results.report.writers import save_report
from farm.results.sim_result import SimResult
from farm.store.records import Advice, Ease
from farm.store.result_store import Store
from tests.farm.hosts import started
from tests.farm.scenes import COMMAND

ODD = "<img src=x onerror=alert(1)> é"
IN_DOUBT = "pop of jeans measures 0.021 on frame 5, against a limit of 0.02, but 0.013 in a perturbed rerun"
TWITCH, BROKEN = "stability/form/twitch", "stability/form/broken"


def finding(kind, garment, value, limit, region="pelvis", call="simulation", part_of=None, **more):
    """As release 0.1.0 reported it, without a severity."""
    named = {"kind": kind, "garment": garment, "region": region, "call": call, "part_of": part_of}
    return named | {"value": value, "limit": limit, "frame": 3, "worst_frame": 5, "last_frame": 9} | more


def layered_night():
    """Sims of a shirt over trousers, with several findings on both. The worst finding is only part of a mild one."""
    overlap, tight = ({"kind": "overlap", "message": text} for text in ("the left hand digs into the hip", "too tight"))
    advice = {"message": "2 cm more round the seat cures it", "yaml": "garments:\n  slim_trousers: {ease: 0.02}\n"}
    seat = {"call": "tailoring", "cause": tight, "advice": advice, "evidence": ["eased, it passes"]}
    findings = {
        "crouch": [
            finding("stretch", "slim_trousers", 1.16, 1.12, **seat),
            finding("tangle", "slim_shirt", 1.0, 0.5, "belly", "animation", cause=overlap),
        ],
        "idle": [],
        "kick": [
            finding("tangle", "slim_trousers", 0.6, 0.5, "left_thigh", "rigging"),
            finding("jitter", "slim_trousers", 0.0066, 0.0003, "left_thigh", "rigging", part_of="tangle"),
            finding(
                "pop", "slim_shirt", 0.03, 0.02, "chest", "unknown", evidence=["converged further, it still fails"]
            ),
        ],
        "sit": [
            finding("stretch", "slim_trousers", 1.48, 1.12, call="animation", cause=overlap),
            finding("poke_through", "slim_trousers", 0.75, 0.25, call="animation", part_of="stretch"),
            finding("tangle", "slim_trousers", 0.55, 0.5, call="animation", part_of="stretch"),
        ],
        "squat": [finding("stretch", "slim_trousers", 1.3, 1.12, **seat)],
    }
    plain = {"garments": ["slim_trousers", "slim_shirt"], "frames": 12}
    return [
        SimResult.from_plain(
            plain | {"id": f"stability/ana/{clip}", "status": "failed" if found else "passed", "findings": found}
        )
        for clip, found in findings.items()
    ]


def clip(name, findings, **more):
    status = "failed" if findings else "passed"
    plain = {"id": f"stability/ana/{name}", "status": status, "findings": findings, "garments": ["jeans"]}
    return SimResult.from_plain(plain | more)


def tight_night():
    """Jeans that are too tight in five clips, one of them far more than the others, and two marginal verdicts."""

    def tight(share, regions, **girths):
        alterations = [{"where": {"top": 0.1}}, {"where": {"region": regions}, "weft": [1 + share] * 2}]
        job, ease = {"garments": {"jeans": {"alterations": alterations}}}, Ease(share=share, girths=girths)
        advice = Advice.with_yaml(f"Give jeans {ease.in_words}.", job, ease).model_dump()
        cause = {"kind": "tight", "message": "jeans is too tight", "region": regions[0]}
        return [finding("stretch", "jeans", 1.12 + share, 1.12, regions[0], "tailoring", cause=cause, advice=advice)]

    return [
        clip("bend", tight(0.04, ["pelvis"], seat=1.0)),
        clip("kick", tight(0.08, ["left_thigh", "right_thigh"], thighs=0.5)),
        clip("sit", tight(0.08, ["pelvis"], seat=1.0)),
        clip("spin", [finding("pop", "jeans", 0.021, 0.02)], marginal=IN_DOUBT),
        clip("split", tight(0.32, ["left_shin", "right_shin"], calves=0.3)),
        clip("squat", tight(0.04, ["pelvis"], seat=1.0)),
        clip("walk", [], marginal=IN_DOUBT),
    ]


def report_of(sims, folder):
    return Report(run_name(now := datetime.now(UTC)), folder / "job.yaml", now, sims)


def varied_casts(folder, shots):
    """A folder with the report of shots that each have a lead and two extras of their own. Every tenth lead is lost."""
    sims = [
        SimResult(f"sq{at:04}/{name}", *(("error", "no such file") if name == "ana" and not at % 10 else ("passed",)))
        for at in range(shots)
        for name in ("ana", f"guard{at}", f"extra{at}")
    ]
    save_report(report_of(sims, folder), store := Store(folder))
    return store


@contextmanager
def served(results, *options, **environment):
    """The real command; yields the address that it prints."""
    with started(
        *COMMAND, "dashboard", results, "--port=0", *options, env=environment, stdout=subprocess.PIPE
    ) as server:
        yield server.stdout.readline().split()[-1]


@contextmanager
def visited(results, *options):
    """A client that has opened the printed address, as a browser would."""
    with (
        served(results, *options) as address,
        httpx.Client(base_url=address.partition("?")[0], trust_env=False, timeout=60) as web,
    ):
        web.get(address).raise_for_status()
        yield web
