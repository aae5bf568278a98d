"""Creases and sharp corners: as USD and Alembic list them, and as values at the corners of polygons."""

from typing import NamedTuple

import numpy as np

from solver.geometry.topology import edge_keys, neighbouring_corners


class Creases(NamedTuple):
    indices: np.ndarray  # the vertices of each crease, one crease after another
    lengths: np.ndarray
    sharpnesses: np.ndarray  # for each crease, or for each of their edges
    corner_indices: np.ndarray
    corner_sharpnesses: np.ndarray

    def at_corners(self, counts: np.ndarray, corners: np.ndarray) -> np.ndarray | None:
        """As `Look.sharpness`."""
        if not (len(self.indices) or len(self.corner_indices)):
            return None
        tails = np.delete(np.arange(len(self.indices)), np.cumsum(self.lengths) - 1)
        per_edge = self.sharpnesses
        if len(per_edge) != len(tails):
            per_edge = np.repeat(per_edge, self.lengths - 1)
        edges = dict(zip(edge_keys(self.indices[tails], self.indices[tails + 1]).tolist(), per_edge, strict=True))
        vertices = dict(zip(self.corner_indices.tolist(), self.corner_sharpnesses, strict=True))
        keys = zip(edge_keys(corners, corners[neighbouring_corners(counts)[0]]).tolist(), corners.tolist(), strict=True)
        return np.array([(edges.get(edge, 0), vertices.get(vertex, 0)) for edge, vertex in keys], float)


def creases_of(sharpness: np.ndarray, counts: np.ndarray, corners: np.ndarray) -> Creases:
    """Each sharp edge is a crease of its own."""
    edges = np.column_stack([corners, corners[neighbouring_corners(counts)[0]]])
    on_edge, on_vertex = (np.flatnonzero(each) for each in sharpness.T)
    on_edge = on_edge[np.unique(edge_keys(*edges[on_edge].T), return_index=True)[1]]
    on_vertex = on_vertex[np.unique(corners[on_vertex], return_index=True)[1]]
    lengths = np.full(len(on_edge), 2)
    return Creases(edges[on_edge].ravel(), lengths, sharpness[on_edge, 0], corners[on_vertex], sharpness[on_vertex, 1])
