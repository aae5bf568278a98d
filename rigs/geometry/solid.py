"""What any of a mesh's open, overlapping pieces encloses."""

import numpy as np

from solver.collision.surface import Surface
from solver.geometry import measures, topology


class Solid:
    """Each hole has a fan of triangles, and each piece is wound outward."""

    def __init__(self, points: np.ndarray, triangles: np.ndarray) -> None:
        piece, (tails, heads) = topology.triangle_components(triangles), topology.half_edges(triangles)
        twin, _ = topology.twins(triangles)
        rim = np.flatnonzero((twin < 0) | (tails == tails[twin]))
        nodes, ends = np.unique(piece[rim // 3] * len(points) + np.array([tails[rim], heads[rim]]), return_inverse=True)
        ends = ends.reshape(2, -1)
        holes, self._hole = np.unique(topology.components(len(nodes), *ends)[ends[0]], return_inverse=True)
        self._rim, self._holes = tails[rim], len(holes)
        fans = np.column_stack([heads[rim], tails[rim], len(points) + self._hole])
        points, triangles, piece = self.closed(points), np.vstack([triangles, fans]), np.r_[piece, piece[rim // 3]]
        inside_out = np.bincount(piece, measures.cone_volumes(points, triangles))[piece] < 0
        triangles[inside_out] = triangles[inside_out, ::-1]
        self._rest, self.triangles = points, triangles[has_area(points, triangles)]
        self.surface = Surface(points, self.triangles)

    def distances(self, probes: np.ndarray) -> np.ndarray:
        """From the pieces at rest. They are negative inside."""
        found, weights = self.surface.closest(self._rest, probes)
        gaps = measures.length(probes - measures.interpolated(weights, self._rest[self.triangles[found]]))
        return np.where(self.surface.contains(self._rest, probes), -gaps, gaps)

    def closed(self, points: np.ndarray) -> np.ndarray:
        """A pose of the mesh, followed by the centres of its holes."""
        return np.vstack([points, measures.mean_by(self._hole, points[self._rim], self._holes)])


def has_area(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """A mask of the triangles that have a plane, in single precision too."""
    return measures.length(measures.area_vectors(points, triangles)) > 1e-10 * np.ptp(points, axis=0).max() ** 2
