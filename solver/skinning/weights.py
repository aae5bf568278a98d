"""The skin weights that best reproduce moving points, for given bones.

A vertex's error is w'Qw, where Q holds the dot products of the errors that it would have on each bone alone. Under
sum(w) = 1 the best w is proportional to inv(Q) 1. The bones are chosen by stepwise regression (Efroymson 1960) with the
sweep operator (Goodnight 1979), from those that the vertex has and those that alone come nearest to it.
"""

from typing import NamedTuple

import numpy as np

from solver.kernels.jit import inline, kernel

INFLUENCES = 4
_CANDIDATES = 14
_RIDGE = 1e-4  # of Q's diagonal, so that bones which move alike share a vertex evenly
_STEPS = 16


class Weights(NamedTuple):
    influences: np.ndarray  # (vertices, 4) bones
    weights: np.ndarray  # (vertices, 4), from 0 to 1; each row adds up to 1

    @staticmethod
    def unset(vertices: int) -> "Weights":
        return Weights(np.zeros((vertices, INFLUENCES), np.int64), np.zeros((vertices, INFLUENCES)))


class _Products(NamedTuple):
    """Sums over all frames, from which any entry of Q follows."""

    outer: np.ndarray  # (vertices, 16) each rest position (x, y, z, 1) with itself
    squares: np.ndarray  # (vertices,) each path with itself
    mixed: np.ndarray  # (vertices, bones) each path with where each bone takes its vertex
    pairs: np.ndarray  # (bones, bones, 16) the bones' transforms with one another


def improve_weights(
    skin: Weights, rest: np.ndarray, paths: np.ndarray, bones: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """Change `skin` in place, and return each vertex's squared error, summed over the frames.

    `paths` and `bones` are as in `transforms`. `allowed` is a (vertices, bones) mask, with at least one in each row.
    """
    count, flat, rest = len(bones), bones.reshape(-1, bones.shape[2]), np.column_stack([rest, np.ones(len(rest))])
    pairs = np.ascontiguousarray((flat @ flat.T).reshape(count, 4, count, 4).swapaxes(1, 2)).reshape(count, count, 16)
    mixed = ((paths @ flat.T).reshape(-1, count, 4) @ rest[:, :, None])[:, :, 0]
    outer = (rest[:, :, None] * rest[:, None]).reshape(-1, 16)
    products = _Products(outer, np.vecdot(paths, paths), mixed, pairs)
    alone = np.where(allowed, outer @ pairs[np.arange(count), np.arange(count)].T - 2 * mixed, np.inf)
    rows, slots = np.nonzero(skin.weights)
    alone[rows, skin.influences[rows, slots]] = -np.inf
    errors, table = np.empty(len(rest)), np.empty((_CANDIDATES + 1, _CANDIDATES + 1))
    _select(skin, products, alone, np.argsort(alone, axis=1)[:, :_CANDIDATES].copy(), table, errors)
    return errors


@kernel
def _select(
    skin: Weights, products: _Products, alone: np.ndarray, ranked: np.ndarray, table: np.ndarray, errors: np.ndarray
) -> None:
    """`table` is Q, bordered by ones. Once some bones are swept into it, its last column has inv(Q) 1 for them."""
    outer, squares, mixed, pairs = products
    for vertex in range(len(errors)):
        bones, size, inside, count = ranked[vertex], 0, 0, 0
        while size < len(bones) and alone[vertex, bones[size]] < np.inf:
            size += 1
        for j in range(size):
            for k in range(j + 1):
                value = squares[vertex] - mixed[vertex, bones[j]] - mixed[vertex, bones[k]]
                for at in range(16):
                    value += outer[vertex, at] * pairs[bones[j], bones[k], at]
                table[j, k] = table[k, j] = value
            table[j, j] = abs(table[j, j]) * (1 + _RIDGE) + 1e-12 * squares[vertex] + 1e-18
            table[j, size] = table[size, j] = 1
        table[size, size] = 0
        for j in range(size):
            if j == 0 or alone[vertex, bones[j]] == -np.inf:
                _sweep(table, size, j, 1.0)
                inside, count = inside | 1 << j, count + 1
        added = -1
        for step in range(_STEPS + _CANDIDATES):
            weakest, negative, strongest, least, most = -1, -1, -1, np.inf, 0.0
            for j in range(size):
                gain = table[j, size] ** 2 / abs(table[j, j])
                if not inside >> j & 1:
                    if table[j, size] > 0 and gain > most:
                        strongest, most = j, gain
                elif table[j, size] <= 0:
                    negative = j
                elif gain < least:
                    weakest, least = j, gain
            if negative >= 0 or count > INFLUENCES:
                dropped = negative if negative >= 0 else weakest
                _sweep(table, size, dropped, -1.0)
                inside, count, added = inside ^ 1 << dropped, count - 1, -2 if dropped == added else added
            elif strongest < 0 or added == -2 or step >= _STEPS:
                break
            else:
                _sweep(table, size, strongest, 1.0)
                inside, count, added = inside | 1 << strongest, count + 1, strongest
        errors[vertex], slot = -1 / table[size, size], 0
        for j in range(size):
            if inside >> j & 1:
                skin.influences[vertex, slot], skin.weights[vertex, slot] = bones[j], table[j, size] * errors[vertex]
                slot += 1
        for unused in range(slot, INFLUENCES):
            skin.influences[vertex, unused], skin.weights[vertex, unused] = 0, 0


@inline
def _sweep(table: np.ndarray, size: int, pivot: int, sign: float) -> None:
    """Sweep a variable in, or with a `sign` of -1 out again."""
    inverse = 1 / table[pivot, pivot]
    for j in range(size + 1):
        if j != pivot:
            factor = table[j, pivot] * inverse
            for k in range(size + 1):
                table[j, k] -= factor * table[pivot, k]
            table[j, pivot] = sign * factor
    for k in range(size + 1):
        table[pivot, k] = table[k, pivot]
    table[pivot, pivot] = -inverse
