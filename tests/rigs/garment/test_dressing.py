"""Fitting meshes on the dress form, a column 12 cm in radius."""

import numpy as np

from rigs.garment.dressing import fitting
from rigs.garment.dressing.fitting import fitted, is_clean
from rigs.garment.dressing.outfit import WornMesh
from rigs.garment.dressing.skin import RestSkin
from tests.farm.scenes import dress_form, skirt, tube
from tests.rigs.shapes import crossings, joined


def worn_on_form(*meshes, ignored=None):
    points, triangles = joined(*meshes)
    garment = np.repeat(np.arange(len(meshes)), [len(each) for each, _ in meshes])
    return WornMesh(
        skin=RestSkin(*dress_form(), ignored),
        gap=0.004,
        points=points,
        triangles=triangles,
        garment=garment,
        order=0 * garment,
        is_fixed=garment < 0,
    )


def test_faces_are_moved_out_of_the_body_as_well_as_vertices():
    worn = worn_on_form(tube([0.124] * 4, np.linspace(0.6, 1, 4), around=6))  # its sides come within 10.7 cm
    points = fitted(worn, lambda: None)
    middles = points[worn.edges].mean(axis=1)
    assert not is_clean(worn)
    assert 0.12 < np.hypot(middles[:, 0], middles[:, 2]).min() < 0.126


def test_a_pleat_through_itself_is_undone_and_the_rest_stays():
    turn = np.linspace(-12, 12, 81)
    loop = np.exp(-(turn**2) / 4)
    worn = worn_on_form(mesh := tube(0.16 + 0.015 * loop, 0.8 + 0.015 * turn - 0.03 * turn * loop, around=40))
    points = fitted(worn, lambda: None)
    assert (crossings(*mesh) > 0, crossings(points, worn.triangles)) == (True, 0)
    np.testing.assert_allclose(points[:40], mesh[0][:40], atol=0.001)


def test_the_winding_of_a_garment_does_not_change_its_fit():
    inner, (points, triangles) = skirt(), skirt(0.16, 0.15)
    outward, inward = (
        fitted(worn_on_form(inner, (points, each)), lambda: None) for each in (triangles, triangles[:, ::-1])
    )
    np.testing.assert_allclose(inward, outward, atol=0.001)


def test_cloth_may_stay_inside_skin_that_is_ignored():
    hips = np.flatnonzero(np.abs(dress_form()[0][:, 1] - 0.8) < 0.3)
    assert [is_clean(worn_on_form(skirt(0.1, 0.1), ignored=each)) for each in (None, hips)] == [False, True]


def test_crossings_that_the_rounds_leave_are_simulated_away(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_ROUNDS", 1)
    heights = np.linspace(0.7, 0.9, 14)
    bulge = 0.012 * np.exp(-(((heights - 0.8) / 0.03) ** 2))
    worn = worn_on_form(tube(0.128 + bulge, heights, around=50), tube([0.134] * 14, heights, around=53))
    points = fitted(worn, lambda: None)
    assert (crossings(worn.points, worn.triangles) > 0, crossings(points, worn.triangles)) == (True, 0)
    assert np.abs(points - worn.points).max() < 0.015
