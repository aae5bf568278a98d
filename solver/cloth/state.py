"""All that changes as cloth is simulated."""

from dataclasses import dataclass

import numpy as np

from solver.cloth.integrator import Motion


@dataclass
class ClothState:
    """Positions are relative to `origin`, which follows the body."""

    origin: np.ndarray
    body: np.ndarray  # in the world, as of the last frame
    pins: np.ndarray  # their places, likewise
    motion: Motion
    last_step: float  # s; 0 before the first
    planes: np.ndarray  # contacts with the body
    springs: np.ndarray  # those within the cloth that carried a force
    pressure: np.ndarray  # N at each vertex, from other cloth
    fold_sides: np.ndarray
    ironing: np.ndarray  # at each vertex, the bending stiffness added around a knot, in multiples of its own
    exploded: bool = False
