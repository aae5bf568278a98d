"""Bending about the garment's rest angles, by each triangle's curvature from its three hinges (Gingold et al. 2004).

Hinges that act alone are a fifth too soft on a mesh of right triangles. Coupled, they are within 5 % on any even mesh.

The force is taken once a step, at the predicted positions, and something in the matrix has to keep it stable. For an
ordinary fabric that is the edge-spring Hessian: springs on the edges that resist only a departure from the prediction.
They cost the solve nothing, and change nothing at rest or in steady motion, but they add inertia to the finest
wrinkles. So their share is capped, and a fabric that is stiffer, or more finely meshed, gets the rest from its hinges'
true stiffness, where the solve can afford the iterations that this takes.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.hinges import angles_of, hinges_of
from solver.cloth.integrator import Kinematics, Trial
from solver.kernels.jit import inline, kernel, zeros
from solver.kernels.simd import WIDTH, Floats, Vecs, layout, packed
from solver.kernels.simd.geometry import cross, dot
from solver.kernels.simd.lanes import maximum, sqrt, total
from solver.kernels.simd.memory import add_to, floats_at, gather, prefetch, put, vecs_at, view
from solver.kernels.thread_pool import Span, ThreadPool
from solver.linear.system import EDGE_SPRINGS, BlockSystem

SPRING_INERTIA = 8.5  # what edge springs add to a wrinkle of one radian an edge, over its inertia, per unit of rigidity
MOST_SPRING_INERTIA = 5.0  # or the root of the rigidity, which the preconditioner needs, where that is more
BOUND_SHARE = 0.8  # of the Cauchy-Schwarz bound on the hinges' stiffness, which is twice too high on an even mesh
SHAPE_SLIP = 12.0  # radians a metre by which shape friction lets cloth bend before it slips
# A hinge spreads its angle over its wings, but a crease is set in the yarns along a line, and hardly opens.
CREASE_ANGLES = np.radians([45, 110])  # at rest: from the mesh of a curved surface to a crease
CREASE_BEND = 9.81 * 0.09**3  # N m for each kg/m²: that of a fabric whose bending length is 9 cm
COUPLED = 1.5  # coupling makes the stiffest wrinkles this much stiffer than the hinges alone

# The hinge runs from a to b, with its wings at c and d. `cosine` and `sine` are of the rest angle, and `root` is of
# the stiffness. The squared normals `least_c` and `least_d` bound the force of a wing that collapses.
HINGES = layout(
    a="ints", b="ints", c="ints", d="ints",
    root="floats", cosine="floats", sine="floats", least_c="floats", least_d="floats",
)  # fmt: skip
# In this step, the angle times `root` changes by `on_c` and `on_d` for each metre that a wing moves from its foot.
TANGENTS = layout(a="ints", b="ints", c="ints", d="ints", foot_c="floats", foot_d="floats", on_c="vecs", on_d="vecs")
NEIGHBOURS = layout(hinge="ints", coupling="floats")  # four records to a pack


class _HingeHessian(NamedTuple):
    """The part of the hinges' stiffness that the edge springs do not stand for. It is applied, never assembled."""

    tangents: np.ndarray
    packs: np.ndarray
    shares: np.ndarray
    damping: np.ndarray
    effective_dt: float
    energies: np.ndarray


