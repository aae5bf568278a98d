"""The exact count of crossings, against ipctk on every pair of triangles."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from solver import Surface
from tests.solver.collision.test_collision import crumpled
from tests.solver.shapes import capsule, sheet, together

FLAT = np.array([[0.0, 0, 0], [1, 0, 0], [0, 0, 1]])


def by_ipctk(points, triangles):
    is_edge_through = pytest.importorskip("ipctk").is_edge_intersecting_triangle
    corners, pairs = points[triangles], np.array(list(combinations(range(len(triangles)), 2)))
    pairs = pairs[(triangles[pairs[:, 0], :, None] != triangles[pairs[:, 1], None]).all(axis=(1, 2))]
    pairs = pairs[(corners.min(axis=1)[pairs] <= corners.max(axis=1)[pairs[:, ::-1]]).all(axis=(1, 2))]

    def pierces(one, other):
        return any(is_edge_through(one[side - 1], one[side], *other) for side in range(3))

    return [[i, j] for i, j in pairs.tolist() if pierces(corners[i], corners[j]) or pierces(corners[j], corners[i])]


def crossings_with_flat(other):
    points = np.vstack([FLAT, other])
    return Surface(points, np.arange(6).reshape(2, 3)).crossings(points).tolist()


@pytest.mark.parametrize("seed", [0, 2, 3, 4, 5, 6])
@pytest.mark.parametrize(("size", "place"), [(1, 0), (1, 5000), (0.01, 0), (300, 0)])
def test_a_crumpled_sheet(seed, size, place):
    rest, triangles, _ = sheet([0.3, 0, 0], [0, 0, 0.2], 0.02)
    points = size * crumpled(rest, seed, 0.04) + place
    found = Surface(size * rest, triangles).crossings(points).tolist()
    assert found and found == by_ipctk(points, triangles)


@pytest.mark.parametrize("seed", range(4))
def test_a_pleat_one_triangle_wide_whose_layers_face_the_same_way(seed):
    rest, triangles, _ = sheet([0.2, 0, 0], [0, 0, 0.1], 0.01)
    points = rest + np.random.default_rng(seed).normal(0, 1e-4, rest.shape)
    points[rest[:, 0] > np.median(rest[:, 0]), 0] -= 0.025
    found = Surface(rest, triangles).crossings(points).tolist()
    assert len(found) > 10 and found == by_ipctk(points, triangles)


def test_a_patch_whose_normals_all_agree():
    """A ramp that winds more than once round, and comes down through itself."""
    rest, triangles, _ = sheet([0.3, 0, 0], [0, 0, 0.02], 0.02)
    angle, radius = 8 * (rest[:, 0] - rest[:, 0].min()) / 0.3, 0.03 + rest[:, 2] - rest[:, 2].min()
    points = np.column_stack([radius * np.cos(angle), 1e-3 * np.sin(0.9 * angle), radius * np.sin(angle)])
    points += np.random.default_rng(0).normal(0, 3e-4, rest.shape)
    found = Surface(rest, triangles).crossings(points).tolist()
    assert found and found == by_ipctk(points, triangles)


@pytest.mark.parametrize("depth", [1e-3, 1e-10])
def test_layers_that_cross_by_less_than_single_precision_can_hold(depth):
    layer = sheet([0.16, 0, 0], [0, 0, 0.12], 0.02)[:2]
    points, triangles = together(layer, (layer[0] + [0.003, 0, 0.0047], layer[1]))
    points[:, 1] += np.random.default_rng(0).normal(0, depth, len(points))
    points = Rotation.from_rotvec([0.3, 0.5, 0.7]).apply(points)
    found = Surface(points, triangles).crossings(points).tolist()
    assert len(found) > 50 and found == by_ipctk(points, triangles)


def test_cloth_against_a_body():
    body, cloth = capsule(0.05, 0.1, edge=0.03), sheet([0.2, 0, 0], [0, 0, 0.2], 0.04)[:2]
    points, triangles = together(body, (cloth[0] - cloth[0].mean(axis=0) + [0.003, 0.011, 0.001], cloth[1]))
    found = Surface(points, triangles).crossings(points).tolist()
    assert len(found) > 10 and found == by_ipctk(points, triangles)


@pytest.mark.parametrize(
    "other",
    [
        FLAT + np.array([0.25, 0, 0.25]),
        FLAT,
        [[0.25, 0, 0.25], [0.25, 1, 0], [0, 1, 0.25]],
        [[0.125, 0, 0.25], [0.5, 0, 0.25], [0.25, 1, 0.25]],
        [[0.5, -1, 0], [0.5, 1, 0], [0.5, 0, -1]],
        [[0.25, 0, 0.25]] * 3,
    ],
    ids=["coplanar", "coincident", "corner on face", "side on face", "side on side", "no area"],
)
def test_triangles_that_only_touch_do_not_cross(other):
    assert crossings_with_flat(other) == []


@pytest.mark.parametrize(("height", "pairs"), [(1e-15, []), (-1e-15, [[0, 1]])])
def test_a_corner_just_over_or_under_a_face(height, pairs):
    assert crossings_with_flat([[0.25, height, 0.25], [0.25, 1, 0], [0, 1, 0.25]]) == pairs


def test_a_flat_sheet_at_any_angle_has_no_crossing():
    rest, triangles, _ = sheet([0.3, 0, 0], [0, 0, 0.2], 0.02)
    surface = Surface(rest, triangles)
    assert not any(len(surface.crossings(turn.apply(rest))) for turn in Rotation.random(20, 0))


def test_a_point_that_is_not_a_number_hides_no_other_crossing():
    rest, triangles, _ = sheet([0.3, 0, 0], [0, 0, 0.2], 0.02)
    points, surface = crumpled(rest, 0, 0.04), Surface(rest, triangles)
    pairs = surface.crossings(points)
    points[7] = np.nan
    assert np.array_equal(surface.crossings(points), pairs[(triangles[pairs] != 7).all(axis=(1, 2))])


def test_an_edge_through_a_triangle_that_shares_a_vertex_with_its_own():
    points, triangles = np.vstack([FLAT, [[0.25, 1, 0.25], [0.25, -1, 0.25]]]), np.array([[0, 1, 2], [0, 3, 4]])
    surface = Surface(points, triangles)
    assert len(surface.crossings(points)) == 0 and surface.crossing_vertices(points).tolist() == [0, 1, 2, 3, 4]
