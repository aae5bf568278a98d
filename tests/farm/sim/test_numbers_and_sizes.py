import json
import struct

import numpy as np
import pytest

import rigs
from farm.job.reader import read_job
from farm.plan.planner import plan_job
from farm.sim.body import BodyMotion
from farm.sim.collision_body import load_body
from farm.sim.input_caches import read_input_cache
from farm.store.file_digests import FileDigests
from farm.store.input_file import InputFile
from farm.store.result_store import Store
from rigs.character.prop import PropMesh
from tests.farm.scenes import dress_form, read_pc2, skirt, sliding, write_obj, write_pc2
from tests.rigs.shapes import ball


def write_numbered(path, frames, first):
    write_pc2(path, frames)
    data = bytearray(path.read_bytes())
    struct.pack_into("<f", data, 20, first)
    path.write_bytes(data)


def test_a_pc2_is_played_from_the_shots_frames_and_must_have_them_all(job, simulate):
    write_numbered(job.parent / "sway.pc2", sliding(0.01 * np.arange(19)), 991)
    sets = "output.previews=false", "output.body=true"
    sim = simulate(*sets, "shots.sway.frames=1001-1002")["sway/form"]
    assert read_pc2(sim.body["pc2"])[:, -1, 0] == pytest.approx([0.1, 0.11], abs=1e-4)
    sim = simulate(*sets, "shots.sway.frames=1008-1011")["sway/form"]
    assert sim.status == "error" and "frames 991 to 1009, but the shot has 1008 to 1011" in sim.message


@pytest.mark.parametrize(
    ("shot", "body", "prop", "samples"),
    [
        ("1001-1005", 0, 1003, [0, 0, 0, 1, 2]),
        ("1001-1005", 0, 999, [2, 3, 3, 3, 3]),
        ("1001-1005", 0, 1020, [0, 0, 0, 0, 0]),
        ("1001-1005", 0, 1, [0, 1, 2, 3, 3]),
        ("101-105", 1001, 1003, [0, 0, 0, 1, 2]),
        ("", 1001, 1003, [0, 0, 0, 1, 2]),
        ("", 0, 3, [0, 0, 0, 1, 2]),
    ],
)
def test_a_prop_waits_for_its_start(job, shot, body, prop, samples):
    write_numbered(job.parent / "sway.pc2", sliding(np.zeros(5)), body)
    write_numbered(job.parent / "prop.pc2", sliding(np.arange(4)), prop)
    stage = plan_job(read_job(job, [f"shots.sway.frames={shot}"]))[0].stage
    motion = BodyMotion(stage.body, Store(job.parent / "out"), first_frame=stage.first_frame)
    cache = read_input_cache(
        motion, InputFile.read(job.parent / "prop.pc2", FileDigests()), motion.body.source, holds_ends=True
    )
    assert [cache.at(frame)[-1, 0] for frame in range(5)] == pytest.approx(samples)
    assert any("holds still throughout" in line for line in motion.warnings) == (prop == 1020)


def test_a_prop_in_centimetres_lifts_the_cloth_on_its_own_frames_and_says_so(job, shoot):
    points, triangles = ball(radius=0.08, centre=(0, 0.65, 0.4))
    write_obj(job.parent / "ball.obj", 100 * points, np.array(triangles))
    write_numbered(job.parent / "ball.pc2", 100 * (points - np.outer(np.linspace(0, 0.2, 4), [0, 0, 1])[:, None]), 1005)
    shot = shoot(8, frames="1001-1008", colliders={"it": {"type": "mesh", "mesh": "ball.obj", "animation": "ball.pc2"}})
    away = np.abs(shot.cloth - shoot(8, frames="1001-1008").cloth).max(axis=(1, 2))
    assert away[:5].max() < 0.002 and away[-1] > 0.01
    assert any("ball.obj: read as `units: cm, up: y`" in line for line in shot.sim.warnings)


@pytest.mark.parametrize(
    ("size", "scale", "units"),
    [
        ((45, 45, 45), 1, "cm"),
        ((45, 45, 45), 0.01, "m"),
        ((600, 900, 600), 1, "mm"),
        ((60, 0.2, 60), 1, "m"),
        ((6, 3, 1), 1, "m"),
    ],
)
def test_a_props_unit_goes_by_its_size_beside_the_body(job, size, scale, units):
    points, triangles = ball(radius=0.5, centre=(0, 0.5, 0))
    write_obj(job.parent / "prop.obj", points * size, np.array(triangles))
    prop = PropMesh(job.parent / "prop.obj", None, None, body=rigs.load_body(job.parent / "form.obj"), scale=scale)
    assert prop.source.space.units == units


def write_gltf(path, points, triangles):
    blob = points.astype("<f4").tobytes() + triangles.astype("<u4").tobytes()
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": len(points)},
            {
                "bufferView": 0,
                "componentType": 5125,
                "type": "SCALAR",
                "count": triangles.size,
                "byteOffset": 12 * len(points),
            },
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(blob)}],
        "buffers": [{"byteLength": len(blob), "uri": "form.bin"}],
    }
    path.write_text(json.dumps(document))
    path.with_name("form.bin").write_bytes(blob)


@pytest.mark.parametrize(
    ("body", "garment", "height"),
    [
        (12, 12, 12),
        (4.8, 4.8, 4.8),
        (12, 1200, 12),
        (17, 1.7, 1.7),
        (17, 170, 1.7),
        (170, 170, 1.7),
        (0.17, 0.17, 0.17),
    ],
)
def test_a_gltf_is_in_metres_unless_its_garments_or_its_size_show_otherwise(job, body, garment, height):
    write_gltf(job.parent / "form.gltf", dress_form()[0] * body / 1.7, dress_form()[1])
    write_obj(job.parent / "skirt.obj", skirt()[0] * garment / 1.7, skirt()[1])
    stage = plan_job(read_job(job, ["characters.form.body=form.gltf"]))[0].stage
    loaded = load_body(stage.body.actors[0].mesh)
    assert loaded.height == pytest.approx(height) and bool(loaded.warnings) == (height != body)
    assert rigs.load_garment(job.parent / "skirt.obj", body=loaded).points[:, 1].max() == pytest.approx(
        height / 1.7, rel=1e-4
    )


def test_a_garment_that_shows_its_bodys_stated_unit_wrong_gives_the_remedy(job):
    source = rigs.load_body(job.parent / "form.obj").source
    with rigs.open_cache("usd", job.parent / "form.usdc", source, fps=24) as cache:
        cache.write(10 * source.points)
    with pytest.raises(rigs.InputError, match="Set the character's `units: dm`"):
        rigs.load_garment(job.parent / "skirt.obj", body=rigs.load_body(job.parent / "form.usdc"))
