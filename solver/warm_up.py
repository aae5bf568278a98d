"""Compiling every kernel ahead of the sims."""

import numpy as np

from solver.body.volume import BodyVolume
from solver.cloth.cloth import Cloth
from solver.collision.surface import Surface
from solver.settings import Fabric, Garment

_OCTAHEDRON = np.vstack([np.eye(3), -np.eye(3)]) / 10
_FACES = np.array([[0, 1, 2], [1, 3, 2], [3, 4, 2], [4, 0, 2], [1, 0, 5], [3, 1, 5], [4, 3, 5], [0, 4, 5]])


def compile_kernels() -> None:
    """Compile every kernel, or load it from numba's cache, by running a scene small enough to cost nothing.

    Two solids start apart and end overlapping, and the cloth starts crossed, so that every path is taken.
    """
    triangles = np.vstack([_FACES, _FACES + 6])
    apart, overlapping = (np.vstack([_OCTAHEDRON, _OCTAHEDRON + shift]) for shift in ([0.3, 0, 0], [0.01, 0.02, 0.03]))
    BodyVolume(apart, triangles).advance(overlapping)
    Surface(apart, triangles).depths(apart, overlapping)
    fabric = Fabric(density=0.15, warp=100, weft=100, shear=10, bend=1e-6, friction=0.3)
    garment = Garment(points=overlapping * 1.5, triangles=triangles, fabric=fabric, pinned=np.array([0]))
    Cloth([garment], apart, triangles, fps=24).advance(apart)
