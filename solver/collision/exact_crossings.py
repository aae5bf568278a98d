"""Whether triangles pass through each other, by the signs of volumes in double precision.

A sign counts only if rounding cannot have given it, so triangles that touch, or lie in one plane, do not cross.
"""

import numpy as np

from solver.kernels.jit import inline, kernel

# Bounds the rounding error of a 3 by 3 determinant of differences, over its permanent (Shewchuk 1997, orient3d).
ERROR_BOUND = 8 * 2.0**-53

_Triple = tuple[float, float, float]


@kernel
def find_piercing_sides(points: np.ndarray, triangles: np.ndarray, pairs: np.ndarray, piercing: np.ndarray) -> None:
    """Set `piercing[pair, k, side]` if that side of the pair's triangle k goes through the inside of the other."""
    for pair in range(len(pairs)):
        for k in range(2):
            mine, theirs = triangles[pairs[pair, k]], triangles[pairs[pair, 1 - k]]
            a, b, c = theirs[0], theirs[1], theirs[2]
            heights = (
                _orientation(points, a, b, c, mine[0]),
                _orientation(points, a, b, c, mine[1]),
                _orientation(points, a, b, c, mine[2]),
            )
            for side in range(3):
                if heights[side] * heights[(side + 1) % 3] < 0:
                    p, q = mine[side], mine[(side + 1) % 3]
                    turns = _orientation(points, p, q, a, b) + _orientation(points, p, q, b, c)
                    piercing[pair, k, side] = abs(turns + _orientation(points, p, q, c, a)) == 3


@inline
def _orientation(points: np.ndarray, a: int, b: int, c: int, d: int) -> int:
    """The sign of a tetrahedron's volume, or 0 if that is within rounding of zero."""
    u, v, w = _offset(points, a, b), _offset(points, a, c), _offset(points, a, d)
    volume = permanent = 0.0
    for x, y, z in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        volume += w[x] * (u[y] * v[z] - u[z] * v[y])
        permanent += abs(w[x]) * (abs(u[y] * v[z]) + abs(u[z] * v[y]))
    return int(volume > ERROR_BOUND * permanent) - int(volume < -ERROR_BOUND * permanent)


@inline
def _offset(points: np.ndarray, start: int, end: int) -> _Triple:
    return points[end, 0] - points[start, 0], points[end, 1] - points[start, 1], points[end, 2] - points[start, 2]
