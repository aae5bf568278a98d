"""Polygon hair: each card's centre line, and what a renderer needs of the cards as they move."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from rigs.formats.contents.cache_layout import Shading
from rigs.formats.contents.mesh import SourceMesh
from rigs.geometry.weld import triangulate
from solver.geometry.measures import area_vectors, length, mean_by, sum_by
from solver.geometry.topology import components, half_edges

LEVELS = 24  # points on a card's centre line


class Cards:
    """Each connected piece of a mesh is a card. `owners` is each vertex's card, or -1 if it is in no face."""

    def __init__(self, mesh: SourceMesh) -> None:
        self.mesh, self._corners = mesh, triangulate(mesh.points, mesh.counts, mesh.corners)
        self._triangles, used = mesh.corners[self._corners], np.unique(mesh.corners)
        self.owners = np.full(len(mesh.points), -1)
        labels = components(len(mesh.points), *half_edges(self._triangles))[used]
        self.owners[used] = np.unique(labels, return_inverse=True)[1]
        self._count, self._face_owners = self.owners.max() + 1, self.owners[mesh.corners[np.cumsum(mesh.counts) - 1]]

    def centre_lines(self) -> "CentreLines":
        """Hair runs along the V of a card's UVs, or along the U if the cards are much longer that way.

        Without UVs, it runs between the two vertices that are furthest apart.
        """
        mesh = self.mesh
        uvs = () if mesh.uvs is None else mean_by(mesh.corners, mesh.uvs, len(mesh.points)).T
        found = [self._centre_lines(values) for values in uvs]
        lengths = [length(np.diff(each.lines, axis=1)).sum(axis=1) for each in found]
        if not found or not (lengths[axis := int(lengths[0].sum() < 1.5 * lengths[1].sum())] > 0).all():
            return self._centre_lines(self._end_to_end_distances())
        return found[axis]

    def shading(self, points: np.ndarray, along: np.ndarray, camera: np.ndarray | None) -> Shading:
        """`along` is the hair's direction at each vertex."""
        order = None
        if camera is not None:
            owners, areas = self.owners[self._triangles[:, 0]], length(area_vectors(points, self._triangles)) + 1e-15
            centres = sum_by(owners, points[self._triangles].mean(axis=1) * areas[:, None], self._count)
            distances = length(centres / np.bincount(owners, areas)[:, None] - camera)
            order = np.lexsort([self._face_owners, -distances[self._face_owners]])
        return Shading(along, order)

    def _end_to_end_distances(self) -> np.ndarray:
        points, (tails, heads) = self.mesh.points, half_edges(self._triangles)
        graph = sparse.coo_array((np.ones(len(tails)), (tails, heads)), (len(points),) * 2).tocsr().tocoo()
        graph.data = length(points[graph.row] - points[graph.col]) + 1e-12
        sweeps = [np.zeros(len(points))]
        for _ in range(3):
            order = np.lexsort([-sweeps[-1], self.owners])
            furthest = order[np.searchsorted(self.owners[order], np.arange(self._count))]
            sweeps.append(np.nan_to_num(dijkstra(graph.tocsr(), False, furthest, min_only=True), posinf=0))
        return sweeps[-1] - sweeps[-2]

    def _centre_lines(self, values: np.ndarray) -> "CentreLines":
        """Each point of a centre line is the centre of the isoline at one level of `values`, within its card."""
        points, triangles, owners = self.mesh.points, self._triangles, self.owners
        low, high = np.full(self._count + 1, np.inf), np.full(self._count + 1, -np.inf)
        np.minimum.at(low, owners, values)
        np.maximum.at(high, owners, values)
        shares = (values - low[owners]) / np.maximum(high - low, 1e-12)[owners]
        a, b, c = np.take_along_axis(triangles, shares[triangles].argsort(axis=1), axis=1).T
        lines = np.zeros((self._count, LEVELS, 3))
        for at, level in enumerate(np.linspace(1e-3, 1 - 1e-3, LEVELS)):
            i, j, k = (each[(shares[a] <= level) & (level < shares[c])] for each in (a, b, c))
            below = shares[j] <= level
            ends = [
                points[u] + (points[v] - points[u]) * ((level - shares[u]) / (shares[v] - shares[u]))[:, None]
                for u, v in ((i, k), (np.where(below, j, i), np.where(below, k, j)))
            ]
            widths = length(ends[1] - ends[0]) + 1e-12
            sums = sum_by(owners[i], (ends[0] + ends[1]) / 2 * widths[:, None], self._count)
            lines[:, at] = sums / np.maximum(np.bincount(owners[i], widths, self._count), 1e-300)[:, None]
        return CentreLines(lines, shares)


class CentreLines(NamedTuple):
    lines: np.ndarray  # (cards, LEVELS, 3)
    shares: np.ndarray  # how far along its card's line each vertex is, from 0 to 1
