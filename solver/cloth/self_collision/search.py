"""The pairs of cloth that may meet in a step, kept up to date as the solve moves the step's end.

The search reaches further than it must, so it is repeated only round the vertices that have since moved far.
"""

from itertools import pairwise

import numpy as np

from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.self_collision import swept_bvh
from solver.cloth.self_collision.candidates import drop_stale, find_candidates
from solver.cloth.self_collision.impacts import LEAST_GAP
from solver.cloth.self_collision.leaf_pairs import MOST_VERTICES, Narrowing
from solver.cloth.self_collision.pairs import CANDIDATE
from solver.collision.overlapping_triangles import MOST_PAIRS_EACH
from solver.geometry.measures import area_vectors, length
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
        self._allowance = single(np.minimum(TILT * _least_heights(mesh), (self.edge_reach - LEAST_GAP) / 2))

    @property
    def overflowed(self) -> bool:
        return any(part.buffer.overflowed for part in self._parts)

    @property
    def straddling(self) -> np.ndarray:
        """The pairs of triangles that the last update found may start crossed."""
        return as_columns(joined_rows([part.straddling for part in self._parts]))

    def begin_step(self, start: np.ndarray, drift: np.ndarray, vertex_reach: float) -> None:
        """`drift` is the motion that the whole body shares."""
        self._drift, self._reaches = drift, (max(vertex_reach, self.edge_reach), self.edge_reach)
        self._is_fitted = False
        for part in self._parts:
            part.candidates = part.candidates[:0]
        swept_bvh.begin_step(self.bvh, start)

    def refit(self, end: np.ndarray) -> bool:
        """Fit the BVH to a step that ends within the allowance of `end`, and return whether that changed it."""
        if not self._is_fitted:
            self._is_fitted = True
            swept_bvh.make_all_stale(self.bvh, end)
        elif not swept_bvh.find_stale(self.bvh, end, self._allowance):
            return False
        self._pool.run(self._leaf_cuts, swept_bvh.refit_leaves, self.bvh, self._drift, *self._reaches)
        swept_bvh.finish_refit(self.bvh)
        return True

    def update(self, end: np.ndarray) -> list[np.ndarray]:
        """The candidates for a step to `end`, in a list for each thread. No other pair ends within `LEAST_GAP`."""
        if self.refit(end):
            self._pool.map(lambda part: part.update(self._reaches), self._parts)
        return [as_columns(part.candidates) for part in self._parts]


class _Part:
    """One thread's work: the pairs with a stale leaf among a range of BVH nodes."""

    def __init__(self, bvh: swept_bvh.SweptBvh, nodes: Span) -> None:
        triangles = WIDTH * WIDTH * (nodes[1] - nodes[0])
        self._bvh = bvh._replace(boxes=bvh.boxes._replace(found=bvh.boxes.found.copy()))
        self._scratch = zeros((2 * MOST_VERTICES, WIDTH), np.int32), zeros(8 * triangles, PAIR), zeros(1, int)
        self._nodes = nodes
        self.buffer, self.candidates = GrowableBuffer(CANDIDATE, MOST_PAIRS_EACH * triangles), zeros(0, CANDIDATE)

    @property
    def straddling(self) -> np.ndarray:
        _, pairs, count = self._scratch
        return pairs[:-1][: count[0]]

    def update(self, reaches: tuple[float, float]) -> None:
        kept = drop_stale(self._bvh, self.candidates) if len(self.candidates) else 0
        work = Narrowing(*reaches, *self._scratch)
        self.candidates = self.buffer.fill(find_candidates, self._bvh, self._nodes, work, kept)


def _least_heights(mesh: ClothMesh) -> np.ndarray:
    """At each vertex, the least height of its triangles."""
    corners, heights = mesh.rest[mesh.triangles], np.full(len(mesh.rest), np.inf)
    longest = length(corners - np.roll(corners, 1, axis=1)).max(axis=1)
    np.minimum.at(
        heights, mesh.triangles, (2 * length(area_vectors(mesh.rest, mesh.triangles)) / (longest + 1e-12))[:, None]
    )
    return heights
