"""Denting: the displacement that keeps the skin apart as it follows an animation, or that uncrosses one pose."""

from typing import NamedTuple

import numpy as np

from solver.body import creases, relax, substep_count
from solver.body.creases import Penalties
from solver.body.self_intersection import SelfIntersectionQuery
from solver.body.surface import BodySurface
from solver.body.tissue import Tissue
from solver.kernels.jit import kernel, single, zeros
from solver.kernels.simd import as_vectors
from solver.kernels.simd.geometry import dot
from solver.kernels.simd.memory import vec_at

MOST_ROUNDS = 48
FULL_FADE_SPEED = 0.003  # m a frame: penalties fade more slowly on a body that moves less
RECOVERY = 6.0  # multiplies the attachment of dented skin that is out of contact, so that it springs back


class Dents(NamedTuple):
    """How far the tissue is from its animation, and what holds it there. The arrays change in place."""

    displacement: np.ndarray
    penalties: Penalties
    touching: np.ndarray


class _Substep(NamedTuple):
    """The end of a substep."""

    dents: Dents
    animated: np.ndarray
    before: np.ndarray  # the displacement at its start
    frames: float  # its length
    gap: float
    thorough: bool = False


class Denting:
    def __init__(self, surface: BodySurface, tissue: Tissue, query: SelfIntersectionQuery) -> None:
        self._surface, self._query, self._attachment = surface, query, tissue.attachment
        self._tissue = tissue._replace(attachment=tissue.attachment.copy())
        self._shape, _, self._posed = surface
        self._samples = substep_count.sample_vertices(self._shape)
        self._vertices = vertices = len(self._posed.touching)
        self._work = relax.workspace(len(tissue.volume))
        self._steps, self._values = zeros(vertices, np.int32), zeros(vertices)

    def no_dents(self) -> Dents:
        nodes, vertices = len(self._tissue.volume), self._vertices
        return Dents(zeros((nodes, 4)), Penalties(*zeros((3, vertices))), zeros(vertices, bool))

    def follow(self, dents: Dents, start: np.ndarray, end: np.ndarray, frames: float, gap: float) -> None:
        """Follow the animation from one pose to the next in substeps, then resolve the crossings that are left."""
        self._query.pose(start + dents.displacement[: self._vertices])
        steps = substep_count.substeps(self._shape, self._posed, self._samples, end - start)
        # Penalties that faded on a still body would let its creases close, and reopen, again and again.
        fade_rate = min(float(np.abs(end - start).max()) / (FULL_FADE_SPEED * frames), 1)
        for step in range(1, steps + 1):
            animated = end if step == steps else start + (end - start) * single(step / steps)
            substep = _Substep(dents, animated, dents.displacement.copy(), frames / steps, gap)
            self._detect(substep)
            self._relax(substep, elapsed=substep.frames * fade_rate)
        self._resolve_crossings(substep)

    def uncrossing(self, pose: np.ndarray, gap: float) -> np.ndarray | None:
        """(vertices, 3): the displacement that takes all crossings out of a pose with no history, if one is found."""
        dents, points = self.no_dents(), as_vectors(pose - pose.mean(axis=0), len(pose))
        substep = _Substep(dents, points, dents.displacement.copy(), 1.0, gap, thorough=True)
        return dents.displacement[: self._vertices, :3] if self._resolve_crossings(substep) else None

    def _resolve_crossings(self, substep: _Substep) -> bool:
        """Relax with ever stronger penalties, and return whether that has left no crossing."""
        for round_ in range(MOST_ROUNDS):
            if not self._detect(substep):
                return True
            creases.escalate(self._surface, self._query.crossings, round_, substep.dents.penalties, self._steps)
            self._relax(substep, elapsed=0.0)
        return False

    def _detect(self, substep: _Substep) -> bool:
        points = substep.animated + substep.dents.displacement[: self._vertices]
        return self._query.detect(points, thorough=substep.thorough)

    def _relax(self, substep: _Substep, *, elapsed: float) -> None:
        """Solve for the displacement, with the contacts and crossings that the query last found."""
        dents, shape, query, tissue = substep.dents, self._shape, self._query, self._tissue
        self._posed.touching[:] = dents.touching
        creases.fair_creases(self._surface, elapsed, dents.penalties, self._steps, self._values)
        creases.measure_distortion(shape, substep.animated, dents.penalties, self._values)
        found = query.contacts(substep.gap, dents.penalties.widening, dents.displacement)
        dents.touching[:] = self._posed.touching
        _release(dents, self._posed.normals, self._steps, self._attachment, tissue.attachment)
        problem = relax.RelaxProblem(
            tissue, shape.ring, substep.animated, substep.before, substep.frames, self._values, dents.penalties, found
        )
        relax.relax(problem, dents.displacement, self._work)


@kernel
def _release(dents: Dents, normals: np.ndarray, steps: np.ndarray, usual: np.ndarray, attachment: np.ndarray) -> None:
    """Strengthen the attachment of skin that is dented, and over two `steps` from any contact."""
    for vertex in range(len(steps)):
        is_sunken = dot(vec_at(dents.displacement, vertex), vec_at(normals, vertex)) < 0
        is_free = (steps[vertex] > 2) & (not dents.touching[vertex])
        attachment[vertex] = usual[vertex] * single(RECOVERY if is_sunken & is_free else 1)
