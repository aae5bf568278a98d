"""Many places on a moving mesh, and which of them are inside a closed mesh or a primitive.

The probes are sorted into a grid across z, and each triangle of the closed mesh counts itself for those in its cells.
So no BVH is refitted or searched, and eight probes are tested at once.
"""

from typing import NamedTuple

import numpy as np

from solver.collision.closest_point import blend
from solver.collision.primitives import Primitive, distance_to, to_local
from solver.collision.triangle_bvh import corners_at
from solver.collision.winding_number import exits_along_z
from solver.kernels.jit import indices, inline, kernel, single, zeros
from solver.kernels.simd import WIDTH, Vec, as_vectors, packs
from solver.kernels.simd.geometry import clamp
from solver.kernels.simd.lanes import maximum, minimum, vec
from solver.kernels.simd.memory import add_to, floats_at, put, vec_at, vecs_at

ASPECT = 4  # columns for each row: the cells of a row lie together in memory, so narrow ones cost nothing more


class _Grid(NamedTuple):
    places: np.ndarray  # of each probe
    bounds: np.ndarray  # three rows: the lowest and highest corners, and the cells in a metre
    starts: np.ndarray  # of each cell, in `lanes`
    slots: np.ndarray  # of each probe, in `lanes`
    lanes: np.ndarray  # (packs, 3, 8): the places in the order of their cells
    windings: np.ndarray  # in that order
    rows: int


class Probes:
    def __init__(self, corners: np.ndarray, weights: np.ndarray) -> None:
        """Each probe is a blend of three vertices."""
        count, rows = len(corners), 1 + int(np.sqrt(len(corners) / ASPECT))
        self._corners, self._weights, self._origin = indices(corners), as_vectors(weights), np.zeros(3)
        self._grid = _Grid(
            places=zeros((WIDTH * packs(count), 4)),
            bounds=zeros((3, 4)),
            starts=zeros(ASPECT * rows**2 + 2, np.int32),
            slots=zeros(count, np.int32),
            lanes=zeros((packs(count), 3, WIDTH)),
            windings=zeros(WIDTH * packs(count)),
            rows=rows,
        )

    @classmethod
    def at_vertices(cls, count: int) -> "Probes":
        return cls(np.arange(count).repeat(3).reshape(-1, 3), np.tile([1.0, 0, 0], (count, 1)))

    def pose(self, points: np.ndarray) -> None:
        """Put the probes on this pose of their mesh, for all queries until the next."""
        self._origin = np.array(points[0], float)
        _sort(self._relative(points), self._corners, self._weights, self._grid)

    def places(self, probes: np.ndarray) -> np.ndarray:
        return self._grid.places[probes, :3] + self._origin

    def inside(self, points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
        """The probes that a closed mesh encloses. Its `triangles` are int32."""
        found = np.empty_like(self._grid.slots)
        return found[: _enclosed(self._grid, self._relative(points), triangles, found)]

    def depths_in(self, primitive: Primitive) -> np.ndarray:
        """How far each probe is inside a primitive at the end of its step; negative for those outside."""
        pose, depths = primitive.end.copy(), np.empty_like(self._grid.windings)
        pose[3, :3] -= self._origin
        _depths(self._grid.places, primitive.kind, pose, primitive.size, depths)
        return depths[: len(self._corners)]

    def _relative(self, points: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(points), 4), np.float32)
        _subtract(np.ascontiguousarray(points, float), self._origin, vectors)
        return vectors


@kernel
def _subtract(points: np.ndarray, origin: np.ndarray, vectors: np.ndarray) -> None:
    x, y, z = origin[0], origin[1], origin[2]
    for row in range(len(points)):
        put(vectors, row, vec(points[row, 0] - x, points[row, 1] - y, points[row, 2] - z))


@inline
def _cell_of(grid: _Grid, place: Vec) -> tuple[int, int]:
    """The column and the row. A place that is outside the grid, or not finite, gets one on its border."""
    cells = (place - vec_at(grid.bounds, 0)) * vec_at(grid.bounds, 2)
    cells = clamp(cells, 0, vec(ASPECT * grid.rows - 1, grid.rows - 1, 0))
    return int(cells.x), int(cells.y)


@kernel
def _sort(points: np.ndarray, corners: np.ndarray, weights: np.ndarray, grid: _Grid) -> None:
    """A counting sort, after which cell `k` has the slots from `starts[k]` up to `starts[k + 1]`."""
    starts, slots, columns = grid.starts, grid.slots, ASPECT * grid.rows
    low, high = vec(np.inf, np.inf, np.inf), vec(-np.inf, -np.inf, -np.inf)
    for probe in range(len(corners)):
        a, b, c = corners_at(corners, probe)
        place = blend((vec_at(points, a), vec_at(points, b), vec_at(points, c)), vec_at(weights, probe))
        put(grid.places, probe, place)
        low, high = minimum(place, low), maximum(place, high)
    put(grid.bounds, 0, low)
    put(grid.bounds, 1, high)
    put(grid.bounds, 2, vec(columns, grid.rows, 0) / (high - low + 1e-9))
    for cell in range(len(starts)):
        starts[cell] = 0
    for probe in range(len(slots)):
        column, row = _cell_of(grid, vec_at(grid.places, probe))
        slots[probe] = row * columns + column + 1
        starts[slots[probe] + 1] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for probe in range(len(slots)):
        slot = starts[slots[probe]]
        starts[slots[probe]], slots[probe] = slot + 1, slot
        for axis in range(3):
            grid.lanes[slot >> 3, axis, slot & 7] = grid.places[probe, axis]


@kernel
def _enclosed(grid: _Grid, points: np.ndarray, triangles: np.ndarray, found: np.ndarray) -> int:
    """The test is exact for any probe, so whole packs are tested, as long as none is tested twice."""
    least, most, columns = vec_at(grid.bounds, 0), vec_at(grid.bounds, 1), ASPECT * grid.rows
    for slot in range(len(grid.windings)):
        grid.windings[slot] = 0
    for triangle in range(len(triangles)):
        i, j, k = corners_at(triangles, triangle)
        a, b, c = vec_at(points, i), vec_at(points, j), vec_at(points, k)
        low, high = minimum(minimum(a, b), c), maximum(maximum(a, b), c)
        if high.y < least.y or low.y > most.y or high.x < least.x or low.x > most.x or high.z < least.z:
            continue
        (left, bottom), (right, top), tested = _cell_of(grid, low), _cell_of(grid, high), 0
        for row in range(bottom, top + 1):
            first, end = grid.starts[row * columns + left], grid.starts[row * columns + right + 1]
            if first == end:
                continue
            for pack in range(max(first >> 3, tested), (end + 7) >> 3):
                x, y = floats_at(grid.lanes, 3 * pack), floats_at(grid.lanes, 3 * pack + 1)
                place = vec(x, y, floats_at(grid.lanes, 3 * pack + 2))
                add_to(grid.windings, pack, exits_along_z(a - place, b - place, c - place))
            tested = (end + 7) >> 3
    count = 0
    for probe in range(len(grid.slots)):
        if grid.windings[grid.slots[probe]] > single(0.5):
            found[count] = probe
            count += 1
    return count


@kernel
def _depths(places: np.ndarray, kind: int, pose: np.ndarray, size: np.ndarray, depths: np.ndarray) -> None:
    for pack in range(len(places) // WIDTH):
        put(depths, pack, -distance_to(kind, vec_at(size, 0), to_local(pose, vecs_at(places, pack)))[0])
