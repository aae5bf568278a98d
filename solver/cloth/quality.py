"""What each quality setting spends."""

import math
from typing import NamedTuple


class Quality(NamedTuple):
    longest_step: float  # s
    shortest_step: float  # s, before any halving
    travel: float  # m that a step aims to move anything, relative to the body as a whole
    iterations: tuple[int, ...]  # of conjugate gradients, in each Newton round that a step may take
    least_rounds: int
    settled: float  # m: a round that corrects less than this ends the step
    second_order: float  # 0 for backward Euler, 1 for BDF2


QUALITIES = {
    "draft": Quality(1 / 48, 1 / 288, 0.04, (5, 3, 3, 3), 2, 0.005, 0.5),
    "normal": Quality(1 / 72, 1 / 480, 0.035, (6, 4, 3, 3, 3, 3), 2, 0.003, 1.0),
    "final": Quality(1 / 192, 1 / 960, 0.012, (8, 6, 4, 4, 4, 4, 4, 4), 3, 0.001, 1.0),
}

STIFF = 3e4  # stretch over inertia, at the scale of the mesh and the step, for which those iterations are meant
SMALL, LARGE = 4000, 24_000  # vertices
MOST_EFFORT = 10.0
SOFT, KNIT_EASE = 2e3, 1.5  # cloth that is softer by that measure is solved as well in longer, rougher steps


def steps_in(frame: float, duration: float) -> int:
    return max(math.ceil(frame / duration - 0.01), 1)


def suited(quality: Quality, stiffness: float, frame: float) -> Quality:
    """For cloth with this stretch over its mass at a vertex, in frames of so many seconds."""
    ease = KNIT_EASE if stiffness * quality.longest_step**2 < SOFT else 1
    longest = frame / steps_in(frame, ease * quality.longest_step)
    return quality._replace(longest_step=longest, travel=ease**0.5 * quality.travel, settled=ease * quality.settled)


def effort(stretching: float, bending: float, vertices: int) -> float:
    """How many times harder than usual to solve, given the cloth's stiffnesses over its inertia.

    What a solve leaves out makes cloth float, and it leaves out more of a stiffer fabric on a finer mesh. A small
    mesh can afford to leave out less, and a large one cannot afford more.
    """
    needed = max((stretching / STIFF) ** 0.5, 1.3 * bending**0.25, 1) * max(SMALL / vertices, 1)
    return min(needed, max(LARGE / vertices, 1), MOST_EFFORT)
