"""Creases stay sharp, whether they were modelled or pressed in."""

import numpy as np
import pytest

from solver import Garment
from tests.solver.shapes import capsule, fabric, knife_pleats, sheet, simulate


def opening(before, crease, after):
    """The median angle between the cloth on the two sides of some creases, in degrees."""
    first, second = (each / np.linalg.norm(each, axis=-1, keepdims=True) for each in (before - crease, after - crease))
    return np.median(np.degrees(np.arccos((first * second).sum(axis=-1))), axis=(-1, -2))


def test_modelled_pleats_of_silk_stay_shut_on_a_swaying_body():
    body, (points, triangles) = capsule(0.125, 0.5, edge=0.03), knife_pleats(np.linspace(-0.1, 0.1, 10))
    silk = fabric(density=0.083, bend=1e-6)
    skirt = Garment(points=points, triangles=triangles, fabric=silk, pinned=np.arange(9 * 120, 10 * 120))
    frames = simulate(skirt, body, seconds=1, motion=lambda time: body[0] + [0.15 * (1 - np.cos(7 * time)), 0, 0])
    pleats = frames.reshape(-1, 10, 20, 6, 3)[:, :5]
    assert opening(pleats[..., 3, :], pleats[..., 4, :], pleats[..., 5, :]).max() < 25


@pytest.mark.parametrize("degrees", [120, 170])
def test_pressed_creases_take_their_angle_and_lie_still(degrees):
    points, triangles, row = sheet([0.12, 0, 0], [0, -0.12, 0], 0.015)
    angles = np.where(row == 4, degrees, np.nan)
    cloth = Garment(
        points=points, triangles=triangles, fabric=fabric(rest_angle=angles, drag=4), pinned=np.flatnonzero(row < 5)
    )
    frames = simulate(cloth, seconds=2, gravity=(0, 0, 0), freeze_speed=0)
    rows = frames[-1].reshape(9, 1, 9, 3)
    assert opening(rows[3], rows[4], rows[5]) == pytest.approx(180 - degrees, abs=8)
    assert np.abs(np.diff(frames[-12:], 2, axis=0)).max() < 3e-4
