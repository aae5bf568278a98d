import numpy as np
import pytest

from tests.farm.sim.hair.wigs import strands, write_strands

GUST = {"type": "gravity", "acceleration": [9, 0, 0]}


def radii(points):
    return np.linalg.norm(points[..., ::2], axis=-1)


def test_a_groom_is_pushed_by_those_before_it_and_follows_their_changes(groom, job):
    write_strands(job.parent / "outer.obj", strands(out=0.12, down=0.3))

    def outer(wears, **keys):
        overrides = "grooms.outer.curves=outer.obj", f"characters.form.wears={wears}"
        shot = groom(16, *overrides, shot={"fields": {"gust": {**GUST, "where": {"garment": "bob"}}}}, **keys)
        return shot.of("outer")

    before, after, behind_stiff = (
        outer("[outer, bob]"),
        outer("[bob, outer]"),
        outer("[bob, outer]", fibre={"stiffness": 1e4}),
    )
    assert np.abs(before - before[0]).max() < 0.001
    assert (after - after[0])[..., 0].max() > 0.03
    assert np.abs(behind_stiff - before).max() < 0.002


@pytest.mark.parametrize(
    ("name", "keys"),
    [("children", {"count": 8, "roughness": 0.02}), ("cards", {"width": 0.1}), ("tubes", {"radius": 0.02})],
)
def test_what_guides_drive_stays_out_of_the_body(groom, name, keys):
    points = groom(8, shot={"fields": {"gust": GUST}}, **{name: keys}).of(f"bob.{name}")
    assert 0.118 < radii(points[points[..., 1] < 1.55]).min() < 0.123
