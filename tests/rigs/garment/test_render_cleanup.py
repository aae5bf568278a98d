"""The faces of a coarse garment, kept out of the body and out of other cloth."""

import numpy as np
import pytest

from rigs.character.visible_skin import VisibleSkin
from rigs.garment.cached_faces import CachedFaces, CachedMesh
from rigs.garment.collapsed_faces import CollapsedFaces
from rigs.garment.render_cleanup import RenderCleanup
from solver.geometry.topology import sides
from tests.farm.scenes import tube
from tests.rigs.garment.test_even_mesh import FORM, ROWS, garment, radii
from tests.rigs.shapes import crossings, joined


def cleaned(meshes, are_free, ignored=False):
    skin = VisibleSkin(FORM, [], np.full(len(FORM.points), ignored))
    cached = [CachedMesh(each[0], garment(*each), is_free) for each, is_free in zip(meshes, are_free, strict=True)]
    faces, rest = CachedFaces(cached, FORM, skin), np.vstack([points for points, _ in meshes])
    cleanup = RenderCleanup(faces, rest, np.repeat(are_free, np.diff(faces.starts)), np.zeros(len(faces.areas), bool))
    return np.split(cleanup.cleaned(rest, FORM.points), faces.starts[1:-1])


def test_coarse_faces_are_moved_out_of_the_body():
    points, triangles = coarse = tube([0.121] * 3, [0.8, 0.9, 1.0], 10)
    (moved,) = cleaned([coarse], [True])
    assert radii(points[sides(triangles)].mean(axis=1)).min() < 0.116
    assert radii(moved[sides(triangles)].mean(axis=1)).min() > 0.118
    assert radii(moved).max() < 0.13


def test_faces_stay_in_skin_that_cloth_does_not_collide_with():
    coarse = tube([0.121] * 3, [0.8, 0.9, 1.0], 10)
    np.testing.assert_array_equal(cleaned([coarse], [True], ignored=True)[0], coarse[0])


@pytest.mark.parametrize("inner_is_free", [False, True])
def test_coarse_faces_are_moved_out_of_another_garment(inner_is_free):
    inner, outer = tube([0.14] * 14, ROWS, 56), tube([0.15, 0.143, 0.15], [0.853, 0.903, 0.947], 12)
    under, over = cleaned([inner, outer], [inner_is_free, True])
    assert crossings(*joined(inner, outer)) > 0
    assert crossings(*joined((under, inner[1]), (over, outer[1]))) == 0
    assert radii(over).min() > 0.143
    assert (under != inner[0]).any() == inner_is_free


@pytest.mark.parametrize(("radius", "kept"), [(0.4, 0.7), (0.121, 0.55)], ids=["hanging", "on the skin"])
def test_a_coarse_face_that_spans_a_fold_keeps_most_of_its_size_if_there_is_room(radius, kept):
    rest = np.array([[-0.1, 0.8, radius], [0.1, 0.8, radius], [0, 1.0, radius]]) * [0.2, 1, 1]
    skin, triangle = VisibleSkin(FORM, [], np.zeros(len(FORM.points), bool)), np.array([[0, 1, 2]])
    faces = CachedFaces([CachedMesh(rest, garment(rest, triangle), True)], FORM, skin)
    collapsed = CollapsedFaces(faces, rest, np.ones(3, bool))
    spread = collapsed.spread((rest + rest.mean(axis=0)) / 2, FORM.points)
    assert np.ptp(spread[:, 1]) / 0.2 == pytest.approx(kept, abs=0.04)
    np.testing.assert_array_equal(collapsed.spread(rest, FORM.points), rest)
