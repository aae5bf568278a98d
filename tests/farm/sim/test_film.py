"""A shot's review film."""

import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from farm.dashboard.access import Access
from farm.dashboard.export import export
from farm.dashboard.server import create_app
from farm.errors import FarmError
from farm.preview.colours import BACKDROP
from farm.results.prune import remove, stale_folders
from farm.store.result_store import Store
from rigs.formats.fbx.blender import VARIABLE, blender_command
from tests.farm.scenes import drapefarm, read_pc2, skirt, still, write_obj, write_pc2
from tests.farm.sim.test_camera import write_camera

av = pytest.importorskip("av", reason="needs the `film` extra")

FILM = "output.film={width: 400}"
TWIN = "characters.twin={body: form.obj, wears: [skirt]}", "shots.sway.cast.twin={animation: twin.pc2}"
RENDER_IN_BLENDER = """
import bpy, os
os.chdir(os.path.dirname(__file__))
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
bpy.ops.wm.obj_import(filepath="form.obj")
bpy.context.selected_objects[0].is_holdout = True
bpy.ops.wm.obj_import(filepath="cached.obj")
bpy.ops.object.camera_add(location=(0.9, -1.5, 1.4), rotation=(1.25, 0.2, 0.5))
scene.camera = bpy.context.object
scene.camera.data.lens, scene.camera.data.shift_x, scene.camera.data.shift_y = 45, 0.1, -0.05
scene.render.resolution_x, scene.render.resolution_y, scene.render.film_transparent = 400, 240, True
bpy.ops.wm.usd_export(filepath="camera.usda", selected_objects_only=True)
scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 16, False
scene.render.filepath = os.path.abspath("blender.png")
bpy.ops.render.render(write_still=True)
"""


def pictures_of(path):
    with av.open(str(path)) as container:
        return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)], int)


def is_blue(pictures):
    """Where the first garment is."""
    return pictures[..., 2] > pictures[..., 0] + 40


def is_green(pictures):
    """Where the second garment is."""
    return (pictures[..., 1] > 1.6 * pictures[..., 0] + 5) & (pictures[..., 1] > pictures[..., 2])


def box_of(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), columns.max() + 1, rows.min(), rows.max() + 1]


def test_any_player_opens_a_film(job, shoot):
    camera = write_camera(job, (0, 1, 3)) | {"resolution": [333, 201]}
    film = shoot(3, "output.film=true", "fps=24000/1001", camera=camera, frames="1001-1003").sim.film
    with av.open(film) as container:
        stream, codec = container.streams.video[0], container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 332, 200)
        assert (stream.frames, stream.average_rate, codec.colorspace) == (3, Fraction(24000, 1001), 1)
    contents, pictures = (job.parent / "out/films/sway.mp4").read_bytes(), pictures_of(film)
    assert contents == Path(film).read_bytes() and contents.index(b"moov") < contents.index(b"mdat")
    np.testing.assert_allclose(pictures[0, 2, 2], BACKDROP, atol=3)
    names, numbers = pictures[:, -18:, :60], pictures[:, -18:, -60:]
    assert names.max() > 150 and np.ptp(names, axis=0).max() < 30 < np.ptp(numbers, axis=0).max()


def test_cloth_and_props_are_where_the_camera_sees_them(job, shoot):
    """The body teleports, far from the origin."""
    motion = still(8) + np.outer([0] * 4 + [1] * 4, [0, 0, -2])[:, None] + [500, 0, 0]
    ball = {"type": "sphere", "radius": 0.05, "position": [500.3, 1.2, 0]}
    shot = shoot(motion, FILM, camera=write_camera(job, (500, 0.9, 2)), colliders={"ball": ball})
    for picture, cloth in zip(pictures_of(shot.sim.film), shot.cloth, strict=True):
        x, y, z = (cloth - [500, 0.9, 2]).T
        columns, rows = 200 - 800 * x / z, 200 + 800 * y / z
        assert box_of(is_blue(picture)) == pytest.approx([columns.min(), columns.max(), rows.min(), rows.max()], abs=2)
        assert box_of(picture[..., 0] > picture[..., 2] + 15) == pytest.approx([300, 340, 60, 100], abs=2)


def test_blender_frames_the_same_picture(job, shoot):
    if (command := blender_command(script := job.parent / "render.py")) is None:
        pytest.skip(f"needs Blender: put it on the PATH, or set {VARIABLE} to a Python with bpy")
    write_obj(job.parent / "cached.obj", shoot(1).cloth[0], *skirt()[1:])
    script.write_text(RENDER_IN_BLENDER)
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    film = shoot(1, FILM, camera={"file": "camera.usda", "resolution": [2000, 1200]}).sim.film
    ours, theirs = is_blue(pictures_of(film)[0]), np.asarray(Image.open(job.parent / "blender.png"))[..., 3] > 127
    assert np.argwhere(ours).mean(axis=0) == pytest.approx(np.argwhere(theirs).mean(axis=0), abs=1)
    assert (ours & theirs).sum() > 0.96 * (ours | theirs).sum()


