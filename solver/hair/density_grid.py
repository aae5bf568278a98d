"""A grid of the mass and momentum of hair. It goes with the head, so moving a whole groom changes nothing in it."""

from typing import NamedTuple

import numpy as np

from solver.geometry import measures
from solver.kernels.jit import inline, zeros
from solver.kernels.simd import WIDTH, Floats, Vec, Vecs
from solver.kernels.simd.geometry import clamp
from solver.kernels.simd.lanes import lane, quad, vec
from solver.kernels.simd.memory import add_to, put, vec_at
from solver.kernels.simd.quaternions import conjugate, quaternion_at, rotated

CELL, MOST_CELLS = 0.025, 40  # m, and along a side
AT_REST = np.array([[0, 0, 0, 1], [0, 0, 0, 0]])  # the head's pose


class DensityGrid(NamedTuple):
    cells: np.ndarray  # momentum, then mass
    side: int
    cell: float
    pose: np.ndarray  # the head's rotation, and its place
    styled: np.ndarray  # the density at each of the groom's points above which it is pushed
    densities: np.ndarray  # the present density at each
    scratch: np.ndarray  # space for one pack of points


def grid_around(guides: np.ndarray, rows: int) -> DensityGrid:
    """A grid over all that these guides can reach. They are relative to the mean of their roots, in so many rows."""
    reach = (measures.length(guides[:, 0]) + measures.length(np.diff(guides, axis=1)).sum(axis=1)).max()
    cell = max(CELL, 2 * reach / MOST_CELLS)
    side = 2 * int(reach / cell) + 4
    cells, pose, scratch = zeros((side**3, 4)), zeros((2, 4)), zeros((WIDTH, 4))
    return DensityGrid(cells, side, float(cell), pose, zeros(WIDTH * rows), zeros(WIDTH * rows), scratch)


def clear(grid: DensityGrid, head: np.ndarray) -> None:
    grid.pose[:] = head
    grid.cells.fill(0)


@inline
def locate(grid: DensityGrid, points: Vecs) -> None:
    """Put eight points in the scratch, in cells."""
    local = rotated(conjugate(quaternion_at(grid.pose, 0)), points - vec_at(grid.pose, 1))
    put(grid.scratch, 0, clamp(local * (1 / grid.cell) + grid.side / 2, 0, grid.side - 1.001))


@inline
def spread(grid: DensityGrid, points: Vecs, velocities: Vecs, masses: Floats) -> None:
    locate(grid, points)
    for at in range(WIDTH):
        corner, share = _cell(grid, at)
        velocity = lane(velocities, at)
        whole = quad(velocity.x, velocity.y, velocity.z, 1) * lane(masses, at)
        far = whole * share.z
        for layer, part in ((corner, whole - far), (corner + grid.side**2, far)):
            high = part * share.y
            for line, rest in ((layer, part - high), (layer + grid.side, high)):
                add_to(grid.cells, line, rest - rest * share.x)
                add_to(grid.cells, line + 1, rest * share.x)


@inline
def sample(grid: DensityGrid, at: int) -> tuple[Vec, Vec]:
    """The momentum and mass at a point of the scratch, and the slope of that mass for a cell, in the head's axes."""
    corner, share = _cell(grid, at)
    near, x0, y0 = _in_layer(grid, corner, share)
    far, x1, y1 = _in_layer(grid, corner + grid.side**2, share)
    return near + (far - near) * share.z, vec(x0 + (x1 - x0) * share.z, y0 + (y1 - y0) * share.z, (far - near).w)


@inline
def _cell(grid: DensityGrid, at: int) -> tuple[int, Vec]:
    """The lowest corner around a point of the scratch, and the point's place from there."""
    place = vec_at(grid.scratch, at)
    x, y, z = int(place.x), int(place.y), int(place.z)
    return (z * grid.side + y) * grid.side + x, place - vec(x, y, z)


@inline
def _in_layer(grid: DensityGrid, corner: int, share: Vec) -> tuple[Vec, float, float]:
    """The value, and the slopes of its mass along x and y."""
    a, c = vec_at(grid.cells, corner), vec_at(grid.cells, corner + grid.side)
    ab, cd = vec_at(grid.cells, corner + 1) - a, vec_at(grid.cells, corner + grid.side + 1) - c
    low, high = a + ab * share.x, c + cd * share.x
    return low + (high - low) * share.y, (ab + (cd - ab) * share.y).w, (high - low).w
