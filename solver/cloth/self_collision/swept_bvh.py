"""A BVH of cloth that moves in straight lines through a step, with a moving cylinder round each triangle and leaf.

Layers of cloth lie closer together than their triangles are wide, so boxes and spheres cannot tell them apart. A flat
cylinder can. Its axis is fixed and its centre moves, so what moves together stays apart, however fast it goes.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from solver.collision.bvh import Bvh, set_box
from solver.collision.triangle_bvh import triangle_bvh
from solver.geometry.graph import Graph, graph_of, mesh_adjacency
from solver.geometry.topology import border_vertices, components
from solver.kernels.jit import indices, inline, kernel, zeros
from solver.kernels.simd import WIDTH, Floats, Mask, Vecs, layout, packed, packs
from solver.kernels.simd.geometry import clamp, cross, dot, unit
from solver.kernels.simd.lanes import (
    absolute,
    bits,
    first_bit,
    highest,
    lane,
    lowest,
    maximum,
    minimum,
    sqrt,
    total,
    vec,
)
from solver.kernels.simd.memory import gather, put, vec_at, view
from solver.kernels.thread_pool import Span, in_whole_packs

EXISTS = 1 << 3  # set in `owns`, but for a spare lane
CREASED = 0.35  # a vertex is creased if the cosine between its normal and one of its triangles' is under this

# Each triangle's cylinder, its box, and its corners at the start and the end of the step. `owns` has a bit for each of
# the sides that are tested for this triangle alone.
LEAF = layout(
    axis="vecs", centre0="vecs", centre1="vecs", radius="floats", height0="floats", height1="floats", ball="floats",
    a="ints", b="ints", c="ints", owns="ints", low="vecs", high="vecs",
    a0="vecs", b0="vecs", c0="vecs", a1="vecs", b1="vecs", c1="vecs",
)  # fmt: skip
VERTICES = layout(vertex="ints", exists="ints", start="vecs", end="vecs")
CYLINDER = layout(axis="vec", centre0="vec", centre1="vec", radius="float", height0="float", height1="float")


class Cylinder(NamedTuple):
    """One cylinder or eight, with the centre and half the height at the start (0) and at the end (1) of the step."""

    axis: Vecs
    centre0: Vecs
    centre1: Vecs
    radius: Floats
    height0: Floats
    height1: Floats


class SweptBvh(NamedTuple):
    triangles: np.ndarray  # (m, 3) in the BVH's order
    leaves: np.ndarray  # LEAF
    cylinders: np.ndarray  # CYLINDER, round each leaf
    vertices: np.ndarray  # VERTICES. Each vertex belongs to one leaf, whose records start at `first_vertices[leaf]`
    first_vertices: np.ndarray
    boxes: Bvh
    beside: Graph  # leaves that together are one patch of the mesh, and so cannot meet while they face one way
    axis: np.ndarray  # a leaf's normals stay within the distance `spread` of this unit vector
    spread: np.ndarray  # infinite for a leaf with a creased vertex
    stale: np.ndarray  # as bits by node: the leaves that the last refit changed
    normals: np.ndarray  # of the vertices, at the start
    creased: np.ndarray  # 1 for a vertex whose own triangles may meet


class Fitted(NamedTuple):
    end: np.ndarray  # the positions to which the BVH is fitted; NaN before a step's first fit
    allowance: np.ndarray  # m that each vertex may be from there
    moved: np.ndarray  # scratch space


def swept_bvh(points: np.ndarray, triangles: np.ndarray) -> SweptBvh:
    still = triangle_bvh(points, triangles)
    a, b, c = still.triangles.T
    leaves = packed(LEAF, blank=("owns",), a=a, b=b, c=c, owns=still.owns >> 3 | EXISTS)
    vertices, first_vertices = _owned_vertices(still.triangles)
    return SweptBvh(
        triangles=still.triangles,
        leaves=leaves,
        cylinders=zeros(len(leaves), CYLINDER),
        vertices=vertices,
        first_vertices=first_vertices,
        boxes=still.boxes,
        beside=_patches(still.triangles, len(points)),
        axis=still.axis,
        spread=still.spread,
        stale=zeros(len(still.boxes.found), np.int32),
        normals=zeros((len(points), 4)),
        creased=zeros(len(points), np.int32),
    )


def _owned_vertices(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    corner = np.sort(np.unique(triangles, return_index=True)[1])
    leaf, leaf_cuts = corner // (3 * WIDTH), range(packs(len(triangles)) + 1)
    picks, live, cuts = in_whole_packs(WIDTH * leaf, leaf_cuts, WIDTH)
    return packed(VERTICES, vertex=triangles.ravel()[corner[picks]], exists=live), indices(list(cuts))


def _patches(triangles: np.ndarray, vertices: int) -> Graph:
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
    pairs.data &= inner[pairs.row] | inner[pairs.col]
    pairs.eliminate_zeros()
    return graph_of(pairs.tocsr())


@kernel
def find_stale(bvh: SweptBvh, end: np.ndarray, fitted: Fitted) -> int:
    """Choose the leaves to refit, with a vertex that has used up its allowance, and return how many vertices have."""
    moved, count = fitted.moved, 0
    for vertex in range(len(end)):
        offset = vec_at(end, vertex) - vec_at(fitted.end, vertex)
        moved[vertex] = not dot(offset, offset) <= fitted.allowance[vertex] ** 2
        if moved[vertex]:
            put(fitted.end, vertex, vec_at(end, vertex))
            count += 1
    for node in range(len(bvh.stale)):
        bvh.stale[node] = 0
    for index in range(len(bvh.leaves)):
        bvh.stale[index >> 3] |= _has_any(view(bvh.leaves, index), moved) << (index & 7)
    return count


@inline
def _has_any(leaf: Any, marks: np.ndarray) -> bool:
    return bits((gather(marks, leaf.a) | gather(marks, leaf.b) | gather(marks, leaf.c)) != 0) != 0


@inline
def is_stale(bvh: SweptBvh, leaf: int) -> bool:
    return bvh.stale[leaf >> 3] >> (leaf & 7) & 1 != 0


@kernel
def refit_leaves(
    bvh: SweptBvh, start: np.ndarray, end: np.ndarray, drift: np.ndarray, reach: float, span: Span
) -> None:
    """Fit the stale leaves, so that the boxes of two within `reach` overlap.

    `drift` is motion that the whole mesh shares. It brings nothing closer, so it is left out.
    """
    shared = vec(drift[0], drift[1], drift[2])
    for index in range(span[0], span[1]):
        if not is_stale(bvh, index):
            continue
        leaf, whole = view(bvh.leaves, index), view(bvh.cylinders, index)
        a0, b0, c0 = gather(start, leaf.a), gather(start, leaf.b), gather(start, leaf.c)
        a1, b1, c1 = gather(end, leaf.a) - shared, gather(end, leaf.b) - shared, gather(end, leaf.c) - shared
        leaf.a0, leaf.b0, leaf.c0, leaf.a1, leaf.b1, leaf.c1 = a0, b0, c0, a1, b1, c1
        low0, high0 = minimum(minimum(a0, b0), c0), maximum(maximum(a0, b0), c0)
        low1, high1 = minimum(minimum(a1, b1), c1), maximum(maximum(a1, b1), c1)
        leaf.low, leaf.high = minimum(low0, low1), maximum(high0, high1)
        set_box(bvh.boxes.leaves, index, lowest(leaf.low) - reach / 2, highest(leaf.high) + reach / 2)
        for place in range(bvh.first_vertices[index], bvh.first_vertices[index + 1]):
            owned = view(bvh.vertices, place)
            owned.start, owned.end = gather(start, owned.vertex), gather(end, owned.vertex) - shared

        before, after = unit(cross(b0 - a0, c0 - a0)), unit(cross(b1 - a1, c1 - a1))
        leaf.axis, leaf.centre0, leaf.centre1 = before, (a0 + b0 + c0) * (1 / 3), (a1 + b1 + c1) * (1 / 3)
        leaf.radius, leaf.height0, leaf.height1 = _extents(leaf, leaf)
        leaf.ball = sqrt(leaf.radius * leaf.radius + leaf.height1 * leaf.height1)
        axis = unit(lowest(before) + highest(before))
        whole.axis, whole.centre0, whole.centre1 = axis, total(leaf.centre0) / WIDTH, total(leaf.centre1) / WIDTH
        radius, height0, height1 = _extents(leaf, whole)
        whole.radius, whole.height0, whole.height1 = highest(radius), highest(height0), highest(height1)
        put(bvh.axis, index, axis)
        bvh.spread[index] = sqrt(highest(maximum(dot(before - axis, before - axis), dot(after - axis, after - axis))))

        # A triangle's normal is a quadratic curve in time, which stays within the hull of these three.
        between = cross(b0 - a0, c1 - a1) + cross(b1 - a1, c0 - a0)
        for corner in (leaf.a, leaf.b, leaf.c):
            normal = gather(bvh.normals, corner)
            smooth = (minimum(dot(before, normal), dot(after, normal)) > CREASED) & (dot(between, normal) > 0)
            creased = bits(~smooth)
            while creased:
                bvh.creased[lane(corner, first_bit(creased))] = 1
                creased &= creased - 1


@kernel
def spread_creases(bvh: SweptBvh) -> None:
    for index in range(len(bvh.leaves)):
        if is_stale(bvh, index) and _has_any(view(bvh.leaves, index), bvh.creased):
            bvh.spread[index] = np.inf


@inline
def _extents(leaf: Any, cylinder: Any) -> tuple[Floats, Floats, Floats]:
    """The radius and the two heights that a cylinder needs, to hold each of a leaf's triangles."""
    wide0, height0 = _extent(leaf.a0, leaf.b0, leaf.c0, cylinder.centre0, cylinder.axis)
    wide1, height1 = _extent(leaf.a1, leaf.b1, leaf.c1, cylinder.centre1, cylinder.axis)
    return sqrt(maximum(wide0, wide1)), height0, height1


