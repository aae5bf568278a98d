"""Each fault is planted, from frame 6 on, into cloth that follows its body perfectly."""

from dataclasses import dataclass

import numpy as np
import pytest

from farm.checks import Inspection, Scene
from farm.job.fabric import FabricSection
from solver import Garment
from tests.farm.scenes import dress_form, skirt

FRONT_HEM, AROUND = 0, 28


@dataclass
class Form:
    points: np.ndarray
    triangles: np.ndarray
    height: float
    regions: np.ndarray
    region_names = ("legs", "waist")


def findings(plant, *, fabric="cotton", size=1.0, frames=12, until=99, layers=1, preroll=0):
    """`plant` changes the first garment's points, at an adult's size, and is told the frames since the fault began."""
    points, triangles = dress_form()
    body = Form(size * points, triangles, size * 1.7, (points[:, 1] > 0.85).astype(int))
    meshes = dict(list({"skirt": skirt(), "apron": skirt(0.16, 0.21)}.items())[:layers])
    material = FabricSection(preset=fabric).resolved()
    garments = {name: Garment(points=size * p, triangles=t, fabric=material) for name, (p, t) in meshes.items()}
    inspection = Inspection(Scene.of(body, garments, fps=24))
    for number in range(1, frames + 1):
        cloth = [rest.copy() for rest, _ in meshes.values()]
        if 6 <= number <= until:
            plant(cloth[0], number - 6)
        travel = [0.1 * number, 0, 0]
        inspection.watch(number, size * (points + travel), [size * (c + travel) for c in cloth], number > preroll)
        if inspection.exploded:
            break
    return inspection.findings


def summary(found):
    return [(finding.kind, finding.frame, finding.garment, finding.region) for finding in found]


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


def falling(points, since):
    points[:, 1] -= 9.81 / 2 * (since / 24) ** 2


@pytest.mark.parametrize("size", [0.3, 1, 8])
def test_cloth_that_swings_is_clean(size):
    def swing(points, since):
        points[:, 0] += 0.08 * np.sin(since) * (1 - points[:, 1])

    assert findings(swing, size=size, frames=40) == []
    assert findings(moved(0, 0), size=size, layers=2) == []


@pytest.mark.parametrize("by", [np.nan, np.inf, 1e12, 1e300, 2.0])
def test_one_wild_vertex_is_an_explosion(by):
    assert summary(findings(moved(FRONT_HEM, by))) == [("explode", 6, "skirt", "legs")]


def test_swelling_and_leaping_are_explosions():
    def swell(points, _):
        points *= 4

    for plant in (swell, moved(slice(None), 50.0)):
        assert [found[:2] for found in summary(findings(plant))] == [("explode", 6)]


def test_only_explosions_count_in_the_preroll():
    assert findings(moved(FRONT_HEM, [0, -0.1, 0]), until=8, preroll=8) == []
    assert [finding.kind for finding in findings(moved(FRONT_HEM, np.nan), until=8, preroll=8)] == ["explode"]


@pytest.mark.parametrize("size", [0.3, 1, 8])
def test_snag(size):
    (finding,) = findings(moved(FRONT_HEM, [0, -0.03, 0]), size=size)
    assert summary([finding]) == [("snag", 6, "skirt", "legs")]
    assert (finding.value, finding.limit) == (pytest.approx(1.97, abs=0.02), 1.6)


def test_jersey_may_stretch_further_than_cotton():
    assert findings(moved(FRONT_HEM, [0, -0.03, 0]), fabric="jersey") == []
    assert [finding.kind for finding in findings(moved(FRONT_HEM, [0, -0.08, 0]), fabric="jersey")] == ["snag"]


@pytest.mark.parametrize("size", [0.3, 1, 8])
def test_poke_through(size):
    assert summary(findings(drawn_in(4, 0.11), fabric="jersey", size=size)) == [("poke_through", 6, "skirt", "legs")]
    assert findings(drawn_in(4, 0.1195), fabric="jersey", size=size) == []


def test_tangle_between_garments_must_last():
    through_the_apron = drawn_in(3, 0.22)
    found = summary(findings(through_the_apron, fabric="jersey", layers=2))
    assert found == [("tangle", 6, "skirt", "legs"), ("tangle", 6, "apron", "legs")]
    assert findings(through_the_apron, fabric="jersey", layers=2, until=7) == []


def test_tangle_within_a_garment():
    def curl_through(points, _):
        for row, (radius, height) in enumerate([(0.155, 0.685), (0.19, 0.675), (0.19, 0.645)]):
            ring = points[row * AROUND : (row + 1) * AROUND]
            ring[:, ::2] *= radius / np.linalg.norm(ring[:, ::2], axis=1, keepdims=True)
            ring[:, ::2] = ring[:, ::2] @ [[1, 0.02 * row], [-0.02 * row, 1]]
            ring[:, 1] = height + 0.02

    assert summary(findings(curl_through, fabric="jersey")) == [("tangle", 6, "skirt", "legs")]


@pytest.mark.parametrize("size", [0.3, 1, 8])
def test_slip(size):
    assert findings(moved(slice(None), [0, -0.08, 0]), size=size) == []
    assert summary(findings(moved(slice(None), [0, -0.12, 0]), size=size)) == [("slip", 6, "skirt", "waist")]


def test_a_garment_that_falls_for_twenty_seconds_has_slipped_and_not_exploded():
    assert summary(findings(falling, frames=480, until=480)) == [("slip", 10, "skirt", "waist")]
