import json
import shutil

import pytest

import rigs
from farm.errors import FarmError, JobError
from farm.job.reader import read_job
from farm.plan.planner import plan_job
from farm.plan.sim_digests import digests_of
from farm.plan.stages import ClothStage
from farm.results.history import History
from farm.run.run_state import Run
from farm.store import code_version
from farm.store.file_digests import FileDigests
from farm.store.input_file import InputFile
from farm.store.result_store import Store


def plan(job, *overrides, only=(), **variables):
    return {sim.id: sim for sim in plan_job(read_job(job, overrides, variables), only)}


def keys_of(job, *overrides):
    stage = plan(job, *overrides)["sway/form"].stage
    return stage.body.key, stage.key


def library(job, *names):
    for name in names:
        (job.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (job.parent / name).write_text(name)


def test_clips_of_one_name_are_distinct_sims(job):
    library(job, "mocap/a/walk.bvh", "mocap/b/walk.bvh", "mocap/b/Run Fast.BVH", "mocap/notes.txt")
    sims = plan(job, "shots=", "stability.clips=[mocap/**/*.bvh, mocap/a/../a/walk.bvh]")
    assert list(sims) == ["stability/form/a/walk", "stability/form/Run Fast", "stability/form/b/walk"]
    assert len({sim.stage.key for sim in sims.values()}) == 3


def test_a_pattern_that_matches_nothing_is_an_error_of_the_job(job):
    job.write_text(job.read_text() + "stability:\n  clips:\n    - mocap/*.bvh\n")
    with pytest.raises(JobError, match=r"line 20: stability.clips\[0\]: no file matches"):
        plan(job)


def test_variables_backslashes_and_brackets_in_paths(job):
    library(job, "take [2]/walk.bvh")
    sims = plan(job, r"stability.clips=${TAKE}\walk.bvh", TAKE="take [2]")
    assert sims["stability/form/walk"].stage.body.animation.path == job.parent / "take [2]" / "walk.bvh"
    with pytest.raises(JobError, match="export TAKE"):
        plan(job, "garments.skirt.mesh=${TAKE}/skirt.obj")


def test_a_missing_file_spoils_only_its_own_sims(job):
    sims = plan(job, "shots.lost.cast.form.animation=lost.pc2")
    assert sims["sway/form"].stage
    assert "lost.pc2: cannot be read" in sims["lost/form"].problem


def test_only(job):
    second = "shots.other.cast.form.animation=sway.pc2"
    assert list(plan(job, second, only=["oth*"])) == ["other/form"]
    with pytest.raises(JobError, match="did you mean 'other/form'"):
        plan(job, second, only=["other/from"])


@pytest.mark.parametrize(
    ("override", "same_body"),
    [
        ("garments.skirt.fabric.bend=1e-3", True),
        ("garments.skirt.units=cm", True),
        ("garments.skirt.constraints.0.where.top=0.2", True),
        ("solver.quality=draft", True),
        ("output.caches=[usd]", True),
        ("shots.sway.frames={first: 1001}", True),
        ("shots.sway.frames=1-4", False),
        ("shots.sway.preroll.settle=3", False),
        ("characters.form.up=z", False),
        ("solver.body.gap=0.02", False),
        ("fps=30", False),
    ],
)
def test_a_setting_changes_the_keys_of_the_stages_that_it_shapes(job, override, same_body):
    (body, sim), (new_body, new_sim) = keys_of(job), keys_of(job, override)
    assert new_sim != sim
    assert (new_body == body) == same_body


@pytest.mark.parametrize(("garments", "gap"), [(1, 0.008), (2, 0.016), (3, 0.024), (5, 0.024)])
def test_a_default_gap_follows_the_number_of_layers_and_a_written_one_does_not(job, garments, gap):
    names, body = [f"g{at}" for at in range(garments)], rigs.load_body(job.parent / "form.obj")
    outfit = [*(f"garments.{name}.mesh=skirt.obj" for name in names), f"characters.form.wears={names}"]
    assert plan(job, *outfit)["sway/form"].stage.body.settings_for(body).gap == pytest.approx(gap)
    assert plan(job, *outfit, "solver.body.gap=0.008")["sway/form"].stage.body.settings_for(body).gap == 0.008


def test_keys_follow_contents_and_not_paths(job, tmp_path_factory):
    moved = shutil.copytree(job.parent, tmp_path_factory.mktemp("moved") / "show") / job.name
    body, sim = keys_of(job)
    assert keys_of(moved) == (body, sim)
    (moved.parent / "skirt.obj").write_text("v 0 0 0")
    assert keys_of(moved)[0] == body
    assert keys_of(moved)[1] != sim


def test_the_code_version_follows_every_source_file(tmp_path, monkeypatch):
    monkeypatch.setattr(code_version, "CODE", tmp_path)
    (tmp_path / "package" / "deep").mkdir(parents=True)
    versions = set()
    for text in ("a = 1", "a = 2"):
        (tmp_path / "package" / "deep" / "callee.py").write_text(text)
        versions.add(code_version.source_version.__wrapped__("package"))
    assert len(versions) == 2


def test_a_gltfs_buffer_counts_as_its_contents(tmp_path):
    (tmp_path / "ana.gltf").write_text(json.dumps({"buffers": [{"uri": "ana%20mesh.bin"}]}))
    (tmp_path / "ana mesh.bin").write_bytes(b"one")
    before = InputFile.read(tmp_path / "ana.gltf", FileDigests())
    before.confirm_unchanged()
    (tmp_path / "ana mesh.bin").write_bytes(b"other")
    assert InputFile.read(tmp_path / "ana.gltf", FileDigests()).digest != before.digest
    with pytest.raises(FarmError, match="changed while the job ran"):
        before.confirm_unchanged()


def test_long_sims_start_first_and_those_that_share_a_body_last(job):
    sims = plan(
        job,
        "garments.kilt={mesh: skirt.obj, fabric: wool}",
        "characters.twin={body: form.obj, wears: kilt}",
        "shots.sway.frames=1-2",
        "shots.long={frames: 1-99, cast: {form: {animation: sway.pc2}, twin: {animation: sway.pc2}}}",
    )
    run = Run(read_job(job), list(sims.values()), store := Store(job.parent / "out"), History(store))
    assert [task.name for task in run.tasks] == ["long/form", "sway/form", "long/twin"]


def test_stability_sims_take_settings_by_name_or_by_pattern(job):
    (job.parent / "step.pc2").write_bytes((job.parent / "sway.pc2").read_bytes())
    own = "{form/step: {solver: {quality: final}}, 'form/*': {solver: {quality: draft, thickness: 0.002}}}"
    step, sway, shot = (
        sim.stage.settings for sim in plan_job(read_job(job, ["stability.clips=*.pc2", f"stability.sims={own}"]))
    )
    assert [(each.quality, each.thickness) for each in (step, sway, shot)] == [
        ("final", 0.002),
        ("draft", 0.002),
        ("normal", 0.004),
    ]
    with pytest.raises(JobError, match="matches no sim; did you mean 'form/step'"):
        plan_job(read_job(job, ["stability.clips=*.pc2", "stability.sims={form/stop: {despike: true}}"]))


def test_a_shot_that_follows_on_has_the_inputs_of_the_one_before_and_not_its_code(job, monkeypatch):
    def inputs(*overrides):
        following = "shots.next={start: sway, cast: {form: {animation: sway.pc2}}}"
        stage = plan(job, following, *overrides)["next/form"].stage
        return stage.key, digests_of(stage)["controls"]

    key, digest = inputs()
    assert inputs("shots.sway.solver.quality=draft")[1] != digest
    monkeypatch.setattr(ClothStage, "modules", ("farm.errors",))
    assert (inputs()[0] != key, inputs()[1]) == (True, digest)
