"""Starts, cuts, characters together, layers and wedges."""

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from farm.dashboard.access import Access
from farm.dashboard.export import export
from farm.dashboard.server import create_app
from farm.errors import Stopped
from farm.job.reader import read_job
from farm.plan.planner import plan_job
from farm.sim.pipeline import run_sim
from farm.store.result_store import Store
from tests.farm.scenes import (
    NO_PREROLL,
    dress_form,
    read_pc2,
    skirt,
    sliding,
    still,
    sway,
    turned,
    write_obj,
    write_pc2,
)

NEXT = "shots.next={start: sway, cast: {form: {animation: next.pc2}}}"
COAT = (
    "garments.coat={mesh: coat.obj, fabric: denim, constraints: {type: pin, where: {top: 0.012}}}",
    "characters.form.wears=[coat, skirt]",
)
SIDEWAYS = {"gravity": [0, -5, -9]}


def bent(points, by):
    return points + np.maximum(points[..., 1:2] - 0.5, 0) ** 2 * [by, 0, 0]


@pytest.fixture(autouse=True)
def coat(job):
    write_obj(job.parent / "coat.obj", *skirt(0.14, 0.2))


@pytest.mark.parametrize("elsewhere", [0, 7])
def test_a_shot_follows_on_as_if_there_were_no_join(shoot, job, elsewhere):
    motion = sway(16, reach=0.08)
    whole = shoot(motion).cloth
    write_pc2(job.parent / "next.pc2", motion[5:] + np.array([elsewhere, 0, 0]))
    second = shoot(motion[:5], NEXT, id="next/form").cloth - [elsewhere, 0, 0]
    is_rerun = shoot(motion[:5], NEXT, "shots.next.start=", id="next/form").cloth - [elsewhere, 0, 0]
    assert np.abs(second - whole[5:])[:6].mean() < np.abs(is_rerun - whole[5:])[:6].mean() / 8


def test_a_shot_that_starts_in_another_pose_is_blended_to_it(shoot, job):
    write_pc2(job.parent / "next.pc2", turned(bent(still(4), 0.5), 2))
    shot = shoot(4, NEXT, id="next/form")
    assert shot.sim.status == "passed"
    np.testing.assert_allclose(shot.cloth[0, -28:].mean(axis=0), turned(np.array([0.125, 1, 0]), 2), atol=0.02)


def test_the_shot_before_is_run_first_and_its_faults_are_passed_on(shoot, job):
    write_pc2(job.parent / "next.pc2", still(4))
    assert [sim.id for sim in plan_job(read_job(job, [NEXT]), ["next/*"])] == ["sway/form", "next/form"]
    first, heavier = (shoot(4, NEXT, id="next/form", time_scale=scale).sim for scale in (1, 2))
    assert first.key != heavier.key
    assert shoot(4, NEXT, id="next/form").sim.reused
    broken = shoot(4, NEXT, "shots.sway.frames=1-99", id="next/form").sim
    assert (broken.status, broken.message.split(",")[0]) == ("error", "it starts from sway/form")


@pytest.mark.parametrize("fits", ["rest_pose", "first_frame"])
def test_a_sim_starts_from_a_saved_pose(shoot, job, fits):
    points, triangles = skirt()
    pose, place = turned(points, 0.05) + (1 - points[:, 1:2]) * [0.1, 0, 0], np.array([3, 0, 0])
    write_obj(job.parent / "pose.obj", pose + place * (fits == "first_frame"), triangles)
    cloth = shoot(still(2) + place, NO_PREROLL, start={"pose": {"skirt": "pose.obj"}, "fits": fits}).cloth
    np.testing.assert_allclose(cloth[0], pose + place, atol=1e-4)


def test_cloth_is_carried_across_a_cut(shoot):
    motion = still(16)
    motion[8:] = turned(bent(motion[8:], 0.9), 1) + np.array([2, 0, 0])
    shot = shoot(motion, cuts=9, preroll={"blend": 10, "settle": 10})
    assert (shot.sim.status, len(shot.cloth), shot.sim.remarks) == ("passed", 16, [])
    assert np.abs(np.diff(shot.cloth[8:], axis=0)).max() < np.abs(np.diff(shoot(motion).cloth[8:], axis=0)).max() / 2


def test_a_character_is_placed_by_keyframes(shoot):
    waist = shoot(8, place={"move": {1: [1, 0, 0], 8: [1.2, 0, 0]}, "turn": 90}).cloth[:, -28]
    np.testing.assert_allclose(waist[[0, -1]], [[1.13, 1, 0], [1.33, 1, 0]], atol=0.003)


