"""A mesh collider, such as the body: a closed mesh whose vertices move in straight lines through a frame.

Contacts are at the cloth's vertices, and are found by searching the body's vertices. So the body's long edges are
split, and its spikes, which would come through between the cloth's vertices, are padded.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from solver.collision.bvh import Bvh, empty_bvh
from solver.collision.hole_caps import leave_out
from solver.collision.kd_tree import build_kd_tree
from solver.collision.triangle_bvh import FACING_WEIGHT
from solver.geometry.long_edges import split_long_edges
from solver.geometry.measures import area_vectors, length
from solver.geometry.simd_normals import fast_vertex_normals, fill_normals
from solver.geometry.spatial_order import spatial_order
from solver.geometry.topology import sides, triangle_neighbours, vertex_components
from solver.geometry.vertex_weights import apply_weights, vertex_weights
from solver.kernels.jit import indices, kernel, zeros
from solver.kernels.simd import WIDTH, as_vectors, packs
from solver.kernels.simd.geometry import lerp
from solver.kernels.simd.memory import put, vec_at

LONGEST_EDGE = 0.05  # m, unless that would make more than MOST_TRIANGLES
MOST_TRIANGLES = 40_000
PIECES_APART = 20.0  # m
UNPADDED = 0.001  # m that skin may rise between the cloth's vertices
PADDING_SLOPE = 0.4  # contact planes do not tilt with the padding, so cloth would chatter on a steep step in it


class ColliderPose(NamedTuple):
    points: np.ndarray
    normals: np.ndarray


class ColliderMesh(NamedTuple):
    """The collider during one step, as kernels take it."""

    start: ColliderPose
    end: ColliderPose
    rest: np.ndarray  # with separate pieces set far apart
    triangles: np.ndarray
    across: np.ndarray  # (triangles, 3)
    triangle_at: np.ndarray  # one for each vertex
    slack: np.ndarray  # m by which each leaf's triangles may reach beyond the usual
    padding: np.ndarray  # m of extra clearance at each vertex
    discs: np.ndarray  # the squared radius of the skin that each vertex stands for
    spheres: np.ndarray  # around each leaf's discs at the start: the centre, then the radius
    bvh: Bvh  # of the vertices: leaf n is rows 8n to 8n + 7
    found: np.ndarray  # scratch space for the leaves that a search finds


class MeshCollider:
    def __init__(self, rest: np.ndarray, triangles: np.ndarray, ignored: np.ndarray, padded: float = 0.0) -> None:
        """Spikes get the padding that points `padded` metres to each side of them need, for a chord to clear them."""
        closing, triangles = leave_out(len(rest), triangles, ignored)
        rest = closing @ rest
        longest = max(LONGEST_EDGE, np.sqrt(8 * length(area_vectors(rest, triangles)).sum() / MOST_TRIANGLES))
        weights, triangles = split_long_edges(rest, triangles, longest)
        rest, used = weights @ rest, np.unique(triangles)
        normals = fast_vertex_normals(rest, triangles)
        order = used[spatial_order(np.hstack([rest[used], 1.5 * FACING_WEIGHT * normals[used]]))]
        row = np.zeros(len(rest), int)
        row[order] = np.arange(len(order))
        order = np.pad(order, (0, -len(order) % WIDTH), mode="edge")
        weights = sparse.csr_array(weights[order] @ closing if len(ignored) else weights[order])
        self._weights = vertex_weights(weights)
        padding = _padding(rest, normals, triangles, padded)[order] if padded else np.zeros(len(order))

        shifts = PIECES_APART * vertex_components(triangles)[order]
        tails, heads = sides(triangles).T
        slack = np.zeros(len(rest))
        lengths = length(rest[tails] - rest[heads])
        np.maximum.at(slack, tails, (lengths - 0.02) / 2)
        discs = 0.6 * np.bincount(tails, lengths, len(rest)) / np.maximum(np.bincount(tails, minlength=len(rest)), 1)
        triangles = row[triangles]
        triangles = triangles[np.argsort(triangles.min(axis=1), kind="stable")]
        triangle_at = np.zeros(len(order), int)
        triangle_at[triangles] = np.arange(len(triangles))[:, None]
        self.rest = rest[order]
        self.first, self.last, start, end = (ColliderPose(*zeros((2, len(order), 4))) for _ in range(4))
        self.skin = ColliderMesh(
            start=start,
            end=end,
            rest=as_vectors(rest[order] + shifts[:, None]),
            triangles=indices(triangles),
            across=indices(triangle_neighbours(triangles)),
            triangle_at=indices(triangle_at[row[order]]),
            slack=slack[order].reshape(-1, WIDTH).max(axis=1).astype(np.float32),
            padding=padding.astype(np.float32),
            discs=(discs[order] ** 2).astype(np.float32),
            spheres=zeros((packs(len(order)), 4)),
            bvh=empty_bvh(packs(len(order))),
            found=zeros(packs(len(order)), np.int32),
        )

    def begin_frame(self, first: np.ndarray, last: np.ndarray) -> None:
        for pose, points in ((self.first, first), (self.last, last)):
            apply_weights(self._weights, as_vectors(points), pose.points)
            fill_normals(pose.points, self.skin.triangles, pose.normals)

    def begin_step(self, start: float, end: float) -> None:
        """Pose the skin at these two fractions of the frame."""
        _between(self.first, self.last, start, self.skin.start)
        _between(self.first, self.last, end, self.skin.end)


def _padding(points: np.ndarray, normals: np.ndarray, triangles: np.ndarray, reach: float) -> np.ndarray:
    """The padding that each vertex needs, for a cloth triangle with its corners `reach` from a spike to clear it."""
    tails, heads = sides(triangles).T
    chords = points[tails] - points[heads]
    lengths = length(chords) + 1e-9
    drops = (chords * normals[tails]).sum(axis=1) * np.minimum(reach / lengths, 1)
    padding = np.bincount(tails, drops, len(points)) / np.maximum(np.bincount(tails, minlength=len(points)), 1)
    near, far = build_kd_tree(points).query_pairs(reach, output_type="ndarray").T
    tip, foot = np.concatenate([near, far]), np.concatenate([far, near])
    alike = (normals[tip] * normals[foot]).sum(axis=1) > 0
    np.maximum.at(padding, foot[alike], ((points[tip] - points[foot]) * normals[tip]).sum(axis=1)[alike])
    padding = np.maximum(padding - UNPADDED, 0)
    while (is_steep := (least := padding[tails] - PADDING_SLOPE * lengths) > padding[heads] + 1e-5).any():
        np.maximum.at(padding, heads[is_steep], least[is_steep])
    return padding


@kernel
def _between(first: ColliderPose, last: ColliderPose, share: float, pose: ColliderPose) -> None:
    for row in range(len(pose.points)):
        put(pose.normals, row, lerp(vec_at(first.normals, row), vec_at(last.normals, row), share))
        put(pose.points, row, lerp(vec_at(first.points, row), vec_at(last.points, row), share))
