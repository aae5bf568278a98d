import numpy as np
import pytest

from solver import Surface
from solver.collision.overlapping_triangles import OverlappingTriangles
from solver.kernels.simd import as_vectors
from tests.solver.collision.test_collision import crumpled
from tests.solver.shapes import sheet


@pytest.mark.parametrize("seed", range(3))
def test_a_path_lists_each_pair_that_crosses_on_it_once_and_no_more_for_travelling(seed):
    rest, triangles, _ = sheet([0.3, 0, 0], [0, 0, 0.2], 0.01)
    surface, start, end = Surface(rest, triangles), crumpled(rest, seed, 0.04), crumpled(rest, seed + 10, 0.04)
    poses = (start + (end - start) * time for time in np.linspace(0, 1, 9))
    crossed = {tuple(pair) for points in poses for pair in surface.crossings(points).tolist()}
    counts = []
    for travel in (0, 0.5):
        pairs = OverlappingTriangles(surface.bvh).find(as_vectors(start), as_vectors(end + travel))
        listed = {tuple(pair) for pair in np.sort(surface.bvh.original[pairs]).tolist()}
        assert crossed and crossed <= listed and len(listed) == len(pairs)
        counts.append(len(listed))
    assert counts[1] == pytest.approx(counts[0], rel=0.02)
