"""One-sided springs within the cloth, for contacts and their friction, and for untangling.

Friction pulls a vertex to an anchor on the cloth that it lies on, as in `collision/friction.py`. Contacts are found
anew in each step, so the anchors belong to the vertices: one for each side.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.collision.friction import STICK
from solver.kernels.growable_buffer import next_row
from solver.kernels.jit import inline, kernel, zeros
from solver.kernels.simd import Vec, layout
from solver.kernels.simd.geometry import dot, length
from solver.kernels.simd.lanes import vec
from solver.kernels.simd.memory import put, vec_at, view
from solver.linear.couplings import share_out, weighted_sum

# The spring pushes while `normal` · (the weighted sum of a, b, c and d) is under `gap`.
SPRING = layout(
    weights="vec", normal="vec", a="int", b="int", c="int", d="int",
    gap="float", anchor="int", stiffness="float", force="float",
)  # fmt: skip
NO_SPRINGS = zeros(0, SPRING)

NO_ANCHOR, UNTANGLING = -1, -2  # as `anchor`: a contact whose friction has no memory, and a spring with no friction
UNTANGLING_STIFFNESS = 20.0  # N/m
SOFTEST, STIFFEST = 20.0, 3000.0  # N/m; the second bears, within `SINK`, the force with which skin pinches cloth
SINK = 0.001  # m, under a steady load
RELEASE = 0.0005  # m: a spring that carries a force holds until it has opened this far


class SelfFriction(NamedTuple):
    coefficients: np.ndarray
    pressure: np.ndarray  # N at each vertex
    anchors: np.ndarray  # (2 * rows, 4): how far each side of each vertex starts the step from its anchor
    start: np.ndarray  # the positions at the start of the step


@inline
def append_spring(
    springs: np.ndarray,
    count: int,
    vertices: tuple[int, int, int, int],
    weights: Vec,
    normal: Vec,
    gap: float,
) -> int:
    spring = next_row(springs, count)
    spring.a, spring.b, spring.c, spring.d = vertices
    spring.weights, spring.normal, spring.gap, spring.anchor = weights, normal, gap, NO_ANCHOR
    spring.stiffness = spring.force = 0
    return count + 1


@inline
def depth_of(spring: Any, positions: np.ndarray) -> float:
    return spring.gap - dot(spring.normal, weighted_sum(spring, positions))


@inline
def _slip(spring: Any, friction: SelfFriction, end: np.ndarray) -> Vec:
    slip = weighted_sum(spring, end) - weighted_sum(spring, friction.start)
    if spring.anchor >= 0:
        slip += vec_at(friction.anchors, spring.anchor)
    return slip - spring.normal * dot(spring.normal, slip)


@kernel
def drag_anchors(springs: np.ndarray, friction: SelfFriction, end: np.ndarray, anchors: np.ndarray) -> None:
    """Write to `anchors` those for the next step: within `STICK` of each vertex that is pressed, and else on it."""
    for side in range(len(anchors)):
        put(anchors, side, vec(0, 0, 0))
    for index in range(len(springs)):
        spring = view(springs, index)
        if spring.anchor >= 0 and spring.force > 0:
            slip = _slip(spring, friction, end)
            put(anchors, spring.anchor, slip * (STICK / max(length(slip), STICK)))


@kernel
def assemble(
    springs: np.ndarray, friction: SelfFriction, end: np.ndarray, rhs: np.ndarray, couplings: np.ndarray
) -> int:
    """Add the forces of the springs that push, list their stiffness in `couplings`, and return how many push."""
    coefficients, pressure, count = friction.coefficients, friction.pressure, 0
    for index in range(len(springs)):
        spring = view(springs, index)
        depth = depth_of(spring, end)
        spring.stiffness = 0
        if not depth > (-RELEASE if spring.force > 0 else 0):
            continue
        spring.stiffness, tangential, slip = UNTANGLING_STIFFNESS, 0.0, _slip(spring, friction, end)
        if spring.anchor != UNTANGLING:  # a spring just found bears no more than its vertices did
            load = max(spring.force, min(pressure[spring.a], pressure[spring.d]))
            spring.stiffness = min(SOFTEST + load / SINK, STIFFEST)
            coefficient = (coefficients[spring.a] + coefficients[spring.d]) / 2
            limit = coefficient * (spring.force or min(spring.stiffness * depth, load))
            tangential = min(limit / max(length(slip), STICK), spring.stiffness)
        share_out(spring, rhs, spring.normal * (spring.stiffness * depth) - slip * tangential)
        coupling = view(couplings, count)
        coupling.a, coupling.b, coupling.c, coupling.d = spring.a, spring.b, spring.c, spring.d
        coupling.weights, coupling.normal = spring.weights, spring.normal
        coupling.along, coupling.across = spring.stiffness, tangential
        count += 1
    return count


@kernel
def measure(springs: np.ndarray, end: np.ndarray, pressure: np.ndarray) -> None:
    """Record each spring's force, and at each vertex the greatest force of a contact on it."""
    for vertex in range(len(pressure)):
        pressure[vertex] = 0
    for index in range(len(springs)):
        spring = view(springs, index)
        spring.force = spring.stiffness * max(depth_of(spring, end), 0) if spring.stiffness > 0 else 0
        if spring.force > 0 and spring.anchor != UNTANGLING:
            for vertex in (spring.a, spring.b, spring.c, spring.d):
                pressure[vertex] = max(pressure[vertex], spring.force)
