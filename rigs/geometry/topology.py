"""How triangles join: edges, pieces, borders and winding.

Half-edge `3 * t + k` runs from corner `k` of triangle `t` to its next corner.
"""

from collections.abc import Sequence

import numpy as np


def half_edges(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return triangles.ravel(), triangles[:, [1, 2, 0]].ravel()


def edge_keys(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One integer for each edge, whichever way it runs."""
    return np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)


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
    """For each of `count` nodes, the lowest node that the links from `a` to `b` join it to."""
    labels = np.arange(count)
    while len(a):
        np.minimum.at(labels, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(labels, shorter := labels[labels]):
            labels = shorter
        a, b = labels[a], labels[b]
        a, b = a[a != b], b[a != b]
    return labels


def pieces(triangles: np.ndarray) -> np.ndarray:
    """For each triangle, a label shared by all that it reaches across edges."""
    twin, _ = twins(triangles)
    joined = np.flatnonzero(twin > np.arange(len(twin)))
    return components(len(triangles), joined // 3, twin[joined] // 3)


def border_vertices(triangles: np.ndarray) -> np.ndarray:
    return np.unique(np.array(half_edges(triangles))[:, twins(triangles)[1] == 1])


def borders(triangles: np.ndarray) -> list[np.ndarray]:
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


def paths(edges: Sequence[Sequence[int]]) -> list[list[int]]:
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


def against_the_grain(triangles: np.ndarray) -> np.ndarray:
    """The triangles to turn over so that each piece is wound as most of it is. A Moebius strip is left alone."""
    count = len(triangles)
    twin, _ = twins(triangles)
    joined = np.flatnonzero(twin > np.arange(len(twin)))
    clash = triangles.ravel()[joined] == triangles.ravel()[twin[joined]]
    if not clash.any():
        return np.zeros(count, bool)
    # Each triangle is two nodes, as it is and turned over; links join the nodes that agree.
    a, b = joined // 3, twin[joined] // 3
    labels = components(2 * count, np.r_[a, a + count], np.r_[b + count * clash, b + count * ~clash])
    kept, turned = labels[:count], labels[count:]
    votes = np.bincount(kept, minlength=2 * count)
    return (votes[turned] > votes[kept]) | ((votes[turned] == votes[kept]) & (turned < kept))


def sound_triangles(triangles: np.ndarray) -> np.ndarray:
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
