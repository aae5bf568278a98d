"""An order of the vertices in which a Gauss-Seidel sweep can take eight at a time."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from solver.kernel import kernel, zeros
from solver.mesh import Graph, graph_of
from solver.simd import WIDTH


def sweep_order(points: np.ndarray, links: sparse.csr_array) -> np.ndarray:
    """Each vertex's row. No two neighbours share a pack of eight rows, and a few rows stay empty.

    The order is a wave from the top of each piece down. A sweep in that order carries a pull along the whole
    garment, where the usual colouring of a mesh would carry it a few edges.
    """
    _, piece = csgraph.connected_components(links, directed=False)
    by_height = np.argsort(-points[:, 1], kind="stable")
    tops = by_height[np.unique(piece[by_height], return_index=True)[1]]
    wave = csgraph.dijkstra(links, indices=tops, unweighted=True, min_only=True)
    graph = graph_of(links)
    level, later = np.full(len(points), -1), np.zeros(len(points), int)
    _levels(graph, np.lexsort((wave, piece)), level, later)
    row = np.full(len(points), -1)
    _fill_packs(graph, np.lexsort((later, level, piece)), zeros(len(points), np.int32), row)
    return row


@kernel
def _levels(graph: Graph, order: np.ndarray, level: np.ndarray, later: np.ndarray) -> None:
    """Vertices of one level do not wait for each other. Those with as many `later` neighbours pack without waste."""
    for vertex in order:
        deepest = -1
        for place in range(graph.start[vertex], graph.start[vertex + 1]):
            deepest = max(deepest, level[graph.neighbour[place]])
            later[vertex] += level[graph.neighbour[place]] < 0
        level[vertex] = deepest + 1


@kernel
def _fill_packs(graph: Graph, order: np.ndarray, filled: np.ndarray, row: np.ndarray) -> None:
    """Put each vertex into the first pack that has room and none of its neighbours."""
    first_open = 0
    for vertex in order:
        while filled[first_open] == WIDTH:
            first_open += 1
        pack = first_open
        while row[vertex] < 0:
            fits = filled[pack] < WIDTH
            for place in range(graph.start[vertex], graph.start[vertex + 1]):
                fits &= row[graph.neighbour[place]] // WIDTH != pack
            if fits:
                row[vertex] = WIDTH * pack + filled[pack]
                filled[pack] += 1
            pack += 1
