"""Time stepping: backward Euler, the second-order backward difference (BDF2), or a blend of them.

Both come to one problem: find the positions y at which M (y - target) / lag² balances the forces at y.
"""

from typing import NamedTuple

import numpy as np

from solver.crew import Span
from solver.kernel import kernel, zeros
from solver.linear.system import System, symmetric_times
from solver.simd import absolute, add_to, floats_at, highest, maximum, put, vec, vecs, vecs_at


class Motion(NamedTuple):
    """What the vertices carry from one step to the next, each (rows, 4)."""

    position: np.ndarray
    velocity: np.ndarray
    stride: np.ndarray  # the change of position in the last step
    kick: np.ndarray  # and of velocity


class Step(NamedTuple):
    duration: float  # s
    lag: float  # s: the duration for backward Euler, two thirds of it for BDF2 at a steady step
    carry: float  # the share of the last step's changes that this one repeats


class Trial(NamedTuple):
    """A step being solved, each (rows, 4)."""

    position: np.ndarray  # the best guess so far at the end of the step
    target: np.ndarray  # where inertia alone leads
    displacement: np.ndarray  # the guess less the target
    force: np.ndarray  # the forces that are worked out once a step, at the target,
    diagonal: np.ndarray  # and their stiffness, with inertia's
    skew: np.ndarray


def step_after(previous: float, duration: float, second_order: float) -> Step:
    """BDF2 with a variable step (Hairer, Nørsett and Wanner, III.5), scaled back towards Euler by `second_order`."""
    ratio = duration / previous if previous else np.inf
    if ratio > 2.4:  # BDF2 is unstable for a step that grows faster
        return Step(duration, duration, 0.0)
    carry = second_order * ratio**2 / (1 + 2 * ratio)
    return Step(duration, duration * (1 - carry / ratio), carry)


def empty_trial(rows: int) -> Trial:
    return Trial(*zeros((len(Trial._fields), rows, 4)))


@kernel
def predict(motion: Motion, step: Step, mass: np.ndarray, gravity: np.ndarray, trial: Trial, span: Span) -> None:
    for pack in range(span[0], span[1]):
        velocity = vecs_at(motion.velocity, pack) + vecs_at(motion.kick, pack) * step.carry
        target = vecs_at(motion.position, pack) + (vecs_at(motion.stride, pack) * step.carry + velocity * step.lag)
        put(trial.target, pack, target)
        put(trial.position, pack, target)
        put(trial.force, pack, vec(gravity[0], gravity[1], gravity[2]) * floats_at(mass, pack))
        put(trial.diagonal, pack, vecs(floats_at(mass, pack) * (1 / step.lag**2)))
        put(trial.skew, pack, vecs(0))


@kernel
def open_system(trial: Trial, system: System, span: Span) -> None:
    """Start a Newton round's system with inertia and the once-a-step forces."""
    for pack in range(span[0], span[1]):
        displacement = vecs_at(trial.position, pack) - vecs_at(trial.target, pack)
        diagonal, skew = vecs_at(trial.diagonal, pack), vecs_at(trial.skew, pack)
        put(trial.displacement, pack, displacement)
        put(system.diagonal, pack, diagonal)
        put(system.skew, pack, skew)
        put(system.right, pack, vecs_at(trial.force, pack) - symmetric_times(diagonal, skew, displacement))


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
def accept(trial: Trial, step: Step, motion: Motion, span: Span) -> None:
    for pack in range(span[0], span[1]):
        position = vecs_at(trial.position, pack)
        stride = position - vecs_at(motion.position, pack)
        velocity = (stride - vecs_at(motion.stride, pack) * step.carry) * (1 / step.lag)
        put(motion.kick, pack, velocity - vecs_at(motion.velocity, pack))
        put(motion.stride, pack, stride)
        put(motion.velocity, pack, velocity)
        put(motion.position, pack, position)
