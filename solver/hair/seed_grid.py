"""A grid around the hair, in which each cell holds the nearest of a few of a mesh's vertices.

It leads a point to the surface near it, at the same cost however far apart the guides are.
"""

from typing import NamedTuple

import numpy as np

from solver.kernels.jit import indices, inline, kernel, zeros
from solver.kernels.simd import WIDTH, Ints, Vecs
from solver.kernels.simd.geometry import clamp
from solver.kernels.simd.lanes import floats, ints, minimum, truncated, vecs, where
from solver.kernels.simd.memory import floats_at, gather, ints_at, put, vec_at

CELL = 0.016  # m, unless the hair is so large that the grid would have more than MOST_CELLS
MOST_CELLS = 2**19
RADIUS = 2  # cells around its own, to which a vertex is written


class SeedGrid(NamedTuple):
    frame: np.ndarray  # a row for its low corner, then the size of a cell; and one for its cells along each axis
    distance: np.ndarray  # squared, in cells
    vertex: np.ndarray  # -1 for none
    steps: np.ndarray  # 0 to 7


def empty_grid() -> SeedGrid:
    cells = MOST_CELLS + WIDTH
    return SeedGrid(zeros((2, 4)), zeros(cells), zeros(cells, np.int32), np.arange(WIDTH, dtype=np.float32))


def seeds_of(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """A vertex for each way that the mesh faces in each cell."""
    places = np.column_stack([np.floor(points / CELL), np.abs(normals).argmax(axis=1), normals.sum(axis=1) > 0])
    return indices(np.sort(np.unique(places, axis=0, return_index=True)[1]))


def fit(grid: SeedGrid, box: np.ndarray) -> None:
    """Fit the grid around a box, with room for the cells that a vertex at the box's side writes."""
    cell, size = CELL, (box[1] - box[0])[:3].astype(float)
    while (counts := np.ceil(size / cell) + 4 * RADIUS + 3).prod() > MOST_CELLS:
        cell *= 1.25
    grid.frame[:] = [[*(box[0, :3] - (2 * RADIUS + 1) * cell), cell], [*counts, 0]]


@kernel
def fill_grid(grid: SeedGrid, points: np.ndarray, seeds: np.ndarray) -> None:
    low, counts, steps = vec_at(grid.frame, 0), vec_at(grid.frame, 1), floats_at(grid.steps, 0)
    across, up = int(counts.x), int(counts.y)
    for pack in range(across * up * int(counts.z) // WIDTH + 1):
        put(grid.distance, pack, floats((RADIUS + 1) ** 2))
        put(grid.vertex, pack, ints(-1))
    for seed in seeds:
        place = (vec_at(points, seed) - low) * (1 / low.w)
        room = minimum(place, counts - place)
        if not min(room.x, room.y, room.z) > RADIUS + 0.01:
            continue
        first = int(place.x) - RADIUS
        sideways = steps + (first + 0.5 - place.x)
        for z in range(int(place.z) - RADIUS, int(place.z) + RADIUS + 1):
            for y in range(int(place.y) - RADIUS, int(place.y) + RADIUS + 1):
                at = (z * up + y) * across + first
                distances, vertices = grid.distance[at:], grid.vertex[at:]
                distance = sideways * sideways + ((y + 0.5 - place.y) ** 2 + (z + 0.5 - place.z) ** 2)
                put(vertices, 0, where(distance < floats_at(distances, 0), ints(seed), ints_at(vertices, 0)))
                put(distances, 0, minimum(distance, floats_at(distances, 0)))


@inline
def seed_near(grid: SeedGrid, points: Vecs) -> Ints:
    low, counts = vec_at(grid.frame, 0), vec_at(grid.frame, 1)
    place = clamp((points - low) * (1 / low.w), vecs(0), vecs(counts - 1))
    cell = (truncated(place.z) * int(counts.y) + truncated(place.y)) * int(counts.x) + truncated(place.x)
    return gather(grid.vertex, cell)
