import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from farm.dashboard import media
from farm.preview import ABOUT, FILM, FOLDER, MESHES, PICTURES, POSTER, SHEET
from farm.preview.rasteriser import LINING, Camera, MeshLayer, StrandLayer, SupersampledBuffer
from farm.preview.viewer_cache import CHUNK, STEP, ViewerCache, read_frames
from farm.store.result_store import Store
from tests.farm.scenes import NO_PREROLL, dress_form, skirt, spiked, sway, write_pc2


def preview_of(sim, job):
    return job.parent / "out/store/sim" / sim.key / FOLDER


def drawn(*layers):
    image, depth = np.zeros((100, 100, 4), np.uint8), np.full((100, 100), -np.inf, np.float32)
    for points, triangles, colour in layers:
        MeshLayer(np.array(triangles), len(points), np.array(colour)).draw(
            np.array(points), Camera(np.zeros(3), np.eye(3), 2), image, depth
        )
    return image[..., :3]


def test_a_square_covers_its_area_and_the_nearer_one_wins():
    square, facing = (
        np.array([[0, 0, 0], [0.5, 0, 0], [0.5, 0.5, 0], [0, 0.5, 0]]),
        [[0, 1, 2], [0, 2, 3]],
    )
    red, blue = (square, facing, (200, 0, 0)), (square - [0.24, 0, 1], facing, (0, 0, 200))
    image = drawn(red, blue)
    np.testing.assert_array_equal(image, drawn(blue, red))
    assert [np.count_nonzero(image[:50, :, channel]) for channel in (0, 2)] == [25 * 25, 25 * 12]
    assert drawn((square, np.fliplr(facing), (200, 0, 0))).max() == pytest.approx(LINING * image.max(), abs=1)


@pytest.mark.parametrize("seed", range(8))
def test_triangles_in_perspective_have_the_depths_that_rays_find(seed):
    """Many of them reach behind the camera."""
    corners, buffer = (
        np.random.default_rng(seed).normal([0, 0, -1], 1.5, (4, 3, 3)),
        SupersampledBuffer(40, 30, (0,) * 3),
    )
    camera = Camera(np.zeros(3), np.eye(3), 1.5, is_perspective=True, shift=(0.2, -0.1), near=0.3)
    layer = MeshLayer(np.arange(12).reshape(4, 3), 12, np.full(3, 200))
    layer.draw(corners.reshape(-1, 3), camera, buffer.image, buffer.depth)
    rows, columns = np.indices(buffer.depth.shape)
    rays = np.dstack([(columns - 39.5) / 40 + 0.2, (29.5 - rows) / 40 - 0.1, -np.ones(rows.shape)])
    weights = np.einsum("yxi,tij->tyxj", rays, np.linalg.inv(corners))  # they sum to 1 over the distance
    is_hit = (weights > 0).all(axis=3) & (weights.sum(axis=3) < 1 / 0.3)
    assert is_hit.any()
    assert np.isclose(buffer.depth, np.where(is_hit, weights.sum(axis=3), -np.inf).max(axis=0), 1e-3).mean() > 0.999


def test_a_strand_narrows_with_distance_and_is_cut_at_the_near_plane():
    buffer, camera = SupersampledBuffer(100, 100, (0, 0, 0)), Camera(np.zeros(3), np.eye(3), 1, True, near=0.01)
    strand = StrandLayer(np.array([[0, 1]]), 2, np.full(3, 200), width=0.1)
    strand.draw(np.array([[0, -0.5, 3], [0, -0.5, -5]]), camera, buffer.image, buffer.depth)
    assert np.isfinite(buffer.depth).sum(axis=1)[[0, 119, 120, 150, 199]].tolist() == [0, 0, 4, 10, 20]


def test_a_pixel_is_the_mean_of_its_samples():
    buffer = SupersampledBuffer(3, 2, (10, 20, 30))
    buffer.image[2, 4:], buffer.depth[2, 4:] = (250, 0, 130, 255), 1
    assert buffer.resolve()[1].tolist() == [[10, 20, 30, 255], [10, 20, 30, 255], [130, 10, 80, 255]]
    assert (buffer.image == (10, 20, 30, 255)).all() and np.isneginf(buffer.depth).all()


