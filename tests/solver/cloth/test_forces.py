"""The assembled system and its solver, against plain energies, finite differences and a dense solve."""

import numpy as np
import pytest

from solver import Garment
from solver.cloth import integrator
from solver.cloth.bending import Bending
from solver.cloth.cloth_mesh import join
from solver.cloth.membrane import Membrane
from solver.kernels.jit import zeros
from solver.kernels.simd import WIDTH, as_vectors
from solver.kernels.thread_pool import ThreadPool
from solver.linear import coarse_level, system
from solver.linear.couplings import COUPLING
from solver.linear.pcg import ConjugateGradients
from tests.solver.shapes import disc, fabric, sheet

FABRIC = fabric(warp=900, weft=400, shear=150, damping=0)


class Patch:
    """A small sheet in the XY plane, so that its warp is Y."""

    def __init__(self, points=None, triangles=None):
        if points is None:
            points, triangles, _ = sheet([0, 0.2, 0], [0.16, 0, 0], 0.02)
        self.mesh = join([Garment(points=points, triangles=triangles, fabric=FABRIC)], np.zeros(3))
        self.system, self.entries = system.block_system(self.mesh.edges, self.mesh.free)
        self.membrane = Membrane(self.mesh, self.system, self.entries, ThreadPool())
        self.bending = Bending(self.mesh, self.entries, self.system, ThreadPool())
        self.membrane.set_fabric(values := self.mesh.fabric_by_vertex([FABRIC]))
        self.bending.set_fabric(values, 0.01, np.inf)

    def stretched(self, seed):
        return self.mesh.rest * [1.03, 1.02, 1] + np.random.default_rng(seed).normal(0, 5e-5, self.mesh.rest.shape)

    def membrane_forces(self, points, inertia=0.0):
        self.system.rhs[:], self.system.diagonal[:], self.system.off_diagonal[:] = 0, inertia, 0
        no_springs = system.EdgeSprings(np.zeros_like(self.bending.edge_springs), 0.01, zeros((len(points), 4)))
        self.membrane.add_to(self.system, as_vectors(points), 0.01, no_springs)
        return self.system.rhs[:, :3].astype(float)

    def bending_forces(self, points):
        trial, still = integrator.empty_trial(len(points)), integrator.at_rest(points)
        trial.target[:] = as_vectors(points)
        self.bending.begin_step(still, trial, 0.01)
        return trial.force[:, :3].astype(float)

    def dense(self):
        rows, slots = len(self.mesh.rest), self.system.slots
        matrix = np.zeros((rows, rows, 3, 3))
        blocks = np.stack([slots[axis] for axis in "xyz"], axis=1).transpose(0, 3, 1, 2).reshape(-1, 3, 3)[self.entries]
        first, second = self.mesh.edges.T
        matrix[first, second], matrix[second, first] = blocks, blocks.mT
        six = np.hstack([self.system.diagonal[:, :3], self.system.off_diagonal[:, :3]])
        matrix[np.arange(rows), np.arange(rows)] = six[:, [[0, 5, 4], [5, 1, 3], [4, 3, 2]]]
        return matrix.transpose(0, 2, 1, 3).reshape(3 * rows, 3 * rows)


def membrane_energy(rest, triangles, points):
    flat, spans = (each[triangles[:, 1:]] - each[triangles[:, :1]] for each in (rest[:, :2], points))
    weft, warp = np.linalg.solve(flat, spans).transpose(1, 0, 2)
    strains = np.linalg.norm(weft, axis=1) - 1, np.linalg.norm(warp, axis=1) - 1, (weft * warp).sum(axis=1)
    density = sum(
        k * strain**2 / 2 for k, strain in zip((FABRIC.weft, FABRIC.warp, FABRIC.shear), strains, strict=True)
    )
    return np.abs(np.linalg.det(flat)) / 2 @ density


