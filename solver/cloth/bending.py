"""Bending at the hinges between triangles (Bridson, Marino and Fedkiw 2003), about the garment's own rest angles.

The force is explicit, taken once a step at the predicted positions. Springs on the edges, which resist only a
departure from that prediction, keep it stable at any stiffness. They change nothing at rest or in steady motion,
and they keep the matrix on the mesh's edges, where a hinge's own stiffness would double it.
"""

from typing import Any

import numpy as np
from scipy import sparse

from solver.cloth.integrator import Motion, Trial
from solver.cloth.sheet import Sheet
from solver.crew import Crew, Span, in_whole_packs
from solver.kernel import inline, kernel, zeros
from solver.linear.system import TIES, System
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
    prefetch,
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
    stiffness="floats", cosine="floats", sine="floats", least_c="floats", least_d="floats", foldable="floats",
)  # fmt: skip


class Bending:
    def __init__(self, sheet: Sheet, entries: np.ndarray, system: System, crew: Crew) -> None:
        self._crew, self._row_cuts = crew, sheet.cuts
        corners = _hinges(sheet.triangles)
        picks, live, self.cuts = in_whole_packs(corners.min(axis=1), sheet.cuts, WIDTH)
        self.corners = corners = corners[picks]
        edge, to_c, to_d = (sheet.rest[corners[:, k]] - sheet.rest[corners[:, 0]] for k in (1, 2, 3))
        first, second = np.cross(edge, to_c), np.cross(to_d, edge)
        size = np.maximum(norms(edge), 1e-9)
        angle = np.arctan2((np.cross(first, second) * edge).sum(axis=1) / size, (first * second).sum(axis=1))
        heights = np.maximum(np.column_stack([norms(first), norms(second)]) / size[:, None], 1e-9)
        extent = np.max([size, norms(to_c), norms(to_d), norms(to_c - edge), norms(to_d - edge)], axis=0)
        softening = np.minimum(np.minimum(heights.min(axis=1), size) / (THINNEST * extent + 1e-9), 1) ** 3
        self._shape = live * 2 * size / heights.sum(axis=1) * softening

        # A hinge's angle is a weighted sum of the differences along its four outer edges.
        feet = np.column_stack([(to_c * edge).sum(axis=1), (to_d * edge).sum(axis=1)]) / size[:, None] ** 2
        weights = np.abs(np.hstack([(1 - feet) / heights, feet / heights]))
        bounds = STEADYING * weights * weights.sum(axis=1, keepdims=True)
        outer = entries[sheet.edge_numbers(corners[:, [0, 2, 0, 3, 1, 2, 1, 3]].reshape(-1, 2))]
        shape = WIDTH * len(system.slots), len(corners)
        self._bounds = sparse.csr_array((bounds.ravel(), (outer, np.arange(len(outer)) // 4)), shape)

        a, b, c, d = corners.T
        least_c, least_d = (heights * size[:, None]).T ** 2 / 2 + 1e-24
        self.hinges = packed(
            HINGES,
            a=a,
            b=b,
            c=c,
            d=d,
            cosine=np.cos(angle),
            sine=np.sin(angle),
            least_c=least_c,
            least_d=least_d,
            foldable=live & (softening > 1e-3),
        )
        self.ties = zeros(len(system.slots), TIES)
        self._ahead = zeros((len(sheet.rest), 4))
        self._damping = zeros(len(sheet.rest))

    def set_fabric(self, fabric: dict[str, np.ndarray]) -> None:
        stiffness = self._shape * np.minimum(*fabric["bend"][self.corners[:, :2].T])
        self.hinges["stiffness"] = stiffness.reshape(-1, WIDTH)
        self._damping[:] = fabric["damping"]
        for name, scale in (("elastic", 1), ("viscous", self._damping[self.corners[:, 0]])):
            self.ties[name] = (self._bounds @ (stiffness * scale)).reshape(-1, WIDTH)

    def begin_step(self, motion: Motion, trial: Trial) -> None:
        self._crew.over(self._row_cuts, _look_ahead, motion, self._damping, trial, self._ahead)
        self._crew.over(self.cuts, _add_forces, self.hinges, self._ahead, trial)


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
def _look_ahead(motion: Motion, damping: np.ndarray, trial: Trial, ahead: np.ndarray, span: Span) -> None:
    """Looking `damping` seconds further ahead adds a torque in proportion to the angle's rate."""
    for pack in range(span[0], span[1]):
        put(ahead, pack, vecs_at(trial.target, pack) + vecs_at(motion.velocity, pack) * floats_at(damping, pack))


@kernel
def _add_forces(table: np.ndarray, ahead: np.ndarray, trial: Trial, span: Span) -> None:
    for pack in range(span[0], span[1]):
        prefetch(table, pack + 6)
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
