"""Target constraints: stiff springs to places that follow the skin (pins), or that a `Hold` moves.

A pin gives way to a force far beyond the garment's weight, and to much less in a crease, where the skin's own shape
is no longer one that cloth could follow: a waistband buried by a thigh lies in the gap instead of being torn along it.
It gives way as easily to a limb that covers its place, which would otherwise pass through the cloth.
"""

from typing import NamedTuple

import numpy as np

from solver.cloth.body_contact import NearestSkin
from solver.cloth.cloth_mesh import ClothMesh
from solver.cues import Samples, during
from solver.kernels.jit import indices, kernel
from solver.kernels.simd import as_vectors
from solver.kernels.simd.geometry import clamp, dot, length, lerp
from solver.kernels.simd.lanes import vec
from solver.kernels.simd.memory import add_to, put, vec_at
from solver.linear.system import BlockSystem

STIFFNESS = 5e4  # N/m
MOST_FORCE, WEDGED_FORCE = 400.0, 30.0  # N for each metre of the vertex's width, in the open and in a crease
BURIED = 0.003  # m inside the skin, at which a place holds its pin no harder than a crease does
WEIGHTS = 10.0  # a pin also bears its part of this many times its garment's weight
YIELDING_FORCE = 100.0  # replaces `MOST_FORCE` for a hold that yields, so that it cannot pull cloth into the skin
SLIDING = 500.0  # N/m at most, since a curved skin leaves the plane that a vertex is held to
HALF_STRENGTH = 60.0  # radians a second at which a vertex on its own would swing on a spring of strength 0.5


class TargetConstraint(NamedTuple):
    rows: np.ndarray
    limits: np.ndarray  # of each spring: its force, its force in a crease, and its stiffness
    places: Samples
    normals: np.ndarray | None = None  # if given, it pulls only along these

    def during(self, start: float, end: float) -> "TargetConstraint":
        return self._replace(places=(during(self.places, start), during(self.places, end)))

    def predict(self, start: np.ndarray, guess: np.ndarray) -> None:
        if self.normals is None:
            _carry_firm(self.rows, self.limits, self.places[1] - self.places[0], start, guess)

    def add_to(self, system: BlockSystem, positions: np.ndarray, skin: NearestSkin) -> None:
        if self.normals is None:
            _assemble(self.rows, self.limits, self.places[1], positions, skin, system)
        else:
            _assemble_along(self.rows, self.limits, self.places[1], positions, self.normals, system)


def limits_of(
    mesh: ClothMesh, mass: np.ndarray, rows: np.ndarray, strengths: np.ndarray | None = None, force: float = MOST_FORCE
) -> np.ndarray:
    share = np.zeros(len(mass))
    for own in mesh.rows:
        share[own] = 9.81 * mass[own].sum() / max(np.isin(own, rows).sum(), 1)
    forces = np.outer(np.sqrt(mesh.area[rows]), [force, WEDGED_FORCE]) + WEIGHTS * share[rows, None]
    stiffness = np.full(len(rows), STIFFNESS) if strengths is None else stiffness_of(mass[rows], strengths)
    return np.column_stack([forces, stiffness]).astype(np.float32)


def stiffness_of(masses: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    return np.minimum(masses * (HALF_STRENGTH * strengths / np.maximum(1 - strengths, 1e-9)) ** 2, STIFFNESS)


def target_constraint(rows: np.ndarray, limits: np.ndarray, places: Samples, origin: np.ndarray) -> TargetConstraint:
    return TargetConstraint(indices(rows), limits, [as_vectors(each - origin, len(rows)) for each in places])


@kernel
def _carry_firm(
    rows: np.ndarray, limits: np.ndarray, motions: np.ndarray, start: np.ndarray, guess: np.ndarray
) -> None:
    for pin in range(len(rows)):
        if limits[pin, 2] == STIFFNESS:
            put(guess, rows[pin], vec_at(start, rows[pin]) + vec_at(motions, pin))


@kernel
def _assemble(
    rows: np.ndarray,
    limits: np.ndarray,
    places: np.ndarray,
    positions: np.ndarray,
    skin: NearestSkin,
    system: BlockSystem,
) -> None:
    for pin in range(len(rows)):
        row = rows[pin]
        offset = vec_at(places, pin) - vec_at(positions, row)
        buried = (skin.state[row, 0] - dot(vec_at(skin.normal, row), vec_at(places, pin))) / BURIED
        force = lerp(limits[pin, 0], limits[pin, 1], clamp(buried, skin.state[row, 1], 1))
        stiffness = min(float(limits[pin, 2]), force / (length(offset) + 1e-9))
        add_to(system.rhs, row, offset * stiffness)
        add_to(system.diagonal, row, vec(1, 1, 1) * stiffness)


@kernel
def _assemble_along(
    rows: np.ndarray,
    limits: np.ndarray,
    places: np.ndarray,
    positions: np.ndarray,
    normals: np.ndarray,
    system: BlockSystem,
) -> None:
    for pin in range(len(rows)):
        row, normal = rows[pin], vec_at(normals, pin)
        offset = dot(vec_at(places, pin) - vec_at(positions, row), normal)
        scaled = normal * min(float(limits[pin, 2]), SLIDING, limits[pin, 0] / (abs(offset) + 1e-9))
        add_to(system.rhs, row, scaled * offset)
        add_to(system.diagonal, row, scaled * normal)
        add_to(system.off_diagonal, row, vec(scaled.y * normal.z, scaled.z * normal.x, scaled.x * normal.y))
