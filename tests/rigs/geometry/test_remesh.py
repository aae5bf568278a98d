import numpy as np
import pytest

from rigs.geometry.remesh import RemeshGoal, coarsen, remesh
from tests.rigs.shapes import ball, is_closed, smallest_angle, volume


@pytest.mark.parametrize("count", [40, 3000])
def test_any_start_ends_at_the_edge_length_asked_for(count):
    goal = RemeshGoal(lambda _: 0.04, lambda points, _: 0.3 * points / np.linalg.norm(points, axis=1, keepdims=True))
    points, triangles = remesh(*ball(count), goal, rounds=12)
    assert is_closed(triangles) and smallest_angle(points, triangles) > 25
    assert np.linalg.norm(points[triangles[:, 0]] - points[triangles[:, 1]], axis=1).mean() == pytest.approx(0.04, 0.15)


@pytest.mark.parametrize("count", [4000, 20_000])
def test_coarsening_keeps_the_shape(count):
    points, triangles = ball(count)
    fewer = coarsen(points, triangles, 0.03)
    assert is_closed(fewer) and len(fewer) < 0.4 * len(triangles)
    assert volume(points, fewer) == pytest.approx(volume(points, triangles), rel=0.02)


def test_a_vertex_where_two_borders_meet_stays_in_its_place():
    points = np.array([[0, 0, 0], [1, -0.1, 0], [1, 0.1, 0], [-1, 0.1, 0], [-1, -0.1, 0]]) * 0.1 + [2, 1, 0]
    moved, _ = remesh(points, np.array([[0, 1, 2], [0, 3, 4]]), RemeshGoal(lambda _: 0.01, lambda places, _: places))
    assert np.abs(moved - points[0]).max() <= 0.1 + 1e-9
    assert np.linalg.norm(moved - points[0], axis=1).min() < 1e-9
