"""Each fault is planted, from frame 12 on, into cloth that follows its body perfectly."""

import math

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

from farm.checks.check_set import CheckSet
from farm.checks.order import in_order
from farm.checks.scene import CheckedScene
from farm.checks.subject import GarmentAtRest
from farm.frame import Frame
from farm.job.fabric import FabricSection
from farm.plan.resolve import fabric_of
from rigs import Pose
from solver import Garment
from tests.farm.scenes import Form, dress_form, skirt, tube
from tests.solver.shapes import together

START, FRONT_HEM, AROUND = 12, 0, 28
FRONT = np.flatnonzero((skirt()[0][:, 2] > 0.1) & (skirt()[0][:, 1] < 0.8))
SIZES = pytest.mark.parametrize("size", [0.3, 1, 8])


def defects(plant, *, fabric="cotton", size=1.0, frames=30, until=999, layers=1, speed=0.1, fps=24, **options):
    """`plant` changes the first garment's points, at an adult's size, and is told the frames since the fault began."""
    points, triangles = dress_form()
    body = Form(size * points, triangles, size * 1.7, (points[:, 1] > 0.85).astype(int))
    meshes = dict(list({"skirt": options.pop("mesh", skirt()), "apron": skirt(0.16, 0.21)}.items())[:layers])
    material, limits = fabric_of(FabricSection(preset=fabric)), options.pop("limits", {})
    worn = {
        name: GarmentAtRest(Garment(points=size * p, triangles=t, fabric=material), np.arange(len(p)), limits)
        for name, (p, t) in meshes.items()
    }
    scene = CheckedScene(body, worn, fps=fps, **options)
    checks = CheckSet(scene)
    for number in range(1, frames + 1):
        cloth = [rest.copy() for rest, _ in meshes.values()]
        if START <= number <= until:
            plant(cloth[0], number - START)
        skin, *cloth = (size * (each + np.array([speed * number, 0, 0])) for each in (points, *cloth))
        checks.watch(Frame(number, Pose(skin, skin.copy), skin, np.vstack(cloth), is_shown=number >= scene.first_frame))
        if checks.exploded:
            break
    return in_order(checks.defects)


def faults(plant, **options):
    """Those that are part of no other."""
    found = (defect for defect, leader in defects(plant, **options) if not leader)
    return [(each.kind, each.first, each.subject.name, each.check.region(each)) for each in found]


def moved(which, by):
    def plant(points, _):
        points[which] += by

    return plant


def drawn_in(rows, radius):
    """Set the lowest rows' distance from the axis, on the front third of the skirt."""

    def plant(points, _):
        patch = (np.arange(len(points)) < rows * AROUND) & (points[:, 2] > 0.08)
        points[patch, ::2] *= radius / np.linalg.norm(points[patch, ::2], axis=1, keepdims=True)

    return plant


def shaken(amplitude, period):
    def plant(points, since):
        points[FRONT, 2] += amplitude * np.cos(2 * np.pi * since / period)

    return plant


def lengthened(factor):
    def plant(points, _):
        points[:, 1] = 1 - (1 - points[:, 1]) * factor

    return plant


@SIZES
def test_cloth_that_swings_is_clean(size):
    def swing(points, since):
        points[:, 0] += 0.08 * np.sin(since) * (1 - points[:, 1])

    assert faults(swing, size=size, frames=60) == []
    assert faults(swing, size=size, frames=60, speed=0) == []
    assert faults(moved(0, 0), size=size, layers=2) == []


@pytest.mark.parametrize("by", [np.nan, np.inf, 1e12, 1e300, 2.0])
def test_one_wild_vertex_is_an_explosion(by):
    ((explosion, _),) = defects(moved(FRONT_HEM, by))
    assert (explosion.kind, explosion.first, explosion.check.region(explosion)) == ("explode", START, "legs")
    assert FRONT_HEM in explosion.vertices


def test_swelling_and_leaping_are_explosions():
    def swell(points, _):
        points *= 4

    for plant in (swell, moved(slice(None), 50.0)):
        assert [found[:2] for found in faults(plant)] == [("explode", START)]


def test_only_explosions_count_in_the_preroll():
    assert faults(moved(FRONT_HEM, [0, -0.1, 0]), until=14, first_frame=17) == []
    assert [found[0] for found in faults(moved(FRONT_HEM, np.nan), until=14, first_frame=17)] == ["explode"]


