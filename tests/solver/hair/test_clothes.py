import pickle

import numpy as np
import pytest

from solver import Cues, Fibre, Hair, HairSettings, Prop, Surface
from tests.solver.hair.test_hair import BOTH, HEAD, PEG, segments, shaken, simulate, spikes, straight
from tests.solver.shapes import capsule, sheet, together, tube

LIMP = Fibre(stiffness=(0.3,))
TORSO = capsule(0.1, 0.5, 0.02)  # its shaft is from y = -0.25 to 0.25


def wall(x, top, height=0.3):
    """Cloth that stands across the x axis. Its outside faces away from the peg."""
    return sheet([0, -height, 0], [0, 0, 0.2], 0.02, (x, top, -0.1))[:2]


def height_at(strand, x):
    """Where a strand first passes this x."""
    after = np.argmax(strand[:, 0] > x)
    assert after > 0
    return np.interp(x, *strand[after - 1 : after + 1, :2].T)


def radii(points):
    return np.linalg.norm(points[..., ::2], axis=-1)


def hanging(radius, top=0.3, bottom=-0.1, points=20):
    """From the torso's shoulder, out to this radius and straight down."""
    path = np.array([[0.087, top, 0], [0.11, 0.26, 0], [radius, 0.22, 0], [radius, bottom, 0]])
    covered = np.r_[0, segments(path).cumsum()]
    return np.column_stack([np.interp(np.linspace(0, covered[-1], points), covered, each) for each in path.T])[None]


@BOTH
@pytest.mark.parametrize("points", [5, 12, 28])
def test_a_strand_lies_on_a_rim_that_is_between_its_points(mode, points):
    rim = wall(0.062, -0.01)
    frames = simulate(straight([0.3, 0, 0], points), PEG, seconds=6, fibre=LIMP, cloth=[rim], mode=mode, sag=1)[:, 0]
    assert min(height_at(strand, 0.062) for strand in frames) > -0.01
    assert height_at(frames[-1], 0.062) < -0.006
    assert frames[-1, -1, 1] < -0.15
    assert np.abs(frames[-1] - frames[-2]).max() < 0.001


def test_a_rod_lies_on_a_finger_that_is_between_its_points():
    points, triangles = capsule(0.005, 0.1, 0.004)
    body = together(PEG, (points[:, [2, 0, 1]] + [0.125, -0.035, 0], triangles))
    strand = simulate(straight([0.2, 0, 0], 5), body, seconds=2, fibre=LIMP, sag=1)[-1, 0]
    assert height_at(strand, 0.125) == pytest.approx(-0.028, abs=0.002)


def test_a_rod_lies_on_a_rail_that_is_between_its_points():
    pose = np.column_stack([np.eye(3), [0.125, -0.035, 0]])
    rail = Prop(name="rail", shape="box", poses=(pose, pose), reach=(0, 0, 0.1), radius=0.005)
    strand = simulate(straight([0.2, 0, 0], 5), PEG, seconds=2, fibre=LIMP, cues=Cues(props=[rail]), sag=1)[-1, 0]
    assert height_at(strand, 0.125) == pytest.approx(-0.028, abs=0.002)


@BOTH
def test_hair_that_falls_against_the_inside_of_cloth_stays_inside(mode):
    pull = {"gravity": (6, -9, 0), "sag": 1}
    frames = simulate(straight([0, -0.2, 0]), PEG, seconds=2, cloth=[wall(0.05, -0.01)], mode=mode, **pull)
    assert frames[..., 0].max() < 0.05
    assert frames[-1, 0, -1, 0] == pytest.approx(0.047, abs=0.001)


@BOTH
def test_a_strand_that_is_through_cloth_just_under_its_rim_slides_off_it(mode):
    through = straight([0.2, 0, 0])
    strand = simulate(through, PEG, seconds=1, start=through, cloth=[wall(0.08, 0.015)], mode=mode)[-1, 0]
    assert 0.015 < height_at(strand, 0.08) < 0.02


@BOTH
def test_a_tip_that_is_through_cloth_is_drawn_back(mode):
    through = straight([0.06, -0.19, 0])
    strand = simulate(through, PEG, seconds=1, start=through, cloth=[wall(0.05, -0.01)], mode=mode)[-1, 0]
    assert strand[:, 0].max() == pytest.approx(0.047, abs=0.001)


@BOTH
@pytest.mark.parametrize("shirt", [None, 0.11, 0.17])
def test_hair_that_was_styled_inside_starts_outside_and_stays_there(mode, shirt):
    cloth = [tube([shirt] * 21 + [0.105], np.r_[np.linspace(-0.2, 0.2, 21), 0.23], 40)] if shirt else []
    styled = hanging(0.08)
    hair = Hair(styled, *TORSO, fps=24, settings=HairSettings(mode=mode), cloth=cloth)
    for points in (hair.points, [hair.advance(TORSO[0], cloth=[each for each, _ in cloth]) for _ in range(48)][-1]):
        assert not Surface(*TORSO).contains(TORSO[0], points[0, 1:]).any()
        assert radii(points[points[..., 1] < 0.19]).min() > (shirt or 0.1) - 0.001
        np.testing.assert_allclose(segments(points), segments(styled), atol=1e-5)
    assert points[0, -1, 1] < 0


@BOTH
def test_hair_stays_under_a_hood_however_roomy(mode):
    styled = spikes(length=0.08) + np.linspace(0, 0.04, 12)[:, None] * [1, 0, 0]
    hood = capsule(0.165, 0.0, 0.02)
    frames = simulate(styled, seconds=1, cloth=[hood], mode=mode)
    assert np.linalg.norm(frames[0], axis=2).max() > 0.175
    assert np.linalg.norm(frames[-1], axis=2).max() < 0.165


@BOTH
def test_a_saved_state_goes_on_over_cloth_to_the_same_bytes(mode):
    collar = tube([0.15, 0.17, 0.19], [-0.1, -0.07, -0.04], 30)
    settings = HairSettings(mode=mode, sag=1)
    first, second = (Hair(spikes(), *HEAD, fps=24, settings=settings, cloth=[collar]) for _ in range(2))
    for frame in range(12):
        first.advance(shaken(frame / 240), cloth=collar[:1])
    second.restore(pickle.loads(pickle.dumps(first.save())))
    for frame in range(12, 18):
        np.testing.assert_array_equal(
            *(hair.advance(shaken(frame / 240), cloth=collar[:1]) for hair in (first, second))
        )