def test_characters_that_are_together_push_each_others_cloth(shoot, job):
    write_pc2(job.parent / "near.pc2", sliding(np.linspace(0.6, 0.28, 12)))
    cast = (
        "characters.twin={body: form.obj, wears: skirt}",
        "shots.sway.cast.twin.animation=near.pc2",
        "output.body=true",
    )
    alone = shoot(12, *cast).cloth[-1]
    both = shoot(12, *cast, "output.caches=[pc2, usd]", together=True, id="sway/form+twin")
    assert both.sim.status == "passed"
    assert both.of("form.skirt")[-1, :, 0].max() < 0.16 < 0.175 < alone[:, 0].max()
    np.testing.assert_allclose(both.of("twin._body")[0], dress_form()[0] + [0.6, 0, 0], atol=1e-4)
    assert both.sim.stage


def test_an_outer_layer_lies_on_the_inner_and_leaves_it_as_it_was(shoot, job):
    stiff = "garments.skirt.constraints.0.where.top=1"
    alone, keys = shoot(12, stiff, solver=SIDEWAYS).cloth, {"solver": SIDEWAYS, "layers": ["skirt", "coat"]}
    layered = shoot(12, stiff, *COAT, **keys)
    np.testing.assert_allclose(layered.cloth, alone, atol=1e-6)
    assert layered.of("coat")[-1, 0, 2] > alone[-1, 0, 2]
    stored = len(Store(job.parent / "out").keys("cloth"))
    shoot(12, stiff, *COAT, "garments.coat.fabric=wool", **keys)
    assert len(Store(job.parent / "out").keys("cloth")) == stored + 1


def test_a_finished_cache_pushes_the_layer_over_it(shoot, job):
    swelling = np.array([skirt(hem=hem)[0] for hem in np.linspace(0.18, 0.25, 12)])
    write_pc2(job.parent / "swelling.pc2", swelling)
    shot = shoot(12, *COAT, "garments.coat.fabric=jersey", "shots.sway.cast.form.finished.skirt=swelling.pc2")
    np.testing.assert_allclose(shot.cloth, swelling, atol=1e-5)
    assert np.hypot(*shot.of("coat")[-1, :28, ::2].T).min() > 0.235
    assert "tangle" not in shot.kinds


def test_a_directed_sim_resumes_to_the_same_bytes(job, simulate):
    write_pc2(job.parent / "sway.pc2", sway(14))
    directed = (
        *COAT,
        "layers=[skirt, coat]",
        "fields.it={type: wind, speed: {1: 0, 9: 2}, gusts: 0.5, turbulence: 0.3}",
        "grabs.it={where: {garment: coat, vertices: 0}, frames: 2-11, position: {2: [0, 0, 0], 12: [0, 0.03, 0.05]}}",
        "garments.coat.fabric.bend={1: 1e-4, 6: 1e-5}",
        "tame.acceleration=0.5",
        "farm.checkpoint=0.000001",
    )
    visits = []

    def beat(number):
        visits.append(number)
        if visits.count(9) == 2:  # in the outer layer
            raise Stopped

    with pytest.raises(Stopped):
        run_sim(plan_job(read_job(job, directed))[0].stage, Store(job.parent / "out"), beat)
    sim, calm = (simulate(*directed, out=out)["sway/form"] for out in ("out", "calm"))
    assert sim.resumed_at > 2
    np.testing.assert_array_equal(*(read_pc2(each.caches["coat"]["pc2"]) for each in (sim, calm)))


def test_a_wedge_comes_back_as_a_mosaic_on_its_own_page(shoot, job):
    wedge = {"garments.skirt.fabric": ["silk", "denim"], "shots.sway.time_scale": {"from": 0.5, "to": 1.5, "steps": 3}}
    sims = shoot(sway(6), wedge=wedge).sims
    assert list(sims)[:2] == ["sway@fabric=silk,time_scale=0.5/form", "sway@fabric=silk,time_scale=1/form"]
    assert len({read_pc2(sim.caches["skirt"]["pc2"]).tobytes() for sim in sims.values()}) == 6
    about = next(iter(sims.values())).wedge
    with Image.open(about["still"]) as mosaic, Image.open(about["film"]) as film:
        assert mosaic.size == film.size == (3 * 300, 2 * 340)
        assert film.n_frames == 6
    store = Store(job.parent / "out")
    client = TestClient(
        create_app(store, Access("sesame")), "http://127.0.0.1", headers={"Authorization": "Bearer sesame"}
    )
    (page,) = (export(store, job.parent / "site", with_passed=True).parent / "wedge").glob("*.html")
    assert f"wedge/{page.name}" in client.get("/").text.replace("%7E", "~")
    assert client.get(f"/wedge/{page.name}").text.count("time_scale=1.5</strong>") == 2
    assert client.get(f"/wedge/{about['film'].rpartition('/')[2]}").content[8:12] == b"WEBP"
