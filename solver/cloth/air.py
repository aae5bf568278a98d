"""The drag of still air on cloth that moves across its own plane."""

import numpy as np

from solver.cloth.integrator import Motion, Trial
from solver.cloth.sheet import Sheet
from solver.kernel import indices, kernel, zeros
from solver.linear.system import directional
from solver.mesh import vertex_normals
from solver.simd import WIDTH, absolute, add_to, dot, floats_at, vecs_at

AIR_DENSITY = 1.2  # kg/m³
SLOW = 0.08  # m/s: under this speed drag is viscous, so that a swing dies out instead of fading for ever


class Air:
    def __init__(self, sheet: Sheet) -> None:
        self._triangles, self._area = indices(sheet.triangles), sheet.area
        self._normals = zeros((len(sheet.rest), 4))
        self._resistance = zeros(len(sheet.rest))  # N per (m/s)²

    def set_fabric(self, fabric: dict[str, np.ndarray]) -> None:
        self._resistance[:] = AIR_DENSITY / 2 * fabric["drag"] * self._area

    def begin_step(self, motion: Motion, trial: Trial, lag: float) -> None:
        vertex_normals(motion.position, self._triangles, self._normals)
        _add_drag(self._normals, self._resistance, motion, lag, trial)


@kernel
def _add_drag(normals: np.ndarray, resistance: np.ndarray, motion: Motion, lag: float, trial: Trial) -> None:
    for pack in range(len(resistance) // WIDTH):
        normal = vecs_at(normals, pack)
        speed = dot(normal, vecs_at(motion.velocity, pack))
        viscosity = floats_at(resistance, pack) * (absolute(speed) + SLOW)
        diagonal, skew = directional(normal, viscosity * (1 / lag), 0)
        add_to(trial.force, pack, normal * (-viscosity * speed))
        add_to(trial.diagonal, pack, diagonal)
        add_to(trial.skew, pack, skew)
