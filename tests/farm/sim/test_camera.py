"""A shot's camera: how much it sees of a fault, and the other characters before it."""

import numpy as np
import pytest

from farm.results.report.wording import finding_in_words
from tests.farm.scenes import read_pc2, skirt, still, write_pc2

SUNK = "shots.sway.cast.form.check.skirt=sunk.pc2"
QUIET = "checks={pop: off, stretch: off, snag: off}"


def write_camera(job, position, turn=0):
    """It sees 1 m across at a distance of 2 m."""
    (job.parent / "camera.usda").write_text(
        f"""#usda 1.0
        (
            metersPerUnit = 1
            upAxis = "Y"
        )
        def Camera "main" {{
            float focalLength = 50
            float horizontalAperture = 25
            double3 xformOp:translate = {position}
            float xformOp:rotateY = {turn}
            uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateY"]
        }}"""
    )
    return {"file": "camera.usda", "resolution": [1000, 1000]}


@pytest.fixture
def sunk(job):
    """The skirt lies 1 cm under the form's front, in a patch whose skin shows 11.8 cm wide and 13.5 cm high."""
    points = skirt()[0]
    patch = (points[:, 2] > 0) & (np.abs(np.arctan2(points[:, 0], points[:, 2])) < 0.5) & (points[:, 1] > 0.87)
    points[patch, ::2] *= 0.11 / np.linalg.norm(points[patch, ::2], axis=1, keepdims=True)
    write_pc2(job.parent / "sunk.pc2", np.array([points] * 3))


@pytest.mark.usefixtures("sunk")
def test_a_fault_is_seen_in_as_many_pixels_as_it_covers(job, shoot):
    def seen(*place, **keys):
        (finding,) = shoot(3, SUNK, QUIET, camera=write_camera(job, *place), **keys).sim.findings
        return finding

    assert seen((0, 0.9, 2.11))["pixels"] == pytest.approx(118 * 135, rel=0.15)
    assert seen((0, 0.9, 4.11))["pixels"] == pytest.approx(118 * 135 / 4, rel=0.15)
    assert seen((0, 0.9, -2), 180)["pixels"] == seen((0, 0.9, 2), 180)["pixels"] == seen((3, 0.9, 2))["pixels"] == 0
    wall = {"type": "box", "size": [1, 1, 0.1], "position": [0, 0.9, 1]}
    assert finding_in_words(seen((0, 0.9, 2.11), colliders={"wall": wall})).endswith("not seen by the camera)")
    assert shoot(3, SUNK, QUIET).sim.findings[0]["pixels"] is None
    write_pc2(job.parent / "sunk.pc2", read_pc2(job.parent / "sunk.pc2") + np.array([10, 0, 0]))
    assert seen((10, 0.9, 2.11), place={"move": [10, 0, 0]})["pixels"] == pytest.approx(118 * 135, rel=0.15)


def test_a_new_camera_reuses_the_sim_and_keeps_its_waivers(job, shoot):
    plain, filmed = shoot(3).sim, shoot(3, camera=write_camera(job, (0, 1, 3))).sim
    assert filmed.key != plain.key
    assert {name for name, digest in filmed.inputs.items() if digest != plain.inputs[name]} == {"drapefarm"}
    assert "cloth" in filmed.reused_stages


def test_another_character_that_walks_into_the_cloth_is_named(job, shoot):
    write_pc2(job.parent / "near.pc2", still(6) + np.outer([0.6, 0.6, 0.6, 0.25, 0.25, 0.25], [1, 0, 0])[:, None])
    twin = "characters.twin={body: form.obj, wears: [skirt]}", "shots.sway.cast.twin={animation: near.pc2}"
    (finding,) = shoot(6, *twin, QUIET, camera=write_camera(job, (0, 1, 3))).sim.findings
    assert (finding["kind"], finding["frame"], finding["obstacle"]) == ("poke_through", 4, "cast.twin")
    assert "together" in finding["advice"]["message"]


def test_a_missing_camera_is_an_error_that_names_it(shoot):
    assert "lost.usda" in shoot(3, camera="lost.usda").sim.message
