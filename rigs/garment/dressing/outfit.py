"""Garments as one mesh on a body's rest pose, and what is wrong with how they lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from rigs.garment.dressing.skin import RestSkin
from solver import Passage, Surface
from solver.cues import passing
from solver.geometry.topology import sides, unique_edges


@dataclass(frozen=True, kw_only=True, eq=False)
class WornMesh:
    """The arrays after `triangles` have a value for each vertex."""

    skin: RestSkin
    gap: float  # m between cloth and skin, and the unit of all the dressing's lengths
    points: np.ndarray
    triangles: np.ndarray
    garment: np.ndarray  # counted from 0, in the order in which they are put on
    order: np.ndarray  # whole numbers, of which the greater is outside; between equals, how they lie decides
    is_fixed: np.ndarray  # it has been dressed already, and the rest must fit around it
    through_body: Sequence[Passage] = ()
    through_cloth: Sequence[Passage] = ()

    @cached_property
    def edges(self) -> np.ndarray:
        return unique_edges(sides(self.triangles))[0]

    @cached_property
    def samples(self) -> tuple[np.ndarray, np.ndarray]:
        """Four vertices and their weights for each vertex, then for the middle of each edge and of each triangle."""
        parts = np.arange(len(self.points))[:, None], self.edges, self.triangles
        weights = [np.tile((np.arange(4) < each.shape[1]) / each.shape[1], (len(each), 1)) for each in parts]
        return np.vstack([np.pad(each, ((0, 0), (0, 4 - each.shape[1])), "edge") for each in parts]), np.vstack(weights)

    @cached_property
    def sampling(self) -> sparse.csr_array:
        """The matrix that takes the points to the samples."""
        vertices, weights = self.samples
        return sparse.csr_array((weights.ravel(), vertices.ravel(), 4 * np.arange(len(vertices) + 1)))

    def can_move(self, vertices: np.ndarray) -> np.ndarray:
        """Which rows of vertices have one that can move."""
        return ~self.is_fixed[vertices].all(axis=1)

    def crossed(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the corners of triangles that pass through their own garment, and through another."""
        corners = self.triangles[self._surface.crossings(points)].reshape(-1, 6)
        corners = corners[~passing(self.through_cloth, corners[:, :3], corners[:, 3:])]
        is_own = self.garment[corners[:, 0]] == self.garment[corners[:, 3]]
        return self._mask_of(corners[is_own]), self._mask_of(corners[~is_own])

    def inside(self, points: np.ndarray, gaps: float) -> np.ndarray:
        """A mask of the vertices that are more than `gaps` deep in the body, or whose edge or triangle is."""
        return self._mask_of(self.samples[0][self.depths(points) > gaps * self.gap])

    def depths(self, points: np.ndarray) -> np.ndarray:
        """How far each sample is inside skin that it collides with, or 0."""
        depths = self.skin.depths(samples := self.sampling @ points)
        if self.through_body:
            inside = np.flatnonzero(depths)
            depths[inside[self.may_enter(self.samples[0][inside], self.skin.under(samples[inside]).vertex)]] = 0
        return depths

    def may_enter(self, vertices: np.ndarray, skin_vertices: np.ndarray) -> np.ndarray:
        """Which rows of vertices may pass through the skin at a vertex of the body."""
        may = np.zeros(len(vertices), bool)
        for cloth, through in self.through_body:
            may |= cloth[vertices].any(axis=1) & through[skin_vertices]
        return may

    def _mask_of(self, vertices: np.ndarray) -> np.ndarray:
        return np.bincount(vertices[self.can_move(vertices)].ravel(), minlength=len(self.points)) > 0

    @cached_property
    def _surface(self) -> Surface:
        return Surface(self.points, self.triangles)