@SIZES
def test_snag(size):
    assert faults(moved(FRONT_HEM, [0, -0.03, 0]), size=size) == [("snag", START, "skirt", "legs")]


def test_a_finding_has_a_first_and_a_worst_frame_and_its_vertices():
    def pulled_and_let_go(points, since):
        points[FRONT_HEM, 1] -= 0.06 * np.sin(np.pi * min(since / 10, 1))

    ((snag, _),) = defects(pulled_and_let_go)
    assert (snag.first, snag.worst_frame, snag.last) == (START + 2, START + 5, START + 8)
    assert (snag.value, snag.limit) == (pytest.approx(2.94, abs=0.02), 1.6)
    assert snag.vertices[0] == FRONT_HEM


def test_jersey_may_stretch_further_than_cotton():
    assert faults(moved(FRONT_HEM, [0, -0.03, 0]), fabric="jersey", limits={"pop": 1}) == []
    assert [found[0] for found in faults(moved(FRONT_HEM, [0, -0.08, 0]), fabric="jersey")] == ["snag"]
    assert [found[0] for found in faults(lengthened(1.3), fabric="jersey")] == ["pop"]


@pytest.mark.parametrize("factor", [1.2, 2.2])
def test_a_garment_that_is_too_long_all_over_is_stretched_and_not_snagged(factor):
    found = [defect for defect, _ in defects(lengthened(factor))]
    assert [(each.kind, each.first) for each in found] == [("stretch", START), ("pop", START)]
    assert found[0].value == pytest.approx(factor, rel=0.02)


@SIZES
@pytest.mark.parametrize("period", [2, 2.5])
def test_jitter(size, period):
    ((kind, frame, _, region),) = faults(shaken(0.002, period), size=size)
    assert (kind, region) == ("jitter", "legs")
    assert abs(frame - START) <= 1


def test_flutter_and_a_short_shiver_are_no_jitter():
    assert faults(shaken(0.004, 5)) == []
    assert faults(shaken(0.002, 2), until=START + 1) == []
    assert faults(shaken(0.0001, 2)) == []


def test_a_buzz_is_heard_at_any_frame_rate():
    for fps, period in ((48, 2), (48, 4), (72, 6)):
        assert [found[0] for found in faults(shaken(0.002, period), fps=fps, frames=60)] == ["jitter"]


@SIZES
@pytest.mark.parametrize("until", [START, 999], ids=["and back", "for good"])
def test_pop(size, until):
    def swung(points, _):
        points[:, 2] += 0.1 * (1 - points[:, 1])

    assert faults(swung, size=size, until=until) == [("pop", START, "skirt", "legs")]


def test_a_pop_leads_the_stretch_that_it_brings():
    found = defects(moved(FRONT_HEM, [0, -0.1, 0]), until=START)
    assert [(each.kind, leader and leader.kind) for each, leader in found][:2] == [("pop", None), ("snag", "pop")]


def test_a_knock_is_no_pop():
    def knocked(points, since):
        points[:, 2] += 0.15 * np.sin(since / 2) * np.exp(-since / 6) * (1 - points[:, 1])

    assert faults(knocked) == []


@pytest.mark.parametrize(("size", "fps"), [(0.3, 24), (1, 24), (8, 24), (1, 60)])
def test_ooze(size, fps):
    def drift(points, since):
        points[:, 1] -= 0.01 * (since + 1) / fps

    ((kind, frame, *_),) = faults(drift, size=size, fps=fps, speed=0, frames=2 * fps)
    assert kind == "ooze"
    assert abs(frame - START) <= 3
    assert faults(drift, size=size, fps=fps, frames=2 * fps) == []


def test_settling_is_no_ooze():
    def settle(points, since):
        points[:, 1] -= 0.03 * (1 - np.exp(-since / 8))

    assert faults(settle, speed=0, frames=80) == []


@SIZES
def test_poke_through(size):
    assert faults(drawn_in(4, 0.11), fabric="jersey", size=size) == [("poke_through", START, "skirt", "legs")]
    assert faults(drawn_in(4, 0.1195), fabric="jersey", size=size, limits={"pop": math.inf}) == []


def test_cloth_may_be_inside_a_region_that_it_ignores():
    legs = np.flatnonzero(dress_form()[0][:, 1] < 0.8)
    assert "poke_through" not in [each.kind for each, _ in defects(drawn_in(4, 0.11), ignored=legs)]


