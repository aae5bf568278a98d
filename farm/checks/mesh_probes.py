"""Probes all over a delivered mesh, each standing for a share of its area or length."""

from functools import cached_property

import numpy as np

from farm.checks.delivered import UNAFFECTED, Affected, DeliveredMesh
from rigs.garment.cached_faces import SPACING
from rigs.garment.even_mesh import EDGE
from rigs.geometry.binding import spread_over
from solver.collision.probes import Probes
from solver.geometry.measures import area_vectors, length

MOST_FACES = 30_000  # of a finer mesh, an even choice of so many is measured


class MeshProbes(Probes):
    """A face has one at its centre, and more if it is large. A segment has one at its far end."""

    def __init__(self, mesh: DeliveredMesh, size: float) -> None:
        self.mesh, rest = mesh, mesh.rest
        chosen = even_choice(len(mesh.triangles))
        triangles = mesh.triangles[chosen]
        if mesh.is_curves:
            faces, weights = np.arange(len(chosen)), np.tile([0.0, 1, 0], (len(chosen), 1))
            areas = length(rest[triangles[:, 1]] - rest[triangles[:, 0]])
        else:
            faces, weights = spread_over(rest, triangles, SPACING * EDGE * size)
            areas = (length(area_vectors(rest, triangles)) / np.bincount(faces))[faces]
        super().__init__(triangles[faces], weights)
        self.faces, self.shares = chosen[faces], 100 * areas / max(areas.sum(), 1e-30)

    @cached_property
    def drivers(self) -> np.ndarray:
        """(probes, 3): the vertices of the sim mesh or of the guides that move each."""
        return self.mesh.drivers[self.mesh.triangles[self.faces]]

    def affected(self, probes: np.ndarray, obstacle: str | None = None) -> Affected:
        """The vertices are in the order of the probes."""
        if not len(probes):
            return UNAFFECTED
        vertices = self.drivers[probes, int(self.mesh.is_curves) :].ravel()
        firsts = np.sort(np.unique(vertices, return_index=True)[1])
        return Affected(float(self.shares[probes].sum()), vertices[firsts], obstacle)


def even_choice(count: int) -> np.ndarray:
    """All of so many faces, or `MOST_FACES` of them. They are drawn, since a stride may follow the mesh's rows."""
    if count <= MOST_FACES:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, MOST_FACES, replace=False))
