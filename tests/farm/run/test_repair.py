from pathlib import Path

import numpy as np
import pytest
import yaml

from farm.job.sim_settings import SimSettings, merged
from farm.run.repair import LADDERS, MOST_RETRIES, Attempt, next_attempt
from farm.store.records import CauseRecord, Finding, SimRecord
from tests.farm.scenes import drapefarm, read_pc2, sims_of, spiked, still, write_pc2


def failure(kind, region="pelvis", frame=50, over=2.0, cause=None, frames=96):
    cause = cause and CauseRecord.model_construct(kind=cause)
    finding = Finding.model_construct(kind=kind, region=region, frame=frame, value=over, limit=1.0, cause=cause)
    return SimRecord.model_construct(frames=frames, findings=[finding], remarks=[])


def climb(*records, layers=1, **direction):
    """The attempts that follow, where each fails as the next of these records does."""
    attempts, step = [], (None, {})
    for record in records:
        attempts.append(Attempt(*step, record))
        if (step := next_attempt(SimSettings(**direction), attempts, 24, 1, layers)) is None:
            return [attempt.changes for attempt in attempts[1:]]
    return [*(attempt.changes for attempt in attempts[1:]), step[1]]


def test_no_attempt_lets_a_hand_through_the_cloth():
    for kind in LADDERS:
        assert not any("ignore" in each.get("solver", {}) for each in climb(*[failure(kind, "left_hand")] * 9))


def test_what_cured_the_experiment_is_tried_first():
    assert climb(failure("pop")) == [{"solver": {"body": {"gap": 0.012}}}]
    assert climb(failure("pop", cause="unconverged")) == [{"solver": {"quality": "final"}}]


def test_a_garment_that_is_too_tight_is_not_tried_again():
    assert climb(failure("stretch", cause="tight")) == []


def test_the_gap_is_widened_from_the_one_that_the_layers_had():
    assert climb(failure("pop"), layers=3) == [{"solver": {"body": {"gap": 0.036}}}]
    widened = climb(*(failure("poke_through", over=over) for over in (4, 3, 2)), layers=2)
    assert [each["solver"]["body"]["gap"] for each in widened] == [0.024, 0.024, 0.036]


def test_a_longer_preroll_is_only_for_trouble_at_the_start():
    assert climb(failure("tangle", frame=2)) == [{"preroll": {"blend": 30, "settle": 20}}]
    assert climb(failure("tangle", frame=60)) == [{"solver": {"quality": "final"}}]


def test_finer_steps_go_on_from_any_quality():
    assert climb(failure("explode"), solver={"quality": "draft"}) == [{"solver": {"quality": "normal"}}]
    assert climb(failure("explode"), solver={"quality": "final"}) == [{"solver": {"substeps": 30}}]


def test_a_change_that_helped_is_kept_and_one_that_did_harm_is_dropped():
    gap, fine = {"body": {"gap": 0.012}}, {"quality": "final"}
    assert climb(failure("pop"), failure("pop", over=1.5))[1] == {"solver": gap | fine}
    assert climb(failure("pop"), failure("explode", frames=3))[1] == {"solver": fine}


def test_the_ladder_ends():
    assert len(climb(*[failure("poke_through", "left_foot", frame=1)] * 20)) == MOST_RETRIES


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
    assert [attempt["status"] for attempt in tried.attempts] in (["failed"] * 4, ["failed"] * 5)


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
