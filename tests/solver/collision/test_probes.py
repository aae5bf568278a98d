import numpy as np
import pytest

from solver import Prop, Surface
from solver.collision.primitives import primitive_during
from solver.collision.probes import Probes
from solver.kernels.jit import indices
from tests.farm.scenes import dress_form


def at_vertices(points):
    probes = Probes.at_vertices(len(points))
    probes.pose(points)
    return probes


@pytest.mark.parametrize("count", [1, 7, 3001])
def test_the_grid_finds_what_the_bvh_does_far_from_the_origin(count):
    random, (points, triangles) = np.random.default_rng(count), dress_form()
    places = 5000 + random.normal([0, 0.8, 0], [0.08, 0.5, 0.08], (count, 3))
    points = 5000 + points + random.normal(0, 0.005, points.shape)
    inside = at_vertices(places).inside(points, indices(triangles))
    assert inside.tolist() == np.flatnonzero(Surface(points, triangles).contains(points, places)).tolist()
    assert count < 100 or len(inside) > count / 2


def test_rays_through_vertices_count_once_and_lost_probes_are_outside():
    points, triangles = dress_form()
    places = points[24:-26] * [1, 1, 0]
    places = np.vstack([places[np.abs(places[:, 0]) < 0.119], [np.nan, 1, 0]])
    assert at_vertices(places).inside(points, indices(triangles)).tolist() == list(range(len(places) - 1))


def test_depths_in_a_primitive():
    pose = np.column_stack([np.eye(3), [1, 2, 3]])
    ball = Prop(name="ball", shape="box", poses=(pose, pose), radius=0.5)
    depths = at_vertices(np.array([[1, 2.2, 3], [3.0, 2, 3]])).depths_in(primitive_during(ball, ball.poses, 1, 1))
    assert depths == pytest.approx([0.3, -1.5], abs=1e-6)
