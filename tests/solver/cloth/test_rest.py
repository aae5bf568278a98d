"""Cloth comes to rest, and is no less lively for it."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from solver import Cloth, ClothSettings, Cues, Fields, Garment, Prop
from tests.solver.shapes import G, capsule, fabric, grid_triangles, sheet, simulate, together, tube

TRUNK, HAND = capsule(0.12, 0.8, edge=0.03), capsule(0.03, 0.05, edge=0.03)
BODY = together(TRUNK, (HAND[0] + [0.8, 0, 0], HAND[1]))


def open_coat():
    points = tube(np.linspace(0.22, 0.13, 14), np.linspace(-0.2, 0.2, 14), 30)[0]
    return Garment(points=points, triangles=grid_triangles(14, 30), fabric=fabric(), pinned=np.arange(390, 420))


def speeds(frames):
    """The fastest vertex's on each frame, in m/s."""
    return 24 * np.linalg.norm(np.diff(frames, axis=0), axis=2).max(axis=1)


def frozen(**settings):
    cloth = Cloth([open_coat()], *BODY, fps=24, settings=ClothSettings(**settings))
    for _ in range(24 * 5):
        cloth.advance(BODY[0])
    assert not cloth.velocities.any()
    return cloth


def test_an_open_coat_on_a_still_body_eases_to_a_stop():
    moving = speeds(simulate(open_coat(), BODY, seconds=5))
    last = np.flatnonzero(moving)[-1]
    assert last < 24 * 4.5 and moving[last] < 0.02
    assert speeds(simulate(open_coat(), BODY, seconds=5, freeze_speed=0))[-1] > 1e-4
    assert np.flatnonzero(speeds(simulate(open_coat(), BODY, seconds=2, freeze_speed=1)))[-1] < 24 * 1.7


@pytest.mark.parametrize("distance", [0.0002, 0.003])
def test_frozen_cloth_keeps_its_shape_until_it_is_moved_the_distance(distance):
    cloth = frozen(freeze_distance=distance)
    (shape,), pins = cloth.points, open_coat().pinned
    assert np.array_equal(cloth.advance(BODY[0] + [0.9 * distance, 0, 0], Cues(subframes=2))[0], shape)
    assert np.array_equal(cloth.between, [[shape]])
    moved = cloth.advance(BODY[0] + [1.1 * distance, 0, 0])[0] - shape
    assert moved[pins, 0] == pytest.approx(1.1 * distance, rel=0.1)


def test_a_limb_wakes_the_cloth_only_when_it_comes_near():
    cloth, pose, shifts = frozen(), BODY[0].copy(), []
    (shape,) = cloth.points
    for _ in range(22):
        pose[len(TRUNK[0]) :, 0] -= 0.03
        shifts.append(np.abs(cloth.advance(pose)[0] - shape).max())
    assert max(shifts[:12]) == 0 and shifts[-1] > 0.01


@pytest.mark.parametrize("change", ["gravity", "fabric", "prop", "scales"])
def test_whatever_acts_on_frozen_cloth_wakes_it(change):
    cloth, cues = frozen(), Cues()
    (shape,) = cloth.points
    if change == "gravity":
        cloth.settings = replace(cloth.settings, gravity=(1, -G, 0))
    elif change == "fabric":
        cloth.set_fabrics([fabric(bend=1e-3)])
    elif change == "prop":
        floor = np.column_stack([np.eye(3), [0, -0.19, 0]])
        cues = Cues(props=[Prop(name="floor", shape="plane", poses=(floor, floor))])
    else:
        cues = Cues(scales=np.full((len(shape), 2), 0.98))
    assert np.abs([cloth.advance(BODY[0], cues)[0] - shape for _ in range(4)]).max() > 0.002


@pytest.mark.parametrize("drive", ["breathing", "drift", "light wind"])
def test_cloth_that_is_moved_slowly_is_never_held(drive):
    none, zero = np.zeros((420, 3)), np.zeros(420)
    cues = Cues(fields=Fields(none, none + np.array([0.05, 0, 0]), zero, none, zero) if drive == "light wind" else None)
    swell, speed = 0.02 * (drive == "breathing"), 0.001 * (drive == "drift")
    usual, free = (Cloth([open_coat()], *BODY, fps=24, settings=ClothSettings(freeze_speed=s)) for s in (0.02, 0))
    for time in np.arange(24 * 5) / 24:
        pose = BODY[0] * (1 + swell * np.sin(time * np.pi / 2)) + [speed * time, 0, 0]
        assert np.array_equal(usual.advance(pose, cues), free.advance(pose, cues))


def test_a_pendulum_is_not_held_where_it_turns():
    points, triangles, row = sheet([0, -1.5, 0.05], [0.05, 0, 0], 0.05)
    strip = Garment(points=points, triangles=triangles, fabric=fabric(drag=0), pinned=np.flatnonzero(row == 0))
    assert np.array_equal(simulate(strip, seconds=4), simulate(strip, seconds=4, freeze_speed=0))


def test_cloth_that_is_restored_while_it_freezes_goes_on_to_the_same_bytes():
    first, second = (Cloth([open_coat()], *BODY, fps=24, settings=ClothSettings(freeze_speed=1)) for _ in range(2))
    for _ in range(18):
        first.advance(BODY[0])
    second.restore(pickle.loads(pickle.dumps(first.save())))
    for _ in range(24):
        assert np.array_equal(first.advance(BODY[0]), second.advance(BODY[0]))
    assert not second.velocities.any()


@pytest.mark.parametrize(("degrees", "friction"), [(10, 0.35), (17, 0.35), (24, 0.5), (21, 0.35), (32, 0.5)])
def test_cloth_on_an_incline_of_cloth_holds_or_slides_by_its_friction(degrees, friction):
    tilt, angle = Rotation.from_euler("z", -degrees, degrees=True), np.radians(degrees)
    material = fabric(density=0.24, friction=friction, drag=0)
    slope, faces, _ = sheet([0.7, 0, 0], [0, 0, 0.16], 0.02, corner=(-0.03, 0, -0.03))
    patch, triangles, _ = sheet([0.1, 0, 0], [0, 0, 0.1], 0.015, corner=(0, 0.004, 0))
    shirt = Garment(points=tilt.apply(slope), triangles=faces, fabric=material, pinned=np.arange(len(slope)))
    jacket = Garment(points=tilt.apply(patch), triangles=triangles, fabric=material)
    holds = np.tan(angle) < friction
    frames = simulate([shirt, jacket], seconds=3 if holds else 0.5, freeze_speed=0)
    way = frames[:, len(slope) :].mean(axis=1) @ tilt.apply([1, 0, 0])
    if holds:
        assert abs(way[-1] - way[24]) < 5e-5
    else:
        acceleration = (way[12] - 2 * way[8] + way[4]) * 36
        assert acceleration > 0.05
        assert np.tan(angle) - acceleration / (G * np.cos(angle)) == pytest.approx(friction, rel=0.15)
