"""What fixes work with: the sim's staging, and the cloth's mesh as operators."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

import solver
from farm.controls.staging import Staging
from farm.fixes.fix import Sample
from rigs.geometry.measures import corner_angles, length, unit, vertex_normals
from rigs.geometry.topology import border_vertices, half_edges, twins

_Value = TypeVar("_Value")


class Bench(Staging):
    def __init__(self, *staging: Any, subframes: int) -> None:
        super().__init__(*staging)
        self.rate = self.fps * subframes  # samples a second
        self._kept: dict[Hashable, Any] = {}

    def kept(self, what: Hashable, make: Callable[[], _Value]) -> _Value:
        if what not in self._kept:
            self._kept[what] = make()
        return self._kept[what]

    def from_world(self, points: np.ndarray, sample: Sample) -> np.ndarray:
        return sample.after.placement.undo(points - self.motion.animation.origin)

    def solid(self, name: str, points: np.ndarray, triangles: np.ndarray) -> solver.Surface:
        return self.kept(("solid", name), lambda: solver.Surface(points, triangles))

    def smoothed(self, values: np.ndarray, steps: Iterable[float]) -> np.ndarray:
        """Each step goes that share of the way to the mean of a vertex's neighbours; on a border, of those along it."""
        for step in steps:
            values = values + step * (self._means @ values - values)
        return values

    def axes(self, points: np.ndarray) -> np.ndarray:
        """(n, 3, 3), with the surface's normal and two tangents as columns."""
        normals, means = vertex_normals(points, self.triangles), self._means
        tangents = unit(np.cross(normals, points[means.indices[means.indptr[:-1]]] - points))
        return np.stack([normals, tangents, np.cross(normals, tangents)], axis=-1)

    @cached_property
    def surface(self) -> solver.Surface:
        return solver.Surface(self.rest, self.triangles)

    @cached_property
    def heights(self) -> np.ndarray:
        """Over the skin, at rest."""
        triangle, weights = self.solid("", self.body.points, self.body.triangles).closest(self.body.points, self.rest)
        return length(self.rest - np.einsum("vc,vci->vi", weights, self.body.points[self.body.triangles[triangle]]))

    @cached_property
    def pattern(self) -> sparse.csr_array:
        """Each vertex as a mix of its neighbours, as it is at rest (Floater's mean values). Borders are themselves."""
        tangents = np.tan(corner_angles(self.rest, self.triangles).clip(1e-3, 3) / 2).ravel()
        tails = np.tile(self.triangles.ravel(), 2)
        heads = np.concatenate([np.roll(self.triangles, shift, axis=1).ravel() for shift in (1, 2)])
        weights = np.tile(tangents, 2) / (length(self.rest[tails] - self.rest[heads]) + 1e-9)
        return self._mixes(tails, np.where(self._on_border[tails], tails, heads), weights)

    @cached_property
    def _on_border(self) -> np.ndarray:
        return np.isin(np.arange(len(self.rest)), border_vertices(self.triangles))

    @cached_property
    def _means(self) -> sparse.csr_array:
        a, b = half_edges(self.triangles)
        tails, heads = np.r_[a, b], np.r_[b, a]
        kept = np.tile(twins(self.triangles)[1] == 1, 2) | ~self._on_border[tails]
        return self._mixes(tails[kept], heads[kept], np.ones(kept.sum()))

    def _mixes(self, tails: np.ndarray, heads: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
        shares = weights / np.bincount(tails, weights)[tails]
        return sparse.csr_array((shares, (tails, heads)), (len(self.rest),) * 2)
