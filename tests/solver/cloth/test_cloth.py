"""Cloth in the situations that break solvers."""

from dataclasses import replace

import numpy as np
import pytest

from solver import BodyVolume, Cloth, ClothSettings, Garment, Surface
from solver.linear import ordering
from tests.solver.shapes import COTTON, JERSEY, box, capsule, fabric, lathe, sheet, simulate, stretch, together, tube

TRUNK = capsule(0.12, 0.8)


def skirt(waist=0.13, hem=0.2, material=COTTON, rows=22, around=48):
    points, triangles = tube(np.linspace(hem, waist, rows), np.linspace(-0.2, 0.2, rows), around)
    return Garment(points=points, triangles=triangles, fabric=material, pinned=np.arange(around) + (rows - 1) * around)


def cloth_square(size, height, edge=0.015, material=COTTON):
    points, triangles, _ = sheet([size, 0, 0], [0, 0, size], edge, corner=(-size / 2, height, -size / 2))
    return Garment(points=points, triangles=triangles, fabric=material)


def dance(time):
    turn = 1.2 * (1 - np.cos(5 * time))
    spin = np.array([[np.cos(turn), 0, np.sin(turn)], [0, 1, 0], [-np.sin(turn), 0, np.cos(turn)]])
    return TRUNK[0] @ spin + [0.15 * (1 - np.cos(7 * time)), 0, 0]


def deepest(points, body):
    return Surface(*body).depths(body[0], points)[0].max()


def crossings(points, *garments):
    return len(Surface(*together(*((each.points, each.triangles) for each in garments))).crossings(points))


def buzz(frames):
    """Acceleration in metres per frame squared, over these frames, of all but one vertex in a hundred."""
    return np.quantile(np.linalg.norm(np.diff(frames, 2, axis=0), axis=2).mean(axis=0), 0.99)


@pytest.mark.parametrize("quality", ["draft", "normal", "final"])
def test_a_skirt_swings_and_then_comes_to_rest(quality):
    garment = skirt()
    frames = simulate(garment, TRUNK, seconds=7, motion=lambda time: dance(min(time, 0.9)), quality=quality)
    axis = np.array([dance(frame / 24).mean(axis=0) for frame in range(21)])
    assert np.linalg.norm((frames[:21, :48].mean(axis=1) - axis)[:, ::2], axis=1).max() > 0.02
    assert stretch(frames, garment.triangles).max() < 1.25
    assert buzz(frames[-24:]) < 1e-3 and np.abs(frames[-1] - frames[-24]).mean() < 2e-3
    assert crossings(frames[-1], garment) == 0


def test_pins_stay_on_the_skin():
    garment = skirt()
    frames = simulate(garment, TRUNK, seconds=1, motion=dance)
    axis = np.array([dance(frame / 24).mean(axis=0) for frame in range(25)])
    offsets = frames[:, garment.pinned] - axis[:, None]
    assert np.hypot(offsets[..., 0], offsets[..., 2]) == pytest.approx(0.13, abs=2e-4)
    assert offsets[..., 1] == pytest.approx(0.2, abs=2e-4)


