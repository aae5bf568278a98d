"""What each quality setting spends."""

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
    "draft": Quality(1 / 48, 1 / 288, 0.04, (5, 3, 3, 3), 2, 0.005, 0.0),
    "normal": Quality(1 / 96, 1 / 480, 0.025, (6, 4, 3, 3, 3, 3), 2, 0.003, 0.0),
    "final": Quality(1 / 192, 1 / 960, 0.012, (8, 6, 4, 4, 4, 4, 4, 4), 3, 0.001, 1.0),
}
