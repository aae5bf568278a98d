"""The search for everything that cloth does to cloth in a step: untangling, the fold limit and contacts."""

import numpy as np

from solver.cloth import untangle
from solver.cloth.folds import limit_folds
from solver.cloth.proximity import FOUR, Sweep, edge_candidates, find_contacts, vertex_candidates
from solver.cloth.sheet import Sheet
from solver.cloth.springs import SPRING
from solver.collision.broad_phase import MOST_PAIRS_EACH, BroadPhase
from solver.collision.crossings import CROSSING, find_crossings
from solver.collision.growing import Growing, as_columns
from solver.collision.triangle_tree import refit, triangle_tree
from solver.kernel import zeros
from solver.mesh import adjacency, graph_of
from solver.simd import as_vectors

MARGIN = 0.003  # m beyond the thickness: later Newton rounds may still close a pair that is this far open


class SelfContact:
    def __init__(self, sheet: Sheet, hinges: np.ndarray) -> None:
        self._tree = triangle_tree(sheet.rest, sheet.triangles)
        self._broad_phase = BroadPhase(self._tree)
        self._graph = graph_of(adjacency(sheet.edges, len(sheet.rest)))
        self._rest, self._hinges = as_vectors(sheet.rest), hinges
        limit = MOST_PAIRS_EACH * len(sheet.triangles)
        self._lists = [Growing(record, limit) for record in (CROSSING, FOUR, FOUR, SPRING)]
        self.knots = untangle.no_knots(len(sheet.rest))

    @property
    def overflowed(self) -> bool:
        return self._broad_phase.overflowed or any(rows.overflowed for rows in self._lists)

    def find(
        self, start: np.ndarray, end: np.ndarray, drift: np.ndarray, thickness: float, sides_before: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The springs for cloth that moves from `start` to `end`, and the side to which each hinge has closed."""
        tree, (crossing_rows, vertex_rows, edge_rows, spring_rows) = self._tree, self._lists
        sweep = Sweep(start, end, self._rest, thickness, thickness + MARGIN)
        refit(tree, start, end, drift, 0.8 * sweep.reach)
        pairs = self._broad_phase.triangle_pairs(self._broad_phase.leaf_pairs())
        crossings = crossing_rows.fill(find_crossings, tree, start, pairs)
        vertex_pairs = as_columns(vertex_rows.fill(vertex_candidates, tree, pairs))
        edge_pairs = as_columns(edge_rows.fill(edge_candidates, tree, pairs))
        sides = np.zeros_like(sides_before)

        def write(springs: np.ndarray) -> int:
            count = self._untangle(crossings, start, springs)
            count = limit_folds(self._hinges, start, end, self.knots, sides_before, sides, count, springs)
            return find_contacts(sweep, vertex_pairs, edge_pairs, self.knots, count, springs)

        return spring_rows.fill(write), sides

    def _untangle(self, crossings: np.ndarray, positions: np.ndarray, springs: np.ndarray) -> int:
        self.knots.mark[:] = 0
        if not len(crossings):
            self.knots.escape[:] = 0
            return 0
        roots = zeros(len(crossings), np.int32)
        untangle.group_curves(self._tree, crossings, self.knots, roots)
        order = np.argsort(roots, kind="stable")
        untangle.judge_curves(self._graph, crossings[order], roots[order], self.knots)
        return untangle.push_back(self._tree, crossings, positions, self.knots, springs)