def test_the_same_motion_at_any_frame_rate():
    def sway(time):
        return TRUNK[0] + [0.04 * (1 - np.cos(2 * np.pi * time)), 0, 0]

    hems = [
        simulate(skirt(0.13, 0.16), TRUNK, seconds=1, fps=fps, motion=sway)[:: fps // 6, :48] for fps in (24, 30, 60)
    ]
    assert np.abs(np.mean(hems, axis=2) - np.mean(hems, axis=(0, 2))).max() < 0.004


def test_a_tube_narrower_than_its_collider_comes_to_rest():
    garment = replace(skirt(0.114, 0.114, JERSEY), pinned=np.empty(0, int))
    frames = simulate(garment, TRUNK, seconds=2)
    assert deepest(frames[-1], TRUNK) == 0 and np.abs(frames[-1] - frames[-20]).max() < 1e-4


def test_cloth_that_starts_inside_the_body_is_worked_out_without_a_pop():
    frames = simulate(skirt(0.13, 0.105, JERSEY), TRUNK, seconds=0.5)
    assert deepest(frames[0], TRUNK) > 0.01 and deepest(frames[-1], TRUNK) == 0
    assert np.linalg.norm(np.diff(frames, axis=0), axis=2).max() < 0.035


def test_layers_that_start_crossed_are_worked_free():
    inner, outer = skirt(0.13, 0.15), skirt(0.14, 0.165, around=53)
    bulge = np.exp(-((inner.points - [0, 0, 0.14]) ** 2).sum(axis=1) / 0.04**2)
    inner = replace(inner, points=inner.points + np.outer(bulge, [0, 0, 0.025]))
    frames = simulate([inner, outer], TRUNK, seconds=1)
    assert crossings(frames[0], inner, outer) > 10 and crossings(frames[-1], inner, outer) == 0


def test_three_layers_keep_their_order():
    layers = [
        skirt(0.128 + 0.008 * n, 0.17 + 0.01 * n, m, around=48 + 5 * n) for n, m in enumerate([JERSEY, COTTON, JERSEY])
    ]
    frames = simulate(layers, TRUNK, seconds=2, motion=dance)
    assert not any(crossings(points, *layers) for points in frames)


def test_a_stack_of_24_sheets_stands():
    sheets = [cloth_square(0.1, 0.006 + 0.005 * n, edge=0.013 + 0.001 * (n % 3)) for n in range(24)]
    final = simulate(sheets, box([0.4, 0.1, 0.4]), seconds=3)[-1]
    heights = [points[:, 1].mean() for points in np.split(final, np.cumsum([len(s.points) for s in sheets])[:-1])]
    assert np.diff(heights) == pytest.approx(0.004, abs=5e-4) and crossings(final, *sheets) == 0
    assert np.abs(final[:, ::2]).max() < 0.055


def test_a_limb_at_thirty_centimetres_a_frame_does_not_pass_through():
    limb, faces = capsule(0.04, 0.1)
    limb = limb[:, [1, 2, 0]] + [0, -0.2, 0]
    frames = simulate(
        cloth_square(0.6, 0), (limb, faces), seconds=4 / 24, motion=lambda time: limb + np.array([0, 7.2 * time, 0])
    )
    assert frames[-1, frames.shape[1] // 2, 1] > 1.0 + 0.035


@pytest.mark.parametrize(
    "table", [box([0.3, 0.01, 0.3]), lathe([0.15, 0.15], [-0.01, -0.01, 0, 0], 48)], ids=["box", "round"]
)
def test_cloth_lies_still_on_a_thin_coarse_table(table):
    frames = simulate(cloth_square(0.42, 0.02), table, seconds=5, freeze_speed=0)
    assert deepest(frames[-1], table) == 0 and frames[-1, frames.shape[1] // 2, 1] == pytest.approx(0.004, abs=0.002)
    assert buzz(frames[-12:]) < 1e-3


@pytest.mark.parametrize("cleaned", [True, False], ids=["cleaned", "overlapping"])
def test_a_patch_between_two_capsules_neither_flutters_nor_sticks(cleaned):
    limb, faces = capsule(0.05, 0.2)
    points, triangles, row = sheet([0, -0.3, 0], [0, 0, 0.2], 0.015, corner=(0, 0.25, -0.1))
    rail = limb * 0.3 + [0, 0.35, 0]

    def pose(frame):
        apart = np.array([np.interp(frame, [0, 12, 40, 52], [0.08, 0.04, 0.04, 0.08]), 0, 0])
        return together((limb - apart, faces), (limb + apart, faces), (rail, faces))

    poses = [pose(frame)[0] for frame in range(73)]
    poses = list(BodyVolume(*pose(0)).clean(poses)) if cleaned else poses
    garment = Garment(points=points, triangles=triangles, fabric=COTTON, pinned=np.flatnonzero(row == 0))
    frames = simulate(garment, pose(0), seconds=3, motion=lambda time: poses[round(24 * time)])
    assert buzz(frames[28:40, (np.abs(points[:, 1:]) < [0.1, 0.04]).all(axis=1)]) < 1e-3
    assert deepest(frames[-1], pose(72)) == 0 and np.abs(frames[-1] - points).max() < 0.02


@pytest.mark.parametrize("flaw", ["flipped", "no area", "sliver", "fin", "loose vertex"])
def test_a_flawed_mesh_hangs_as_the_clean_one_does(flaw):
    clean = skirt(0.13, 0.135)
    points, triangles, (a, b, c), new = clean.points, clean.triangles.copy(), clean.triangles[300], len(clean.points)
    if flaw == "flipped":
        triangles[::7] = triangles[::7, ::-1]
    else:
        lift = {"no area": 0, "sliver": 1e-3, "fin": 0.3, "loose vertex": 9}[flaw]
        middle = (points[a] + points[b]) / 2
        points = np.vstack(
            [points, middle * [1.05, 1, 1.05] if flaw == "fin" else middle + lift * (points[c] - middle)]
        )
        if flaw in ("no area", "sliver"):
            triangles[300] = a, new, c
            triangles = np.vstack([triangles, [[new, b, c], [a, b, new]]])
        elif flaw == "fin":
            triangles = np.vstack([triangles, [[a, b, new]]])
    flawed, usual = (
        simulate(each, TRUNK, seconds=1)[-1] for each in (replace(clean, points=points, triangles=triangles), clean)
    )
    assert np.abs(flawed[:new] - usual).max() < 0.01


def test_a_body_vertex_far_away_explodes_the_cloth_within_a_frame():
    cloth, pose = Cloth([skirt()], *TRUNK, fps=24), TRUNK[0].copy()
    pose[5] = 1e12
    assert np.isnan(cloth.advance(pose)[0]).all()


def test_a_restored_state_goes_on_to_the_same_bytes():
    first, second = (Cloth([skirt(), skirt(0.14, 0.22, around=53)], *TRUNK, fps=24) for _ in range(2))
    for frame in range(1, 12):
        first.advance(dance(frame / 24))
    second.restore(first.save())
    for frame in range(12, 20):
        assert np.array_equal(*(np.vstack(cloth.advance(dance(frame / 24))) for cloth in (first, second)))


@pytest.mark.parametrize("bend", [5e-6, pytest.param(1e-3, marks=pytest.mark.slow)])
def test_any_number_of_threads_gives_the_same_bytes(monkeypatch, bend):
    monkeypatch.setattr(ordering, "PART_SIZE", 400)
    layers = [skirt(material=fabric(bend=bend)), skirt(0.14, 0.22, around=53)]
    alone, *others = (simulate(layers, TRUNK, seconds=0.25, motion=dance, threads=threads) for threads in (1, 2, 3))
    assert stretch(alone, layers[0].triangles).max() < 1.3
    assert all(np.array_equal(alone, other) for other in others)


@pytest.mark.parametrize(
    "change",
    [
        {"quality": "draft"},
        {"thickness": 0.001},
        {"body_offset": 0.008},
        {"self_contact": False},
        {"gravity": (1, -9, 0)},
    ],
)
def test_each_setting_has_an_effect_from_the_next_frame(change):
    layers = [skirt(0.126, 0.13), skirt(0.13, 0.2, around=53)]
    usual, changed = (Cloth(layers, *TRUNK, fps=24) for _ in range(2))
    changed.settings = ClothSettings(**change)
    for frame in range(1, 10):
        points = [np.vstack(cloth.advance(dance(frame / 24))) for cloth in (usual, changed)]
    assert np.abs(points[0] - points[1]).max() > 0.001


@pytest.mark.parametrize(("distance", "steps"), [(1.0, 3), (0.26, 8)])
def test_a_fast_limb_shortens_the_steps_only_if_it_may_reach_the_cloth(distance, steps):
    fist, faces = capsule(0.02, 0.03)
    points, triangles = np.vstack([TRUNK[0], fist + np.array([distance, 0, -0.15])]), faces + len(TRUNK[0])
    cloth = Cloth([skirt()], points, np.vstack([TRUNK[1], triangles]), fps=24)
    points[len(TRUNK[0]) :, 2] += 0.3
    cloth.advance(points)
    assert cloth.take_health().steps == steps
