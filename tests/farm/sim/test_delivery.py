"""What is cached for a remeshed garment, and what the checks make of it."""

import numpy as np
import pytest

from tests.farm.cli.test_dressed import write_objects
from tests.farm.scenes import still, sway, tube, write_obj

AROUND = 16
NO_PINS, WEIGHTLESS = "garments.skirt.constraints=[]", "solver.gravity=[0, 0, 0]"


def swelling(frames, radius):
    growth = np.minimum(np.arange(frames) / 3, 1) * (radius / 0.12 - 1)
    return still(frames) * (1 + np.outer(growth, [1, 0, 1]))[:, None]


@pytest.fixture
def dressed(job, shoot):
    """A top with no skin under it, tucked 10 cm into the hips and ending at a neck. It sways 10 cm."""
    objects = {
        "hips": tube([0.14] * 3, [0.0, 0.45, 0.9], AROUND),
        "neck": tube([0.06] * 2, [1.4, 1.7], AROUND),
        "top": tube([0.1, 0.1, 0.16, 0.16, 0.06], [0.8, 0.9, 1.0, 1.3, 1.4], AROUND),
    }
    write_objects(job.parent / "form.obj", objects)
    offsets = (sway(10) - sway(10)[0])[:, :1]
    motion = np.vstack([points for points, _ in objects.values()]) + offsets
    garment = "garments.skirt={mesh: form.obj, parts: [top], fabric: cotton}"
    shot = shoot(motion, garment, "characters.form.parts=[hips, neck, top]", NO_PINS)
    return shot, (shot.cloth[:, -5 * AROUND :] - offsets - objects["top"][0]).reshape(10, 5, AROUND, 3)


def test_a_garment_with_no_skin_under_it_stays_tucked_in_and_joined_to_the_neck(dressed):
    shot, moved = dressed
    assert np.abs(moved[:, [0, 4]]).max() < 1e-5
    assert np.abs(moved[:, 3]).max() > 1e-4  # the cloth between them is simulated
    assert shot.kinds == []
    assert any("inside the body, most of all at the body" in line and "`parts`" in line for line in shot.sim.warnings)


def test_a_cached_face_that_is_left_in_the_body_is_poke_through(job, shoot, monkeypatch):
    """The skirt's corners are 16 cm from the axis, and the middles of its sides 14 cm. The form swells to 15 cm."""
    write_obj(job.parent / "skirt.obj", *tube([0.16] * 4, np.linspace(0.7, 1.0, 4), 6))
    assert "poke_through" not in shoot(swelling(8, 0.15), NO_PINS, WEIGHTLESS).kinds
    monkeypatch.setattr("rigs.garment.render_cleanup.ROUNDS", 0)
    assert "poke_through" in shoot(swelling(9, 0.15), NO_PINS, WEIGHTLESS).kinds


def test_cached_faces_that_are_left_crossed_are_a_tangle(job, shoot, monkeypatch):
    write_obj(job.parent / "skirt.obj", *tube([0.128] * 14, np.linspace(0.7, 1.0, 14), 40))
    write_obj(job.parent / "apron.obj", *tube([0.16] * 3, [0.75, 0.85, 0.95], 6))
    worn = (
        "garments.apron={mesh: apron.obj}",
        "characters.form.wears=[skirt, apron]",
        NO_PINS,
        "garments.skirt.fabric=jersey",
    )
    assert "tangle" not in shoot(swelling(8, 0.142), *worn, WEIGHTLESS).kinds
    monkeypatch.setattr("rigs.garment.render_cleanup.ROUNDS", 0)
    assert "tangle" in shoot(swelling(9, 0.142), *worn, WEIGHTLESS).kinds


def test_cached_faces_stay_in_what_they_may_pass_through(job, shoot):
    write_obj(job.parent / "skirt.obj", *(hexagon := tube([0.16] * 4, np.linspace(0.7, 1.0, 4), 6)))
    shot = shoot(swelling(6, 0.15), NO_PINS, WEIGHTLESS, "pass_through.all={body: [body]}")
    np.testing.assert_allclose(shot.cloth[-1], hexagon[0], atol=0.002)
    assert "poke_through" not in shot.kinds
