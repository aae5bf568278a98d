"""No motion that is asked of the cloth makes it cross, at the end of a step or on the way."""

import numpy as np
import pytest

from solver import ClothSettings, Garment, Surface
from solver.cloth.cloth_mesh import join
from solver.cloth.self_collision import impact_response
from solver.cloth.self_collision.impacts import find_impacts
from solver.cloth.self_collision.pairs import EDGES, VERTEX
from solver.cloth.self_collision.search import Search
from solver.cloth.self_collision.self_collision import SelfCollision
from solver.cloth.self_collision.springs import SPRING
from solver.cloth.self_collision.untangle import Untangling
from solver.kernels.jit import indices, zeros
from solver.kernels.simd import as_vectors
from solver.kernels.thread_pool import ThreadPool
from tests.solver.shapes import COTTON, sheet


class Filtered:
    """Sheets of cloth with no forces, which go where they are sent unless an impact stops them."""

    def __init__(self, *meshes):
        self.mesh = mesh = join([Garment(points=p, triangles=t, fabric=COTTON) for p, t in meshes], np.zeros(3))
        self.collision, self.points = SelfCollision(mesh, ThreadPool()), as_vectors(mesh.rest)
        self.collision.set_fabric(mesh.fabric_by_vertex([COTTON] * len(meshes)) | {"outward": np.ones(len(mesh.rest))})
        self.surface = Surface(mesh.rest, mesh.triangles)

    def move(self, motion):
        """Returns the motion that was allowed."""
        start, end = self.points, as_vectors(self.points[:, :3] + motion)
        self.collision.begin_step(start, np.zeros(3), ClothSettings())
        self.collision.stop_impacts(end, lambda: 0)
        self.points = end
        return (end - start)[:, :3].astype(float)

    def crossings_on_the_way(self, motion):
        start = self.points[:, :3] - motion
        return sum(len(self.surface.crossing_vertices(start + time * motion)) for time in np.linspace(0, 1, 9))


def square(height, edge=0.012, turn=0.0):
    along, across = 0.12 * np.array([[np.cos(turn), 0, np.sin(turn)], [-np.sin(turn), 0, np.cos(turn)]])
    return sheet(along, across, edge, corner=[0, height, 0] - (along + across) / 2)[:2]


def waves(points, random, wavelength, size):
    phases = points[:, :3] @ random.normal(size=(3, 6)) * (2 * np.pi / wavelength) + random.uniform(0, 7, 6)
    return size * np.sin(phases) @ random.normal(size=(6, 3)) / 2


@pytest.mark.parametrize("passes", [impact_response.PASSES, 1], ids=["pushed apart", "in zones"])
@pytest.mark.parametrize(("wavelength", "size"), [(0.3, 0.02), (0.06, 0.006), (0.01, 0.003)])
@pytest.mark.parametrize("seed", range(2))
def test_crumpled_layers_never_cross(monkeypatch, seed, wavelength, size, passes):
    monkeypatch.setattr(impact_response, "PASSES", passes)
    cloth, random = Filtered(square(0), square(0.004, 0.015, turn=0.4)), np.random.default_rng(seed)
    stopped = 0
    for _ in range(8):
        asked = waves(cloth.mesh.rest + cloth.mesh.garment[:, None], random, wavelength, size)
        allowed = cloth.move(asked)
        stopped += np.abs(allowed - asked)[cloth.mesh.used].max() > 0.001
        assert cloth.crossings_on_the_way(allowed) == 0
    assert stopped >= 6


def test_a_pleat_one_triangle_wide_closes_but_does_not_pass_through_itself():
    cloth = Filtered(square(0))
    x = cloth.mesh.rest[:, 0]
    for motion in (np.outer(x > 0.006, [-0.012, 0.004, 0]), np.outer(x > 0.006, [-0.012, 0, 0])):
        assert cloth.move(motion) == pytest.approx(motion, abs=1e-6)
    assert cloth.crossings_on_the_way(cloth.move(np.outer(x > 0.006, [0, -0.01, 0]))) == 0