@pytest.mark.parametrize("compressed", [True, False])
def test_the_viewer_cache_gives_its_frames_back_to_half_a_step(tmp_path, compressed):
    cache, body, cloth = (
        ViewerCache(tmp_path, STEP, compressed=compressed),
        sway(60) + np.array([5000, 0, 0]),
        skirt()[0] + np.array([5000, 0, 0]),
    )
    for frame in body:
        cache.add([cloth], frame, frame + 0.01, np.zeros(len(cloth), np.uint8))
    cache.close()
    cache.compress()
    about = {"garments": [{"vertices": len(cloth)}], "body": {"vertices": len(dress_form()[0])}, "step": STEP}
    for at, points in read_frames(tmp_path, about, {0, CHUNK - 1, CHUNK, 59}):
        own, skin = np.split(points, [len(cloth)])
        np.testing.assert_allclose(own - skin[0], cloth - body[at, 0], atol=1.01 * STEP)
        np.testing.assert_allclose(skin - skin[0], body[at] - body[at, 0], atol=1.01 * STEP)
    assert at == 59
    assert sum(map(len, map(Path.read_bytes, tmp_path.iterdir()))) < body.size * 4 / 3


def test_a_failure_is_marked_in_its_pictures_and_its_curve_crosses_its_limit(simulate, job):
    def marked(path):
        red, _, blue = np.asarray(Image.open(path), int).transpose(2, 0, 1)
        return np.count_nonzero(red > blue + 80)

    passed = io.BytesIO(media.picture(Store(job.parent / "out"), simulate()["sway/form"].key, POSTER))
    write_pc2(job.parent / "sway.pc2", spiked())
    failed = preview_of(sim := simulate()["sway/form"], job)
    assert (marked(passed), marked(failed / POSTER) > 200, marked(failed / SHEET) > 200) == (0, True, True)
    assert Image.open(failed / FILM).n_frames > 3
    (finding,) = (finding for finding in sim.findings if finding["kind"] == "pop")
    (curve,) = (curve for curve in json.loads((failed / ABOUT).read_text())["curves"] if curve["kind"] == "pop")
    assert curve["values"][finding["worst_frame"] - 1] == pytest.approx(finding["value"], rel=0.01)


@pytest.mark.parametrize(("preroll", "frames"), [([], 1), ([NO_PREROLL], 2)], ids=["in the preroll", "in the shot"])
def test_the_frame_that_explodes_is_in_the_preview(simulate, job, preroll, frames):
    sim = simulate("solver.gravity=[0, -1e12, 0]", *preroll)["sway/form"]
    about = json.loads((preview_of(sim, job) / ABOUT).read_text())
    assert (about["frames"], about["first"] + frames - 1) == (frames, sim.findings[0]["frame"])


def test_a_passing_sim_is_drawn_when_it_is_asked_for_with_its_props(simulate, job):
    sim = simulate("colliders.ball={type: sphere, position: [0.45, 0.8, 0], radius: 0.1}")["sway/form"]
    store, folder = Store(job.parent / "out"), preview_of(sim, job)
    poster, sheet, film = (Image.open(io.BytesIO(media.picture(store, sim.key, name))) for name in PICTURES)
    assert (sim.status, poster.size, sheet.height, film.is_animated) == ("passed", (400, 300), 640, True)
    red, _, blue = np.asarray(poster, int).transpose(2, 0, 1)
    assert (np.count_nonzero(blue > red + 60) > 2000, np.count_nonzero(red > blue + 20) > 200) == (True, True)
    assert not any((folder / name).exists() for name in PICTURES)
    (folder / MESHES).write_bytes(b"damaged")
    assert media.picture(store, sim.key, POSTER) is None


def test_previews_can_be_left_out(simulate, job):
    assert not preview_of(simulate("output.previews=false")["sway/form"], job).exists()
