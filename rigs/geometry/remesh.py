"""Isotropic remeshing: split, collapse, flip and relax (Botsch and Kobbelt 2004).

Each step works on a set of edges that do not touch, so that numpy can do them all at once. Columns of the points after
the third are attributes, which are interpolated along with them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solver.geometry.edge_splitting import bisect_triangles
from solver.geometry.measures import (
    area_vectors,
    corner_angles,
    dot,
    length,
    neighbour_means,
    sum_by,
    unit,
    vertex_normals,
)
from solver.geometry.topology import compact, edge_keys, half_edges, twins

PointsAndTriangles = tuple[np.ndarray, np.ndarray]

_MOST_NEIGHBOURS = 40  # of the two ends of an edge that is collapsed
_DENSE, _DENSE_PASSES = 30_000, 4  # triangles from which coarsening takes fewer, fuller rounds
_CORNER = 0.92  # the cosine of half the turn from which a border has a corner, which does not slide


class RemeshGoal(NamedTuple):
    """The edge length and the surface that remeshing aims for. With no `project`, vertices only slide tangentially."""

    edge: Callable[[np.ndarray], np.ndarray | float]  # the edge length at given places
    project: Callable[[np.ndarray, np.ndarray], np.ndarray] | None  # (points, which are on a border) -> on the surface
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


def remesh(points: np.ndarray, triangles: np.ndarray, goal: RemeshGoal, rounds: int = 5) -> PointsAndTriangles:
    """An even mesh of the same surface. Vertices that survive keep their order."""
    for _ in range(rounds):
        points, triangles = _split(points, triangles, goal)
        for _ in range(3):
            points, triangles = _collapse(points, triangles, goal)
        for _ in range(2):
            triangles = _flip(points[:, :3], triangles)
        points = _relax(points, triangles, goal)
    triangles = _flip(points[:, :3], triangles)
    # An inner edge between two vertices of a held border may already exist in the mesh beyond it.
    while goal.hold_border and (chords := _chords(edges := _edges(triangles), len(points))).any():
        points, triangles = _halve(points, triangles, edges, chords, np.zeros(len(chords)))
    return points, triangles


def split_borders(points: np.ndarray, triangles: np.ndarray, edge: float) -> PointsAndTriangles:
    """Halve a mesh's border edges until none is over 1.4 times `edge`."""
    while True:
        edges = _edges(triangles)
        lengths = _lengths(points, edges)
        if not (long := (edges.twin < 0) & (lengths > 1.4 * edge)).any():
            return points, triangles
        points, triangles = _halve(points, triangles, edges, long, -lengths)


def coarsen(points: np.ndarray, triangles: np.ndarray, shortest: float) -> np.ndarray:
    """Triangles on fewer of the same points: edges under `shortest` are collapsed where the shape allows."""
    random, stalled = np.random.default_rng(0), 0
    while stalled < 3:
        edges = _edges(triangles)
        border, lengths = _on_border(edges, len(points)), _lengths(points, edges)
        # Chance varies the order and the end that stays, so that a refused collapse does not block others for good.
        cost = lengths * random.uniform(1, 2, len(lengths))
        passes = _DENSE_PASSES if len(triangles) > _DENSE else 1
        chosen = _collapsible(edges, len(points), lengths < shortest, cost, hold_border=False, passes=passes)
        a, b = edges.a[chosen], edges.b[chosen]
        keep_b = np.where(border[a] == border[b], random.random(len(a)) < 0.5, border[b])
        kept, gone = np.where(keep_b, b, a), np.where(keep_b, a, b)
        _, fewer = _merge(points, triangles, kept, gone, points[kept], least_cosine=0.7)
        stalled += len(fewer) > 0.996 * len(triangles)
        triangles = _flip(points, fewer, slack=0.5, least_cosine=0.9)
    return triangles


