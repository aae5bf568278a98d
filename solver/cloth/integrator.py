"""Time stepping: backward Euler, the second-order backward difference (BDF2), or a blend of them.

Both come to one problem: find the positions y at which M (y - target) / h² balances the forces at y, for an effective
time step h. BDF2 would bounce off an impact and chatter on a contact, so each vertex goes back to Euler while its
acceleration is violent or erratic.
"""

from typing import NamedTuple

import numpy as np

from solver.kernels.jit import inline, kernel, zeros
from solver.kernels.simd import WIDTH, Floats, Vecs, as_vectors
from solver.kernels.simd.geometry import dot, length, lerp
from solver.kernels.simd.lanes import absolute, floats, highest, maximum, vec, vecs
from solver.kernels.simd.memory import add_to, floats_at, put, vec_at, vecs_at
from solver.kernels.thread_pool import Span
from solver.linear.system import BlockSystem, symmetric_times

VIOLENT = 60.0  # m/s²: at this acceleration a vertex is halfway back to Euler
ERRATIC = 0.5  # a change of acceleration by this fraction in a step does the same


class Kinematics(NamedTuple):
    """What the vertices carry from one step to the next, as (rows, 4)."""

    position: np.ndarray
    velocity: np.ndarray
    displacement: np.ndarray  # the change of position in the last step
    acceleration: np.ndarray
    bdf2_blend: np.ndarray  # (rows,): from 0 for Euler to 1 for the step's own order


class TimeStep(NamedTuple):
    duration: float  # s
    effective_dt: float  # s: the duration for backward Euler, two thirds of it for BDF2 at a steady step
    history: float  # the fraction of the last step's changes that this one repeats
    ratio: float  # of its duration to the last one's


class Trial(NamedTuple):
    """A step being solved, each (rows, 4)."""

    position: np.ndarray  # the best guess so far at the end of the step
    target: np.ndarray  # the first guess
    deviation: np.ndarray  # the guess less the target
    force: np.ndarray  # the forces that are worked out once a step, at the target
    diagonal: np.ndarray  # the stiffness of those forces and of inertia
    off_diagonal: np.ndarray


def step_after(previous: float, duration: float, second_order: float) -> TimeStep:
    """BDF2 with a variable step (Hairer, Nørsett and Wanner, III.5), scaled back towards Euler by `second_order`."""
    ratio = duration / previous if previous else np.inf
    if ratio > 2.4:  # BDF2 is unstable for a step that grows faster
        return TimeStep(duration, duration, 0.0, 1.0)
    history = second_order * ratio**2 / (1 + 2 * ratio)
    return TimeStep(duration, duration * (1 - history / ratio), history, ratio)


def at_rest(points: np.ndarray) -> Kinematics:
    velocity, displacement, acceleration = zeros((3, len(points), 4))
    return Kinematics(as_vectors(points), velocity, displacement, acceleration, zeros(len(points)))


def empty_trial(rows: int) -> Trial:
    return Trial(*zeros((len(Trial._fields), rows, 4)))


def follow_origin(motion: Kinematics, shift: np.ndarray, duration: float) -> np.ndarray:
    """Move the origin by `shift`, over this time, and return the speeds relative to it."""
    speeds = np.empty_like(motion.bdf2_blend)
    _follow_origin(motion, shift, duration, speeds)
    return speeds


