"""Untangling, with no history: find where the cloth crosses itself, and push the smaller side back through.

After Baraff, Witkin and Kass 2003, but the two sides of a crossing are flooded for a few rings only. That is cheap,
and it works for intersection contours that end at a hem.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.self_collision.springs import SPRING, UNTANGLING, append_spring
from solver.cloth.self_collision.swept_bvh import SweptBvh
from solver.collision.crossings import CROSSING, find_crossings
from solver.collision.triangle_bvh import corners_at
from solver.geometry.graph import Graph, adjacency, graph_of
from solver.kernels.growable_buffer import GrowableBuffer, chosen_rows
from solver.kernels.jit import indices, inline, kernel, zeros
from solver.kernels.simd.geometry import dot, unit
from solver.kernels.simd.lanes import lane, quad, vec
from solver.kernels.simd.memory import add_to, put, vec_at, view
from solver.linear.couplings import weighted_sum

RINGS = 3
CLEAR_MAJORITY = 0.25  # of the flooded vertices, the lead that one side needs for the other to count as trapped
PUSH = 0.002  # m a step
TANGLED = 1  # the mark of a vertex that is beside a crossing, or trapped behind one


class Contours(NamedTuple):
    """The intersection contours, with a value for each vertex."""

    mark: np.ndarray
    escape: np.ndarray  # (rows, 4): the way out, for marked vertices
    contour: np.ndarray  # a union-find forest, in which the vertices beside one contour share a root
    side: np.ndarray  # at a root, in -1 to 1: how surely its cloth belongs in front of the cloth that it crosses
    source: np.ndarray  # twice the vertex beside the contour from which the flood came, plus 1 if that one is behind
    flooded_by: np.ndarray  # the last root whose flood came here
    queue: np.ndarray


class Untangling:
    def __init__(self, mesh: ClothMesh, bvh: SweptBvh) -> None:
        rows, self._bvh = len(mesh.rest), bvh
        self._graph = graph_of(adjacency(mesh.edges, rows))
        mark, contour, source, flooded_by, queue = zeros((5, rows), np.int32)
        self.contours = Contours(mark, zeros((rows, 4)), contour, zeros(rows), source, flooded_by, queue)
        self._crossings, self._springs = (GrowableBuffer(each, 64 * len(mesh.triangles)) for each in (CROSSING, SPRING))

    def set_fabric(self, fabric: dict[str, np.ndarray]) -> None:
        self._order, self._outward = fabric["order"], fabric["outward"]

    def springs(self, positions: np.ndarray, pairs: np.ndarray, may_collide: Callable[..., np.ndarray]) -> np.ndarray:
        """Find the crossings among these pairs of triangles, mark the cloth round them, and return its springs."""
        bvh, contours = self._bvh, self.contours
        if contours.mark.any():
            contours.mark[:], contours.escape[:] = 0, 0
        crossings = self._crossings.fill(find_crossings, bvh, positions, pairs)
        crossings = chosen_rows(crossings, may_collide(crossings["front"], bvh.triangles[crossings["pierced"], 0]))
        if not len(crossings):
            return zeros(0, SPRING)
        roots = zeros(len(crossings), np.int32)
        group_contours(bvh, crossings, contours, roots)
        order, pierced = np.argsort(roots, kind="stable"), bvh.triangles[crossings["pierced"], 0]
        hints = np.sign(self._order[crossings["front"]] - self._order[pierced]) * self._outward[pierced]
        classify_contours(self._graph, crossings[order], roots[order], indices(hints[order]), contours)
        return self._springs.fill(push_back, bvh, crossings, positions, contours)


@inline
def _root(contour: np.ndarray, vertex: int) -> int:
    while contour[vertex] != vertex:
        contour[vertex] = contour[contour[vertex]]
        vertex = contour[vertex]
    return vertex


@kernel
def group_contours(bvh: SweptBvh, crossings: np.ndarray, contours: Contours, roots: np.ndarray) -> None:
    """Join the crossings into contours, and write the root of each crossing's contour to `roots`."""
    for vertex in range(len(contours.mark)):
        contours.contour[vertex], contours.side[vertex], contours.flooded_by[vertex] = vertex, 0, -1
        put(contours.escape, vertex, vec(0, 0, 0))
    for index in range(len(crossings)):
        crossing = view(crossings, index)
        for triangle in (crossing.triangle, crossing.pierced):
            for corner in (1, 2):
                root = _root(contours.contour, bvh.triangles[triangle, 0])
                contours.contour[_root(contours.contour, bvh.triangles[triangle, corner])] = root
    for index in range(len(crossings)):
        roots[index] = _root(contours.contour, view(crossings, index).front)


