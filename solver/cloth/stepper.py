"""One implicit step of the cloth: every force in one linear system, solved in a few rounds of Newton's method."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from solver.cloth import integrator, links
from solver.cloth.aerodynamics import Aerodynamics
from solver.cloth.bending import Bending
from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.health import ClothHealth
from solver.cloth.integrator import TimeStep
from solver.cloth.membrane import Membrane
from solver.cloth.obstacles import Obstacles
from solver.cloth.quality import ClothQuality
from solver.cloth.self_collision import springs
from solver.cloth.self_collision.self_collision import SelfCollision
from solver.cloth.state import ClothState
from solver.cloth.strain_rate import StrainRateLimit
from solver.cloth.target_constraints import TargetConstraint
from solver.kernels.jit import single, zeros
from solver.kernels.thread_pool import ThreadPool
from solver.linear import coarse_level, system
from solver.linear.couplings import COUPLING
from solver.linear.pcg import ConjugateGradients
from solver.settings import ClothSettings

REJECTED = 0.008  # m: a step whose last round corrects more is taken again at half the size
DIVERGED = 0.02  # m: a step that still corrects more in its third round is abandoned there
STALE = 0.01  # m of corrections, after which contacts are searched for again
RESOLUTION = 0.01  # m/s²: a solve may leave this much of the cloth's acceleration out
REDUCTION = 0.01  # a solve may also leave this fraction of its first residual's energy
MOST_PROJECTIONS = 8


class StepInputs(NamedTuple):
    """What moves the cloth in one step."""

    duration: float  # s
    drift: np.ndarray  # the motion that the whole body shares
    targets: list[TargetConstraint]
    links: np.ndarray


class Stepper:
    def __init__(self, mesh: ClothMesh, obstacles: Obstacles, pool: ThreadPool) -> None:
        self._mesh, self._pool, self._run = mesh, pool, partial(pool.run, mesh.cuts)
        self._system, entries = system.block_system(mesh.edges, mesh.free)
        self._patches = coarse_level.rigid_patches(
            mesh.rest, mesh.edges, entries, self._system, mesh.part, mesh.layered()
        )
        self._trial, self._couplings = integrator.empty_trial(len(mesh.rest)), zeros(0, COUPLING)
        self.health = ClothHealth()
        self._membrane, self.air = Membrane(mesh, self._system, entries, pool), Aerodynamics(mesh, pool)
        self._strain_rate = StrainRateLimit(mesh, pool)
        self.bending = Bending(mesh, entries, self._system, pool)
        self._obstacles, self.self_contact = obstacles, SelfCollision(mesh, pool)
        self._solver = ConjugateGradients(self._system, self._patches, mesh.cuts, pool)

    def set_fabric(self, fabric: dict[str, np.ndarray], quality: ClothQuality, frame: float) -> None:
        """Set the fabric, and choose the longest step and the solver's effort for a frame of `frame` seconds."""
        self.mass, self._friction = single(self._mesh.area * fabric["density"]), single(fabric["cloth_friction"])
        for part in (self._membrane, self.air, self._strain_rate, self._obstacles, self.self_contact):
            part.set_fabric(fabric)
        used = self._mesh.used
        stiffness = float(np.quantile(np.maximum(fabric["warp"], fabric["weft"])[used] / self.mass[used], 0.9))
        self.quality = quality.adapted(stiffness, frame)
        self.bending.set_fabric(fabric, self.quality.longest_step, quality.most_rigidity(len(used)))
        self._effort = self.quality.effort(stiffness, self.bending.rigidity, len(used))
        self._resolution = float(self.mass.sum()) * RESOLUTION**2

    def set_scales(self, scales: np.ndarray) -> None:
        self._membrane.set_scales(scales)
        self._strain_rate.set_scales(scales)

    def step(self, state: ClothState, settings: ClothSettings, inputs: StepInputs, *, must_accept: bool) -> bool:
        """Take one step, and return whether it was accepted. A step that does not converge moves nothing."""
        quality, start, end = self.quality, state.motion.position, self._trial.position
        step = integrator.step_after(state.last_step, inputs.duration, quality.second_order)
        self._predict(state, step, settings, inputs)
        self.self_contact.begin_step(start, inputs.drift, settings)
        self._obstacles.find_planes(state, end, inputs.drift, settings.body_offset)

        # The first round reuses the last step's contacts, since a guess made without any may be deep inside.
        contacts, unsearched, correction = state.springs, math.inf, math.inf
        for done, iterations in enumerate(quality.iterations, start=1):
            if done > 1 and unsearched > STALE:
                contacts, unsearched = self.self_contact.springs(end, state.crossed), 0.0
                self._obstacles.follow(state, end, self.self_contact.bvh)
            correction = self._newton_round(state, step, inputs, contacts, iterations, first=done == 1)
            unsearched += correction
            if done >= quality.least_rounds and correction < quality.settled / self._effort:
                break
            if done >= 3 and correction > DIVERGED and not must_accept:
                break
        self.health.add_step(done, correction, quality.settled, bool(correction > REJECTED), must_accept=must_accept)
        if correction > REJECTED and not must_accept:
            state.springs, state.pressure[:] = contacts[:0].copy(), 0
            self._obstacles.release(state)
            return False

        self._project(state)
        self.self_contact.stop_impacts(end, partial(self._strain_rate.limit, start, end))
        self._obstacles.end_step(state, end)
        friction, state.anchors = self._self_friction(state), np.empty_like(state.anchors)
        springs.drag_anchors(contacts, friction, end, state.anchors)
        self._run(integrator.accept, self._trial, step, state.motion)
        state.springs = contacts.compress(contacts["force"] > 0)
        state.last_step = inputs.duration
        return True

    def _self_friction(self, state: ClothState) -> springs.SelfFriction:
        return springs.SelfFriction(self._friction, state.pressure, state.anchors, state.motion.position)

    def _predict(self, state: ClothState, step: TimeStep, settings: ClothSettings, inputs: StepInputs) -> None:
        """The first guess at the end of the step, and the forces that are worked out only once."""
        motion, trial = state.motion, self._trial
        self._run(integrator.predict, motion, step, self.mass, np.array(settings.gravity, float), trial)
        for target in inputs.targets:
            target.predict(motion.position, trial.position)
        self._membrane.begin_step(motion.position, self.air.normals)
        self.air.begin_step(motion, trial, step.effective_dt)
        self.bending.begin_step(motion, trial, step.effective_dt)

    def _newton_round(
        self,
        state: ClothState,
        step: TimeStep,
        inputs: StepInputs,
        contacts: np.ndarray,
        iterations: int,
        *,
        first: bool,
    ) -> float:
        """Improve the guess, and return the largest correction."""
        trial, matrix, end = self._trial, self._system, self._trial.position
        if len(self._couplings) < (most := len(contacts) + len(inputs.links)):
            self._couplings = zeros(2 * most, COUPLING)
        self._run(integrator.begin_system, trial, matrix)
        edge_springs = system.EdgeSprings(self.bending.edge_springs, step.effective_dt, trial.deviation)
        self._membrane.add_to(matrix, end, step.duration, edge_springs)
        if hinges := self.bending.add_product if self.bending.has_hessian else None:
            hinges(trial.deviation, -1.0, matrix.rhs)
        self._obstacles.add_to(matrix, state, end)
        for target in inputs.targets:
            target.add_to(matrix, end, self._obstacles.contact.nearest_skin)
        friction = self._self_friction(state)
        pushing = springs.assemble(contacts, friction, end, matrix.rhs, self._couplings)
        if len(inputs.links):
            pushing = links.assemble(inputs.links, end, matrix.rhs, self._couplings, pushing)
        couplings = self._couplings[:pushing]
        if first:
            coarse_level.rebuild(self._patches, matrix, end, couplings, self._mesh.cuts, self._pool)
        tolerance, reduction = self._resolution * step.effective_dt**2, REDUCTION / self._effort**2
        solution = self._solver.solve(couplings, round(self._effort * iterations), tolerance, reduction, hinges)
        correction = max(self._run(integrator.correct, trial, solution))
        self._obstacles.measure(state, end)
        springs.measure(contacts, end, state.pressure)
        return correction

    def _project(self, state: ClothState) -> None:
        """Move the few vertices that the solve left overstretched or too close. Contacts are projected last."""
        start, end = state.motion.position, self._trial.position
        for _ in range(MOST_PROJECTIONS):
            shortened = self._strain_rate.limit(start, end)
            self._obstacles.project(state, end, self.self_contact.mobility)
            if not shortened:
                break
