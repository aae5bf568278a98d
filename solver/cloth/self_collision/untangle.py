"""Untangling, with no history: find where the cloth crosses itself, and push the trapped side back through.

After Baraff, Witkin and Kass 2003. Both sides of each intersection contour are flooded, and a region that it cuts off
is pushed through as a whole. Between garments, their order says which side is trapped.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.self_collision.springs import NO_SPRINGS, SPRING, UNTANGLING, append_spring
from solver.cloth.self_collision.swept_bvh import SweptBvh
from solver.collision.crossings import CROSSING, find_crossings
from solver.collision.triangle_bvh import corners_at
from solver.geometry.graph import Graph, adjacency, graph_of
from solver.geometry.simd_normals import fast_vertex_normals
from solver.kernels.growable_buffer import GrowableBuffer
from solver.kernels.jit import indices, inline, kernel, zeros
from solver.kernels.simd.geometry import dot, unit
from solver.kernels.simd.lanes import lane, quad, vec
from solver.kernels.simd.memory import add_to, put, vec_at, view
from solver.linear.couplings import weighted_sum

RINGS = 3  # that decide a contour which cuts nothing off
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
        rows, self._mesh, self._bvh = len(mesh.rest), mesh, bvh
        self._graph, self._has_marks = graph_of(adjacency(mesh.edges, rows)), False
        mark, contour, source, flooded_by, queue = zeros((5, rows), np.int32)
        self.contours = Contours(mark, zeros((rows, 4)), contour, zeros(rows), source, flooded_by, queue)
        self._crossings, self._springs = (GrowableBuffer(each, 64 * len(mesh.triangles)) for each in (CROSSING, SPRING))

    def set_fabric(self, fabric: dict[str, np.ndarray]) -> None:
        self._order, self._outward = fabric["order"], fabric["outward"]

    @cached_property
    def _order_at_rest(self) -> np.ndarray:
        """For two garments, 1 if the first lies mostly outside the second at rest, -1 if inside, and else 0."""
        mesh, (first, second) = self._mesh, self._mesh.layered().T
        outwards = fast_vertex_normals(mesh.rest, mesh.triangles) * self._outward[:, None]
        votes = np.sign(((mesh.rest[first] - mesh.rest[second]) * (outwards[first] + outwards[second])).sum(axis=1))
        table = np.zeros((len(mesh.rows), len(mesh.rows)))
        np.add.at(table, (mesh.garment[first], mesh.garment[second]), votes)
        return np.sign(table - table.T)

    def springs(self, positions: np.ndarray, pairs: np.ndarray, may_collide: Callable[..., np.ndarray]) -> np.ndarray:
        """Find the crossings among these pairs of triangles, mark the cloth round them, and return its springs."""
        bvh, contours = self._bvh, self.contours
        if self._has_marks:
            contours.mark[:], contours.escape[:], self._has_marks = 0, 0, False
        crossings = self._crossings.fill(find_crossings, bvh, positions, pairs)
        if len(crossings):
            crossings = crossings.compress(may_collide(crossings["front"], bvh.triangles[crossings["pierced"], 0]))
        if not len(crossings):
            return NO_SPRINGS
        roots, self._has_marks = zeros(len(crossings), np.int32), True
        group_contours(bvh, crossings, contours, roots)
        order, pierced = np.argsort(roots, kind="stable"), bvh.triangles[crossings["pierced"], 0]
        given = np.sign(self._order[crossings["front"]] - self._order[pierced])
        garments = self._mesh.garment[crossings["front"]], self._mesh.garment[pierced]
        hints = np.where(given != 0, given, self._order_at_rest[garments]) * self._outward[pierced]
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
    """Decide which side of each contour went through, and mark it as trapped.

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
        count, side = _flood(graph, contours, root, count, np.sign(hinted))
        contours.side[root] = side
        for place in range(count):
            vertex = contours.queue[place]
            if abs(side) > CLEAR_MAJORITY and contours.source[vertex] & 1 == (side > 0):
                contours.mark[vertex] = -1 - (contours.source[vertex] >> 1)  # trapped: it will follow its source out


@inline
def _flood(graph: Graph, contours: Contours, root: int, seeds: int, hint: int) -> tuple[int, float]:
    """Flood on from the first `seeds` of the queue. Returns how many of the queue to trust, and the contour's `side`.

    If the contour cuts off a region, one side runs out. If it does not, the two sides meet round its end, and the one
    that won more vertices in the first few rings is taken to be right.
    """
    done, count, near, rings, have_met = 0, seeds, seeds, 0, False
    while rings < RINGS or not have_met:
        ring, done, rings = range(done, count), count, rings + 1
        for place in ring:
            source = contours.source[contours.queue[place]]
            for other in graph.neighbour[graph.start[contours.queue[place]] : graph.start[contours.queue[place] + 1]]:
                count = _claim(contours, root, other, source, count)
                have_met |= rings > 1 and (contours.source[other] ^ source) & 1 == 1
        near, behind = count if rings <= RINGS else near, _count_behind(contours, done, count)
        if not have_met and behind == 0 and hint >= 0:
            return count, 1.0
        if not have_met and behind == count - done and hint <= 0:
            return count, -1.0
    return near, hint if hint else 1 - 2 * _count_behind(contours, 0, near) / near


@inline
def _count_behind(contours: Contours, first: int, last: int) -> int:
    behind = 0
    for vertex in contours.queue[first:last]:
        behind += contours.source[vertex] & 1
    return behind


@inline
def _claim(contours: Contours, root: int, vertex: int, source: int, count: int) -> int:
    if contours.flooded_by[vertex] == root:
        return count
    contours.flooded_by[vertex], contours.source[vertex], contours.queue[count] = root, source, vertex
    return count + 1


@inline
def _normal(bvh: SweptBvh, triangle: int) -> Any:
    return lane(view(bvh.leaves, triangle >> 3).normal, triangle)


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
            way = unit(vec_at(contours.escape, source))
            along = dot(way, vec_at(bvh.normals, source))
            if source != vertex and abs(along) > 0.5:
                way = vec_at(bvh.normals, vertex) * np.sign(along)  # the way out turns with the cloth
            contours.mark[vertex] = TANGLED
            put(contours.escape, vertex, way)
    return count


@inline
def blocks_untangling(contours: Contours, contact: Any) -> bool:
    """Whether a contact would keep tangled cloth from getting out."""
    return is_tangled(contours, contact) and dot(contact.normal, weighted_sum(contact, contours.escape)) < -0.2


@inline
def is_tangled(contours: Contours, contact: Any) -> bool:
    """Whether both sides of a pair are tangled cloth."""
    mark, weights = contours.mark, contact.weights
    mine, theirs = mark[contact.a], mark[contact.c] | mark[contact.d]
    if weights.x * weights.y > 0:  # two edges
        mine |= mark[contact.b]
    else:
        theirs |= mark[contact.b]
    return mine != 0 and theirs != 0
