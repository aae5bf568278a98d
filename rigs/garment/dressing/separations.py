"""Linear constraints that keep cloth clear of the skin and of other cloth, and the smoothest move that meets them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

PENALTY = 10.0  # a constraint's stiffness, where an edge of the outermost garment has 1
ROUNDS, ITERATIONS = 3, 25  # of the active set, and of conjugate gradients in each


class Separations(NamedTuple):
    """Each asks that a weighted sum of four vertices moves at least `shortfall` along `normal`."""

    vertices: np.ndarray  # (n, 4)
    weights: np.ndarray  # (n, 4)
    normal: np.ndarray  # (n, 3)
    shortfall: np.ndarray  # m; negative where there is room to spare

    def where(self, mask: np.ndarray) -> "Separations":
        rows = np.flatnonzero(mask)
        return Separations(*(column.take(rows, axis=0) for column in self))


def joined(parts: Sequence[Separations]) -> Separations:
    return Separations(*map(np.concatenate, zip(*parts, strict=True)))


def smoothest_move(stiffness: sparse.csr_array, separations: Separations, free: np.ndarray) -> np.ndarray:
    """The displacement of the `free` vertices that minimises its energy under `stiffness` plus the shortfalls' squares.

    `stiffness` is positive definite, with a row for each coordinate of each vertex.
    """
    vertices, weights, normal, shortfall = separations
    values = (weights * free[vertices])[:, :, None] * normal[:, None]
    columns, starts = 3 * vertices[:, :, None] + np.arange(3), 12 * np.arange(len(vertices) + 1)
    jacobian = sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(vertices), stiffness.shape[0]))
    move, active = np.zeros(stiffness.shape[0]), np.zeros(len(vertices), bool)
    for _ in range(ROUNDS):
        active = jacobian @ move < shortfall
        rows = jacobian[active]
        matrix, rhs = stiffness + PENALTY * (rows.T @ rows), PENALTY * (rows.T @ shortfall[active])
        move = cg(matrix, rhs, move, rtol=1e-3, maxiter=ITERATIONS, M=sparse.diags_array(1 / matrix.diagonal()))[0]
    return move.reshape(-1, 3) * free[:, None]
