from types import SimpleNamespace

import numpy as np

from rigs.groom.push_out import GAP, PushOut
from solver.hair.guides import GuideCoordinates
from tests.solver.shapes import box, sheet

GROUND = box([1, 0.2, 1])
CLOTH = sheet([0.2, 0, 0], [0, 0, 0.2], 0.02, (0.1, 0.02, -0.1))[:2]
GUIDE = np.array([[[0, 0, 0], [0.05, 0.03, 0], [0.2, 0.03, 0]]])


def pushed(points, place, guide=GUIDE):
    groom = SimpleNamespace(guides=guide, body=SimpleNamespace(points=GROUND[0], triangles=GROUND[1], scale=1))
    places = GuideCoordinates.at(np.zeros(len(points), int), np.full(len(points), place), 3)
    return PushOut(groom, GROUND, CLOTH, np.empty(0, int)).applied(np.array(points), places, guide, GROUND[0], CLOTH[0])


def test_a_point_keeps_to_its_guides_side_of_the_cloth_and_its_place_along_it():
    points = [[0.21, 0.04, 0.01], [0.21, 0.01, 0.01], [0.23, -0.02, 0]]
    np.testing.assert_allclose(
        pushed(points, 2), [points[0], [0.21, 0.02 + GAP, 0.01], [0.23, 0.02 + GAP, 0]], atol=1e-6
    )
    under = pushed([[0.21, 0.03, 0]], 2, GUIDE * [1, 1 / 3, 1])
    np.testing.assert_allclose(under, [[0.21, 0.02 - GAP, 0]], atol=1e-6)


def test_a_point_is_lifted_out_of_the_skin_without_a_jump_unless_it_is_a_root():
    points = np.linspace([0.05, 0.003, 0], [0.05, -0.01, 0], 131)
    heights = pushed(points, 1)[:, 1]
    assert (heights[0], heights.min() >= 0, np.abs(np.diff(heights)).max() < 0.0003) == (0.003, True, True)
    np.testing.assert_allclose(heights[-1], GAP, atol=1e-6)
    np.testing.assert_array_equal(pushed(points, 0), points)
