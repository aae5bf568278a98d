"""A body's skin, as kernels take it: its rest shape, its BVH and its present pose."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from solver.collision.triangle_bvh import FACING_WEIGHT, TriangleBvh, triangle_bvh
from solver.geometry.graph import Graph, graph_of, mesh_adjacency
from solver.geometry.measures import area_vectors, length, unit
from solver.geometry.simd_normals import fill_normals
from solver.geometry.spatial_order import spatial_order
from solver.geometry.topology import side_pairs, sides
from solver.kernels.jit import indices, zeros
from solver.kernels.simd import WIDTH, as_vectors, layout

# Eight vertices within a few centimetres of one, and their inverse squared distances at rest.
STRAIN_SAMPLES = layout(vertex="ints", per_square="floats")
NEAR_RANKS, FAR_RANKS = [2, 5, 9], [2, 3, 4, 5, 6]
# The edge from a to b, its two triangles, and the cosine between their normals under which it is a crease.
HINGE = layout(a="int", b="int", first="int", second="int", sharpest="float")


class RestSurface(NamedTuple):
    rest: np.ndarray
    rest_normals: np.ndarray
    ring: Graph  # each vertex's neighbours
    in_order: np.ndarray  # the vertices, in whole packs of eight that are near each other
    hinges: np.ndarray  # HINGE
    strain_samples: np.ndarray  # STRAIN_SAMPLES


class PosedSurface(NamedTuple):
    """The displaced skin, and what the last self-intersection query found on it."""

    points: np.ndarray
    normals: np.ndarray
    winding: np.ndarray  # just outside each vertex: positive where it is buried, negative where the skin is inside out
    folded: np.ndarray  # True beside a crossing of skin that is near at rest
    touching: np.ndarray  # True where a contact is closed


class BodySurface(NamedTuple):
    shape: RestSurface
    bvh: TriangleBvh
    posed: PosedSurface


def body_surface(points: np.ndarray, triangles: np.ndarray) -> BodySurface:
    bvh = triangle_bvh(points, triangles)
    triangles, rest = bvh.triangles, as_vectors(points)
    normals = zeros(rest.shape)
    fill_normals(rest, triangles, normals)

    in_order = spatial_order(np.column_stack([points, FACING_WEIGHT * normals[: len(points), :3]]))
    in_order = indices(np.pad(in_order, (0, -len(points) % WIDTH), "edge"))

    mine, theirs = side_pairs(triangles).T
    faces = unit(area_vectors(points, triangles))
    hinges = zeros(len(mine), HINGE)
    hinges["a"], hinges["b"] = sides(triangles)[mine].T
    hinges["first"], hinges["second"] = mine // 3, theirs // 3
    hinges["sharpest"] = np.minimum((faces[mine // 3] * faces[theirs // 3]).sum(axis=1) - 0.4, 0)

    strain_samples = zeros(len(points), STRAIN_SAMPLES)
    strain_samples["vertex"] = samples = _samples_around(points, in_order[::WIDTH])
    strain_samples["per_square"] = 1 / (length(points.take(samples, axis=0) - points[:, None]) ** 2 + 1e-12)

    ring = graph_of(mesh_adjacency(triangles, len(points)))
    return unposed(RestSurface(rest, normals, ring, in_order, hinges, strain_samples), bvh)


def unposed(shape: RestSurface, bvh: TriangleBvh) -> BodySurface:
    vertices, (points, normals) = len(shape.strain_samples), zeros((2, *shape.rest.shape))
    return BodySurface(shape, bvh, PosedSurface(points, normals, zeros(vertices, np.int8), *zeros((2, vertices), bool)))


def _samples_around(points: np.ndarray, thinned: np.ndarray) -> np.ndarray:
    """(vertices, 8): some of the nearest vertices to each, and some of the nearest of a `thinned` eighth of them."""
    near = cKDTree(points).query(points, np.minimum(NEAR_RANKS, len(points)))[1]
    far = cKDTree(points[thinned]).query(points, np.minimum(FAR_RANKS, len(thinned)))[1]
    return np.hstack([near, thinned[far]])
