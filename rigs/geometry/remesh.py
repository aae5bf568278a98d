"""Isotropic remeshing: split, collapse, flip and relax (Botsch and Kobbelt 2004).

Each step works on a set of edges that do not touch, so that numpy can do them all at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rigs.geometry.measures import area_vectors, corner_angles, dot, length, sum_by, unit, vertex_normals
from rigs.geometry.topology import compact, edge_keys, half_edges, twins

Mesh = tuple[np.ndarray, np.ndarray]


class Goal(NamedTuple):
    """The mesh that is wanted."""

    edge: Callable[[np.ndarray], np.ndarray | float]  # the edge length at given places
    project: Callable[[np.ndarray, np.ndarray], np.ndarray]  # (points, which are on a border) -> on the surface
    hold_border: bool = False  # leave border vertices and edges just as they are


class _Edges(NamedTuple):
    """Each edge once: it runs from `a` to `b` in triangle `left`, whose third vertex is `c`; `d` faces it."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    d: np.ndarray
    left: np.ndarray
    right: np.ndarray  # the same as `left` on a border
    half: np.ndarray
    twin: np.ndarray  # -1 on a border


def remesh(points: np.ndarray, triangles: np.ndarray, goal: Goal, rounds: int = 5) -> Mesh:
    """An even mesh of the same surface. Vertices that survive keep their order."""
    for _ in range(rounds):
        points, triangles = _split(points, triangles, goal)
        for _ in range(3):
            points, triangles = _collapse(points, triangles, goal)
        for _ in range(2):
            triangles = _flip(points, triangles)
        points = _relax(points, triangles, goal)
    return points, _flip(points, triangles)


