"""The pairs of cloth that may meet in a step, kept up to date as the solve moves the step's end.

The search reaches further than it must, so it is repeated only round the vertices that have since moved far.
"""

from itertools import pairwise

import numpy as np

from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.self_collision import swept_bvh
from solver.cloth.self_collision.candidates import Query, drop_stale, find_candidates
from solver.cloth.self_collision.impacts import LEAST_GAP
from solver.cloth.self_collision.pairs import CANDIDATE
from solver.collision.overlapping_triangles import MOST_PAIRS_EACH
from solver.collision.triangle_bvh import refit_above
from solver.geometry.measures import area_vectors, length
from solver.geometry.simd_normals import fill_normals
from solver.kernels.growable_buffer import PAIR, GrowableBuffer, as_columns, joined_rows
from solver.kernels.jit import single, zeros
from solver.kernels.simd import WIDTH
from solver.kernels.thread_pool import Span, ThreadPool, even_cuts

EDGE_REACH, EDGE_REACH_SHARE = 0.003, 0.27  # m, or that fraction of a short edge: more would list every neighbour
TILT = 0.18  # of a triangle's height: corners that move less cannot turn it out of the cone that it was culled by


class Search:
    def __init__(self, mesh: ClothMesh, pool: ThreadPool) -> None:
        self.bvh = bvh = swept_bvh.swept_bvh(mesh.rest, mesh.triangles)
        self._pool, self._leaf_cuts = pool, even_cuts(len(bvh.leaves), mesh.parts)
        self._parts = [_Part(bvh, nodes) for nodes in pairwise(even_cuts(len(bvh.stale), mesh.parts)[1:])]
        self.edge_reach = float(
            np.clip(EDGE_REACH_SHARE * np.quantile(mesh.edge_lengths, 0.2), 3 * LEAST_GAP, EDGE_REACH)
        )
        allowance = np.minimum(TILT * _least_heights(mesh), (self.edge_reach - LEAST_GAP) / 2)
        self._fitted = swept_bvh.Fitted(zeros((len(mesh.rest), 4)), single(allowance), zeros(len(mesh.rest), np.int32))

    @property
    def overflowed(self) -> bool:
        return any(part.buffer.overflowed for part in self._parts)

    @property
    def straddling(self) -> np.ndarray:
        """The pairs of triangles that the last update found may start crossed."""
        return as_columns(joined_rows([part.straddling for part in self._parts]))

    def begin_step(self, start: np.ndarray, drift: np.ndarray, vertex_reach: float) -> None:
        """`drift` is the motion that the whole body shares."""
        self._start, self._drift, self._vertex_reach = start, drift, max(vertex_reach, self.edge_reach)
        self._fitted.end[:], self.bvh.creased[:] = np.nan, 0
        fill_normals(start, self.bvh.triangles, self.bvh.normals)

    def refit(self, end: np.ndarray) -> bool:
        """Fit the BVH to a step that ends within the allowance of `end`, and return whether that changed it."""
        bvh, fitted = self.bvh, self._fitted
        if not swept_bvh.find_stale(bvh, end, fitted):
            return False
        paths = self._start, fitted.end, self._drift
        self._pool.run(self._leaf_cuts, swept_bvh.refit_leaves, bvh, *paths, self._vertex_reach)
        swept_bvh.spread_creases(bvh)
        refit_above(bvh.boxes)
        return True

    def update(self, end: np.ndarray) -> list[np.ndarray]:
        """The candidates for a step to `end`, in a list for each thread. No other pair ends within `LEAST_GAP`."""
        if self.refit(end):
            self._pool.map(lambda part: part.update((self._vertex_reach, self.edge_reach)), self._parts)
        return [as_columns(part.candidates) for part in self._parts]


class _Part:
    """One thread's work: the pairs with a stale leaf among a range of BVH nodes."""

    def __init__(self, bvh: swept_bvh.SweptBvh, nodes: Span) -> None:
        triangles = WIDTH * WIDTH * (nodes[1] - nodes[0])
        self._bvh = bvh._replace(boxes=bvh.boxes._replace(found=bvh.boxes.found.copy()))
        self._query = Query(0.0, 0.0, nodes, zeros(len(bvh.stale), np.int32), zeros(8 * triangles, PAIR), zeros(1, int))
        self.buffer, self.candidates = GrowableBuffer(CANDIDATE, MOST_PAIRS_EACH * triangles), zeros(0, CANDIDATE)

    @property
    def straddling(self) -> np.ndarray:
        return self._query.straddling[:-1][: self._query.straddled[0]]

    def update(self, reaches: tuple[float, float]) -> None:
        kept = self.candidates[: drop_stale(self._bvh, self.candidates)]
        query = self._query._replace(vertex_reach=reaches[0], edge_reach=reaches[1])
        found = self.buffer.fill(find_candidates, self._bvh, query)
        self.candidates = joined_rows([kept, found])


def _least_heights(mesh: ClothMesh) -> np.ndarray:
    """At each vertex, the least height of its triangles."""
    corners, heights = mesh.rest[mesh.triangles], np.full(len(mesh.rest), np.inf)
    longest = length(corners - np.roll(corners, 1, axis=1)).max(axis=1)
    np.minimum.at(
        heights, mesh.triangles, (2 * length(area_vectors(mesh.rest, mesh.triangles)) / (longest + 1e-12))[:, None]
    )
    return heights
