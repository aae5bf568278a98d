"""The drag of still air on cloth that moves across its own plane."""

import numpy as np

from solver.cloth.integrator import Motion, Trial
from solver.cloth.sheet import Sheet
from solver.crew import Crew, Span
from solver.kernel import kernel, zeros
from solver.linear.system import directional
from solver.simd import absolute, add_to, dot, floats_at, put, unit, vecs, vecs_at

AIR_DENSITY = 1.2  # kg/m³
SLOW = 0.35  # m/s: under this speed drag is viscous, so that a swing dies out instead of fading for ever


class Air:
    def __init__(self, sheet: Sheet, crew: Crew) -> None:
        self._sheet, self._crew = sheet, crew
        self.normals = zeros((len(sheet.rest), 4))  # of any length; each step adds them up, and then spends them
        self._resistance = zeros(len(sheet.rest))  # N per (m/s)²

    def set_fabric(self, fabric: dict[str, np.ndarray]) -> None:
        self._resistance[:] = AIR_DENSITY / 2 * fabric["drag"] * self._sheet.area

    def begin_step(self, motion: Motion, trial: Trial, lag: float) -> None:
        self._crew.over(self._sheet.cuts, _add_drag, self.normals, self._resistance, motion, lag, trial)


@kernel
def _add_drag(
    normals: np.ndarray, resistance: np.ndarray, motion: Motion, lag: float, trial: Trial, span: Span
) -> None:
    for pack in range(span[0], span[1]):
        normal = unit(vecs_at(normals, pack))
        put(normals, pack, vecs(0))
        speed = dot(normal, vecs_at(motion.velocity, pack))
        viscosity = floats_at(resistance, pack) * (absolute(speed) + SLOW)
        diagonal, skew = directional(normal, viscosity * (1 / lag), 0)
        add_to(trial.force, pack, normal * (-viscosity * speed))
        add_to(trial.diagonal, pack, diagonal)
        add_to(trial.skew, pack, skew)
