"""A BVH of cloth that moves in straight lines through a step, with an oriented box a leaf and a prism a triangle."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from solver.cloth.self_collision import prisms
from solver.cloth.self_collision.oriented_boxes import OrientedBox, fit_box
from solver.collision.bvh import Bvh, empty_bvh, refit_above_leaves, set_box
from solver.collision.triangle_bvh import owned_sides, points_at, triangle_order
from solver.geometry.graph import Graph, graph_of, mesh_adjacency
from solver.geometry.simd_normals import fill_normals
from solver.geometry.topology import border_vertices, components
from solver.kernels.jit import indices, inline, kernel, zeros
from solver.kernels.simd import WIDTH, layout, packed, packs
from solver.kernels.simd.geometry import cross, dot, unit
from solver.kernels.simd.lanes import bits, first_bit, highest, lane, lowest, maximum, minimum, sqrt, vec, where
from solver.kernels.simd.memory import floats_at, gather, ints_at, prefetch, put, vec_at, vecs_at, view
from solver.kernels.thread_pool import Span

EXISTS = 1 << 3  # set in `owns`, but for a spare lane
CREASED = 0.35  # a vertex is creased if the cosine between its normal and one of its triangles' is under this

# `at_a`, `at_b` and `at_c` are the corners' places among the leaf's vertices. `owns` has a bit for each of the sides
# that are tested for this triangle alone.
LEAF = layout(**prisms.FIELDS, a="ints", b="ints", c="ints", at_a="ints", at_b="ints", at_c="ints", owns="ints")
# Some nodes, and as bits the leaves of each that are beside one leaf.
BESIDE = layout(node="ints", leaves="ints")


class SweptBvh(NamedTuple):
    triangles: np.ndarray  # (m, 3) in the BVH's order
    leaves: np.ndarray  # LEAF
    vertices: Graph  # of each leaf
    owned: np.ndarray  # how many of a leaf's first vertices are tested for it alone
    leaves_at: Graph  # each vertex's
    beside: (
        np.ndarray
    )  # BESIDE: leaves that together are one patch of the mesh, and so cannot meet while they face one way
    boxes: Bvh
    oriented: OrientedBox
    spread: np.ndarray  # how far a leaf's normals stray from its oriented box's; infinite if a vertex is creased
    stale: np.ndarray  # as bits by node: the leaves that the last refit changed
    start: np.ndarray  # the vertices, at the start of the step
    end: np.ndarray  # the positions to which the BVH is fitted
    normals: np.ndarray  # of the vertices, at the start
    creased: np.ndarray  # 1 for a vertex whose own triangles may meet


def swept_bvh(points: np.ndarray, triangles: np.ndarray) -> SweptBvh:
    triangles = triangles[triangle_order(points, triangles)]
    (a, b, c), leaves = triangles.T, packs(len(triangles))
    vertices, owned, (at_a, at_b, at_c) = _vertices_of_leaves(triangles, len(points))
    table = packed(
        LEAF, blank=("owns",), a=a, b=b, c=c, at_a=at_a, at_b=at_b, at_c=at_c, owns=owned_sides(triangles) | EXISTS
    )
    start, end, normals = zeros((3, len(points), 4))
    return SweptBvh(
        triangles=indices(triangles),
        leaves=table,
        vertices=graph_of(vertices),
        owned=owned,
        leaves_at=graph_of(vertices.T.tocsr()),
        beside=_patches(triangles, len(points)),
        boxes=empty_bvh(leaves),
        oriented=OrientedBox(*zeros((6, WIDTH * packs(leaves), 4))),
        spread=zeros(WIDTH * packs(leaves)),
        stale=zeros(packs(leaves), np.int32),
        start=start,
        end=end,
        normals=normals,
        creased=zeros(len(points), np.int32),
    )


def _vertices_of_leaves(triangles: np.ndarray, count: int) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Each leaf's vertices, how many of the first are in no earlier leaf, and the corners' places among them."""
    corners, leaf = triangles.ravel(), np.arange(triangles.size) // (3 * WIDTH)
    owner = np.zeros(count, int)
    owner[corners[::-1]] = leaf[::-1]
    keys, entry = np.unique((2 * leaf + (owner[corners] != leaf)) * count + corners, return_inverse=True)
    starts = np.searchsorted(keys, np.arange(2 * leaf[-1] + 3) * count)
    vertices = sparse.csr_array((np.ones(len(keys), bool), keys % count, starts[::2]), (leaf[-1] + 1, count))
    return vertices, indices(np.diff(starts)[::2]), (entry - starts[2 * leaf]).reshape(-1, 3).T