def _edges(triangles: np.ndarray) -> _Edges:
    twin, _ = twins(triangles)
    half = np.flatnonzero(twin < np.arange(len(twin)))
    other = np.where(twin[half] < 0, half, twin[half])
    (tails, heads), facing = half_edges(triangles), triangles[:, [2, 0, 1]].ravel()
    return _Edges(tails[half], heads[half], facing[half], facing[other], half // 3, other // 3, half, twin[half])


def _on_border(edges: _Edges, count: int) -> np.ndarray:
    return _mask(count, edges.a[edges.twin < 0])


def _mask(count: int, *indices: np.ndarray) -> np.ndarray:
    mask = np.zeros(count, bool)
    for each in indices:
        mask[each] = True
    return mask


def _chords(edges: _Edges, count: int) -> np.ndarray:
    border = _on_border(edges, count)
    return border[edges.a] & border[edges.b] & (edges.twin >= 0)


def _lengths(points: np.ndarray, edges: _Edges) -> np.ndarray:
    return length((points.take(edges.a, axis=0) - points.take(edges.b, axis=0))[:, :3])


def _relative_lengths(points: np.ndarray, edges: _Edges, goal: RemeshGoal) -> np.ndarray:
    wanted = np.broadcast_to(goal.edge(points), len(points))
    return 2 * _lengths(points, edges) / (wanted[edges.a] + wanted[edges.b])


def _independent_set(candidates: np.ndarray, cost: np.ndarray, claims: list[np.ndarray], count: int) -> np.ndarray:
    """The candidates that cost least at every vertex or triangle that they claim, so that no two share one.

    Of equals, the first wins. They are returned cheapest first.
    """
    cost, claimed = cost[candidates], np.array([claim[candidates] for claim in claims])
    least, first = np.full(count, np.inf), np.full(count, len(candidates))
    np.minimum.at(least, claimed.ravel(), np.tile(cost, len(claims)))
    is_least = least[claimed] == cost
    np.minimum.at(first, claimed[is_least], np.nonzero(is_least)[1])
    chosen = np.flatnonzero((first[claimed] == np.arange(len(candidates))).all(axis=0))
    return candidates[chosen[np.argsort(cost[chosen], kind="stable")]]


def _split(points: np.ndarray, triangles: np.ndarray, goal: RemeshGoal) -> PointsAndTriangles:
    edges = _edges(triangles)
    lengths = _relative_lengths(points, edges, goal)
    long = (lengths > 4 / 3) & ~((edges.twin < 0) & goal.hold_border)
    return _halve(points, triangles, edges, long, -lengths)


def _halve(
    points: np.ndarray, triangles: np.ndarray, edges: _Edges, wanted: np.ndarray, cost: np.ndarray
) -> PointsAndTriangles:
    chosen = _independent_set(np.flatnonzero(wanted), cost, [edges.left, edges.right], len(triangles))
    middles, twin = len(points) + np.arange(len(chosen)), edges.twin[chosen]
    sides, triangles = np.r_[edges.half[chosen], twin[twin >= 0]], triangles.copy()
    triangles[sides // 3], added = bisect_triangles(triangles, sides, np.r_[middles, middles[twin >= 0]])
    return np.vstack([points, (points[edges.a[chosen]] + points[edges.b[chosen]]) / 2]), np.vstack([triangles, added])


def _collapse(points: np.ndarray, triangles: np.ndarray, goal: RemeshGoal) -> PointsAndTriangles:
    count, edges = len(points), _edges(triangles)
    border, lengths = _on_border(edges, count), _relative_lengths(points, edges, goal)
    chosen = _collapsible(edges, count, lengths < 0.75, lengths, goal.hold_border)
    a, b = edges.a[chosen], edges.b[chosen]
    kept, gone = np.where(border[b], b, a), np.where(border[b], a, b)
    places = np.where((border[a] == border[b])[:, None], (points[a] + points[b]) / 2, points[kept])
    points, triangles = _merge(points, triangles, kept, gone, places, least_cosine=0.1)
    used, numbers = compact(triangles, count)
    return points[used], numbers[triangles]


def _collapsible(
    edges: _Edges, count: int, wanted: np.ndarray, cost: np.ndarray, hold_border: bool, passes: int = 1
) -> np.ndarray:
    """Wanted edges that can all be collapsed at once and leave a manifold. Later passes fill the gaps between them."""
    from scipy import sparse  # slow to import, and most bodies are not remeshed

    border, may_slide = _on_border(edges, count), (edges.twin < 0) & (not hold_border)
    short = np.flatnonzero(wanted & (may_slide | ~(border[edges.a] & border[edges.b])))

    # Ends with a common neighbour besides `c` and `d` would pinch the surface; a tetrahedron would go flat.
    tails, heads, a, b = np.r_[edges.a, edges.b], np.r_[edges.b, edges.a], edges.a[short], edges.b[short]
    valence, is_end = np.bincount(tails, minlength=count), _mask(count, a, b)[tails]
    rings = sparse.csr_array((np.ones(is_end.sum(), bool), (tails[is_end], heads[is_end])), shape=(count, count))
    together = valence[a] + valence[b]
    common = together - np.diff((rings[a] + rings[b]).indptr)
    short = short[(common == 1 + (edges.twin[short] >= 0)) & (together > 6) & (together <= _MOST_NEIGHBOURS)]

    claims, found = [edges.a, edges.b, edges.c, edges.d], []
    for _ in range(passes):
        chosen = _independent_set(short, cost, claims, count)
        owner = np.full(count, len(chosen))
        owner[edges.a[chosen]] = owner[edges.b[chosen]] = np.arange(len(chosen))
        crowded = owner[tails][owner[heads] < owner[tails]]
        found.append(chosen := chosen[~_mask(len(chosen) + 1, crowded)[:-1]])
        if len(found) < passes:
            is_beside = _mask(count, heads[_mask(count, edges.a[chosen], edges.b[chosen])[tails]])
            short = short[~(is_beside[edges.a[short]] | is_beside[edges.b[short]])]
    return np.concatenate(found)


def _merge(
    points: np.ndarray,
    triangles: np.ndarray,
    kept: np.ndarray,
    gone: np.ndarray,
    places: np.ndarray,
    least_cosine: float,
) -> PointsAndTriangles:
    """Join pairs of vertices at new places, except where that would turn a triangle too far."""
    moved, becomes = points.copy(), np.arange(len(points))
    moved[kept], becomes[gone] = places, kept
    a, b, c = _mask(len(points), kept, gone)[triangles.T]
    changed = triangles[a | b | c]
    changed = changed[_distinct(becomes[changed])]
    before, after = unit(area_vectors(points[:, :3], changed)), unit(area_vectors(moved[:, :3], becomes[changed]))
    undone = np.isin(kept, becomes[changed[dot(before, after) < least_cosine]])
    moved[kept[undone]], becomes[gone[undone]] = points[kept[undone]], gone[undone]
    merged = becomes[triangles]
    return moved, merged.compress(_distinct(merged), axis=0)


def _distinct(triangles: np.ndarray) -> np.ndarray:
    a, b, c = triangles.T
    return (a != b) & (b != c) & (c != a)


def _flip(points: np.ndarray, triangles: np.ndarray, slack: float = 1e-6, least_cosine: float = -2.0) -> np.ndarray:
    """Flip the edges that miss being Delaunay by `slack` radians, unless that leaves too sharp a fold."""
    edges = _edges(triangles)
    facing = corner_angles(points, triangles)[:, [2, 0, 1]].ravel()
    excess = facing[edges.half] + facing[edges.twin] - np.pi
    bad = np.flatnonzero((excess > slack) & (edges.twin >= 0))
    is_end = _mask(len(points), edges.c[bad], edges.d[bad])
    near = is_end[edges.a] & is_end[edges.b]
    bad = bad[~np.isin(edge_keys(edges.c[bad], edges.d[bad]), edge_keys(edges.a[near], edges.b[near]))]
    a, b, c, d = (points[corner[bad]] for corner in edges[:4])
    bad = bad[dot(unit(np.cross(d - a, c - a)), unit(np.cross(c - b, d - b))) > least_cosine]
    chosen = _independent_set(bad, -excess, [edges.left, edges.right], len(triangles))
    chosen = chosen[np.unique(edge_keys(edges.c[chosen], edges.d[chosen]), return_index=True)[1]]
    a, b, c, d, left, right, _, _ = (column[chosen] for column in edges)
    triangles = triangles.copy()
    triangles[left], triangles[right] = np.column_stack([a, d, c]), np.column_stack([b, c, d])
    return triangles


def _relax(points: np.ndarray, triangles: np.ndarray, goal: RemeshGoal) -> np.ndarray:
    edges = _edges(triangles)
    border = _on_border(edges, len(points))
    step, normals = neighbour_means(points, triangles) - points, vertex_normals(points[:, :3], triangles)
    step[:, :3] -= normals * dot(step[:, :3], normals)[:, None]
    a, b = edges.a[edges.twin < 0], edges.b[edges.twin < 0]
    step[border] = (sum_by(np.r_[a, b], points[np.r_[b, a]], len(points))[border] / 2 - points[border]) / 2
    step[border & (np.bincount(np.r_[a, b], minlength=len(points)) != 2)] = 0  # where borders meet, none leads on
    if goal.project:
        relaxed = goal.project(points + step, border)
    else:
        along = unit(points[b, :3] - points[a, :3])
        directions = sum_by(np.r_[a, b], np.vstack([along, along]), len(points))[border] / 2
        tangents, is_smooth = unit(directions), length(directions) > _CORNER
        step[border, :3] = tangents * dot(step[border, :3], tangents)[:, None]
        step[border] *= is_smooth[:, None]
        relaxed = points + step
    return np.where((border & goal.hold_border)[:, None], points, relaxed)