@inline
def _extent(a: Vecs, b: Vecs, c: Vecs, centre: Vecs, axis: Vecs) -> tuple[Floats, Floats]:
    a, b, c = a - centre, b - centre, c - centre
    up_a, up_b, up_c = dot(a, axis), dot(b, axis), dot(c, axis)
    wide = maximum(maximum(dot(a, a) - up_a * up_a, dot(b, b) - up_b * up_b), dot(c, c) - up_c * up_c)
    return wide, maximum(maximum(absolute(up_a), absolute(up_b)), absolute(up_c))


@inline
def cylinder_of(record: Any) -> Cylinder:
    return Cylinder(record.axis, record.centre0, record.centre1, record.radius, record.height0, record.height1)


@inline
def one_cylinder(leaf: Any, row: int) -> Cylinder:
    return Cylinder(
        lane(leaf.axis, row),
        lane(leaf.centre0, row),
        lane(leaf.centre1, row),
        lane(leaf.radius, row),
        lane(leaf.height0, row),
        lane(leaf.height1, row),
    )


@inline
def clear_of(cylinder: Cylinder, start: Vecs, end: Vecs, reach: float) -> tuple[Mask, Mask]:
    """Whether a point stays above a cylinder, and whether it stays below, to end further from it than `reach`."""
    first, last = dot(start - cylinder.centre0, cylinder.axis), dot(end - cylinder.centre1, cylinder.axis)
    far = cylinder.height1 + reach
    return (first > cylinder.height0) & (last > far), (first < -cylinder.height0) & (last < -far)


@inline
def passes_over(cylinder: Cylinder, start: Vecs, end: Vecs, reach: Floats) -> Mask:
    """Whether a point comes within `reach` of a cylinder, as seen along its axis."""
    offset, motion = start - cylinder.centre0, end - cylinder.centre1
    motion -= offset
    offset -= cylinder.axis * dot(offset, cylinder.axis)
    motion -= cylinder.axis * dot(motion, cylinder.axis)
    offset += motion * clamp(-dot(offset, motion) / (dot(motion, motion) + 1e-12), 0, 1)
    return dot(offset, offset) < (cylinder.radius + reach) * (cylinder.radius + reach)


@inline
def comes_near(cylinder: Cylinder, start: Vecs, end: Vecs, along: Floats, across: Floats) -> Mask:
    """Whether a point may touch a cylinder, or end the step within these reaches of it, along and across its axis."""
    above, below = clear_of(cylinder, start, end, along)
    return passes_over(cylinder, start, end, across) & ~(above | below)
