import numpy as np

from solver.collision.ray_cast import RayCaster
from tests.solver.shapes import box


def test_a_segment_meets_the_first_face_on_its_way_from_either_side():
    points, triangles = box([2, 2, 2])
    starts = np.array([[0, 3, 0], [0.5, -1, 0.2], [0, 3, 0], [3, 3, 0]]) + 100.0
    ends = np.array([[0, -5, 0], [2.5, -1, 0.2], [0, 0.1, 0], [3, -5, 0]]) + 100.0
    shares, normals = RayCaster(points, triangles).cast(points + 100, starts, ends)
    np.testing.assert_allclose(shares, [3 / 8, 0.25, np.inf, np.inf], atol=1e-5)
    np.testing.assert_allclose(normals[:2], [[0, 1, 0], [1, 0, 0]], atol=1e-5)