class Bending:
    def __init__(self, mesh: ClothMesh, entries: np.ndarray, system: BlockSystem, pool: ThreadPool) -> None:
        self._pool, self._mesh, self._rest = pool, mesh, (rest := hinges_of(mesh))
        self.cuts, corners = rest.cuts, dict(zip("abcd", rest.corners.T, strict=True))
        least_c, least_d = (rest.heights * rest.size[:, None]).T ** 2 / 2 + 1e-24
        self.hinges = packed(HINGES, **corners, least_c=least_c, least_d=least_d)
        self._tangents, self._neighbours = packed(TANGENTS, **corners), zeros(4 * len(self.hinges), NEIGHBOURS)
        for name, values in (("hinge", rest.neighbours), ("coupling", rest.coupling)):
            self._neighbours[name] = values.reshape(-1, WIDTH, 4).transpose(0, 2, 1).reshape(-1, WIDTH)

        # A hinge's angle is a weighted sum of the differences along its four outer edges.
        weights = np.abs(np.hstack([(1 - rest.feet) / rest.heights, rest.feet / rest.heights]))
        bounds = BOUND_SHARE * weights * weights.sum(axis=1, keepdims=True)
        outer = entries[mesh.edge_numbers(rest.corners[:, [0, 2, 0, 3, 1, 2, 1, 3]].reshape(-1, 2))]
        shape = WIDTH * len(system.slots), len(bounds)
        self._bounds = sparse.csr_array((bounds.ravel(), (outer, np.arange(len(outer)) // 4)), shape)
        self.edge_springs = zeros(len(system.slots), EDGE_SPRINGS)
        self._ahead, self._damping = zeros((len(mesh.rest), 4)), zeros(len(mesh.rest))
        self._strains, self._energies = zeros(len(bounds)), zeros(len(self.hinges))

    def set_fabric(self, fabric: dict[str, np.ndarray], duration: float, most_rigidity: float) -> None:
        """`duration` is the longest that a step may be. Cloth over `most_rigidity` uses edge springs alone."""
        a, b = self._rest.corners[:, :2].T
        bend, area = np.minimum(fabric["bend"][a], fabric["bend"][b]), (self._mesh.area[a] + self._mesh.area[b]) / 2
        self._shape_friction = np.minimum(fabric["shape_friction"][a], fabric["shape_friction"][b])
        bend, given = bend * (1 + self._shape_friction), (fabric["rest_angle"][a] + fabric["rest_angle"][b]) / 2
        kept = self._rest.angle * (fabric["keep_bends"][a] + fabric["keep_bends"][b]) / 2
        self._angle = np.where(np.isnan(given), kept, given)
        self._rest_at(self._angle)
        crease = np.interp(np.abs(self._angle), CREASE_ANGLES, (0, 1))
        bend = bend ** (1 - crease) * np.maximum(CREASE_BEND * fabric["density"][a], bend) ** crease
        rigidity = bend * duration**2 / (2 * fabric["density"][a] * area**2)  # over inertia, at the mesh's scale
        self.rigidity = float(np.quantile(rigidity, 0.9)) if len(a) else 0.0
        allowed = np.maximum(MOST_SPRING_INERTIA, np.sqrt(rigidity))
        on_springs = np.minimum(allowed / (SPRING_INERTIA * rigidity + 1e-30), 1)
        if not MOST_SPRING_INERTIA / SPRING_INERTIA < self.rigidity <= most_rigidity:
            self.rigidity, on_springs = 0.0, np.ones(len(a))
        self._stiffness, self._on_hinges = bend * self._rest.shape, 1 - on_springs
        self._damping[:] = fabric["bend_damping"]
        self._hessian_packs = np.flatnonzero(self._on_hinges.reshape(-1, WIDTH).any(axis=1))
        self.has_hessian = len(self._hessian_packs) > 0
        self._hessian_cuts = np.searchsorted(self._hessian_packs, self.cuts).tolist()
        self.stiffen(np.zeros(len(self._damping)))

    def hold_shape(self, positions: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Apply shape friction: extra stiffness about angles that lag behind the cloth's. Returns those angles."""
        if not self._shape_friction.any():
            return held[:0]
        now, play = angles_of(positions[:, :3], self._rest.corners), SHAPE_SLIP * self._rest.heights.mean(axis=1)
        held = np.clip(held, now - play, now + play) if len(held) else now
        self._rest_at((self._angle + self._shape_friction * held) / (1 + self._shape_friction))
        return held

    def _rest_at(self, angles: np.ndarray) -> None:
        self.hinges["cosine"], self.hinges["sine"] = (each(angles).reshape(-1, WIDTH) for each in (np.cos, np.sin))

    def stiffen(self, added: np.ndarray) -> None:
        """Add this many times the fabric's own bending at each vertex. The edge springs stabilise all of that."""
        a, b = self._rest.corners[:, :2].T
        times = 1 + np.minimum(added[a], added[b])
        self.hinges["root"] = np.sqrt(self._stiffness * times).reshape(-1, WIDTH)
        on_springs = self._stiffness * (times - self._on_hinges)
        self.edge_springs["elastic"] = (self._bounds @ on_springs).reshape(-1, WIDTH)
        self.edge_springs["viscous"] = (self._bounds @ (on_springs * self._damping[a])).reshape(-1, WIDTH)
        self._hessian_shares = np.array(COUPLED * self._on_hinges / times, np.float32)

    def begin_step(self, motion: Kinematics, trial: Trial, effective_dt: float) -> None:
        packs, shares = self._hessian_packs, self._hessian_shares
        self._hessian = _HingeHessian(self._tangents, packs, shares, self._damping, effective_dt, self._energies)
        self._pool.run(self._mesh.cuts, _look_ahead, motion, self._damping, trial, self._ahead)
        self._pool.run(self.cuts, _measure, self.hinges, self._ahead, self._tangents, self._strains)
        self._pool.run(self.cuts, _add_forces, self._tangents, self._neighbours, self._strains, trial.force)

    def add_product(self, vector: np.ndarray, scale: float, product: np.ndarray) -> float:
        """Add the unassembled hinge Hessian times a vector to `product`, and return that product's dot with it."""
        self._pool.run(self._hessian_cuts, _multiply, self._hessian, vector, scale, product)
        return float(self._energies[: len(self._hessian_packs)].sum())


@inline
def spans(hinges: Any, positions: np.ndarray) -> tuple[Vecs, Vecs, Vecs]:
    """The vectors from a to b, to c and to d."""
    start = gather(positions, hinges.a)
    return gather(positions, hinges.b) - start, gather(positions, hinges.c) - start, gather(positions, hinges.d) - start


@kernel
def _look_ahead(motion: Kinematics, damping: np.ndarray, trial: Trial, ahead: np.ndarray, span: Span) -> None:
    """Looking `damping` seconds further ahead adds a torque in proportion to the angle's rate."""
    for pack in range(span[0], span[1]):
        put(ahead, pack, vecs_at(trial.target, pack) + vecs_at(motion.velocity, pack) * floats_at(damping, pack))


@kernel
def _measure(table: np.ndarray, positions: np.ndarray, tangents: np.ndarray, strains: np.ndarray, span: Span) -> None:
    for pack in range(span[0], span[1]):
        prefetch(table, pack + 6)
        prefetch(tangents, pack + 6)
        hinges, tangent = view(table, pack), view(tangents, pack)
        edge, to_c, to_d = spans(hinges, positions)
        first, second = cross(edge, to_c), cross(to_d, edge)
        squared, first_squared, second_squared = dot(edge, edge) + 1e-14, dot(first, first), dot(second, second)
        size, scale = sqrt(squared), 1 / (sqrt(first_squared) * sqrt(second_squared) + 1e-24)
        cosine, sine = dot(first, second) * scale, dot(cross(first, second), edge) * scale / size
        cosine, sine = cosine * hinges.cosine + sine * hinges.sine, sine * hinges.cosine - cosine * hinges.sine
        # Twice the sine of half the angle from rest: near enough to the angle, and it grows all the way to a fold.
        put(strains, pack, hinges.root * sine * sqrt(2 / (1.002 + cosine)))
        tangent.on_c = first * (hinges.root * size / maximum(first_squared, hinges.least_c))
        tangent.on_d = second * (hinges.root * size / maximum(second_squared, hinges.least_d))
        tangent.foot_c, tangent.foot_d = dot(to_c, edge) / squared, dot(to_d, edge) / squared


@inline
def _apply_torque(hinges: Any, torque: Floats, forces: np.ndarray) -> None:
    on_c, on_d = hinges.on_c * torque, hinges.on_d * torque
    on_b = -(on_c * hinges.foot_c + on_d * hinges.foot_d)
    add_to(forces, hinges.a, -(on_b + on_c + on_d))
    add_to(forces, hinges.b, on_b)
    add_to(forces, hinges.c, on_c)
    add_to(forces, hinges.d, on_d)


@kernel
def _add_forces(
    tangents: np.ndarray, neighbours: np.ndarray, strains: np.ndarray, forces: np.ndarray, span: Span
) -> None:
    for pack in range(span[0], span[1]):
        prefetch(tangents, pack + 6)
        torque = floats_at(strains, pack)
        for index in range(4 * pack, 4 * pack + 4):
            prefetch(neighbours, index + 24)
            torque += gather(strains, view(neighbours, index).hinge) * view(neighbours, index).coupling
        _apply_torque(view(tangents, pack), torque, forces)


@kernel
def _multiply(hessian: _HingeHessian, vector: np.ndarray, scale: float, product: np.ndarray, span: Span) -> None:
    tangents, packs, shares, damping, effective_dt, energies = hessian
    for place in range(span[0], span[1]):
        prefetch(tangents, packs[place] + 4)
        hinges = view(tangents, packs[place])
        edge, to_c, to_d = spans(hinges, vector)
        strain = dot(hinges.on_c, to_c - edge * hinges.foot_c) + dot(hinges.on_d, to_d - edge * hinges.foot_d)
        torque = strain * floats_at(shares, packs[place]) * (1 + gather(damping, hinges.a) * (1 / effective_dt)) * scale
        _apply_torque(hinges, torque, product)
        energies[place] = total(torque * strain)
