"""Bending at the hinges between triangles (Bridson, Marino and Fedkiw 2003), about the garment's own rest angles.

The force is explicit, taken once a step at the predicted positions. Springs on the edges, which resist only a
departure from that prediction, keep it stable at any stiffness. They change nothing at rest or in steady motion,
and they keep the matrix on the mesh's edges, where a hinge's own stiffness would double it.
"""

from typing import Any

import numpy as np

from solver.cloth.integrator import Motion, Trial
from solver.cloth.sheet import Sheet
from solver.kernel import inline, kernel, zeros
from solver.linear.system import System
from solver.mesh import facing_sides, norms
from solver.simd import (
    WIDTH,
    Vecs,
    add_to,
    cross,
    dot,
    floats_at,
    gather,
    layout,
    maximum,
    packed,
    put,
    sqrt,
    vecs_at,
    view,
)

THINNEST = 0.25  # a hinge whose wing is lower than this share of its longest side is softened
STEADYING = 0.8  # of the Cauchy-Schwarz bound on the hinges' stiffness, which is twice too high on an even mesh

# The hinge runs from a to b, with its wings at c and d. `cosine` and `sine` are of the rest angle. The squared
# normals `least_c` and `least_d` bound the force of a wing that collapses.
HINGES = layout(
    a="ints", b="ints", c="ints", d="ints",
    stiffness="floats", cosine="floats", sine="floats", least_c="floats", least_d="floats",
)  # fmt: skip
TIES = layout(stiffness="floats")


class Bending:
    def __init__(self, sheet: Sheet, entries: np.ndarray, system: System) -> None:
        self.corners = corners = _hinges(sheet.triangles)
        edge, to_c, to_d = (sheet.rest[corners[:, k]] - sheet.rest[corners[:, 0]] for k in (1, 2, 3))
        first, second = np.cross(edge, to_c), np.cross(to_d, edge)
        size = np.maximum(norms(edge), 1e-9)
        angle = np.arctan2((np.cross(first, second) * edge).sum(axis=1) / size, (first * second).sum(axis=1))
        heights = np.maximum(np.column_stack([norms(first), norms(second)]) / size[:, None], 1e-9)
        extent = np.max([size, norms(to_c), norms(to_d), norms(to_c - edge), norms(to_d - edge)], axis=0)
        softening = np.minimum(np.minimum(heights.min(axis=1), size) / (THINNEST * extent + 1e-9), 1) ** 3
        self._shape = 2 * size / heights.sum(axis=1) * softening

        # A hinge's angle is a weighted sum of the differences along its four outer edges.
        feet = np.column_stack([(to_c * edge).sum(axis=1), (to_d * edge).sum(axis=1)]) / size[:, None] ** 2
        weights = np.abs(np.hstack([(1 - feet) / heights, feet / heights]))
        self._bounds = STEADYING * weights * weights.sum(axis=1, keepdims=True)
        self._outer = entries[sheet.edge_numbers(corners[:, [0, 2, 0, 3, 1, 2, 1, 3]].reshape(-1, 2))]

        a, b, c, d = corners.T
        least_c, least_d = (heights * size[:, None]).T ** 2 / 2 + 1e-24
        self.hinges = packed(
            HINGES, a=a, b=b, c=c, d=d, cosine=np.cos(angle), sine=np.sin(angle), least_c=least_c, least_d=least_d
        )
        self.ties = zeros(len(system.slots), TIES)
        self._ahead = zeros((len(sheet.rest), 4))
        self._damping = zeros(len(sheet.rest))
        self._elastic_ties, self._viscous_ties = zeros((2, len(system.slots), WIDTH))

    def set_fabric(self, fabric: dict[str, np.ndarray]) -> None:
        stiffness = self._shape * np.minimum(*fabric["bend"][self.corners[:, :2].T])
        self.hinges["stiffness"] = np.pad(stiffness, (0, -len(stiffness) % WIDTH)).reshape(-1, WIDTH)
        self._damping[:] = fabric["damping"]
        for ties, scale in ((self._elastic_ties, 1), (self._viscous_ties, self._damping[self.corners[:, 0]])):
            ties.flat = np.bincount(self._outer, (self._bounds * (stiffness * scale)[:, None]).ravel(), ties.size)

    def begin_step(self, motion: Motion, trial: Trial, lag: float) -> None:
        self.ties["stiffness"] = self._elastic_ties + self._viscous_ties * np.float32(1 / lag)
        _add_forces(self.hinges, motion, self._damping, self._ahead, trial)


def _hinges(triangles: np.ndarray) -> np.ndarray:
    """(hinges, 4): the ends of each inner edge, then the two vertices that face it."""
    mine, theirs = facing_sides(triangles).T
    start, end, wing = (np.roll(triangles, -k, axis=1).ravel() for k in range(3))
    hinges = np.column_stack([start[mine], end[mine], wing[mine], wing[theirs]])
    return hinges[hinges[:, 2] != hinges[:, 3]]


@inline
def spans(hinges: Any, positions: np.ndarray) -> tuple[Vecs, Vecs, Vecs]:
    """From a to b, to c and to d."""
    start = gather(positions, hinges.a)
    return gather(positions, hinges.b) - start, gather(positions, hinges.c) - start, gather(positions, hinges.d) - start


@kernel
def _add_forces(table: np.ndarray, motion: Motion, damping: np.ndarray, ahead: np.ndarray, trial: Trial) -> None:
    """Looking `damping` seconds further ahead adds a torque in proportion to the angle's rate."""
    for pack in range(len(ahead) // WIDTH):
        put(ahead, pack, vecs_at(trial.target, pack) + vecs_at(motion.velocity, pack) * floats_at(damping, pack))
    for pack in range(len(table)):
        hinges = view(table, pack)
        edge, to_c, to_d = spans(hinges, ahead)
        first, second = cross(edge, to_c), cross(to_d, edge)
        squared, first_squared, second_squared = dot(edge, edge) + 1e-14, dot(first, first), dot(second, second)
        size, scale = sqrt(squared), 1 / (sqrt(first_squared) * sqrt(second_squared) + 1e-24)
        cosine, sine = dot(first, second) * scale, dot(cross(first, second), edge) * scale / size
        # Twice the sine of half the angle from rest: near enough to the angle, and it grows all the way to a fold.
        bent = (sine * hinges.cosine - cosine * hinges.sine) * sqrt(
            2 / (1.002 + cosine * hinges.cosine + sine * hinges.sine)
        )
        torque = hinges.stiffness * bent * size
        on_c = first * (torque / maximum(first_squared, hinges.least_c))
        on_d = second * (torque / maximum(second_squared, hinges.least_d))
        on_b = -(on_c * dot(to_c, edge) + on_d * dot(to_d, edge)) * (1 / squared)
        add_to(trial.force, hinges.a, -(on_b + on_c + on_d))
        add_to(trial.force, hinges.b, on_b)
        add_to(trial.force, hinges.c, on_c)
        add_to(trial.force, hinges.d, on_d)
