"""Counts of the cloth solver's work, and of the steps that it accepted without convergence."""

import math
from dataclasses import dataclass

import numpy as np

from solver.cloth.state import ClothState


@dataclass
class ClothHealth:
    steps: int = 0  # that were accepted
    rejected: int = 0  # steps that were taken again at half the size
    rounds: int = 0  # of Newton's method, in the accepted and the rejected steps
    unsettled: int = 0  # accepted steps whose last round corrected more than the quality's `settled`
    forced: int = 0  # those of them that would have been rejected, if they could have been halved again
    correction: float = 0.0  # m: the most that the last round of an accepted step moved a vertex
    contacts: int = 0  # that carry a force after the last step: with the body, with props and with cloth

    def add_step(self, rounds: int, correction: float, settled: float, has_failed: bool, *, must_accept: bool) -> None:
        self.rounds += rounds
        if has_failed and not must_accept:
            self.rejected += 1
            return
        self.steps += 1
        self.unsettled += has_failed or not correction < settled
        self.forced += has_failed
        if math.isfinite(correction):
            self.correction = max(self.correction, float(correction))


def contacts_in(state: ClothState) -> int:
    tables = state.springs, *state.planes.values(), *state.face_contacts.values()
    return sum(int(np.count_nonzero(table["force"] > 0)) for table in tables)
