"""Dressing, through jobs: tubes of cloth on the dress form. With no preroll, the first frame is the dressed outfit."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from farm.preview.colours import MARK
from farm.results.prune import stale_folders
from farm.store.result_store import Store
from tests.farm.scenes import NO_PREROLL, skirt, tube, write_obj
from tests.rigs.shapes import crossings, joined

APRON = ("garments.apron.mesh=apron.obj", "characters.form.wears=[skirt, apron]", NO_PREROLL)


def radii(points):
    return np.hypot(points[:, 0], points[:, 2])


def apron_over_skirt(shot):
    return radii(shot.of("apron")[0]) - radii(shot.cloth[0])


@pytest.mark.parametrize(
    ("apron", "settings", "side"),
    [
        ((0.16, 0.15), (), 1),  # half over and half under, so the later is outside
        ((0.16, 0.15), ("characters.form.wears=[apron, skirt]",), -1),
        ((0.16, 0.15), ("garments.skirt.fabric={order: 1}",), -1),
        ((0.131, 0.15), (), -1),  # nearly all of it is under
        ((0.125, 0.15), ("garments.apron.fabric={order: 1}",), 1),  # nothing crosses, but `order` says otherwise
    ],
)
def test_garments_are_put_in_order(shoot, job, apron, settings, side):
    write_obj(job.parent / "apron.obj", *skirt(*apron))
    shot = shoot(2, *APRON, *settings)
    assert (side * apron_over_skirt(shot)).min() > 0.003
    assert crossings(*joined((shot.cloth[0], skirt()[1]), (shot.of("apron")[0], skirt()[1]))) == 0
    assert min(radii(shot.cloth[0]).min(), radii(shot.of("apron")[0]).min()) > 0.121


def test_an_outer_layer_is_fitted_over_an_inner_one_and_does_not_move_it(shoot, job):
    write_obj(job.parent / "apron.obj", *skirt(0.131, 0.15))
    shot = shoot(2, *APRON, "layers=[skirt, apron]")
    np.testing.assert_allclose(shot.cloth[0], skirt()[0], atol=1e-5)
    assert apron_over_skirt(shot).min() > 0.003
    assert ["apron was moved by up to 3" in line for line in shot.sim.warnings if "was moved" in line] == [True]


def test_a_dressed_outfit_is_shared_by_clips_and_does_not_spring_back(shoot, job):
    write_obj(job.parent / "apron.obj", *skirt(0.16, 0.15))
    held = "garments.apron.constraints=[{type: pin, where: {top: 0.012}}]", "solver.gravity=[0, 0, 0]"
    shoot(2, *APRON, *held)
    shot = shoot(12, *APRON, *held)
    assert np.abs(shot.of("apron")[-1] - shot.of("apron")[0]).max() < 0.001
    assert len(Store(job.parent / "out").keys("dressing")) == 1


def test_prune_keeps_only_the_dressing_that_is_in_use(shoot, job):
    for hem in (0.11, 0.115):
        write_obj(job.parent / "skirt.obj", *skirt(hem=hem))
        shoot(2)
    store = Store(job.parent / "out")
    (stale,) = (each.folder.name for each in stale_folders(store, 1) if each.kind == "dressing")
    assert {stale, *store.find("sim", shoot(2).sim.key)["dressing_keys"]} == set(store.keys("dressing"))


def test_a_clean_outfit_is_left_as_it_is(shoot, job):
    write_obj(job.parent / "apron.obj", *(apron := skirt(0.132, 0.182)))
    shot = shoot(2, *APRON)
    np.testing.assert_allclose(shot.of("apron")[0], apron[0], atol=1e-5)
    assert not list((job.parent / "out").glob("store/dressing/*/*.npy"))


def across_the_form():
    """A sleeve held out level, through which the form goes."""
    points, triangles = tube([0.2] * 30, np.linspace(-0.3, 0.3, 30), around=60)
    return points[:, [1, 2, 0]] + [0, 1, 0], triangles


@pytest.mark.parametrize(
    ("mesh", "problem"), [(skirt(0.07, 0.08), "far too small"), (across_the_form(), "another pose")]
)
def test_a_garment_that_cannot_be_worn_is_refused_with_a_picture(shoot, job, mesh, problem):
    write_obj(job.parent / "skirt.obj", *mesh)
    sim = shoot(2, "garments.skirt.units=m", "garments.skirt.up=y").sim
    assert (sim.status, sim.cause) == ("error", "input")
    assert all(words in sim.message for words in ("skirt cannot be worn by form.obj", problem, "`made_for`"))
    picture = np.array(Image.open(Path(sim.message.rpartition(" ")[2])), int)
    assert ((picture[..., 0] - picture[..., 2]) > (MARK[0] - MARK[2]) / 8).sum() > 100
    assert not Store(job.parent / "out").keys("body")


def test_a_garment_of_the_wearers_own_file_is_not_taken_to_be_made_for_another_pose(shoot, job):
    form, (points, faces) = (job.parent / "form.obj").read_text(), across_the_form()
    count = sum(line.startswith("v ") for line in form.splitlines())
    lines = ["g form", form, "g tucked", *("v {} {} {}".format(*point) for point in points)]
    lines += ["f " + " ".join(str(count + 1 + corner) for corner in face) for face in faces]
    (job.parent / "form.obj").write_text("\n".join(lines) + "\n")
    own = ("mesh=form.obj", "parts=[tucked]", "units=m", "up=y")
    sim = shoot(
        2,
        "shots.sway.cast.form.animation=null",
        "shots.sway.cast.form.still=true",
        "shots.sway.frames=1-2",
        *(f"garments.skirt.{each}" for each in own),
    ).sim
    assert sim.status != "error" and any("left 'tucked' out of the body" in line for line in sim.warnings)


@pytest.mark.parametrize(
    ("apron", "through"), [((0.16, 0.15), "cloth: {garment: skirt}"), ((0.06, 0.06), "body: [body]")]
)
def test_a_garment_is_not_moved_out_of_what_it_may_pass_through(shoot, job, apron, through):
    write_obj(job.parent / "apron.obj", *skirt(*apron))
    shot = shoot(2, *APRON, f"pass_through.all={{where: {{garment: apron}}, {through}}}")
    np.testing.assert_allclose(shot.of("apron")[0], skirt(*apron)[0], atol=1e-5)
