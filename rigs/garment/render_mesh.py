"""The mesh that is cached: it is wrap-deformed by the sim mesh, and may be subdivided and given a thickness."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

import solver
from rigs.formats.contents.look import Look
from rigs.formats.contents.mesh import SourceMesh, rewound
from rigs.geometry.weld import triangulate
from rigs.limits import check_limit
from solver.geometry.measures import length, vertex_normals
from solver.geometry.subdivision import subdivide, subdivide_linearly
from solver.geometry.topology import edge_keys, neighbouring_corners

MAX_CAGE_EDGE = 0.025  # m: a cage with longer edges is smoothed, or its facets would show in what it drives


@dataclass(frozen=True, eq=False)
class RenderMesh:
    source: SourceMesh
    follow: Callable[[np.ndarray], np.ndarray]  # from the sim's points to its own

    def subdivided(self, scheme: str) -> "RenderMesh":
        """One level of Loop or Catmull-Clark subdivision. UVs stay linear."""
        mesh, sides = self.source, 3 if scheme == "loop" else 4
        check_limit(mesh.path, "vertices", 4 * len(mesh.points))
        counts, order = mesh.counts, np.arange(len(mesh.corners))
        if scheme == "loop" and counts.max() > 3:
            order = triangulate(mesh.points, counts, mesh.corners).ravel()
            counts = np.full(len(order) // 3, 3)

        def at_new_corners(values: np.ndarray) -> np.ndarray:
            return subdivide_linearly(counts, values[order], scheme)

        def finer_look(look: Look) -> Look:
            return look.resampled(
                np.rint(at_new_corners(_polygon_at(mesh)[:, None])[::sides, 0]).astype(int), at_new_corners
            )

        matrix, corners = subdivide(len(mesh.points), counts, mesh.corners[order], scheme)
        uvs = None if mesh.uvs is None else at_new_corners(mesh.uvs)
        finer = SourceMesh(mesh.path, matrix @ mesh.points, np.full(len(corners) // sides, sides), corners, uvs)
        finer = replace(finer, space=mesh.space, look=mesh.look_after(finer_look))
        return RenderMesh(finer, lambda points: matrix @ self.follow(points))

    def thickened(self, thickness: float) -> "RenderMesh":
        """An outer surface and a lining, each offset by half the thickness, and a rim. The lining's vertices follow."""
        mesh, count = self.source, len(self.source.points)
        triangles = mesh.corners[triangulate(mesh.points, mesh.counts, mesh.corners)]
        after = neighbouring_corners(mesh.counts)[0]
        keys = edge_keys(mesh.corners, mesh.corners[after])
        _, edge, sharing = np.unique(keys, return_inverse=True, return_counts=True)
        rim = np.flatnonzero(sharing[edge] == 1)
        rim_quads = np.column_stack([after[rim], rim, rim, after[rim]]).ravel()
        old = np.r_[np.arange(len(edge)), rewound(mesh.counts), rim_quads]
        is_lining = np.r_[np.zeros_like(edge), np.ones_like(edge), np.tile([0, 0, 1, 1], len(rim))]

        def both_sides(points: np.ndarray) -> np.ndarray:
            half = thickness / 2 * vertex_normals(points, triangles)
            return np.vstack([points + half, points - half])

        counts, uvs = np.r_[mesh.counts, mesh.counts, np.full(len(rim), 4)], None if mesh.uvs is None else mesh.uvs[old]
        shell = SourceMesh(mesh.path, both_sides(mesh.points), counts, mesh.corners[old] + count * is_lining, uvs)
        polygons = _polygon_at(mesh)[old[np.cumsum(counts) - 1]]
        look = mesh.look_after(lambda look: look.resampled(polygons, lambda values: values[old]))
        return RenderMesh(replace(shell, space=mesh.space, look=look), lambda points: both_sides(self.follow(points)))


def _polygon_at(mesh: SourceMesh) -> np.ndarray:
    """Each corner's polygon."""
    return np.repeat(np.arange(len(mesh.counts)), mesh.counts)


def wrapped(detail: SourceMesh, points: np.ndarray, triangles: np.ndarray, scale: float = 1.0) -> RenderMesh:
    """`detail`, wrap-deformed by a mesh that lies on it or is a cage around it, and is at `points` at rest.

    `scale` is how much larger that mesh will be than it is at `points`.
    """
    cage = RenderMesh(SourceMesh(detail.path, points, np.full(len(triangles), 3), triangles.ravel()), lambda each: each)
    for _ in range(3):
        a, b, _ = cage.source.corners.reshape(-1, 3).T
        if np.median(length(cage.source.points[a] - cage.source.points[b])) > MAX_CAGE_EDGE:
            cage = cage.subdivided("loop")
    binding = solver.SkinBinding(scale * detail.points, scale * cage.source.points, cage.source.corners.reshape(-1, 3))
    return RenderMesh(detail, lambda points: binding.follow(cage.follow(points)))