def test_layers_a_millimetre_apart_slide_and_travel_freely():
    cloth = Filtered(square(0), square(0.001, turn=0.4))
    motion = np.array([0.01, 0.04, 0]) + np.outer(cloth.mesh.garment, [0.04, 0, 0.02])
    assert cloth.move(motion) == pytest.approx(motion, abs=1e-6)


def test_an_impact_keeps_momentum_and_sliding():
    cloth = Filtered(square(0), square(0.004))
    upper, asked = cloth.mesh.rows[1], np.outer(cloth.mesh.garment, [0.005, -0.02, 0])
    allowed = cloth.move(asked)
    assert allowed[cloth.mesh.used].mean(axis=0) == pytest.approx(asked[cloth.mesh.used].mean(axis=0), abs=1e-6)
    assert np.median(allowed[upper], axis=0) == pytest.approx([0.005, -0.0117, 0], abs=0.001)


def test_two_edges_that_meet_between_their_ends_are_stopped():
    blade = np.array([[-0.05, 0.002, 0], [0.05, 0.002, 0], [0, 0.05, 0]]), np.array([[0, 1, 2]])
    cloth = Filtered(blade, (-blade[0][:, ::-1], blade[1]))
    assert cloth.crossings_on_the_way(cloth.move(np.outer(cloth.mesh.garment, [0, 0.02, 0]))) == 0


@pytest.mark.parametrize("seed", range(3))
def test_layers_that_all_but_touch_are_pushed_apart_without_zones(monkeypatch, seed):
    """Such pairs can end a step apart at their closest points, and still meet elsewhere as they turn."""
    monkeypatch.delattr(impact_response, "_move_as_one")
    cloth, random = Filtered(square(0), square(0.0001, 0.015, turn=0.4)), np.random.default_rng(seed)
    asked = waves(cloth.mesh.rest, random, 0.06, 0.004) + np.outer(cloth.mesh.garment, [0, 0.001, 0])
    allowed = cloth.move(asked)
    assert cloth.crossings_on_the_way(allowed) == 0
    assert np.abs(allowed - asked)[cloth.mesh.used].max() < 0.003


@pytest.mark.parametrize(("wavelength", "size"), [(0.3, 0.02), (0.06, 0.006), (0.02, 0.006)])
def test_the_search_finds_every_impact_that_trying_all_pairs_does(wavelength, size):
    cloth, random = Filtered(square(0, 0.015), square(0.004, 0.02, turn=0.4)), np.random.default_rng(0)
    mesh, start, search = cloth.mesh, cloth.points, Search(cloth.mesh, ThreadPool())
    first, second = np.triu_indices(len(mesh.edges), 1)
    vertex, triangle = np.divmod(np.arange(len(mesh.used) * len(mesh.triangles)), len(mesh.triangles))
    on_faces = np.column_stack([mesh.used[vertex], mesh.triangles[triangle], np.full((len(vertex), 3), VERTEX)])
    on_edges = np.column_stack([mesh.edges[first], mesh.edges[second], np.full((len(first), 3), EDGES)])
    pairs = np.vstack([on_faces, on_edges])
    pairs = indices(pairs[np.diff(np.sort(pairs[:, :4]), axis=1).all(axis=1)])

    def impacts(candidates):
        found = zeros(len(candidates) + 1, SPRING)
        found = found[: find_impacts(start, end, candidates, Untangling(mesh, search.bvh).contours, found)]
        return {frozenset(each) for each in found[["a", "b", "c", "d"]].tolist()}

    search.begin_step(start, np.array([0.01, 0.02, 0]), 0.004)
    end = as_vectors(start[:, :3] + waves(mesh.rest + mesh.garment[:, None], random, wavelength, size))
    for _ in range(3):  # later updates search only round what has moved
        expected = impacts(pairs)
        assert len(expected) > 20
        assert impacts(np.vstack(search.update(end))) == expected
        end[:, :3] += random.normal(size=(len(end), 3)) * 0.0004
