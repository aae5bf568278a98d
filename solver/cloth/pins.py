"""Pins: stiff springs to places that ride on the skin.

A pin gives way to a force far beyond the garment's weight, and to much less in a crease, where the skin's own shape
is no longer one that cloth could follow: a waistband buried by a thigh lies in the gap instead of being torn along it.
"""

import numpy as np

from solver.binding import SkinBinding
from solver.cloth.sheet import Sheet
from solver.kernel import indices, kernel
from solver.linear.system import System
from solver.simd import add_to, length, vec, vec_at

STIFFNESS = 5e4  # N/m
HOLD, WEDGED_HOLD = 400.0, 30.0  # N for each metre of the vertex's width,
WEIGHTS = 10.0  # plus its share of this many times its garment's weight


class Pins:
    def __init__(self, sheet: Sheet, body_points: np.ndarray, body_triangles: np.ndarray) -> None:
        self._sheet, self.rows = sheet, indices(sheet.pinned)
        self._binding = SkinBinding(sheet.rest[self.rows], body_points, body_triangles) if len(self.rows) else None
        self._holds = np.zeros((len(self.rows), 2), np.float32)

    def set_mass(self, mass: np.ndarray) -> None:
        share = np.zeros(len(mass))
        for rows in self._sheet.rows:
            share[rows] = 9.81 * mass[rows].sum() / max(np.isin(rows, self.rows).sum(), 1)
        width = np.sqrt(self._sheet.area[self.rows])
        self._holds[:] = np.outer(width, [HOLD, WEDGED_HOLD]) + WEIGHTS * share[self.rows, None]

    def places(self, body_points: np.ndarray) -> np.ndarray:
        return self._binding.follow(body_points) if self._binding else np.empty((0, 3))

    def add_to(self, system: System, places: np.ndarray, positions: np.ndarray, wedged: np.ndarray) -> None:
        _assemble(self.rows, self._holds, places, positions, wedged, system)


@kernel
def _assemble(
    rows: np.ndarray, holds: np.ndarray, places: np.ndarray, positions: np.ndarray, wedged: np.ndarray, system: System
) -> None:
    for pin in range(len(rows)):
        row = rows[pin]
        offset = vec_at(places, pin) - vec_at(positions, row)
        hold = holds[pin, 0] + (holds[pin, 1] - holds[pin, 0]) * wedged[row, 0]
        stiffness = min(STIFFNESS, hold / (length(offset) + 1e-9))
        add_to(system.right, row, offset * stiffness)
        add_to(system.diagonal, row, vec(1, 1, 1) * stiffness)
