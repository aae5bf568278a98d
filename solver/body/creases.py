"""Penalty terms for creases, where skinning folds the skin through itself and contacts alone cannot open it.

Each penalty grows at a vertex while the intersection there lasts, and fades afterwards.
"""

from typing import NamedTuple

import numpy as np

from solver.body.surface import BodySurface, RestSurface
from solver.collision.triangle_bvh import normal_of
from solver.geometry.graph import Graph
from solver.kernels.jit import inline, kernel
from solver.kernels.simd.geometry import clamp, dot
from solver.kernels.simd.lanes import highest, lowest, sqrt
from solver.kernels.simd.memory import gather, vec_at, view

LEAST_FAIRING, MOST_FAIRING = 0.03, 4.0
LEAST_TENSION, MOST_TENSION = 0.01, 0.6
WIDENING_STEP, MOST_WIDENING = 0.3, 1.5  # in gaps
FAIRING_ROUND, TENSION_ROUND = 2, 3  # rounds that a crossing outlasts before each is raised around it
MOST_RINGS = 12  # edges from a crossing within which they are raised
RIGID, DISTORTED = 0.05, 0.2  # strains of the animation


class Penalties(NamedTuple):
    """The weights of the penalties, at each vertex."""

    fairing: np.ndarray  # stiffness against curvature, which rounds a crease
    tension: np.ndarray  # stiffness against length, which pulls a fold out
    widening: np.ndarray  # added to the gap


@inline
def _grow(ring: Graph, steps: np.ndarray, rings: int) -> None:
    """`steps` is 0 at some vertices and large elsewhere. Fill in the steps from those, up to `rings`."""
    for step in range(rings):
        for vertex in range(len(steps)):
            if steps[vertex] == step:
                for link in range(ring.start[vertex], ring.start[vertex + 1]):
                    steps[ring.neighbour[link]] = min(steps[ring.neighbour[link]], step + 1)


@kernel
def fair_creases(
    surface: BodySurface, frames: float, penalties: Penalties, steps: np.ndarray, excess: np.ndarray
) -> None:
    """Raise the fairing where skin folds through itself, or folds sharply beside a contact. Fade it elsewhere."""
    (shape, bvh, posed), fairing = surface, penalties.fairing
    for vertex in range(len(steps)):
        steps[vertex], excess[vertex] = 0 if posed.touching[vertex] or posed.folded[vertex] else 9, -1
    _grow(shape.ring, steps, 2)
    for index in range(len(shape.hinges)):
        hinge = view(shape.hinges, index)
        if min(steps[hinge.a], steps[hinge.b]) <= 2:
            past = hinge.sharpest - dot(normal_of(bvh, hinge.first), normal_of(bvh, hinge.second))
            excess[hinge.a], excess[hinge.b] = max(excess[hinge.a], past), max(excess[hinge.b], past)

    halved, released, narrowed = 0.5**frames, 0.15**frames, 0.75**frames
    for vertex in range(len(steps)):
        alone = steps[vertex] > 2
        excess[vertex] = 1 if posed.folded[vertex] else -1 if alone else excess[vertex]
        kept = released if alone else 1.0
        if excess[vertex] > 0:
            raised = (fairing[vertex] + LEAST_FAIRING * excess[vertex]) * (1 + excess[vertex])
            fairing[vertex] = min(raised, MOST_FAIRING)
        elif fairing[vertex] > 0:
            fairing[vertex] = _faded(fairing[vertex], kept * halved ** -excess[vertex], 0.01 * LEAST_FAIRING)
        penalties.tension[vertex] = _faded(penalties.tension[vertex], kept * halved, 0.005 * LEAST_TENSION)
        penalties.widening[vertex] = _faded(penalties.widening[vertex], kept * narrowed, 0.001)
    for vertex in range(len(steps)):
        if excess[vertex] > 0:
            for link in range(shape.ring.start[vertex], shape.ring.start[vertex + 1]):
                other = shape.ring.neighbour[link]
                fairing[other] = max(fairing[other], 0.3 * fairing[vertex])


@inline
def _faded(value: float, share: float, least: float) -> float:
    return value * share if value * share > least else 0.0


@kernel
def escalate(surface: BodySurface, crossings: np.ndarray, round_: int, penalties: Penalties, steps: np.ndarray) -> None:
    """For crossings that have outlasted a frame's motion: widen the gap, then round the skin, then tighten it.

    The skin is rounded ever further from them, which spreads a twist along its limb. Tension alone would pinch it.
    """
    (shape, bvh, posed), rings = surface, min(max(1 + round_ // 2, 2), MOST_RINGS)
    for vertex in range(len(steps)):
        steps[vertex] = rings + 1
    for index in range(len(crossings)):
        crossing = view(crossings, index)
        steps[crossing.front] = steps[crossing.back] = 0
        for corner in range(3):
            steps[bvh.triangles[crossing.pierced, corner]] = 0
    _grow(shape.ring, steps, rings)
    for vertex in range(len(steps)):
        if steps[vertex] > rings:
            continue
        if steps[vertex] <= 2:
            more = WIDENING_STEP if steps[vertex] < 2 else WIDENING_STEP / 2
            penalties.widening[vertex] = min(penalties.widening[vertex] + more, MOST_WIDENING)
        if round_ >= FAIRING_ROUND:
            penalties.fairing[vertex] = clamp(2 * penalties.fairing[vertex], LEAST_FAIRING, MOST_FAIRING)
        if round_ >= TENSION_ROUND and (steps[vertex] == 0 or posed.winding[vertex] != 0):
            penalties.tension[vertex] = clamp(2.5 * penalties.tension[vertex], LEAST_TENSION, MOST_TENSION)


@kernel
def measure_distortion(shape: RestSurface, animated: np.ndarray, penalties: Penalties, distortion: np.ndarray) -> None:
    """Where there is a penalty: 0 if the animation is rigid around a vertex, up to 1 if it crushes or stretches it.

    Rigid skin has a shape worth keeping, so there only the displacement is smoothed.
    """
    for vertex in range(len(distortion)):
        if penalties.fairing[vertex] > 0 or penalties.tension[vertex] > 0:
            strain = _strain(shape, animated, vertex)
            for link in range(shape.ring.start[vertex], shape.ring.start[vertex + 1]):
                strain = max(strain, _strain(shape, animated, shape.ring.neighbour[link]))
            distortion[vertex] = clamp((strain - RIGID) / (DISTORTED - RIGID), 0, 1)


@inline
def _strain(shape: RestSurface, points: np.ndarray, vertex: int) -> float:
    strain_samples = view(shape.strain_samples, vertex)
    spans = gather(points, strain_samples.vertex) - vec_at(points, vertex)
    squares = (dot(spans, spans) + 1e-12) * strain_samples.per_square
    return 1 - sqrt(min(lowest(squares), 1 / highest(squares)))
