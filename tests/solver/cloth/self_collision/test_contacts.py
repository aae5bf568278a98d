"""Cloth on cloth: the gaps that it keeps, and how it gets out of a tangle."""

from dataclasses import replace

import numpy as np
import pytest

from solver import Cloth, Garment
from tests.solver.cloth.test_cloth import TRUNK, cloth_square, crossings, dance, skirt
from tests.solver.shapes import JERSEY, box, fabric, sheet, simulate, stretch

TABLE = box([0.5, 0.1, 0.5])


@pytest.mark.parametrize("offset", [0.001, 0.004, 0.012])
@pytest.mark.parametrize("start", [0.003, 0.02])
def test_offset_is_the_gap_between_garments_wherever_they_start(offset, start):
    lower, upper = (cloth_square(0.15, 0.004 + start * n, 0.015 - 0.002 * n, fabric(offset=offset)) for n in (0, 1))
    heights = simulate([lower, upper], TABLE, seconds=1)[-1, :, 1]
    count = len(lower.points)
    assert np.median(heights[count:]) - np.median(heights[:count]) == pytest.approx(offset, rel=0.05)


@pytest.mark.parametrize("offset", [0.002, 0.008])
def test_self_offset_is_the_gap_within_a_folded_garment(offset):
    points, triangles, row = sheet([0.3, 0, 0], [0, 0, 0.1], 0.01, corner=(-0.15, 0.004, -0.05))
    points[row > 15] = points[row > 15] * [-1, 1, 1] + [0.01, 0.01, 0]
    garment = Garment(points=points, triangles=triangles, fabric=fabric(self_offset=offset, offset=0.02, bend=1e-6))
    heights = simulate(garment, TABLE, seconds=1)[-1, :, 1]
    assert np.median(heights[row > 22]) - np.median(heights[row < 8]) == pytest.approx(offset, rel=0.05)


def test_a_region_that_starts_through_another_layer_comes_back_as_a_whole():
    """It is twelve edges across, and each side of its contour looks the same from near by."""
    lower, upper = cloth_square(0.36, 0.01, 0.012), cloth_square(0.36, 0.014, 0.013)
    count, cloth = len(lower.points), Cloth([lower, upper], *TABLE, fps=24)
    points = np.vstack(cloth.points)
    points[count:, 1] -= 0.008 * (np.hypot(*upper.points[:, ::2].T) < 0.075)
    assert crossings(points, lower, upper) > 50
    cloth.restart(TABLE[0], points)
    for _ in range(4):
        points = np.vstack(cloth.advance(TABLE[0]))
    assert crossings(points, lower, upper) == 0 and points[count:, 1].min() > np.median(points[:count, 1])


@pytest.mark.parametrize("is_tucked", [False, True])
def test_a_half_tucked_hem_takes_the_order_at_rest_unless_one_is_given(is_tucked):
    """The contour runs from one garment's border to the other's, so neither has a smaller side."""
    inner, outer = skirt(0.126, 0.126, JERSEY), skirt(0.132, 0.132, JERSEY, around=53)
    inner = replace(
        inner, points=inner.points * [1, 0.5, 1] - [0, 0.1, 0], pinned=[], fabric=replace(JERSEY, order=is_tucked)
    )
    outer = replace(outer, points=outer.points * [1, 0.5, 1] + [0, 0.04, 0], pinned=[])
    cloth, count = Cloth([inner, outer], *TRUNK, fps=24), len(inner.points)
    cloth.settings = replace(cloth.settings, gravity=(0, 0, 0))
    points = np.vstack(cloth.points)
    points[:count, ::2] *= np.where(inner.points[:, :1] > 0, 0.137 / 0.126, 1)
    cloth.restart(TRUNK[0], points)
    for _ in range(40):
        points = np.vstack(cloth.advance(TRUNK[0]))
    radii, overlap = np.hypot(*points[:, ::2].T), np.abs(points[:, 1] + 0.03) < 0.015
    assert crossings(points, inner, outer) == 0
    assert (radii[:count][overlap[:count]].mean() > radii[count:][overlap[count:]].mean()) == is_tucked


@pytest.mark.parametrize(
    "glitch",
    [lambda pose: pose * [-1, 1, -1], lambda pose: pose + np.array([1.5, 0.5, 0]), lambda pose: pose * [3, 0.1, 3]],
    ids=["half turn", "cut", "squash"],
)
def test_layers_neither_explode_nor_cross_on_a_body_that_glitches(glitch):
    layers = [skirt(0.128, 0.17), skirt(0.136, 0.19, JERSEY, around=53)]
    frames = simulate(
        layers, TRUNK, seconds=0.75, motion=lambda time: (glitch if round(24 * time) == 4 else np.array)(dance(time))
    )
    assert not any(crossings(points, *layers) for points in frames)
    assert stretch(frames, layers[0].triangles)[-1].mean() == pytest.approx(1, abs=0.05)
