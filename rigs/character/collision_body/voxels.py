"""Signed distances to a union of open, overlapping pieces, on a grid. They are negative inside."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rigs.geometry.solid import Solid

_BLOCK = 3  # cells on a side of the blocks that are tested first
_BAND = 2.5  # cells from the surface, within which distances are exact


class Grid(NamedTuple):
    origin: np.ndarray
    cell: float
    shape: tuple[int, ...]

    def places(self, voxels: np.ndarray) -> np.ndarray:
        return self.origin + self.cell * voxels

    def sample(self, values: np.ndarray, points: np.ndarray, order: int = 1) -> np.ndarray:
        """Trilinear, or the nearest voxel's with an `order` of 0."""
        return ndimage.map_coordinates(values, ((points - self.origin) / self.cell).T, order=order, mode="nearest")


def grid_around(points: np.ndarray, cell: float) -> Grid:
    """A grid of whole blocks, centred on the points, with room for the band."""
    blocks = np.ceil((np.ptp(points, axis=0) / cell + 2 * (_BAND + 2)) / _BLOCK).astype(int)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return Grid(centre - cell * (_BLOCK * blocks - 1) / 2, cell, tuple(_BLOCK * blocks))


def distances_on(grid: Grid, solid: Solid) -> np.ndarray:
    """Distances in cells. Away from the surface, each block of voxels has that of its middle."""
    middles = _BLOCK * np.moveaxis(np.indices([side // _BLOCK for side in grid.shape]), 0, -1) + _BLOCK // 2
    coarse = solid.distances(grid.places(middles.reshape(-1, 3))).reshape(middles.shape[:3]) / grid.cell
    values = np.kron(coarse.astype(np.float32), np.ones((_BLOCK,) * 3, np.float32))
    reach = 3**0.5 * (_BLOCK // 2)
    near = (-reach < values) & (values < _BAND + reach)
    values[near] = solid.distances(grid.places(np.argwhere(near))) / grid.cell
    return values


def fill_cavities(values: np.ndarray) -> None:
    """Make solid all that cannot be reached from outside, such as a mouth or the space under a helmet."""
    spaces, _ = ndimage.label(values >= 0)
    values[(spaces > 0) & (spaces != spaces[0, 0, 0])] = -1
