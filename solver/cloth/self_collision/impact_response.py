"""The response to impacts, which ends only when a search finds none (Bridson, Fedkiw and Anderson 2002).

Each pair is pushed apart along its own direction, so cloth goes on sliding. Where that does not settle, the vertices of
the pairs that are left join impact zones. A zone moves as one, so nothing in it can cross, and zones only grow.
"""

from collections.abc import Callable

import numpy as np

from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.self_collision.springs import depth_of
from solver.geometry.measures import sum_by
from solver.geometry.topology import components
from solver.kernels.growable_buffer import joined_rows
from solver.kernels.jit import kernel, single
from solver.kernels.simd.memory import add_to, view

PASSES, SWEEPS = 16, 16  # searches before any zone is made, and sweeps over all the impacts after each
RELAXATIONS = 4  # in each of the earlier passes, so that a vertex which is pushed far takes its neighbours along
TOLERANCE = 0.0001  # m, by which an impact may fall short of its gap
SHORT_EDGE = 0.008  # m
PINNED, LEAST_MOBILITY = 0.1, 0.01


def mobility(mesh: ClothMesh) -> np.ndarray:
    """How readily each vertex is moved: less if it is pinned, or beside a short edge that a move would overstretch."""
    shortest = np.full(len(mesh.rest), SHORT_EDGE)
    np.minimum.at(shortest, mesh.edges.ravel(), np.repeat(mesh.edge_lengths, 2))
    mobilities = (shortest / SHORT_EDGE) ** 2
    mobilities[mesh.pinned] *= PINNED
    return single(np.maximum(mobilities, LEAST_MOBILITY))


def resolve(
    find: Callable[[], np.ndarray], relax: Callable[[], int], mobilities: np.ndarray, start: np.ndarray, end: np.ndarray
) -> None:
    """Move `end` until `find` lists no impact for it, other than within a zone.

    `relax` shortens the edges that a push has overstretched, and returns their number.
    """
    found = impacts = find()
    for done in range(PASSES):
        if not len(found):
            return
        separate(impacts, mobilities, end)
        for _ in range(RELAXATIONS if done < PASSES // 2 else 0):
            if not relax():
                break
            separate(impacts, mobilities, end)
        impacts = joined_rows([impacts, found := find()])
    zone = np.arange(len(end))
    while len(found):
        zone = components(len(zone), np.tile(zone[found["a"]], 3), np.concatenate([zone[found[at]] for at in "bcd"]))[
            zone
        ]
        _move_as_one(zone, np.flatnonzero(np.isin(zone, zone[found["a"]])), mobilities, start, end)
        found = find()
        found = found.compress(np.any([zone[found[at]] != zone[found["a"]] for at in "bcd"], axis=0))


def _move_as_one(
    zone: np.ndarray, rows: np.ndarray, mobilities: np.ndarray, start: np.ndarray, end: np.ndarray
) -> None:
    """Give the vertices of each zone among these rows their mean displacement."""
    names, label = np.unique(zone[rows], return_inverse=True)
    weights = 1 / mobilities[rows]
    totals = sum_by(label, (end[rows] - start[rows])[:, :3] * weights[:, None], len(names))
    end[rows, :3] = start[rows, :3] + (totals / np.bincount(label, weights)[:, None])[label]


@kernel
def separate(impacts: np.ndarray, mobilities: np.ndarray, end: np.ndarray) -> None:
    """Open each impact to its gap, by Gauss-Seidel."""
    for _ in range(SWEEPS):
        is_settled = True
        for index in range(len(impacts)):
            impact = view(impacts, index)
            depth, weights = depth_of(impact, end), impact.weights
            if depth > TOLERANCE:
                shares = ((impact.a, weights.x), (impact.b, weights.y), (impact.c, weights.z), (impact.d, weights.w))
                is_settled, yielding = False, 0.0
                for vertex, weight in shares:
                    yielding += weight * weight * mobilities[vertex]
                for vertex, weight in shares:
                    add_to(end, vertex, impact.normal * (depth / yielding * weight * mobilities[vertex]))
        if is_settled:
            break
