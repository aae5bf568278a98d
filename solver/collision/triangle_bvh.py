"""The BVH of a mesh's triangles, with the normal cones that the broad phase culls by."""

from typing import Any, NamedTuple

import numpy as np

from solver.collision.bvh import Bvh, empty_bvh, refit_above_leaves, set_box
from solver.geometry import measures
from solver.geometry.measures import area_vectors
from solver.geometry.spatial_order import spatial_order
from solver.geometry.topology import edge_keys, sides, vertex_components
from solver.kernels.jit import indices, inline, kernel, single, zeros
from solver.kernels.simd import WIDTH, Ints, Mask, Vec, Vecs, layout, packed, packs
from solver.kernels.simd.geometry import cross, dot, unit
from solver.kernels.simd.lanes import highest, lane, lowest, maximum, minimum, sqrt
from solver.kernels.simd.memory import gather, prefetch, put, view
from solver.kernels.thread_pool import Span

LEAF = layout(a="ints", b="ints", c="ints", low="vecs", high="vecs", normal="vecs", centre="vecs")
FACING_WEIGHT = 0.02  # m: sorts triangles that face apart into different leaves, however near they are


class TriangleBvh(NamedTuple):
    triangles: np.ndarray  # (m, 3) in the BVH's order, by which all queries number them
    original: np.ndarray  # each one's number in the mesh
    leaves: np.ndarray  # LEAF
    boxes: Bvh
    axis: np.ndarray  # a leaf's normals all lie within the distance `spread` of this unit vector
    spread: np.ndarray
    found: np.ndarray  # scratch space for the leaves that a search finds


def triangle_bvh(points: np.ndarray, triangles: np.ndarray) -> TriangleBvh:
    order = triangle_order(points, triangles)
    triangles = triangles[order]
    count = packs(len(triangles))
    return TriangleBvh(
        triangles=indices(triangles),
        original=indices(order),
        leaves=packed(LEAF, a=triangles[:, 0], b=triangles[:, 1], c=triangles[:, 2]),
        boxes=empty_bvh(count),
        axis=zeros((WIDTH * packs(count), 4)),
        spread=zeros(WIDTH * packs(count)),
        found=zeros(count, np.int32),
    )


def twin_of(bvh: TriangleBvh) -> TriangleBvh:
    """A BVH of the same triangles in the same order, to fit to another pose."""
    leaves = zeros(len(bvh.leaves), LEAF)
    leaves.view(np.uint8)[:] = bvh.leaves.view(np.uint8)
    return bvh._replace(
        leaves=leaves,
        found=zeros(len(leaves), np.int32),
        boxes=empty_bvh(len(leaves)),
        axis=zeros(bvh.axis.shape),
        spread=zeros(bvh.spread.shape),
    )


def triangle_order(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    normals = measures.unit(area_vectors(points, triangles))
    centres = points.take(triangles.T, axis=0).mean(axis=0) - points[0]
    return spatial_order(np.hstack([centres, FACING_WEIGHT * normals]), vertex_components(triangles)[triangles[:, 0]])


def owned_sides(triangles: np.ndarray) -> np.ndarray:
    """As bits, each triangle's sides that no earlier triangle has."""
    keys = edge_keys(*sides(triangles).T)
    first, order = np.zeros(len(keys), int), np.argsort(keys)  # a stable sort takes four times as long
    first[np.minimum.reduceat(order, np.flatnonzero(np.diff(keys[order], prepend=-1)))] = 1
    return first.reshape(-1, 3) @ [1, 2, 4]


@kernel
def refit_leaves(bvh: TriangleBvh, points: np.ndarray, reach: float, span: Span) -> None:
    """Fit leaves to their triangles, so that any two within `reach` overlap in them."""
    margin = single(reach / 2)
    for index in range(span[0], span[1]):
        prefetch(bvh.leaves, index + 3)
        leaf = view(bvh.leaves, index)
        a, b, c = points_at(points, (leaf.a, leaf.b, leaf.c))
        leaf.low, leaf.high = minimum(minimum(a, b), c) - margin, maximum(maximum(a, b), c) + margin
        leaf.centre = (a + b + c) * (1 / 3)
        set_box(bvh.boxes.leaves, index, lowest(leaf.low), highest(leaf.high))

        normal = unit(cross(b - a, c - a))
        axis = unit(lowest(normal) + highest(normal))
        leaf.normal = normal
        put(bvh.axis, index, axis)
        bvh.spread[index] = sqrt(highest(dot(normal - axis, normal - axis)))


@kernel
def refit_above(boxes: Bvh) -> None:
    refit_above_leaves(boxes)


def refit_still(bvh: TriangleBvh, points: np.ndarray, reach: float = 0.0) -> None:
    reach += 1e-6  # a box with no thickness would overlap nothing
    refit_leaves(bvh, points, reach, (0, len(bvh.leaves)))
    refit_above(bvh.boxes)


@inline
def normal_of(bvh: TriangleBvh, triangle: int) -> Vec:
    return lane(view(bvh.leaves, triangle >> 3).normal, triangle)


@inline
def has_corner(leaf: Any, vertex: int) -> Mask:
    return (leaf.a == vertex) | (leaf.b == vertex) | (leaf.c == vertex)


@inline
def corners_at(triangles: np.ndarray, triangle: int) -> tuple[int, int, int]:
    return triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]


@inline
def corners_of(triangles: np.ndarray, which: Ints) -> tuple[Ints, Ints, Ints]:
    return gather(triangles, 3 * which), gather(triangles, 3 * which + 1), gather(triangles, 3 * which + 2)


@inline
def points_at(points: np.ndarray, corners: tuple[Ints, Ints, Ints]) -> tuple[Vecs, Vecs, Vecs]:
    return gather(points, corners[0]), gather(points, corners[1]), gather(points, corners[2])
