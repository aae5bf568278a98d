from pathlib import Path

import numpy as np
import pytest
import yaml

from farm.job.sim_settings import merged
from farm.run.repair import MOST_RETRIES, Attempt, next_attempt
from farm.store.records import CauseRecord, Finding, Repair, SimRecord
from tests.farm.scenes import drapefarm, read_pc2, sims_of, spiked, still, write_pc2

FINER = Repair(name="finer steps", changes={"solver": {"quality": "final"}})
WIDER = Repair(name="wider body gap", changes={"solver": {"body": {"gap": 0.012}}})
BOTH = {"solver": {"quality": "final", "body": {"gap": 0.012}}}


def failure(*repairs, over=2.0, cause=None, frames=96):
    """A record with a finding for each repair."""
    fields = {"kind": "pop", "value": over, "limit": 1.0, "cause": cause and CauseRecord.model_construct(kind=cause)}
    findings = [Finding.model_construct(**fields, repair=repair) for repair in repairs]
    return SimRecord.model_construct(frames=frames, findings=findings)


def tried(*records):
    """The changes of the attempts that follow, where each fails as the next of these records does."""
    attempts, steps = [], [(None, {})]
    for record in records:
        attempts.append(Attempt(*steps[-1], record))
        if (step := next_attempt(attempts)) is None:
            break
        steps.append(step)
    return [changes for _, changes in steps[1:]]


def test_only_what_cured_an_experiment_is_tried():
    assert tried(failure(None)) == []
    assert tried(*[failure(FINER)] * 3) == [FINER.changes]


def test_the_cures_of_several_findings_are_tried_together_and_then_alone():
    assert tried(*[failure(FINER, WIDER)] * 5) == [BOTH, FINER.changes, WIDER.changes]


def test_a_garment_that_is_too_tight_is_not_tried_again():
    assert tried(failure(None, FINER, cause="tight")) == []


def test_a_change_that_helped_is_kept_and_one_that_did_harm_is_dropped():
    assert tried(failure(FINER), failure(WIDER, over=1.5)) == [FINER.changes, BOTH]
    assert tried(failure(FINER), failure(WIDER, frames=3)) == [FINER.changes]


def test_the_attempts_end():
    better = (failure(Repair(name="", changes={"solver": {"substeps": at}}), over=20 - at) for at in range(1, 10))
    assert len(tried(*better)) == MOST_RETRIES


@pytest.mark.parametrize("kind", ["shot", "stability"])
def test_the_printed_yaml_gives_the_same_cure(job, simulate, kind):
    write_pc2(job.parent / "sway.pc2", spiked())
    data = yaml.safe_load(job.read_text()) | {"repair": True}
    if kind == "stability":
        data["stability"] = {"clips": ["sway.pc2"], "preroll": data.pop("shots")["sway"]["preroll"]}
    job.write_text(yaml.safe_dump(data))
    (sim,) = simulate().values()
    assert (sim.status, sim.findings) == ("repaired", [])
    assert [(each["rung"], each["status"]) for each in sim.attempts] == [(None, "failed"), ("filter spikes", "passed")]
    assert sim.cpu_seconds == pytest.approx(sum(attempt["cpu_seconds"] for attempt in sim.attempts), abs=0.002)
    assert [(again.status, again.reused) for again in simulate().values()] == [("repaired", True)]

    job.write_text(yaml.safe_dump(merged(data, yaml.safe_load(sim.fix), {"repair": False})))
    (fixed,) = simulate(out="fresh").values()
    assert (fixed.status, fixed.attempts) == ("passed", [])
    assert [*map(Path.read_bytes, fixed.files)] == [*map(Path.read_bytes, sim.files)]


def test_shots_are_repaired_unless_told_not_to_and_stability_sims_only_when_asked(job, simulate):
    write_pc2(job.parent / "sway.pc2", spiked())
    stability = "stability={clips: sway.pc2, preroll: {blend: 2, settle: 2}}"

    def statuses(*overrides):
        return [sim.status for sim in simulate(stability, *overrides).values()]

    assert statuses("repair=") == ["failed", "repaired"]
    assert statuses("repair=false") == ["failed", "failed"]
    assert statuses("stability.repair=true") == ["repaired", "failed"]


def test_a_sim_that_nothing_cures_is_shown_as_the_job_has_it(simulate):
    plain = simulate("garments.skirt.fabric.density=3000")["sway/form"]
    tried = simulate("garments.skirt.fabric.density=3000", "repair=true")["sway/form"]
    assert (tried.status, tried.fix, tried.findings, tried.caches) == ("failed", None, plain.findings, plain.caches)
    assert tried.attempts == []


def test_a_sim_whose_repair_fails_is_shown_as_the_job_has_it(job, simulate):
    """Filtering cures the spike, but the skirt later breaks a limit that nothing lets it keep."""
    write_pc2(job.parent / "sway.pc2", np.concatenate([spiked(), still(16)]))
    keys = "output.previews=false", "checks={slip: {37: 0.1, 38: 1.0e-12}}"
    plain, again = (simulate(*keys, f"repair={wanted}")["sway/form"] for wanted in ("false", "true"))
    assert (again.status, again.fix, again.findings, again.caches) == ("failed", None, plain.findings, plain.caches)
    assert [(each["rung"], each["status"]) for each in again.attempts] == [
        (None, "failed"),
        ("filter spikes", "failed"),
    ]


def test_the_command_shows_the_cure_and_exits_with_0(job):
    write_pc2(job.parent / "sway.pc2", spiked())
    done = drapefarm("sim", job, "--out", job.parent / "out", "--set", "repair=true")
    assert done.returncode == 0
    for words in ("repaired", "call animation", "out of place for one frame", "despike: true"):
        assert words in done.stdout
    again = drapefarm("sim", job, "--out", job.parent / "out", "--set", "repair=true", "--json")
    assert sims_of(again)["sway/form"]["status"] == "repaired"


def test_cloth_passes_through_a_region_that_it_ignores(job, simulate):
    """The mannequin's legs swing through a skirt that ignores them, and neither push it nor count as poking through."""
    walking = (
        "garments.skirt.mesh=${DEMO_ASSETS}/garments/slim_skirt.obj",
        "characters.form.body=${DEMO_ASSETS}/bodies/slim.glb",
        "shots.sway={frames: 1-8, cast: {form: {animation: '${DEMO_ASSETS}/mocap/run.bvh'}}}",
        "solver.quality=draft",
    )
    legs = "solver.ignore=[left_thigh, right_thigh, left_shin, right_shin]"
    pushed, hanging = (simulate(*walking, *more)["sway/form"] for more in ([], [legs]))
    assert "poke_through" not in [finding["kind"] for finding in hanging.findings]
    assert "show_through" in [remark["kind"] for remark in hanging.remarks]
    hems = [read_pc2(sim.caches["skirt"]["pc2"])[:, :, 1] for sim in (pushed, hanging)]
    assert np.abs(hems[0] - hems[1]).max() > 0.05


def test_ignoring_what_a_body_lacks_is_a_warning_and_all_of_it_an_error(job, simulate):
    write_pc2(job.parent / "sway.pc2", still(2))
    assert "has no left_hand to ignore" in simulate("solver.ignore=left_hand")["sway/form"].warnings[0]
    assert "leaves nothing" in simulate("solver.ignore=body")["sway/form"].message