def test_tangle_between_garments_must_last():
    options = {"fabric": "jersey", "layers": 2, "limits": {"pop": math.inf}}
    assert faults(drawn_in(3, 0.22), **options) == [("tangle", START, name, "legs") for name in ("skirt", "apron")]
    assert faults(drawn_in(3, 0.22), until=START + 1, **options) == []


def test_tangle_within_a_garment():
    def curl_through(points, _):
        for row, (radius, height) in enumerate([(0.155, 0.685), (0.19, 0.675), (0.19, 0.645)]):
            ring = points[row * AROUND : (row + 1) * AROUND]
            ring[:, ::2] *= radius / np.linalg.norm(ring[:, ::2], axis=1, keepdims=True)
            ring[:, ::2] = ring[:, ::2] @ [[1, 0.02 * row], [-0.02 * row, 1]]
            ring[:, 1] = height + 0.02

    assert faults(curl_through, fabric="jersey") == [("tangle", START, "skirt", "legs")]


@SIZES
def test_slip(size):
    assert faults(moved(slice(None), [0, -0.08, 0]), size=size, limits={"pop": math.inf}) == []
    assert faults(moved(slice(None), [0, -0.12, 0]), size=size) == [("slip", START, "skirt", "waist")]


@pytest.mark.parametrize(("bottom", "is_slip"), [(0.6, False), (0.8, True)], ids=["hood", "headwear"])
def test_cloth_that_falls_from_the_head_is_a_slip_only_if_it_is_most_of_its_garment(monkeypatch, bottom, is_slip):
    monkeypatch.setattr(Form, "region_names", ("chest", "head"))  # the head is from 0.85 m up

    def fallen(points, _):
        points[points[:, 1] > 0.9, 2] -= 0.3

    mesh = tube([0.14] * 14, np.linspace(bottom, 1.0, 14), around=28)
    assert any(kind == "slip" for kind, *_ in faults(fallen, mesh=mesh)) == is_slip


@pytest.mark.parametrize(("frames", "is_slip"), [(10, False), (18, True)], ids=["0.85 m", "2.8 m"])
def test_a_loose_piece_that_falls_off_is_a_slip(frames, is_slip):
    def falling(points, since):
        points[len(skirt()[0]) :, 1] -= 9.81 / 2 * (since / 24) ** 2

    mesh = together(skirt(), tube([0.2] * 3, [0.5, 0.52, 0.54]))
    assert any(kind == "slip" for kind, *_ in faults(falling, mesh=mesh, frames=START + frames)) == is_slip


def test_a_garment_that_falls_for_twenty_seconds_has_slipped_and_not_exploded():
    def falling(points, since):
        points[:, 1] -= 9.81 / 2 * (since / 24) ** 2

    assert faults(falling, frames=480, speed=0) == [("slip", START + 4, "skirt", "waist")]


@pytest.mark.parametrize(
    "plant", [lengthened(1.2), drawn_in(0, 1), shaken(0.003, 2)], ids=["stretch", "none", "jitter"]
)
def test_a_finer_mesh_gets_the_same_verdict(plant):
    def on_any_mesh(points, since):
        coarse, rest = skirt()[0], points.copy()
        plant(moved_coarse := coarse.copy(), since)
        points += RBFInterpolator(coarse, moved_coarse - coarse, kernel="linear")(rest)

    fine = tube(np.linspace(0.18, 0.13, 40), np.linspace(0.6, 1.0, 40), around=84)
    coarse, finer = (defects(on_any_mesh, mesh=mesh, frames=26, limits={"pop": math.inf}) for mesh in (skirt(), fine))
    assert [each.kind for each, _ in finer] == [each.kind for each, _ in coarse]
    assert [each.value for each, _ in finer] == pytest.approx([each.value for each, _ in coarse], rel=0.1)


def test_a_limit_can_be_moved_or_turned_off():
    quiet = {"pop": math.inf}
    assert faults(lengthened(1.2), limits=quiet | {"stretch": 1.25}) == []
    assert faults(lengthened(1.2), limits=quiet | {"stretch": math.inf}) == []
    assert [found[0] for found in faults(lengthened(1.06), limits=quiet | {"stretch": 1.05})] == ["stretch"]
