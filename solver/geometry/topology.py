"""How triangles join: edges, connected components, borders and winding.

Half-edge, or side, `3 * t + k` runs from corner `k` of triangle `t` to its next corner.
"""

from collections.abc import Sequence

import numpy as np


def half_edges(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vertex that each half-edge starts at, and the vertex that it ends at."""
    return triangles.ravel(), triangles.take([1, 2, 0], axis=1).ravel()


def sides(triangles: np.ndarray) -> np.ndarray:
    """The half-edges as (3 * triangles, 2) pairs of vertices."""
    return np.column_stack(half_edges(triangles))


def edge_keys(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One integer for each edge, whichever way it runs."""
    return np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)


def unique_edges(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct edges among pairs of vertices, lower vertex first, and the index of each pair among them."""
    keys, which = np.unique(edge_keys(*pairs.T), return_inverse=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), which


def side_pairs(triangles: np.ndarray) -> np.ndarray:
    """(n, 2): the pairs of sides that lie on one edge. Three triangles on an edge give two pairs."""
    keys = edge_keys(*half_edges(triangles))
    order = np.argsort(keys, kind="stable")
    same = keys[order[1:]] == keys[order[:-1]]
    return np.column_stack([order[:-1][same], order[1:][same]])


def triangle_neighbours(triangles: np.ndarray) -> np.ndarray:
    """(triangles, 3): the triangle across each side, or the triangle itself at a border."""
    result = np.arange(triangles.size) // 3
    first, second = side_pairs(triangles).T
    result[first], result[second] = second // 3, first // 3
    return result.reshape(-1, 3)


def twins(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each half-edge: the other one on its edge (-1 unless there are just two), and how many there are."""
    keys = edge_keys(*half_edges(triangles))
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    sizes = np.diff(starts, append=len(keys))
    twin, sharing = np.full(len(keys), -1), np.empty(len(keys), np.int64)
    sharing[order] = np.repeat(sizes, sizes)
    first, second = order[starts[sizes == 2]], order[starts[sizes == 2] + 1]
    twin[first], twin[second] = second, first
    return twin, sharing


def components(count: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Connected components: for each of `count` nodes, the lowest node that the links from `a` to `b` join it to."""
    labels = np.arange(count)
    while len(a):
        np.minimum.at(labels, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(labels, shorter := labels[labels]):
            labels = shorter
        a, b = labels[a], labels[b]
        a, b = a[a != b], b[a != b]
    return labels


def vertex_components(triangles: np.ndarray) -> np.ndarray:
    """For each vertex up to the last in use, the number of its connected component, counting from 0."""
    return np.unique(components(triangles.max() + 1, *half_edges(triangles)), return_inverse=True)[1]


def triangle_components(triangles: np.ndarray) -> np.ndarray:
    """For each triangle, the lowest triangle that it reaches across manifold edges. A shared vertex joins nothing."""
    twin, _ = twins(triangles)
    joined = np.flatnonzero(twin > np.arange(len(twin)))
    return components(len(triangles), joined // 3, twin[joined] // 3)


def border_vertices(triangles: np.ndarray) -> np.ndarray:
    return np.unique(np.array(half_edges(triangles))[:, twins(triangles)[1] == 1])


def border_loops(triangles: np.ndarray) -> list[np.ndarray]:
    """The loops of vertices around the holes of a manifold mesh, each wound as a triangle that fills it would be."""
    tails, heads = half_edges(triangles)
    is_open = twins(triangles)[1] == 1
    following = dict(zip(heads[is_open].tolist(), tails[is_open].tolist(), strict=True))
    loops = []
    while following:
        loop = [next(iter(following))]
        while (vertex := following.pop(loop[-1])) != loop[0]:
            loop.append(vertex)
        loops.append(np.array(loop))
    return loops


def edge_paths(edges: Sequence[Sequence[int]]) -> list[list[int]]:
    """Edges joined end to end, as far as a fork. A path runs the way that its first edge in the list does."""
    meeting: dict[int, list[int]] = {}
    for number, ends in enumerate(edges):
        for vertex in ends:
            meeting.setdefault(vertex, []).append(number)
    found, taken = [], set[int]()
    for number, ends in enumerate(edges):
        if number in taken:
            continue
        taken.add(number)
        path = list(ends)
        for _ in ends:
            while len(meeting[path[-1]]) == 2 and (onward := set(meeting[path[-1]]) - taken):
                taken |= onward
                path.append(sum(edges[onward.pop()]) - path[-1])
            path.reverse()
        found.append(path)
    return found


def miswound_triangles(triangles: np.ndarray) -> np.ndarray:
    """A mask of the triangles to flip so that each component is wound as most of it is. A Moebius strip has none."""
    count = len(triangles)
    twin, _ = twins(triangles)
    joined = np.flatnonzero(twin > np.arange(len(twin)))
    clash = triangles.ravel()[joined] == triangles.ravel()[twin[joined]]
    if not clash.any():
        return np.zeros(count, bool)
    # Each triangle is two nodes, as it is and flipped; links join the nodes that agree.
    a, b = joined // 3, twin[joined] // 3
    labels = components(2 * count, np.r_[a, a + count], np.r_[b + count * clash, b + count * ~clash])
    kept, flipped = labels[:count], labels[count:]
    votes = np.bincount(kept, minlength=2 * count)
    return (votes[flipped] > votes[kept]) | ((votes[flipped] == votes[kept]) & (flipped < kept))


def valid_triangles(triangles: np.ndarray) -> np.ndarray:
    """The indices of the triangles that have three different vertices and repeat no earlier one."""
    ordered = np.sort(triangles, axis=1)
    order = np.lexsort(ordered.T)
    first = np.diff(ordered[order], axis=0, prepend=-1).any(axis=1)
    return np.sort(order[first & np.diff(ordered[order], axis=1).all(axis=1)])


def compact(triangles: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The vertices in use, in order, and the new number of each of the `count` old ones (-1 if unused)."""
    used = np.flatnonzero(np.bincount(triangles.ravel(), minlength=count))
    numbers = np.full(count, -1)
    numbers[used] = np.arange(len(used))
    return used, numbers


def neighbouring_corners(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For polygons with these numbers of corners: the corner after each corner, and the one before it."""
    starts, sizes = np.repeat(np.cumsum(counts) - counts, counts), np.repeat(counts, counts)
    place = np.arange(len(starts)) - starts
    return starts + (place + 1) % sizes, starts + (place - 1) % sizes