@kernel
def classify_contours(
    graph: Graph, crossings: np.ndarray, roots: np.ndarray, hints: np.ndarray, contours: Contours
) -> None:
    """Flood from both sides of each contour at once. The side that wins fewer vertices is the one that went through.

    The crossings come sorted by their roots. A hint of 1 or -1 says that an edge belongs in front, or behind.
    """
    index = 0
    while index < len(crossings):
        root, count, hinted = roots[index], 0, 0
        while index < len(crossings) and roots[index] == root:
            crossing = view(crossings, index)
            count = _claim(contours, root, crossing.front, 2 * crossing.front, count)
            count = _claim(contours, root, crossing.back, 2 * crossing.back + 1, count)
            hinted += hints[index]
            index += 1
        done = 0
        for _ in range(RINGS):
            ring, done = range(done, count), count
            for place in ring:
                vertex = contours.queue[place]
                for link in range(graph.start[vertex], graph.start[vertex + 1]):
                    count = _claim(contours, root, graph.neighbour[link], contours.source[vertex], count)
        behind = 0
        for place in range(count):
            behind += contours.source[contours.queue[place]] & 1
        side = contours.side[root] = (1.0 if hinted > 0 else -1.0) if hinted else 1 - 2 * behind / count
        for place in range(count):
            vertex = contours.queue[place]
            if abs(side) > CLEAR_MAJORITY and contours.source[vertex] & 1 == (side > 0):
                contours.mark[vertex] = -1 - (contours.source[vertex] >> 1)  # trapped: it will follow its source out


@inline
def _claim(contours: Contours, root: int, vertex: int, source: int, count: int) -> int:
    if contours.flooded_by[vertex] == root:
        return count
    contours.flooded_by[vertex], contours.source[vertex], contours.queue[count] = root, source, vertex
    return count + 1


@inline
def _normal(bvh: SweptBvh, triangle: int) -> Any:
    return lane(view(bvh.leaves, triangle >> 3).axis, triangle)


@kernel
def push_back(
    bvh: SweptBvh, crossings: np.ndarray, positions: np.ndarray, contours: Contours, springs: np.ndarray
) -> int:
    """Write the springs that undo the crossings, and mark the vertices concerned with their way out."""
    count = 0
    for index in range(len(crossings)):
        crossing = view(crossings, index)
        if not lane(view(bvh.leaves, crossing.triangle >> 3).owns, crossing.triangle) >> crossing.side & 1:
            continue
        a, b, c = corners_at(bvh.triangles, crossing.pierced)
        mine, theirs = contours.side[_root(contours.contour, crossing.front)], contours.side[_root(contours.contour, a)]
        their_normal, my_normal = _normal(bvh, crossing.pierced), _normal(bvh, crossing.triangle)
        way = unit(their_normal * (mine * abs(mine)) - my_normal * (theirs * abs(theirs)))
        for corner in (a, b, c):
            contours.mark[corner] = TANGLED
            add_to(contours.escape, corner, -way)
        weights = quad(1, -crossing.weights.x, -crossing.weights.y, -crossing.weights.z)
        for vertex, nearness in ((crossing.front, 1 - crossing.share), (crossing.back, 0 + crossing.share)):
            contours.mark[vertex] = TANGLED
            add_to(contours.escape, vertex, way)
            if nearness > 0.3:
                count = append_spring(springs, count, (vertex, a, b, c), weights, way, 0.0)
                spring = view(springs, min(count, len(springs)) - 1)
                spring.gap, spring.anchor = dot(way, weighted_sum(spring, positions)) + PUSH, UNTANGLING
    for vertex in range(len(contours.mark)):
        if contours.mark[vertex]:
            source = vertex if contours.mark[vertex] > 0 else -1 - contours.mark[vertex]
            contours.mark[vertex] = TANGLED
            put(contours.escape, vertex, unit(vec_at(contours.escape, source)))
    return count


@inline
def blocks_untangling(contours: Contours, contact: Any) -> bool:
    """Whether a contact would keep tangled cloth from getting out."""
    mark, weights = contours.mark, contact.weights
    mine, theirs = mark[contact.a], mark[contact.c] | mark[contact.d]
    if weights.x * weights.y > 0:  # two edges
        mine |= mark[contact.b]
    else:
        theirs |= mark[contact.b]
    if not (mine and theirs):
        return False
    return dot(contact.normal, weighted_sum(contact, contours.escape)) < -0.2
