"""Garments as modellers make them: uneven, thick, hemmed, in panels that do not match, and buttoned."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rigs.formats.contents.mesh import SourceMesh
from rigs.garment.even_mesh import even_mesh, sheet_to_remesh
from rigs.garment.fronts import shut_fronts
from rigs.garment.sim_mesh import sim_mesh_of
from rigs.geometry.binding import MeshBinding
from solver.geometry.topology import border_loops, sides
from tests.farm.scenes import dress_form, tube
from tests.rigs.shapes import joined, smallest_angle
from tests.solver.shapes import grid_triangles, knife_pleats

FORM = SimpleNamespace(points=dress_form()[0], triangles=dress_form()[1], scale=1.0)
ROWS = np.linspace(0.8, 1.0, 14)


def garment(points, triangles):
    return sim_mesh_of(SourceMesh(Path("a.obj"), points, np.full(len(triangles), 3), triangles.ravel()), None, True)


def remeshed(points, triangles, body=FORM):
    mesh = garment(points, triangles)
    source, feet, _ = even_mesh(mesh, sheet_to_remesh(mesh, body, None, True))
    return source.points, source.corners.reshape(-1, 3), feet


def radii(points):
    return np.hypot(points[:, 0], points[:, 2])


def wrap(start, turns, growth, rows=ROWS):
    """A strip round the form, from the angle `start`, whose radius grows by `growth`."""
    share, y = np.meshgrid(np.linspace(0, 1, 64), rows)
    angle, radius = start + 2 * np.pi * turns * share, 0.14 + growth * share
    return np.stack([radius * np.sin(angle), y, radius * np.cos(angle)], -1).reshape(-1, 3), grid_triangles(
        len(rows), 64
    )


def test_an_even_garment_stays_as_it_is():
    assert sheet_to_remesh(garment(*tube([0.14] * 14, ROWS, 56)), FORM, None, True) is None


@pytest.mark.parametrize("scale", [0.1, 1, 6])
def test_slivers_and_coarse_faces_become_even_triangles_for_the_characters_size(scale):
    points, triangles = tube([0.14] * 6, [0.8, 0.8005, 0.801, 0.87, 0.94, 1.0], 24)
    body = SimpleNamespace(points=scale * FORM.points, triangles=FORM.triangles, scale=scale)
    even, faces, _ = remeshed(scale * points, triangles, body)
    lengths = np.linalg.norm(np.subtract(*even[sides(faces).T]), axis=1)
    assert np.median(lengths) == pytest.approx(0.017 * scale, rel=0.15)
    assert lengths.min() > 0.006 * scale
    assert smallest_angle(even, faces) > smallest_angle(*tube([0.14] * 2, [0, 0.008], 48))
    assert np.ptp(even[:, 1]) == pytest.approx(0.2 * scale, rel=0.01)


def test_thick_cloth_is_simulated_in_its_middle_and_carries_both_skins():
    points, triangles = tube([0.146] * 14 + [0.14] * 14 + [0.146], [*ROWS, *ROWS[::-1], ROWS[0]], 56)
    even, faces, feet = remeshed(points, triangles)
    np.testing.assert_allclose(radii(even), 0.143, atol=0.001)
    assert len(border_loops(faces)) == 2
    turn = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    np.testing.assert_allclose(MeshBinding(points, feet, even, faces).follow(even @ turn), points @ turn, atol=1e-9)


def test_the_part_of_a_thick_garment_that_has_no_lining_is_simulated_too():
    lined, unlined = np.linspace(0.6, 1.0, 27), np.linspace(0.45, 0.6, 11)[:-1]
    even, faces, _ = remeshed(*tube([0.146] * 37 + [0.14] * 27, [*unlined, *lined, *lined[::-1]], 56))
    assert sorted(even[loop, 1].mean() for loop in border_loops(faces)) == pytest.approx([0.45, 1.0], abs=0.01)


def test_a_hem_turned_under_and_a_belt_ride_on_the_cloth():
    hemmed = tube([0.137] * 3 + [0.14] * 14, [*ROWS[2::-1], *ROWS], 56)
    even, faces, _ = remeshed(*joined(hemmed, tube([0.144] * 2, [0.95, 0.97], 56)))
    assert len(border_loops(faces)) == 2
    assert radii(even).max() < 0.141
    assert radii(even[even[:, 1] > 0.81]).min() > 0.139


def test_a_seam_whose_sides_have_different_vertices_is_joined():
    lower, upper = tube([0.14] * 7, np.linspace(0.8, 0.9, 7), 56), tube([0.14] * 7, np.linspace(0.9, 1, 7), 45)
    even, faces, _ = remeshed(*joined(lower, upper))
    assert sorted(even[loop, 1].mean() for loop in border_loops(faces)) == pytest.approx([0.8, 1.0], abs=0.001)


def test_overlapping_layers_each_carry_their_own_vertices():
    points, triangles = wrap(0, 1.2, 0.001, rows=[0.8, 0.802, 0.9, 1.0])
    even, faces, feet = remeshed(points, triangles)
    carried = MeshBinding(points, feet, even, faces).weights
    nearest_end = np.linalg.norm(even - points[63], axis=1).argmin()
    assert carried[[63]].toarray()[0, nearest_end] > 0
    under = np.linalg.norm(points[:32] - points[63], axis=1).argmin()
    assert not set(carried[[63]].indices) & set(carried[[under]].indices)


@pytest.mark.parametrize(("start", "turns", "is_shut"), [(-0.1, 1.03, True), (0.2, 0.94, False), (3.04, 1.03, False)])
def test_only_fronts_that_were_modelled_shut_are_held(start, turns, is_shut):
    points, triangles = wrap(start, turns, 0.003, rows=ROWS + 0.3)
    links = shut_fronts(points, triangles, FORM)
    assert (links is not None) == is_shut
    if links:
        assert set(range(63, len(points), 64)) <= set(links.vertices)
        assert (links.corners[links.vertices % 64 == 63] % 64 < 5).all()


def test_shallow_knife_pleats_are_not_taken_for_a_lining():
    points, triangles = knife_pleats(ROWS)
    assert sheet_to_remesh(garment(points, triangles), FORM, None, True) is None
