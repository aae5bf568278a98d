"""Hair against hair, through a grid of its mass and momentum (Petrovic, Henne and Anderson 2005).

Each point takes on the velocity around it, and is pushed out of where hair is denser than it was styled.
"""

import numpy as np

from solver.hair.density_grid import AT_REST, DensityGrid, clear, grid_around, locate, sample, spread
from solver.hair.strands import Strands
from solver.kernels.jit import kernel, single
from solver.kernels.simd import WIDTH
from solver.kernels.simd.geometry import length
from solver.kernels.simd.lanes import lane
from solver.kernels.simd.memory import put, vecs_at, view
from solver.kernels.simd.quaternions import quaternion_at, rotated

SLACK = 1.2  # times its styled density, up to which hair is not pushed
PUSH = 6.0  # m/s², at the most, for a fullness of 1


class HairInteraction:
    def __init__(self, points: np.ndarray, at_rest: Strands) -> None:
        """`points` and the strands are relative to the mean of the roots."""
        self._grid = grid = grid_around(points, len(at_rest.nodes))
        self.interact(at_rest, AT_REST, 0.0, 0.0)
        # A lone guide's own density changes severalfold as it crosses a cell, so none counts as under the median.
        lone = at_rest.rest["mass"].mean() + grid.cell
        grid.styled[:] = SLACK * np.maximum(grid.densities, max(np.median(grid.densities), lone))

    def interact(self, strands: Strands, head: np.ndarray, friction: float, fullness: float) -> None:
        """Set each point's `push`. `friction` is a rate."""
        clear(self._grid, head)
        _spread(strands, self._grid)
        _gather(strands, self._grid, float(friction), PUSH * fullness)


@kernel
def _spread(strands: Strands, grid: DensityGrid) -> None:
    for row in range(len(strands.nodes)):
        node = view(strands.nodes, row)
        spread(grid, node.position, node.velocity, view(strands.rest, row).mass)


@kernel
def _gather(strands: Strands, grid: DensityGrid, friction: float, push: float) -> None:
    rotation = quaternion_at(grid.pose, 0)
    for row in range(len(strands.nodes)):
        node = view(strands.nodes, row)
        locate(grid, node.position)
        for at in range(WIDTH):
            around, slope = sample(grid, at)
            density = grid.densities[WIDTH * row + at] = around.w + single(1e-12)
            acceleration = (around * (single(1) / density) - lane(node.velocity, at)) * friction
            if density > grid.styled[WIDTH * row + at]:
                excess = single(1) - grid.styled[WIDTH * row + at] / density
                acceleration -= rotated(rotation, slope) * (push * excess / max(density, length(slope)))
            put(grid.scratch, at, acceleration)
        node.push = vecs_at(grid.scratch, 0)
