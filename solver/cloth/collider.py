"""The body as the cloth sees it: a closed mesh that moves in straight lines through a frame."""

from typing import NamedTuple

import numpy as np

from solver.collision.tree import Tree, empty_tree, spatial_order
from solver.collision.triangle_tree import FACING_WEIGHT
from solver.kernel import indices, kernel, zeros
from solver.mesh import across, vertex_normals
from solver.simd import WIDTH, as_vectors, lerp, packs, put, vec_at


class Pose(NamedTuple):
    points: np.ndarray
    normals: np.ndarray


class Skin(NamedTuple):
    """The body during one step."""

    start: Pose
    end: Pose
    rest: np.ndarray
    triangles: np.ndarray
    across: np.ndarray  # (triangles, 3)
    triangle_at: np.ndarray  # one for each vertex
    tree: Tree  # of the vertices: leaf n is rows 8n to 8n + 7
    found: np.ndarray  # leaves, for a search to fill


class Collider:
    def __init__(self, rest: np.ndarray, triangles: np.ndarray) -> None:
        vectors, used = as_vectors(rest), np.unique(triangles)
        normals = zeros(vectors.shape)
        vertex_normals(vectors, indices(triangles), normals)
        order = used[spatial_order(np.hstack([rest[used], 1.5 * FACING_WEIGHT * normals[used, :3]]))]
        row = np.zeros(len(rest), int)
        row[order] = np.arange(len(order))
        self._order = np.pad(order, (0, -len(order) % WIDTH), mode="edge")
        triangles = row[triangles]
        triangles = triangles[np.argsort(triangles.min(axis=1), kind="stable")]
        triangle_at = np.zeros(len(order), int)
        triangle_at[triangles] = np.arange(len(triangles))[:, None]
        self._first, self._last, start, end = (Pose(*zeros((2, len(self._order), 4))) for _ in range(4))
        self.skin = Skin(
            start=start,
            end=end,
            rest=as_vectors(rest[self._order]),
            triangles=indices(triangles),
            across=indices(across(triangles)),
            triangle_at=indices(triangle_at[row[self._order]]),
            tree=empty_tree(packs(len(order))),
            found=zeros(packs(len(order)), np.int32),
        )

    def begin_frame(self, first: np.ndarray, last: np.ndarray) -> None:
        for pose, points in ((self._first, first), (self._last, last)):
            pose.points[:, :3] = points.take(self._order, axis=0)
            vertex_normals(pose.points, self.skin.triangles, pose.normals)

    def begin_step(self, start: float, end: float) -> None:
        """Pose the skin at these two shares of the frame."""
        _between(self._first, self._last, start, self.skin.start)
        _between(self._first, self._last, end, self.skin.end)


@kernel
def _between(first: Pose, last: Pose, share: float, pose: Pose) -> None:
    for row in range(len(pose.points)):
        put(pose.points, row, lerp(vec_at(first.points, row), vec_at(last.points, row), share))
        put(pose.normals, row, lerp(vec_at(first.normals, row), vec_at(last.normals, row), share))
