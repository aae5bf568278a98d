"""Sewing, remeshing, refitting and draping, through jobs."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

import rigs
from farm.errors import JobError
from farm.job.reader import read_job
from farm.store.result_store import Store
from rigs.formats.loading.meshes import read_mesh
from solver.geometry.topology import border_loops
from tests.farm.scenes import NO_PREROLL, drapefarm, dress_form, read_pc2, skirt, sway, write_obj, write_pc2
from tests.rigs.shapes import crossings

PANEL = {"points": [[-0.25, 0.7], [0.25, 0.7], [0.2, 1], [-0.2, 1]]}
PATTERN = {
    "edge": 0.025,
    "panels": {"front": PANEL | {"position": [0, 0, 0.16]}, "back": PANEL | {"position": [0, 0, -0.16]}},
    "seams": [["front.1", "back.1"], ["front.3", "back.3"]],
}
SEWN = (
    "garments.skirt.mesh=",
    f"garments.skirt.pattern={json.dumps(PATTERN)}",
    "garments.skirt.constraints.0.where.top=0.03",
)


def test_a_pattern_is_sewn_once_and_its_flat_panels_are_its_rest_shape(shoot, job):
    shot = shoot(4, *SEWN, "output.caches=[pc2, mdd, usd]")
    cached = read_mesh(Path(shot.sim.caches["skirt"]["usd"]), "a cache")
    look = cached.read_look()
    assert sorted(look.subsets) == ["back", "front"] and (look.subsets["back"] ^ look.subsets["front"]).all()
    assert len(np.unique(look.normals.normals, axis=0)) <= len(cached.points)  # smooth across its seams too
    mesh = rigs.load_garment(shot.sim.caches["skirt"]["mdd"].replace(".mdd", ".obj"))
    girths = sorted(
        np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum()
        for points in (shot.cloth[-1, loop] for loop in border_loops(mesh.triangles))
    )
    assert girths == pytest.approx([0.8, 1.0], rel=0.03)
    assert (shot.sim.status, crossings(shot.cloth[-1], mesh.triangles)) == ("passed", 0)
    shoot(5, *SEWN, garments={"skirt": {"fabric": "silk"}})
    assert len(Store(job.parent / "out").keys("garment")) == 1


def test_a_seam_that_cannot_close_names_its_panels(shoot, job):
    write_obj(job.parent / "form.obj", dress_form()[0] * [2.2, 1, 1.2], dress_form()[1])
    write_pc2(job.parent / "wide.pc2", np.array([dress_form()[0] * [2.2, 1, 1.2]] * 2))
    assert "between front and back stays" in shoot(2, *SEWN, "shots.sway.cast.form.animation=wide.pc2").sim.message


def test_a_tessellated_garment_is_cached_as_its_file_or_its_sim_mesh_or_not_at_all(shoot):
    fine = "garments.skirt.tessellate=0.02"
    own, sim = (shoot(3, fine, f"garments.skirt.render.of={of}").cloth for of in ("file", "sim"))
    np.testing.assert_allclose(own[0, -28:], skirt()[0][-28:], atol=0.002)
    assert sim.shape[1] > 2 * own.shape[1]
    thick = shoot(3, "garments.skirt.render={subdivide: loop, thickness: 0.004}").cloth[0]
    np.testing.assert_allclose(np.linalg.norm(np.subtract(*np.split(thick, 2)), axis=1), 0.004, atol=1e-5)
    assert shoot(3, "garments.skirt.render=off").sim.caches == {}


def test_a_garment_is_refitted_to_another_build_of_its_body(shoot, job):
    points, triangles = dress_form()
    write_obj(job.parent / "thin.obj", points, triangles)
    write_obj(job.parent / "form.obj", wide := points * [1.5, 1, 1.3], triangles)
    shot = shoot(np.array([wide] * 3), "characters.thin.body=thin.obj", "garments.skirt.made_for=thin")
    assert shot.sim.status == "passed"
    np.testing.assert_allclose(shot.cloth[0, -28:], skirt()[0][-28:] * [1.5, 1, 1.3], atol=0.004)


def test_pins_and_buttons_hold_the_same_cloth_on_a_body_of_another_size(shoot, job):
    (points, triangles), (cloth, faces) = dress_form(), skirt()
    write_obj(job.parent / "small.obj", points / 2, triangles)
    write_obj(job.parent / "skirt.obj", cloth / 2, faces)
    hem = {"type": "pin", "where": {"sphere": {"centre": (cloth[0] / 2).tolist(), "radius": 0.005}}}
    waist = {"type": "pin", "where": {"top": 0.02}}  # two rings as it was made, and one on its wearer
    button = {"type": "button", "place": (cloth[14] / 2).tolist(), "within": 0.1, "length": 0.01}
    keys = ("characters.small={body: small.obj, units: m}", "garments.skirt.made_for=small")
    pinned = shoot(sway(), *keys, f"garments.skirt.constraints={json.dumps([hem, waist])}").cloth
    with_body = pinned - sway()[:, :1]
    assert np.flatnonzero(np.ptp(with_body, axis=0).max(axis=1) < 1e-5).tolist() == [0, *range(12 * 28, 14 * 28)]
    buttoned = shoot(sway(), *keys, f"garments.skirt.constraints={json.dumps([hem, waist, button])}").cloth
    assert np.linalg.norm(buttoned[-1, 14] - pinned[-1, 14]) > 0.02


def test_drape_saves_a_pose_that_a_shot_starts_from(job, simulate):
    write_obj(job.parent / "skirt.obj", *skirt(hem=0.4))
    done = drapefarm("drape", job, "--out", job.parent / "out", "--name", "hung", "--frames", 4)
    start = yaml.safe_load(done.stdout.rpartition("cast:")[2])["form"]["start"]
    assert start["pose"]["skirt"].endswith("poses/hung/form/skirt.obj")
    sim = simulate(NO_PREROLL, f"shots.sway.start={json.dumps(start)}")["sway/form"]
    assert np.hypot(*read_pc2(sim.caches["skirt"]["pc2"])[0, :28, ::2].T).mean() < 0.3


@pytest.mark.parametrize(
    ("key", "problem"),
    [
        ("tessellate={edge: false, drop: {top: 0.1}}", "nothing to `keep` or `drop`"),
        ("render={of: nothing, thickness: 0.002}", "cannot be subdivided"),
        ("materials={where: {garment: skirt}, density: 1}", "this garment alone"),
        ("alterations={warp: [2, 1]}", "runs backward"),
        ("constraints={type: glue, where: {top: 0.1}, within: 0.1}", "for glue `to`"),
        ("constraints={type: limit, where: {top: 0.1}, to: {bottom: 0.1}, least: 0.2, most: 0.1}", "swap them"),
        ("pattern={file: a.json, units: cm}", "is for a DXF"),
    ],
)
def test_a_key_that_could_do_nothing_is_refused(job, key, problem):
    with pytest.raises(JobError, match=problem):
        read_job(job, [f"garments.skirt.{key}"])
