"""Pins on skin that stretches, and in the way of a limb."""

import numpy as np

from solver import SkinBinding
from solver.cloth.pin_targets import PinTargets
from tests.solver.cloth.test_cloth import TRUNK, skirt
from tests.solver.shapes import capsule, simulate

SKIN, TRIANGLES = capsule(0.1, 0.6)
AXIS = np.ptp(SKIN, axis=0).argmax()
MIDDLE, (ALONG, UP, ASIDE) = SKIN.mean(axis=0), np.roll(np.eye(3), -AXIS, axis=0)
STRIP = MIDDLE + 0.11 * UP + np.outer(np.linspace(-0.2, 0.2, 21), ALONG)


def followed(points, body, is_ring=False):
    rows = np.arange(len(points))
    edges = np.column_stack([rows, np.roll(rows, -1)])[: len(rows) - (not is_ring)]
    return PinTargets(points, rows, edges, (SKIN, TRIANGLES)).follow(body)


def test_pins_follow_skin_that_stretches_a_little_exactly():
    body = SKIN * (1 + 0.04 * ALONG) + [1, 2, 3]
    np.testing.assert_array_equal(followed(STRIP, body), SkinBinding(STRIP, SKIN, TRIANGLES).follow(body))


def test_pins_slide_on_skin_that_would_tear_their_cloth():
    body = SKIN + 0.02 * np.outer(np.tanh((SKIN - MIDDLE) @ ALONG / 0.02), ALONG)
    bound, slid = SkinBinding(STRIP, SKIN, TRIANGLES).follow(body), followed(STRIP, body)
    assert np.diff(bound @ ALONG).max() > 1.5 * 0.02
    assert np.diff(slid @ ALONG).max() < 1.09 * 0.02
    np.testing.assert_allclose((slid - MIDDLE) @ UP, 0.11, atol=0.001)


def test_a_ring_of_pins_is_not_drawn_into_a_body_that_swells():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = MIDDLE + 0.11 * (np.outer(np.cos(angles), UP) + np.outer(np.sin(angles), ASIDE))
    slid = followed(ring, MIDDLE + 1.4 * (SKIN - MIDDLE), is_ring=True)
    np.testing.assert_allclose(np.linalg.norm(slid - MIDDLE, axis=1), 0.145, atol=0.001)


def test_a_waistband_that_stands_off_the_body_gives_way_to_an_arm_and_comes_back():
    garment, (arm, faces) = skirt(waist=0.22, hem=0.24, rows=12, around=140), capsule(0.04, 0.6)

    def arm_at(time):
        return 0.38 - 0.17 * np.sin(np.pi * min(time, 1))

    def body(time):
        return np.vstack([TRUNK[0], arm + np.array([arm_at(time), 0, 0])])

    frames = simulate(garment, (body(0), np.vstack([TRUNK[1], faces + len(TRUNK[0])])), seconds=1.5, motion=body)
    band = frames[:, garment.pinned]
    nearest = band[12, np.abs(band[12, :, 2]) < 0.01]
    assert nearest[:, 0].max() < arm_at(0.5) - 0.04
    np.testing.assert_allclose(band[-1], band[0], atol=0.001)
