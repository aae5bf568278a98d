"""Intersection, containment and closest-point queries on a mesh."""

import numpy as np

from solver.collision.closest_point import closest_triangle
from solver.collision.exact_crossings import find_piercing_sides
from solver.collision.overlapping_triangles import OverlappingTriangles
from solver.collision.triangle_bvh import TriangleBvh, refit_still, triangle_bvh
from solver.collision.winding_number import winding_number
from solver.geometry.topology import unique_edges
from solver.kernels.jit import kernel, zeros
from solver.kernels.simd import as_vectors
from solver.kernels.simd.memory import put, vec_at


class Surface:
    """A triangle mesh, ready for queries on any pose of it."""

    def __init__(self, rest_points: np.ndarray, triangles: np.ndarray) -> None:
        self.bvh = triangle_bvh(np.asarray(rest_points, float), np.asarray(triangles))
        self._overlapping = OverlappingTriangles(self.bvh)

    def crossings(self, points: np.ndarray) -> np.ndarray:
        """(k, 2): the pairs of triangles that share no vertex and pass through each other.

        Those that only touch do not count. A mesh so collapsed that each triangle all but touches hundreds of others
        gives only some of its pairs.
        """
        pairs, piercing = self._piercing_sides(points, with_adjacent=False)
        return unique_edges(self.bvh.original[pairs[np.unique(np.flatnonzero(piercing) // 6)]])[0]

    def crossing_vertices(self, points: np.ndarray) -> np.ndarray:
        """The ends of each edge that passes through a triangle, and that triangle's corners."""
        pairs, piercing = self._piercing_sides(points, with_adjacent=True)
        (pair, k, side), triangles = np.nonzero(piercing), self.bvh.triangles
        ends = triangles[pairs[pair, k], [side, (side + 1) % 3]]
        return np.union1d(ends, triangles[pairs[pair, 1 - k]])

    def contains(self, points: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """Which probes are inside a closed mesh."""
        return self.windings(points, probes) > 0

    def windings(self, points: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """How many times a closed mesh encloses each probe: 2 or more where it overlaps itself."""
        local, origin = self.pose(points)
        return self._windings(local, as_vectors(probes - origin, len(probes)))

    def depths(self, points: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each probe is under a closed mesh, and the nearest vertex: 0 and -1 for those outside."""
        local, origin = self.pose(points)
        vectors = as_vectors(probes - origin, len(probes))
        inside = self._windings(local, vectors) > 0
        depth, vertex = np.zeros(len(probes)), np.full(len(probes), -1)
        triangle, weights, depth[inside] = self._closest(local, vectors[inside])
        vertex[inside] = self.bvh.triangles[triangle, weights.argmax(axis=1)]
        return depth, vertex

    def closest(self, points: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The triangle nearest to each probe, and the barycentric weights of the closest point on it."""
        local, origin = self.pose(points)
        triangle, weights, _ = self._closest(local, as_vectors(probes - origin, len(probes)))
        return self.bvh.original[triangle], weights

    def pose(self, points: np.ndarray, origin: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Refit the BVH. Points are relative to an origin, by default the first, to keep single precision accurate."""
        local, origin = _relative(points, origin)
        refit_still(self.bvh, local)
        return local, origin

    def _piercing_sides(self, points: np.ndarray, *, with_adjacent: bool) -> tuple[np.ndarray, np.ndarray]:
        local = _relative(points)[0]
        pairs = self._overlapping.find(local, local, adjacent=np.inf if with_adjacent else -np.inf)
        piercing = np.zeros((len(pairs), 2, 3), bool)
        find_piercing_sides(np.array(points, float, order="C"), self.bvh.triangles, pairs, piercing)
        return pairs, piercing

    def _windings(self, local: np.ndarray, probes: np.ndarray) -> np.ndarray:
        windings = np.zeros(len(probes), np.int32)
        _wind(self.bvh, local, probes, windings)
        return windings

    def _closest(self, local: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        triangle, weights, distance = zeros(len(probes), np.int32), zeros((len(probes), 4)), zeros(len(probes))
        _closest(self.bvh, local, probes, (triangle, weights, distance))
        return triangle, weights[:, :3].astype(float), distance


def _relative(points: np.ndarray, origin: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    if origin is None:
        origin = np.nan_to_num(np.asarray(points[0], float), posinf=0, neginf=0)
    return as_vectors(points - origin), origin


@kernel
def _wind(bvh: TriangleBvh, points: np.ndarray, probes: np.ndarray, windings: np.ndarray) -> None:
    for probe in range(len(probes)):
        windings[probe] = winding_number(bvh, points, vec_at(probes, probe))


@kernel
def _closest(bvh: TriangleBvh, points: np.ndarray, probes: np.ndarray, results: tuple[np.ndarray, ...]) -> None:
    triangle, weights, distance = results
    for probe in range(len(probes)):
        triangle[probe], found, distance[probe] = closest_triangle(bvh, points, vec_at(probes, probe))
        put(weights, probe, found)