def neighbour_means(values: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The mean of each vertex's neighbours."""
    tails, heads = half_edges(triangles)
    valence = np.maximum(np.bincount(tails, minlength=len(values)), 1)
    return sum_by(tails, values[heads], len(values)) / valence[:, None]


def _edges(triangles: np.ndarray) -> _Edges:
    twin, _ = twins(triangles)
    half = np.flatnonzero(twin < np.arange(len(twin)))
    other = np.where(twin[half] < 0, half, twin[half])
    (tails, heads), facing = half_edges(triangles), triangles[:, [2, 0, 1]].ravel()
    return _Edges(tails[half], heads[half], facing[half], facing[other], half // 3, other // 3, half, twin[half])


def _on_border(edges: _Edges, count: int) -> np.ndarray:
    return np.bincount(edges.a[edges.twin < 0], minlength=count) > 0


def _relative_lengths(points: np.ndarray, edges: _Edges, goal: Goal) -> np.ndarray:
    wanted = np.broadcast_to(goal.edge(points), len(points))
    return 2 * length(points[edges.a] - points[edges.b]) / (wanted[edges.a] + wanted[edges.b])


def _winners(candidates: np.ndarray, cost: np.ndarray, claims: list[np.ndarray], count: int) -> np.ndarray:
    """The candidates that are the cheapest at each of the things they claim."""
    candidates = candidates[np.argsort(cost[candidates], kind="stable")]
    rank, best = np.arange(len(candidates)), np.full(count, len(candidates))
    for claim in claims:
        np.minimum.at(best, claim[candidates], rank)
    return candidates[np.all([best[claim[candidates]] == rank for claim in claims], axis=0)]


def _split(points: np.ndarray, triangles: np.ndarray, goal: Goal) -> Mesh:
    edges = _edges(triangles)
    lengths = _relative_lengths(points, edges, goal)
    long = (lengths > 4 / 3) & ~((edges.twin < 0) & goal.hold_border)
    chosen = _winners(np.flatnonzero(long), -lengths, [edges.left, edges.right], len(triangles))
    a, b, c, d, left, right, _, twin = (column[chosen] for column in edges)
    middle, inner = len(points) + np.arange(len(chosen)), twin >= 0
    triangles = triangles.copy()
    triangles[left] = np.column_stack([a, middle, c])
    triangles[right[inner]] = np.column_stack([b, middle, d])[inner]
    added = [np.column_stack([middle, b, c]), np.column_stack([middle, a, d])[inner]]
    return np.vstack([points, (points[a] + points[b]) / 2]), np.vstack([triangles, *added])


def _collapse(points: np.ndarray, triangles: np.ndarray, goal: Goal) -> Mesh:
    count, edges = len(points), _edges(triangles)
    border, lengths = _on_border(edges, count), _relative_lengths(points, edges, goal)
    may_slide = (edges.twin < 0) & (not goal.hold_border)
    short = np.flatnonzero((lengths < 0.75) & (may_slide | ~(border[edges.a] & border[edges.b])))

    # Ends with a common neighbour besides `c` and `d` would pinch the surface.
    tails, heads = np.r_[edges.a, edges.b], np.r_[edges.b, edges.a]
    valence, order = np.bincount(tails, minlength=count), np.argsort(tails, kind="stable")
    rings = np.full((count, valence.max()), -1)
    rings[tails[order], np.arange(len(order)) - np.repeat(np.cumsum(valence) - valence, valence)] = heads[order]
    around = np.sort(np.hstack([rings[edges.a[short]], rings[edges.b[short]]]), axis=1)
    common = ((np.diff(around, axis=1) == 0) & (around[:, 1:] >= 0)).sum(axis=1)
    short = short[common == 1 + (edges.twin[short] >= 0)]

    chosen = _winners(short, lengths, [edges.a, edges.b, edges.c, edges.d], count)
    owner = np.full(count, len(chosen))
    owner[edges.a[chosen]] = owner[edges.b[chosen]] = np.arange(len(chosen))
    crowded = owner[tails][owner[heads] < owner[tails]]
    chosen = chosen[~np.isin(np.arange(len(chosen)), crowded)]

    a, b = edges.a[chosen], edges.b[chosen]
    kept, gone = np.where(border[b], b, a), np.where(border[b], a, b)
    moved, becomes = points.copy(), np.arange(count)
    moved[kept] = np.where((border[a] == border[b])[:, None], (points[a] + points[b]) / 2, points[kept])
    becomes[gone] = kept
    after = area_vectors(moved, becomes[triangles])
    folded = (dot(unit(after), unit(area_vectors(points, triangles))) < 0.1) & _distinct(becomes[triangles])
    undone = np.isin(kept, becomes[triangles[folded]])
    moved[kept[undone]], becomes[gone[undone]] = points[kept[undone]], gone[undone]

    triangles = becomes[triangles][_distinct(becomes[triangles])]
    used, numbers = compact(triangles, count)
    return moved[used], numbers[triangles]


def _distinct(triangles: np.ndarray) -> np.ndarray:
    a, b, c = triangles.T
    return (a != b) & (b != c) & (c != a)


def _flip(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Flip the edges that are not Delaunay."""
    edges = _edges(triangles)
    facing = corner_angles(points, triangles)[:, [2, 0, 1]].ravel()
    excess = facing[edges.half] + facing[edges.twin] - np.pi
    bad = np.flatnonzero((excess > 1e-6) & (edges.twin >= 0))
    bad = bad[~np.isin(edge_keys(edges.c[bad], edges.d[bad]), edge_keys(edges.a, edges.b))]
    chosen = _winners(bad, -excess, [edges.left, edges.right], len(triangles))
    chosen = chosen[np.unique(edge_keys(edges.c[chosen], edges.d[chosen]), return_index=True)[1]]
    a, b, c, d, left, right, _, _ = (column[chosen] for column in edges)
    triangles = triangles.copy()
    triangles[left], triangles[right] = np.column_stack([a, d, c]), np.column_stack([b, c, d])
    return triangles


def _relax(points: np.ndarray, triangles: np.ndarray, goal: Goal) -> np.ndarray:
    edges = _edges(triangles)
    border = _on_border(edges, len(points))
    step, normals = neighbour_means(points, triangles) - points, vertex_normals(points, triangles)
    step -= normals * dot(step, normals)[:, None]
    a, b = edges.a[edges.twin < 0], edges.b[edges.twin < 0]
    step[border] = (sum_by(np.r_[a, b], points[np.r_[b, a]], len(points))[border] / 2 - points[border]) / 2
    relaxed = goal.project(points + step, border)
    return np.where((border & goal.hold_border)[:, None], points, relaxed)