@kernel
def _follow_origin(motion: Kinematics, shift: np.ndarray, duration: float, speeds: np.ndarray) -> None:
    for pack in range(len(speeds) // WIDTH):
        put(motion.position, pack, vecs_at(motion.position, pack) - vec_at(shift, 0))
        put(speeds, pack, length(vecs_at(motion.velocity, pack) - vec_at(shift, 0) / duration))


@kernel
def furthest_apart(first: np.ndarray, second: np.ndarray) -> float:
    """The largest difference between the coordinates of two sets of positions."""
    largest = floats(0)
    for pair in range(len(first) // 2):
        largest = maximum(largest, absolute(floats_at(first, pair) - floats_at(second, pair)))
    return highest(largest)


@inline
def _bdf2_blend(acceleration: Vecs, before: Vecs) -> Floats:
    size, change = dot(acceleration, acceleration), dot(acceleration - before, acceleration - before)
    return 1 / (1 + size * (1 / VIOLENT**2) + change / ((size + dot(before, before)) * (ERRATIC**2 / 2) + 1e-4))


@inline
def _bdf2_terms(step: TimeStep, bdf2_blend: Floats) -> tuple[Floats, Floats]:
    history = bdf2_blend * step.history
    return history, step.duration - history * (step.duration / step.ratio)


@kernel
def predict(
    motion: Kinematics, step: TimeStep, mass: np.ndarray, gravity: np.ndarray, trial: Trial, span: Span
) -> None:
    """Extrapolate at constant velocity. BDF2's own predictor repeats the acceleration, and magnifies solver errors."""
    for pack in range(span[0], span[1]):
        acceleration = vecs_at(motion.acceleration, pack)
        history, effective_dt = _bdf2_terms(step, floats_at(motion.bdf2_blend, pack))
        onward = vecs_at(motion.displacement, pack) * history + vecs_at(motion.velocity, pack) * effective_dt
        put(trial.target, pack, vecs_at(motion.position, pack) + onward)
        put(trial.position, pack, vecs_at(motion.position, pack) + onward)
        pull = vec(gravity[0], gravity[1], gravity[2]) + acceleration * (step.duration / effective_dt - 1)
        put(trial.force, pack, pull * floats_at(mass, pack))
        put(trial.diagonal, pack, vecs(floats_at(mass, pack) / (effective_dt * effective_dt)))
        put(trial.off_diagonal, pack, vecs(0))


@kernel
def begin_system(trial: Trial, system: BlockSystem, span: Span) -> None:
    """Start a Newton round's system with inertia and the once-a-step forces."""
    for pack in range(span[0], span[1]):
        deviation = vecs_at(trial.position, pack) - vecs_at(trial.target, pack)
        diagonal, off_diagonal = vecs_at(trial.diagonal, pack), vecs_at(trial.off_diagonal, pack)
        put(trial.deviation, pack, deviation)
        put(system.diagonal, pack, diagonal)
        put(system.off_diagonal, pack, off_diagonal)
        put(system.rhs, pack, vecs_at(trial.force, pack) - symmetric_times(diagonal, off_diagonal, deviation))


@kernel
def correct(trial: Trial, correction: np.ndarray, span: Span) -> float:
    """Add a Newton round's correction to the guess, and return its largest component."""
    largest = vecs(0)
    for pack in range(span[0], span[1]):
        change = vecs_at(correction, pack)
        add_to(trial.position, pack, change)
        largest = maximum(largest, absolute(change))
    top = highest(largest)
    return max(top.x, top.y, top.z)


@kernel
def accept(trial: Trial, step: TimeStep, motion: Kinematics, span: Span) -> None:
    for pack in range(span[0], span[1]):
        position = vecs_at(trial.position, pack)
        displacement = position - vecs_at(motion.position, pack)
        history, effective_dt = _bdf2_terms(step, floats_at(motion.bdf2_blend, pack))
        velocity = (displacement - vecs_at(motion.displacement, pack) * history) / effective_dt
        acceleration = (velocity - vecs_at(motion.velocity, pack)) * (1 / step.duration)
        bdf2_blend = _bdf2_blend(acceleration, vecs_at(motion.acceleration, pack))
        velocity = lerp(displacement * (1 / step.duration), velocity, bdf2_blend)
        put(motion.bdf2_blend, pack, bdf2_blend)
        put(motion.acceleration, pack, acceleration)
        put(motion.displacement, pack, displacement)
        put(motion.velocity, pack, velocity)
        put(motion.position, pack, position)
