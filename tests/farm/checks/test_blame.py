import numpy as np
import pytest

from farm.checks.blame.show_through import ShowThroughRemarks
from farm.checks.check_set import CheckSet
from farm.checks.scene import CheckedScene
from farm.checks.subject import GarmentAtRest
from farm.frame import Frame
from farm.job.fabric import FabricSection
from farm.plan.resolve import fabric_of
from farm.store.demo_assets import cached_demo_assets
from rigs import Pose
from solver import Garment
from tests.farm.scenes import Form, dress_form, read_pc2, skirt, still, sway, write_obj, write_pc2

BALL = (dress_form()[0] - [0, 0.85, 0]) * [0.6, 0.09, 0.6]  # a drum, 7 cm in radius
MANNEQUIN = (
    "garments.skirt.mesh=${DEMO_ASSETS}/garments/slim_skirt.obj",
    "characters.form.body=${DEMO_ASSETS}/bodies/slim.glb",
    "shots.sway={frames: 101-116, preroll: {blend: 6, settle: 2}, cast: {form: {animation: walk.bvh}}}",
    "solver.quality=draft",
)


def test_a_teleport_carries_the_cloth_along_and_is_the_animations_fault(simulate, job):
    write_pc2(job.parent / "sway.pc2", motion := sway(24))
    plain = read_pc2(simulate()["sway/form"].caches["skirt"]["pc2"])
    motion[12:], plain[12:] = (points[12:] * [-1, 1, -1] + [10, 0, 0] for points in (motion, plain))
    write_pc2(job.parent / "sway.pc2", motion)
    sim = simulate("output.body=true", "shots.sway.frames={first: 1001}")["sway/form"]
    (remark,) = sim.remarks
    assert (sim.status, remark["kind"], remark["frame"], remark["call"]) == ("passed", "teleport", 1013, "animation")
    np.testing.assert_allclose(read_pc2(sim.caches["skirt"]["pc2"]), plain, atol=0.03)
    np.testing.assert_allclose(read_pc2(sim.body["pc2"]), motion, atol=1e-4)


def test_cloth_that_another_program_left_behind_is_blamed_on_the_teleport(simulate, job):
    motion = still(20)
    motion[12:, :, 0] += 10
    write_pc2(job.parent / "sway.pc2", motion)
    write_pc2(job.parent / "external.pc2", np.repeat(skirt()[0][None], 20, axis=0))
    (finding,) = simulate("shots.sway.cast.form.check.skirt=external.pc2")["sway/form"].findings
    assert (finding["kind"], finding["frame"], finding["cause"]["kind"]) == ("explode", 13, "teleport")


def test_a_spike_in_a_clip_is_reported_with_its_joint(simulate, job):
    header, motion = (cached_demo_assets() / "mocap/walk.bvh").read_text().split("Frame Time:")
    interval, *rows = motion.splitlines()
    values, before = np.loadtxt(rows), header.partition("LeftForeArm")[0]
    column = sum(int(line.split()[1]) for line in before.splitlines() if "CHANNELS" in line)
    values[round(10 / 24 / float(interval)), column : column + 3] += 80
    (job.parent / "walk.bvh").write_text(
        f"{header}Frame Time:{interval}\n" + "\n".join(" ".join(map(str, row)) for row in values)
    )
    (spike,) = (remark for remark in simulate(*MANNEQUIN)["sway/form"].remarks if remark["kind"] == "spike")
    assert (spike["joint"], spike["region"]) == ("LeftForeArm", "left_hand")
    assert spike["frame"] in (110, 111)


def test_a_checked_garment_that_starts_wrong_is_tailorings_fault(simulate, job):
    write_obj(job.parent / "skirt.obj", *skirt(hem=0.115))
    write_pc2(job.parent / "sway.pc2", still(8))
    write_pc2(job.parent / "skirt.pc2", np.array([skirt(hem=0.115)[0]] * 8))
    (finding,) = simulate("shots.sway.cast.form.check.skirt=skirt.pc2")["sway/form"].findings
    assert (finding["call"], finding["cause"]["kind"]) == ("tailoring", "starts_inside")

    write_obj(job.parent / "skirt.obj", *skirt())
    write_obj(job.parent / "apron.obj", *skirt(0.16, 0.15))
    write_pc2(job.parent / "skirt.pc2", np.array([skirt()[0]] * 8))
    write_pc2(job.parent / "apron.pc2", np.array([skirt(0.16, 0.15)[0]] * 8))
    checked = "shots.sway.cast.form.check={skirt: skirt.pc2, apron: apron.pc2}"
    sim = simulate("garments.apron.mesh=apron.obj", "characters.form.wears=[skirt, apron]", checked)["sway/form"]
    crossed = [remark["garment"] for remark in sim.remarks if remark["kind"] == "starts_crossed"]
    assert crossed == ["skirt", "apron"]


@pytest.fixture
def pressed(job):
    """A drum that the animation pushes deep into the form, through a snug skirt."""
    points, triangles = dress_form()
    reach = np.interp(np.arange(16), [0, 10], [0.3, 0.11])
    motion = np.array([np.vstack([points, BALL + np.array([0, 0.8, z])]) for z in reach])
    write_obj(job.parent / "form.obj", motion[0], np.vstack([triangles, triangles + len(points)]))
    write_obj(job.parent / "skirt.obj", *skirt(0.125, 0.125))
    write_pc2(job.parent / "sway.pc2", motion)


@pytest.mark.usefixtures("pressed")
def test_cloth_hidden_in_an_overlap_does_not_fail_but_the_overlap_is_remarked_on(simulate, job):
    write_pc2(job.parent / "external.pc2", np.repeat(skirt(0.125, 0.125)[0][None], 16, axis=0))
    sim = simulate("shots.sway.cast.form.check.skirt=external.pc2", "shots.sway.frames=1-16")["sway/form"]
    (overlap,) = (remark for remark in sim.remarks if remark["kind"] == "overlap")
    assert overlap["value"] == pytest.approx(0.09, abs=0.02)
    assert all(finding["last_frame"] < 9 for finding in sim.findings)  # before it reaches the form, the drum is in view


def test_skin_in_front_of_cloth_that_lies_on_the_cleaned_body_is_a_remark():
    points, triangles = dress_form()
    body = Form(points, triangles, 1.7, np.zeros(len(points), int))
    cloth, faces = skirt()
    garment = Garment(points=cloth, triangles=faces, fabric=fabric_of(FabricSection()))
    bulging = points * np.where(np.abs(points[:, 1:2] - 0.9) < 0.06, [1.4, 1, 1.4], 1)
    for simulated in (True, False):
        scene = CheckedScene(
            body, {"skirt": GarmentAtRest(garment, np.arange(len(cloth)), {})}, fps=24, simulated=simulated
        )
        checks, watcher = CheckSet(scene), ShowThroughRemarks(scene, scene.subjects[0])
        for number in range(1, 9):
            frame = Frame(number, Pose(bulging if number > 3 else points, points.copy), points, cloth)
            checks.watch(frame)
            watcher.watch(frame)
        (remark,) = (each.record() for each in watcher.remarks)
        assert (checks.defects, remark.kind, remark.frame) == ([], "show_through", 7)
        assert 15 < remark.value < 35
        assert np.abs(cloth[remark.vertices, 1] - 0.9).max() < 0.08