def _patches(triangles: np.ndarray, vertices: int) -> np.ndarray:
    """Pairs of leaves that the mesh's edges join into one patch.

    Two leaves on a border are left out, since the sides of a slit can overlap while they lie flat.
    """
    leaf, links = np.arange(len(triangles)) // WIDTH, mesh_adjacency(triangles, vertices)
    own = np.unique(leaf[:, None] * vertices + triangles)  # a node for each vertex of each leaf
    (owner, vertex), onward = divmod(own, vertices), sparse.coo_array(links[own % vertices])
    reached = np.searchsorted(own, wanted := owner[onward.row] * vertices + onward.col) % len(own)
    within = own[reached] == wanted
    pieces = np.unique(components(len(own), onward.row[within], reached[within]))
    touches = sparse.csr_array(((np.bincount(owner[pieces]) == 1)[owner], (owner, vertex)), (leaf[-1] + 1, vertices))
    inner = ~(touches @ np.isin(np.arange(vertices), border_vertices(triangles)))
    pairs = sparse.coo_array(touches @ links.astype(bool) @ touches.T)
    first, second = (each[inner[pairs.row] | inner[pairs.col]] for each in (pairs.row, pairs.col))
    by_node = sparse.csr_array((1 << second % WIDTH, (first, second // WIDTH)), (len(inner), packs(len(inner)))).tocoo()
    place = np.arange(by_node.nnz) - np.searchsorted(by_node.row, by_node.row)
    table, at = zeros(len(inner), BESIDE), (by_node.row[place < WIDTH], place[place < WIDTH])
    table["node"][at], table["leaves"][at] = by_node.col[place < WIDTH], by_node.data[place < WIDTH]
    return table


@kernel
def begin_step(bvh: SweptBvh, start: np.ndarray) -> None:
    for vertex in range(len(start)):
        put(bvh.start, vertex, vec_at(start, vertex))
        bvh.creased[vertex] = 0
    fill_normals(start, bvh.triangles, bvh.normals)


@kernel
def make_all_stale(bvh: SweptBvh, end: np.ndarray) -> None:
    for vertex in range(len(end)):
        put(bvh.end, vertex, vec_at(end, vertex))
    for node in range(len(bvh.stale)):
        bvh.stale[node] = (1 << min(len(bvh.leaves) - WIDTH * node, WIDTH)) - 1


@kernel
def find_stale(bvh: SweptBvh, end: np.ndarray, allowance: np.ndarray) -> int:
    """Choose the leaves to refit, with a vertex that has used up its allowance, and return how many vertices have."""
    leaves, count = bvh.leaves_at, 0
    for node in range(len(bvh.stale)):
        bvh.stale[node] = 0
    for pack in range(len(end) // WIDTH):
        fitted, now = vecs_at(bvh.end, pack), vecs_at(end, pack)
        is_within = dot(now - fitted, now - fitted) <= floats_at(allowance, pack) * floats_at(allowance, pack)
        moved = bits(~is_within)
        if moved:
            put(bvh.end, pack, where(is_within, fitted, now))
        while moved:
            vertex = WIDTH * pack + first_bit(moved)
            moved &= moved - 1
            count += 1
            for link in range(leaves.start[vertex], leaves.start[vertex + 1]):
                bvh.stale[leaves.neighbour[link] >> 3] |= 1 << (leaves.neighbour[link] & 7)
    return count


@inline
def is_stale(bvh: SweptBvh, leaf: int) -> bool:
    return bvh.stale[leaf >> 3] >> (leaf & 7) & 1 != 0


@kernel
def refit_leaves(bvh: SweptBvh, drift: np.ndarray, vertex_reach: float, edge_reach: float, span: Span) -> None:
    """Fit the stale leaves. The boxes leave out the `drift` that the whole mesh shares, which brings nothing closer."""
    shared = vec(drift[0], drift[1], drift[2])
    for index in range(span[0], span[1]):
        if not is_stale(bvh, index):
            continue
        prefetch(bvh.leaves, index + 2)
        leaf = view(bvh.leaves, index)
        corners = leaf.a, leaf.b, leaf.c
        before, after = points_at(bvh.start, corners), points_at(bvh.end, corners)
        (a0, b0, c0), (a1, b1, c1) = before, after
        low = lowest(minimum(minimum(minimum(a0, b0), c0), minimum(minimum(a1, b1), c1) - shared))
        high = highest(maximum(maximum(maximum(a0, b0), c0), maximum(maximum(a1, b1), c1) - shared))
        set_box(bvh.boxes.leaves, index, low - vertex_reach / 2, high + vertex_reach / 2)

        first, last = unit(cross(b0 - a0, c0 - a0)), unit(cross(b1 - a1, c1 - a1))
        prisms.fit_prisms(leaf, before, after, last, edge_reach)
        axis = unit(lowest(last) + highest(last))
        fit_box(bvh.oriented, index, axis, before, after)
        bvh.spread[index] = sqrt(highest(maximum(dot(first - axis, first - axis), dot(last - axis, last - axis))))

        # A triangle's normal is a quadratic curve in time, which stays within the hull of these three.
        between = cross(b0 - a0, c1 - a1) + cross(b1 - a1, c0 - a0)
        for corner in corners:
            normal = gather(bvh.normals, corner)
            smooth = (minimum(dot(first, normal), dot(last, normal)) > CREASED) & (dot(between, normal) > 0)
            creased = bits(~smooth)
            while creased:
                bvh.creased[lane(corner, first_bit(creased))] = 1
                creased &= creased - 1


@kernel
def finish_refit(bvh: SweptBvh) -> None:
    leaves = bvh.leaves_at
    for pack in range(len(bvh.creased) // WIDTH):
        creased = bits(ints_at(bvh.creased, pack) != 0)
        while creased:
            vertex = WIDTH * pack + first_bit(creased)
            creased &= creased - 1
            for link in range(leaves.start[vertex], leaves.start[vertex + 1]):
                bvh.spread[leaves.neighbour[link]] = np.inf
    refit_above_leaves(bvh.boxes)
