"""Rods against other grooms, which they do not move.

Those fill a density grid, each scaled so that it is about 1 inside, however many guides it has. Where that is clearly
more than a point had around it as it was styled, the point is pushed out, and its approach is stopped. Anywhere in them
it is dragged along.
"""

from collections.abc import Sequence

import numpy as np

from solver.cues import Pair
from solver.geometry import measures
from solver.hair.density_grid import AT_REST, DensityGrid, clear, grid_around, locate, sample, spread
from solver.hair.strands import Strands
from solver.kernels.jit import kernel, single
from solver.kernels.simd import WIDTH, layout, packed
from solver.kernels.simd.geometry import clamp, dot, unit
from solver.kernels.simd.lanes import lane
from solver.kernels.simd.memory import put, vecs_at, view
from solver.kernels.simd.quaternions import quaternion_at, rotated

SURFACE, FIRM = 0.1, 0.4  # the density at which a groom begins to push, and how much more it takes to push fully
SLACK = 2.0  # times its styled density, which a point may have besides
PUSH = 30.0  # m/s², at the most

# Points at the frame's start, and how far they move in it.
POINT = layout(position="vecs", motion="vecs", mass="floats")


class OtherGrooms:
    def __init__(self, points: np.ndarray, at_rest: Strands, grooms: Sequence[np.ndarray]) -> None:
        """`points`, the strands, and the guides of the other `grooms` are relative to the mean of the roots."""
        self._grid = grid = grid_around(points, len(at_rest.nodes))
        self._masses = np.concatenate([_masses_of(guides, grid.cell) for guides in grooms])
        self.begin_frame([(guides.reshape(-1, 3), guides.reshape(-1, 3)) for guides in grooms], 1.0)
        grid.styled[:] = np.inf
        self.interact(at_rest, AT_REST, 0.0, 0.0, 1.0)
        grid.styled[:] = SURFACE + SLACK * grid.densities

    def begin_frame(self, grooms: Sequence[Pair], seconds: float) -> None:
        """Take each groom's points at the start and the end of a frame."""
        start, end = (np.vstack(each) for each in zip(*grooms, strict=True))
        self._points = packed(POINT, blank=("mass",), position=start, motion=end - start, mass=self._masses)
        self._seconds = float(seconds)

    def interact(self, strands: Strands, head: np.ndarray, share: float, friction: float, interval: float) -> None:
        """Add to each point's `push`, at this share of the frame, for `interval` seconds. `friction` is a rate."""
        clear(self._grid, head)
        _spread(self._points, self._grid, float(share), self._seconds)
        _gather(strands, self._grid, float(friction), 1 / interval)


def _masses_of(guides: np.ndarray, cell: float) -> np.ndarray:
    """For each point, its share of the guides' length, over the length that is typically in its cell."""
    lengths = measures.length(np.gradient(guides, axis=1)).ravel()
    cells = np.unique(np.floor(guides.reshape(-1, 3) / cell), axis=0, return_inverse=True)[1]
    return lengths / np.median(np.bincount(cells, lengths)[cells])


@kernel
def _spread(points: np.ndarray, grid: DensityGrid, share: float, seconds: float) -> None:
    for row in range(len(points)):
        own = view(points, row)
        spread(grid, own.position + own.motion * share, own.motion * (1 / seconds), own.mass)


@kernel
def _gather(strands: Strands, grid: DensityGrid, friction: float, stopping: float) -> None:
    rotation = quaternion_at(grid.pose, 0)
    for row in range(len(strands.nodes)):
        node = view(strands.nodes, row)
        locate(grid, node.position)
        for at in range(WIDTH):
            around, slope = sample(grid, at)
            density = grid.densities[WIDTH * row + at] = around.w + single(1e-12)
            slip, outward = around * (single(1) / density) - lane(node.velocity, at), -unit(rotated(rotation, slope))
            depth = clamp((density - grid.styled[WIDTH * row + at]) / single(FIRM), 0, 1)
            push = depth * PUSH + min(4 * depth, 1) * stopping * max(dot(slip, outward), 0)
            put(grid.scratch, at, outward * push + slip * (friction * min(density, 1)))
        node.push += vecs_at(grid.scratch, 0)
