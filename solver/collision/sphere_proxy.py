"""A sphere proxy: a few hundred spheres that fill a body and follow its skin, and are cheap to collide."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from solver.geometry import measures
from solver.geometry.graph import mesh_adjacency
from solver.geometry.measures import length, translated, vertex_areas
from solver.geometry.vertex_weights import VertexWeights, vertex_weights, weighted_point
from solver.kernels.jit import kernel, single, zeros
from solver.kernels.simd import WIDTH, as_vectors
from solver.kernels.simd.geometry import dot
from solver.kernels.simd.lanes import quad, sqrt
from solver.kernels.simd.memory import put, vec_at

SMALLEST, WIDEST = 0.008, 0.25  # m, in radius and across
FIT = 0.007  # m: skin this near to a sphere, plus a twentieth of its radius, needs no other
MOST_SPHERES = 256
MOST_TRIED = 20_000  # vertices; the time to fit a sphere at each grows faster than their number
SMOOTHING_PASSES = 6


class SphereProxy(NamedTuple):
    centres: np.ndarray  # at rest
    radii: np.ndarray
    matrix: sparse.csr_array  # (spheres, vertices), which give the centres
    weights: VertexWeights  # the same, for kernels
    shares: sparse.csr_array  # (vertices, spheres): how far each vertex moves with each sphere
    volumes: np.ndarray  # m³ that each vertex stands for


def fit_spheres(
    points: np.ndarray, triangles: np.ndarray, normals: np.ndarray, *, widest: float = WIDEST, multiple: int = WIDTH
) -> SphereProxy:
    """Fill a closed mesh with spheres. Their count is cut to a `multiple`, which by default makes whole packs."""
    near = cKDTree(points, leafsize=32, balanced_tree=False)
    tried, all_radii = np.sort(np.random.default_rng(0).permutation(len(points))[:MOST_TRIED]), np.zeros(len(points))
    all_radii[tried] = _inscribed_radii(points[tried], normals[tried], widest / 2)
    all_centres = points - normals * all_radii[:, None]
    chosen: list[int] = []
    covered, around = all_radii < SMALLEST, []
    for vertex in np.argsort(-all_radii, kind="stable"):
        if covered[vertex] or len(chosen) == MOST_SPHERES:
            continue
        centre, radius = all_centres[vertex], all_radii[vertex]
        skin = np.array(near.query_ball_point(centre, 1.25 * radius + 0.012, return_sorted=True))
        distances = length(offsets := points.take(skin, axis=0) - centre)
        own = measures.dot(offsets, normals.take(skin, axis=0)) > 0.3 * distances  # not that of a limb nearby
        covered[skin[own & (distances < 1.05 * radius + FIT)]] = True
        if own.sum() >= 4:
            chosen.append(vertex)
            around.append(skin[own])

    kept = len(chosen) // multiple * multiple  # the last are the smallest
    chosen, around = chosen[:kept], around[:kept]
    centres, radii = all_centres[chosen], all_radii[chosen]
    sphere = np.repeat(np.arange(len(chosen)), [len(skin) for skin in around])
    vertex = np.concatenate([np.empty(0, int), *around])
    offsets, areas = (points[vertex] - centres[sphere]) / radii[sphere, None], vertex_areas(points, triangles) + 1e-12
    weights = _affine_weights(sphere, offsets, areas[vertex])
    matrix = sparse.csr_array((weights, (sphere, vertex)), (len(radii), len(points)))
    nearness = sparse.csr_array((radii[sphere] / length(offsets) ** 8, (vertex, sphere)), (len(points), len(radii)))
    shares = _spread(nearness, triangles)
    return SphereProxy(centres, radii, matrix, vertex_weights(matrix), shares, areas * (shares @ radii) / 2)


def _inscribed_radii(points: np.ndarray, normals: np.ndarray, most: float) -> np.ndarray:
    """The radius of the largest sphere inside the skin at each vertex, by shrinking (Ma, Bae and Choi 2012)."""
    near = cKDTree(points, leafsize=32, balanced_tree=False)
    radii, shrinking = np.full(len(points), most), np.arange(len(points))
    while len(shrinking):
        centres = points[shrinking] - normals[shrinking] * radii[shrinking, None]
        distance, nearest = near.query(centres, eps=0.01)
        chord = points[shrinking] - points[nearest]
        too_big = distance < 0.98 * radii[shrinking] - 0.001  # a little roughness does not shrink it
        shrinking, chord = shrinking[too_big], chord[too_big]
        depth = np.maximum((chord * normals[shrinking]).sum(axis=1), 1e-12)  # a sheet's rim may have no normal
        radii[shrinking] = (chord * chord).sum(axis=1) / (2 * depth)
    return radii


def _affine_weights(sphere: np.ndarray, offsets: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The evenest weights that give each centre from the offsets around it, in any affine motion."""
    basis = np.column_stack([np.ones(len(sphere)), offsets])
    starts = np.flatnonzero(np.diff(sphere, prepend=-1))
    blocks = zip(np.split(basis, starts)[1:], np.split(areas, starts)[1:], strict=True)
    moments = np.array([rows.T * shares @ rows for rows, shares in blocks]).reshape(-1, 4, 4)
    moments += moments[:, :1, :1] * np.diag([0, 1e-5, 1e-5, 1e-5])
    return areas * (basis * np.linalg.inv(moments)[sphere, 0]).sum(axis=1)


def _spread(nearness: sparse.csr_array, triangles: np.ndarray) -> sparse.csr_array:
    """Smooth along the skin, which also reaches the vertices that no sphere is near, and sum to one."""
    links = mesh_adjacency(triangles, nearness.shape[0]) + sparse.eye_array(nearness.shape[0])
    shares = nearness
    for _ in range(SMOOTHING_PASSES):
        shares = links @ _by_rows(shares)
        shares.data[shares.data < 0.01 * np.repeat(shares.sum(axis=1), np.diff(shares.indptr))] = 0
        shares.eliminate_zeros()
    return _by_rows(shares)


def _by_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    sums = np.repeat(np.maximum(matrix.sum(axis=1), 1e-30), np.diff(matrix.indptr))
    return sparse.csr_array((matrix.data / sums, matrix.indices, matrix.indptr), matrix.shape)


def posed_spheres(spheres: SphereProxy, points: np.ndarray) -> np.ndarray:
    """(spheres, 4): centres and radii on a pose, about its first vertex. Spheres shrink to fit the skin."""
    result = zeros((len(spheres.radii), 4))
    _pose(spheres.weights, as_vectors(translated(points, -points[0])), result)
    np.minimum(result[:, 3], spheres.radii, out=result[:, 3])
    return result


@kernel
def _pose(weights: VertexWeights, points: np.ndarray, spheres: np.ndarray) -> None:
    for sphere in range(len(spheres)):
        centre, least = weighted_point(weights, points, sphere), single(np.inf)
        for link in range(weights.vertices.start[sphere], weights.vertices.start[sphere + 1]):
            offset = vec_at(points, weights.vertices.neighbour[link]) - centre
            least = min(least, dot(offset, offset))
        put(spheres, sphere, quad(centre.x, centre.y, centre.z, sqrt(least)))