@pytest.mark.parametrize(
    ("overrides", "id_"),
    [
        (["shots.sway.cast.form.check.skirt=theirs.pc2"], "sway/form"),
        ([*TWIN, "shots.sway.together=true"], "sway/form+twin"),
        (["loop=true"], "sway/form"),
        (["garments.skirt.render={subdivide: loop, thickness: 0.002}", "output.subframes=2"], "sway/form"),
        (["grooms.bob={grow: 100}", "characters.form.wears=[skirt, bob]"], "sway/form"),
        (["grooms.bob={grow: 100, cards: {width: 0.03}}", "characters.form.wears=bob"], "sway/form"),
    ],
    ids=["another program's cache", "together", "a loop", "a render mesh", "curves", "cards alone"],
)
def test_every_kind_of_sim_is_filmed(job, shoot, overrides, id_):
    write_pc2(job.parent / "theirs.pc2", np.array([skirt()[0]] * 4))
    write_pc2(job.parent / "twin.pc2", still(4) + np.array([1, 0, 0]))
    sim = shoot(4, FILM, *overrides, id=id_).sim
    assert sim.film, (sim.message, sim.warnings)
    last = (pictures := pictures_of(sim.film))[-1]
    shown = is_blue(last).any(), is_green(last).any(), (last[..., 0] > last[..., 2] + 30).any()
    assert shown == (any("skirt" in each for each in sim.garments), "twin" in id_, "bob" in sim.garments)
    assert len(pictures) == sim.frames


def test_without_a_camera_the_whole_cast_stays_in_frame(job, shoot):
    write_pc2(job.parent / "twin.pc2", still(3) + np.array([2, 0, 0]))
    pictures = pictures_of(shoot(still(12) - np.outer(np.arange(12), [0.1, 0, 0])[:, None], FILM, *TWIN).sim.film)
    assert pictures.shape == (12, 224, 400, 3)
    for left, right, top, bottom in (box_of(mask(each)) for each in pictures for mask in (is_blue, is_green)):
        assert 0 < left < right - 20 < 380 and 0 < top < bottom - 20 < 204


def test_without_a_camera_a_cape_is_seen_from_behind(job, shoot):
    points, faces = skirt()
    cape = faces[(points[faces, 2] < -0.08).all(axis=1)]
    write_obj(job.parent / "skirt.obj", points, cape)
    assert is_blue(pictures_of(shoot(1, FILM).sim.film)[0]).sum() > 300


def test_a_film_changes_no_sim_and_is_stored_published_linked_and_pruned(job, shoot):
    plain, store = shoot(2).sim, Store(job.parent / "out")
    sim = shoot(2, FILM, "output.publish='cfx/{shot}/v{version}'").sim
    assert (plain.film, sim.reused, sim.key, sim.inputs) == (None, True, plain.key, plain.inputs)
    made, contents = Path(sim.film).stat().st_mtime_ns, Path(sim.film).read_bytes()
    assert (job.parent / "cfx/sway/v001/sway.mp4").read_bytes() == contents
    assert Path(shoot(2, FILM).sim.film).stat().st_mtime_ns == made

    link = Path(sim.film).relative_to(store.root / "store")
    site = export(store, job.parent / "site", with_passed=True).parent
    assert f'"../{link}"' in next(site.glob("sim/*.html")).read_text() and (site / link).read_bytes() == contents
    headers = {"Authorization": "Bearer sesame"}
    client = TestClient(create_app(store, Access("sesame")), "http://127.0.0.1", headers=headers)
    assert (client.get(f"/{link}").content, client.get(f"/{link.parent}/record.json").status_code) == (contents, 404)

    newer = shoot(2, "output.film={width: 200}").sim.film
    remove(store, stale_folders(store, 1))
    assert store.keys("film") == [Path(newer).parent.name]


def test_the_command_films_what_is_stored_and_simulates_nothing(job, shoot):
    write_pc2(job.parent / "twin.pc2", read_pc2(job.parent / "sway.pc2")[:2] + np.array([1, 0, 0]))
    sims, store = shoot(2, *TWIN).sims, Store(out := job.parent / "out")
    done = drapefarm("film", out, "sw*", "--width", 320)
    assert (done.returncode, done.stdout) == (0, f"{out}/films/sway.mp4\n")
    assert is_green(pictures := pictures_of(out / "films/sway.mp4")).any() and pictures.shape == (2, 180, 320, 3)
    store.discard("cloth", store.find("sim", sims["sway/twin"].key)["cloth_keys"][0])
    done = drapefarm("film", out, "--width", 320)
    assert (done.returncode, len(store.keys("cloth"))) == (
        3,
        1,
    ) and "is without twin, since the sim of twin is not stored" in done.stderr
    assert not is_green(pictures_of(out / "films/sway.mp4")).any()
    assert "did you mean 'sway'" in drapefarm("film", out, "swey").stderr
    assert json.loads((out / "report.json").read_text())["sims"][0]["film"] is None


def test_a_sim_that_explodes_has_no_film_and_says_so(shoot):
    sim = shoot(2, FILM, "solver.gravity=[0, -1e12, 0]").sim
    assert (sim.status, sim.film) == ("failed", None) and "has no film, since the sim of form exploded" in sim.warnings[
        -1
    ]


def test_a_missing_encoder_is_reported_before_any_sim(job, shoot, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(FarmError, match=r"pip install '\.\[film\]'"):
        shoot(2, FILM)
    assert shoot(2, "output.film=false").sim.reused is False
