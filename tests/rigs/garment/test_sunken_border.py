"""A coarse cape whose top row of faces goes into the body."""

import numpy as np

from rigs.garment.dressing.skin import RestSkin
from rigs.garment.sunken_border import with_border_drawn_out
from tests.solver.shapes import box, sheet


def cape_before_and_after(depth):
    """It hangs 10 cm behind a flat back, at z = 0.5, and its top slopes in to `depth` under that."""
    points, triangles, _ = sheet([0.4, 0, 0], [0, 0.6, 0], 0.2, corner=(-0.2, -0.8, 0.6))
    is_top = points[:, 1] > -0.21
    points[is_top, 2] = 0.5 - depth
    return points, with_border_drawn_out(points, triangles, RestSkin(*box([1, 1, 1])), 0.017), is_top


def test_a_sunken_top_slides_along_the_cloth_to_the_skin():
    before, after, is_top = cape_before_and_after(0.1)
    np.testing.assert_array_equal(after[~is_top], before[~is_top])
    np.testing.assert_allclose(after[is_top], before[is_top] + [0, -0.1, 0.1], atol=0.01)


def test_a_top_that_is_barely_inside_is_left_to_dressing():
    before, after, _ = cape_before_and_after(0.01)
    np.testing.assert_array_equal(after, before)


def test_a_top_slides_back_to_cloth_that_grazes_the_skin():
    before, _, is_top = cape_before_and_after(0.1)
    before[(np.abs(before[:, 0]) < 0.01) & np.isclose(before[:, 1], -0.4), 2] = 0.495
    triangles = sheet([0.4, 0, 0], [0, 0.6, 0], 0.2)[1]
    after = with_border_drawn_out(before, triangles, RestSkin(*box([1, 1, 1])), 0.017)
    assert after[is_top, 2].min() > 0.48
