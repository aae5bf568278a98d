"""The step lengths, iterations and tolerances of each quality setting."""

import math
from typing import NamedTuple

STIFF = 3e4  # stretch over inertia, at the scale of the mesh and the step, for which the iterations are meant
SOFT, SOFT_FACTOR = 2e3, 1.5  # cloth that is softer by that measure is solved as well in longer, rougher steps
SMALL = 4000  # vertices: a smaller mesh is solved harder, for about the same time
MOST_EFFORT = 10.0
RIGID_EFFORT = 1.3  # times the fourth root of bending over inertia


class ClothQuality(NamedTuple):
    longest_step: float  # s
    shortest_step: float  # s, before any halving
    travel: float  # m that a step aims to move anything, relative to the body as a whole
    iterations: tuple[int, ...]  # of conjugate gradients, in each Newton round that a step may take
    least_rounds: int
    settled: float  # m: a round that corrects less than this ends the step
    second_order: float  # 0 for backward Euler, 1 for BDF2
    budget: int  # vertices times effort, beyond which stiff cloth gets no more iterations

    def adapted(self, stiffness: float, frame: float) -> "ClothQuality":
        """This quality for cloth whose stretch stiffness over vertex mass is `stiffness`, in frames of `frame` s."""
        factor = SOFT_FACTOR if stiffness * self.longest_step**2 < SOFT else 1
        longest = frame / steps_in(frame, factor * self.longest_step)
        return self._replace(longest_step=longest, travel=factor**0.5 * self.travel, settled=factor * self.settled)

    def most_rigidity(self, vertices: int) -> float:
        """The bending over inertia that the budget can solve for."""
        effort = self._most_effort(vertices)
        return math.inf if effort == MOST_EFFORT else (effort / RIGID_EFFORT) ** 4

    def effort(self, stiffness: float, rigidity: float, vertices: int) -> float:
        """How many times harder than usual to solve.

        What a solve leaves out makes cloth float, and it leaves out more of a stiffer fabric on a finer mesh.
        """
        needed = max(math.sqrt(stiffness / STIFF) * self.longest_step, RIGID_EFFORT * rigidity**0.25, 1)
        return min(needed * max(SMALL / vertices, 1), self._most_effort(vertices))

    def _most_effort(self, vertices: int) -> float:
        return min(max(self.budget / vertices, 1), MOST_EFFORT)


QUALITIES = {
    "draft": ClothQuality(1 / 48, 1 / 288, 0.05, (5, 3, 3, 3, 3), 2, 0.005, 0.5, 4_000),
    "normal": ClothQuality(1 / 72, 1 / 480, 0.04, (7, 7, 5, 5, 5, 5), 2, 0.005, 1.0, 24_000),
    "final": ClothQuality(1 / 144, 1 / 960, 0.018, (10, 8, 5, 5, 5, 5, 5, 5), 3, 0.001, 1.0, 200_000),
}


def steps_in(frame: float, duration: float) -> int:
    return max(math.ceil(frame / duration - 0.01), 1)
