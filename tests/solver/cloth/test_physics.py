"""Experiments with known answers. A material is its values, so each holds at two mesh sizes and two frame rates."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

from farm.job.fabric import FabricSection
from farm.plan.resolve import fabric_of
from solver import Cloth, ClothSettings, Garment
from solver.geometry.measures import area_vectors, vertex_areas
from tests.solver.shapes import G, box, bystander, disc, fabric, lathe, sheet, simulate

pytestmark = pytest.mark.parametrize(
    ("fineness", "fps"), [(1, 24), (2, 24), (1, 60), pytest.param(2, 60, marks=pytest.mark.slow)]
)


def within_five_percent(expected):
    return pytest.approx(expected, rel=0.05)


def test_free_fall(fineness, fps):
    points, triangles, _ = sheet([0.2, 0, 0], [0, 0, 0.2], 0.04 / fineness)
    frames = simulate(Garment(points=points, triangles=triangles, fabric=fabric(drag=0)), seconds=1, fps=fps)
    for time in (0.25, 1):
        assert -frames[round(time * fps), :, 1] == within_five_percent(G * time**2 / 2)


def test_a_spinning_sheet_keeps_its_momenta(fineness, fps):
    points, triangles, _ = sheet([0.3, 0, 0], [0, 0, 0.3], 0.03 / fineness, corner=(-0.15, 0, -0.15))
    garment = Garment(points=points, triangles=triangles, fabric=fabric(drag=0, damping=0.01))
    body, velocity, spin = bystander(), np.array([0.5, 0.2, 0]), np.array([0, 3.0, 0])
    cloth = Cloth([garment], *body, fps=fps, settings=ClothSettings(gravity=(0, 0, 0)))
    state = cloth.save()
    state.motion.velocity[:, :3] = velocity + np.cross(spin, state.motion.position[:, :3] + state.origin)
    cloth.restore(state)
    *_, before, after = (cloth.advance(body[0])[0] for _ in range(fps))

    mass, speeds, middle = vertex_areas(points, triangles), (after - before) * fps, (before + after) / 2
    arms = middle - np.average(middle, axis=0, weights=mass)
    assert np.average(speeds, axis=0, weights=mass) == pytest.approx(velocity, abs=0.005)
    assert (mass @ np.cross(arms, speeds))[1] == within_five_percent(
        (mass @ np.cross(points, np.cross(spin, points)))[1]
    )


@pytest.mark.parametrize(("warp", "weft", "stiffness"), [(40, 400, 40), (2000, 30, 2000)])
def test_a_hanging_strip_stretches_by_its_warp(fineness, fps, warp, weft, stiffness):
    points, triangles, row = sheet([0, -1, 0], [0.1, 0, 0], 0.025 / fineness)
    cloth = fabric(density=0.4, warp=warp, weft=weft, damping=0.02)
    frames = simulate(
        Garment(points=points, triangles=triangles, fabric=cloth, pinned=np.flatnonzero(row == 0)), seconds=2, fps=fps
    )
    assert -frames[-1, row == row.max(), 1].mean() - 1 == within_five_percent(0.4 * G / (2 * stiffness))


def test_uvs_turn_the_warp(fineness, fps):
    points, triangles, row = sheet([0, -1, 0], [0.1, 0, 0], 0.025 / fineness)
    cloth, uvs = fabric(density=0.4, warp=400, weft=40, damping=0.02), points[triangles][:, :, 1::-1]
    garment = Garment(points=points, triangles=triangles, fabric=cloth, uvs=uvs, pinned=np.flatnonzero(row == 0))
    assert -simulate(garment, seconds=2, fps=fps)[-1, :, 1].min() - 1 == within_five_percent(0.4 * G / (2 * 40))


@pytest.mark.parametrize(("degrees", "friction"), [(18, 0.35), (25, 0.5), (30, 0.35), (45, 0.5)])
def test_incline(fineness, fps, degrees, friction):
    tilt, angle = Rotation.from_euler("z", -degrees, degrees=True), np.radians(degrees)
    points, triangles, _ = sheet([0.1, 0, 0], [0, 0, 0.1], 0.02 / fineness, corner=(-1.3, 0.004, -0.05))
    slab, faces = box([3, 0.1, 0.3])
    garment = Garment(points=tilt.apply(points), triangles=triangles, fabric=fabric(friction=friction, drag=0))
    frames = simulate(garment, (tilt.apply(slab), faces), seconds=1, fps=fps)
    first, middle, last = frames[[fps // 3, 2 * fps // 3, fps]].mean(axis=1) @ tilt.apply([1, 0, 0])
    if np.tan(angle) <= friction:
        assert abs(last - middle) < 5e-5
    else:
        assert (last - 2 * middle + first) * 9 == within_five_percent(G * (np.sin(angle) - friction * np.cos(angle)))


def test_a_slack_strip_hangs_in_a_catenary(fineness, fps):
    span, length = 0.6, 0.8
    points, triangles, row = sheet([length, 0, 0], [0, 0, 0.04], 0.02 / fineness)
    radius = brentq(lambda r: 2 * r * np.sin(length / (2 * r)) - span, 0.15, 10)
    turn = (points[:, 0] - length / 2) / radius
    points[:, 0], points[:, 1] = radius * np.sin(turn), -radius * np.cos(turn)
    ends = np.flatnonzero((row == 0) | (row == row.max()))
    garment = Garment(points=points, triangles=triangles, fabric=fabric(bend=1e-7), pinned=ends)
    final = simulate(garment, seconds=3, fps=fps)[-1]

    c = brentq(lambda c: 2 * c * np.sinh(span / (2 * c)) - length, 0.05, 10)
    sag = c * (np.cosh(span / (2 * c)) - 1)
    assert np.ptp(final[:, 1]) == within_five_percent(sag)
    assert final[:, 1] - points[0, 1] == pytest.approx(c * (np.cosh(final[:, 0] / c) - 1) - sag, abs=0.05 * sag)


def test_a_hanging_chain_swings_with_its_period(fineness, fps):
    length, tilt = 0.5, 0.05
    points, triangles, row = sheet([0, -length * np.cos(tilt), length * np.sin(tilt)], [0.05, 0, 0], 0.025 / fineness)
    garment = Garment(points=points, triangles=triangles, fabric=fabric(drag=0), pinned=np.flatnonzero(row == 0))
    swing = simulate(garment, seconds=4, fps=fps)[:, :, 2].mean(axis=1)
    passes = np.flatnonzero(swing[:-1] * swing[1:] < 0)
    times = (passes + swing[passes] / (swing[passes] - swing[passes + 1])) / fps
    assert 2 * np.diff(times).mean() == within_five_percent(2 * np.pi / (1.2024 * np.sqrt(G / length)))
    assert np.abs(swing[-fps:]).max() > 0.7 * swing[0]  # the stepping has not damped the life out of it


@pytest.mark.parametrize(("load", "slope"), [(1, 0.1246), (8, 0.8843), (30, 2.547), (100, 5.888)])
def test_cantilever(fineness, fps, load, slope):
    length, edge = 0.1, 0.005 / fineness
    # The clamp bends the strip at its second row, which has a whole edge of it to answer for: half lies behind.
    points, triangles, row = sheet([length + 1.5 * edge, 0, 0], [0, 0, 0.02], edge)
    step = points[row == 1, 0].mean()
    free = points[:, 0].max() - step / 2
    cloth = fabric(bend=0.15 * G * free**3 / load, drag=8)
    frames = simulate(
        Garment(points=points, triangles=triangles, fabric=cloth, pinned=np.flatnonzero(row < 2)), seconds=3, fps=fps
    )
    reach, drop, _ = frames[-1, row == row.max()].mean(axis=0) - [step / 2, 0, 0]
    assert -drop / reach == within_five_percent(slope)


def drape(material, edge, fps):
    """Cusick's coefficient: the shadow of a 30 cm disc beyond an 18 cm table, over its flat area there."""
    points, triangles = disc(0.15, edge, height=0.004)
    table = lathe([0.02, 0.086, 0.086], [-0.3, -0.02, -0.004, 0, 0], around=64)  # the cloth keeps 4 mm from it
    held = np.flatnonzero(np.linalg.norm(points[:, ::2], axis=1) < 0.08)
    cloth = Cloth([Garment(points=points, triangles=triangles, fabric=material, pinned=held)], *table, fps=fps)
    for frame in range(1, round(2.5 * fps)):
        cloth.settings = ClothSettings(gravity=(0, -G * min(frame / (1.5 * fps), 1) ** 3, 0))  # it is let down gently
        (final,) = cloth.advance(table[0])
    return 100 * (area_vectors(final, triangles)[:, 1].sum() / np.pi - 0.09**2) / (0.15**2 - 0.09**2)


@pytest.mark.parametrize(
    ("preset", "least", "most"),
    [("silk", 20, 40), ("cotton", 60, 76), ("wool", 40, 70), ("denim", 70, 90), ("leather", 47, 70)],
)
def test_presets_drape_as_their_fabrics_do(fineness, fps, preset, least, most):
    assert least <= drape(fabric_of(FabricSection(preset=preset)), 0.01 / fineness, fps) <= most
