"""Crossings between frames. Cloth meets a body that moves in straight lines, and those can cut through each other."""

import numpy as np

from solver.body.denting import Denting
from solver.body.self_intersection import SelfIntersectionQuery

WIDEST_GAP = 0.006  # m, left where skin is uncrossed between frames
OVERSHOOT = 0.5  # of a correction, more in each round: a crossing that is only just removed comes back a moment later
LONGEST_MOVE = 0.01  # m in one round: a longer one makes new crossings
MOST_ROUNDS = 12


def uncrossed_between(
    poses: list[np.ndarray], fixed: int, gap: float, query: SelfIntersectionQuery, denting: Denting
) -> list[np.ndarray]:
    """Consecutive frames, moved until the skin does not cross between them; or as they are, if that fails.

    The first `fixed` of them do not move. All but the last step between them have been uncrossed before.
    """
    moved, unchecked = list(poses), [len(poses) - 1]
    for round_ in range(MOST_ROUNDS):
        for end in unchecked:
            if end and (worst := query.worst_between(moved[end - 1], moved[end])):
                break
        else:
            return moved
        time = worst[0]
        correction = denting.uncrossing(moved[end - 1] + (moved[end] - moved[end - 1]) * time, min(gap, WIDEST_GAP))
        if correction is None:
            break
        shares = np.array([(1 - time) * (end > fixed), time])
        shares *= (1 + OVERSHOOT * round_) / (shares @ shares)  # the least motion of both that corrects that time
        shares *= min(LONGEST_MOVE / (shares.max() * np.abs(correction).max() + 1e-9), 1)
        moved[end - 1 : end + 1] = moved[end - 1] + shares[0] * correction, moved[end] + shares[1] * correction
        unchecked = list(range(len(poses) - 1, fixed - 1, -1))
    return poses