@pytest.mark.parametrize("seed", range(3))
def test_membrane_forces_are_the_slope_of_its_energy(seed):
    patch = Patch()
    points, way = patch.stretched(seed), np.random.default_rng(seed + 9).normal(0, 1e-7, patch.mesh.rest.shape)
    ahead, behind = (membrane_energy(patch.mesh.rest, patch.mesh.triangles, points + s * way) for s in (1, -1))
    assert (patch.membrane_forces(points) * way).sum() == pytest.approx((behind - ahead) / 2, rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_matrix_is_the_slope_of_the_membranes_forces(seed):
    patch = Patch()
    points, way = patch.stretched(seed), np.random.default_rng(seed + 9).normal(0, 1e-5, patch.mesh.rest.shape)
    change = (patch.membrane_forces(points - way) - patch.membrane_forces(points + way)).ravel() / 2
    patch.membrane_forces(points)
    assert np.linalg.norm(patch.dense() @ way.ravel() - change) < 0.01 * np.linalg.norm(change)


def test_the_matrix_stays_definite_when_cloth_is_crushed():
    patch = Patch()
    patch.membrane_forces(
        patch.mesh.rest * [0.5, 1.1, 1] + np.random.default_rng(0).normal(0, 0.005, patch.mesh.rest.shape)
    )
    values = np.linalg.eigvalsh(patch.dense())
    assert values[0] > -1e-6 * values[-1]


@pytest.mark.parametrize(("mesh", "turn"), [("grid", 0), ("grid", np.pi / 2), ("disc", 0), ("disc", 0.5)])
def test_a_rolled_sheet_holds_a_plates_energy(mesh, turn):
    points, triangles = (
        disc(0.2, 0.005) if mesh == "disc" else sheet([0.4, 0, 0], [0, 0, 0.4], 0.005, (-0.2, 0, -0.2))[:2]
    )
    triangles[::3] = triangles[::3, ::-1]  # winding makes no difference
    patch, curvature = Patch(points, triangles), 0.5
    lift = curvature / 2 * (patch.mesh.rest @ [np.cos(turn), 0, np.sin(turn)]) ** 2
    energy = -patch.bending_forces(patch.mesh.rest + np.outer(lift, [0, 1, 0]))[:, 1] @ lift / 2
    assert energy == pytest.approx(FABRIC.bend * curvature**2 / 2 * patch.mesh.area[patch.mesh.used].sum(), rel=0.07)


def test_forces_within_the_cloth_neither_push_nor_turn_it():
    patch = Patch()
    points = patch.mesh.rest + np.random.default_rng(0).normal(0, 0.001, patch.mesh.rest.shape)
    for forces in (patch.membrane_forces(points), patch.bending_forces(points)):
        assert np.abs([forces.sum(axis=0), np.cross(points, forces).sum(axis=0)]).max() < 1e-5 * np.abs(forces).sum()


def test_conjugate_gradients_reach_the_dense_solution():
    patch, pool = Patch(), ThreadPool()
    points, rows, cuts = patch.stretched(0), len(patch.mesh.rest), patch.mesh.cuts
    forces = patch.membrane_forces(points, inertia=0.5)
    couplings, ends = zeros(1, COUPLING), patch.mesh.used[[0, 30, 31, -1]]
    couplings[0] = [1, -0.2, -0.3, -0.5], [0.6, 0, 0.8, 0], *ends, 300, 20
    spread, normal = np.bincount(ends, couplings["weights"][0], rows), couplings["normal"][0, :3]
    matrix = patch.dense() + np.kron(np.outer(spread, spread), 280 * np.outer(normal, normal) + 20 * np.eye(3))

    coarse = coarse_level.rigid_patches(
        patch.mesh.rest, patch.mesh.edges, patch.entries, patch.system, patch.mesh.part, patch.mesh.layered()
    )
    coarse_level.rebuild(coarse, patch.system, as_vectors(points), couplings, cuts, pool)
    found = ConjugateGradients(patch.system, coarse, cuts, pool).solve(couplings, 60, 0.0, 1e-12, None)
    true = np.linalg.solve(matrix, forces.ravel())
    assert np.linalg.norm(found[:, :3].ravel() - true) < 0.002 * np.linalg.norm(true)


def test_no_two_neighbours_share_a_pack():
    edges = Patch(*disc(0.2, 0.01)).mesh.edges
    assert (edges[:, 0] // WIDTH != edges[:, 1] // WIDTH).all()
