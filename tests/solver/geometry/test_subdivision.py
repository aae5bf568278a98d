import numpy as np
import pytest

from solver.geometry.long_edges import split_long_edges
from solver.geometry.measures import area_vectors, length
from solver.geometry.subdivision import subdivide, subdivide_among
from solver.geometry.topology import edge_keys, sides, twins
from tests.solver.shapes import box


def test_split_edges_keep_the_shape_and_leave_no_cracks():
    points, triangles = box([1, 0.02, 0.3])
    weights, split = split_long_edges(points, triangles, 0.05)
    fine = weights @ points
    assert length(np.diff(fine[sides(split)], axis=1)).max() <= 0.05
    assert length(area_vectors(fine, split)).sum() == pytest.approx(length(area_vectors(points, triangles)).sum())
    assert (np.unique(edge_keys(*sides(split).T), return_counts=True)[1] == 2).all()


def test_subdividing_a_region_leaves_no_cracks():
    points, triangles = box([1, 1, 1])
    matrix, finer, edges = subdivide_among(triangles, points[:, 1] > points[:, 1].mean())
    assert len(edges) == 5 and matrix.shape == (len(points) + 5, len(points))
    assert (twins(finer)[1] == 2).all()


def test_catmull_clark_draws_a_cubes_corners_in_to_five_ninths():
    cube = np.indices((2, 2, 2)).reshape(3, -1).T * 2.0 - 1
    faces = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    matrix, corners = subdivide(8, np.full(6, 4), faces.ravel(), "catmull_clark")
    assert len(corners) == 96 and (matrix @ cube)[:8] == pytest.approx(cube * 5 / 9)
