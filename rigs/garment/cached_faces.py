"""The faces of an outfit's caches as one mesh, and where they are in the body or through each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rigs.character.body import Body
from rigs.character.visible_skin import Penetrations, VisibleSkin
from rigs.garment.doubled import caps
from rigs.garment.even_mesh import EDGE
from rigs.garment.sim_mesh import GarmentMesh
from rigs.geometry.binding import spread_over
from rigs.geometry.mend import SMALL
from solver import Surface
from solver.geometry.measures import area_vectors, length
from solver.geometry.topology import triangle_components

SPACING = 0.8  # of the sim mesh's edge, between probes
TOUCHING = 0.001  # m under the skin of a person


class CachedMesh(NamedTuple):
    rest: np.ndarray  # its points on the body's rest pose
    welded: GarmentMesh | None  # its faces, if they are the garment's own
    is_probed: bool  # whether its faces are tested against the skin


class FaceFaults(NamedTuple):
    """Masks of the faces that are inside the body, and that cross."""

    inside: np.ndarray
    crossed: np.ndarray  # with the faces round them, since the line of a crossing moves


class CachedFaces:
    """Vertices are numbered through all the meshes. Trim and caps are left out, since they are meant to go through."""

    def __init__(self, meshes: Sequence[CachedMesh], body: Body, skin: VisibleSkin) -> None:
        counts, rest = [len(each.rest) for each in meshes], np.vstack([each.rest for each in meshes])
        self.starts, self.scale, self.skin = np.cumsum([0, *counts]), body.scale, skin
        self.same = np.arange(len(rest))  # the vertex that each is welded to
        triangles = []
        for (_, mesh, _), start in zip(meshes, self.starts, strict=False):
            if mesh:
                used = np.flatnonzero(mesh.sim_index >= 0)
                self.same[start + used] = start + mesh.first_in_source[mesh.sim_index[used]]
                triangles.append(start + mesh.first_in_source[_without_trim(mesh)])
        faces = np.vstack(triangles)
        is_cap = caps(rest, faces, body.points, body.triangles, EDGE * body.scale)
        self.triangles = faces = faces if is_cap.all() else faces[~is_cap]
        self.mesh_of = np.searchsorted(self.starts, faces[:, 0], "right") - 1  # each face's
        self.areas, self.surface = length(area_vectors(rest, faces)), Surface(rest, faces)

        probed = np.flatnonzero(np.array([each.is_probed for each in meshes])[self.mesh_of])
        face, weights = spread_over(rest, faces[probed], SPACING * EDGE * body.scale)
        _, corners = np.unique(faces[probed], return_index=True)
        self.probe_faces = probed[np.r_[face, corners // 3]]  # all over the faces, and then one at each vertex
        self.probe_weights = weights = np.vstack([weights, np.eye(3)[corners % 3]])
        self.probe_areas = np.r_[(self.areas[probed] / np.bincount(face))[face], np.zeros(len(corners))]
        columns, rows = faces[self.probe_faces].ravel(), 3 * np.arange(len(weights) + 1)
        self._sampling = sparse.csr_array((weights.ravel(), columns, rows), (len(weights), len(rest)))

    def penetrations(self, points: np.ndarray, skin: np.ndarray) -> Penetrations:
        """The probes that are inside the visible skin."""
        return self.skin.penetrations(skin, self._sampling @ points)

    def inside(self, points: np.ndarray, skin: np.ndarray) -> np.ndarray:
        """A mask of the faces that do more than touch the visible skin."""
        probes, depths, _ = self.penetrations(points, skin)
        return np.bincount(self.probe_faces[probes[depths > TOUCHING * self.scale]], minlength=len(self.areas)) > 0

    def crossings(self, points: np.ndarray, excused: np.ndarray | None = None) -> np.ndarray:
        """(k, 2): the pairs of faces that cross, but for those of which both are in the mask `excused`."""
        pairs = self.surface.crossings(points)
        return pairs if excused is None else pairs[~excused[pairs].all(axis=1)]

    def as_modelled(self, points: np.ndarray, is_refitted: np.ndarray) -> FaceFaults:
        """`points` are the files' own. A mesh that `is_refitted` was modelled on another body."""
        pairs, is_here = self.crossings(points), ~is_refitted[self.mesh_of]
        mesh = self.mesh_of[pairs]
        pairs = pairs[(mesh[:, 0] == mesh[:, 1]) | is_here[pairs].all(axis=1)]
        return FaceFaults(self.inside(points, self.skin.rest) & is_here, self.around(pairs.ravel()))

    def around(self, faces: np.ndarray) -> np.ndarray:
        """A mask of these faces and all that share a vertex with one."""
        return np.isin(self.triangles, self.triangles[faces]).sum(axis=1) > 0


def _without_trim(mesh: GarmentMesh) -> np.ndarray:
    """The triangles of all but its small pieces."""
    areas, piece = length(area_vectors(mesh.points, mesh.triangles)), triangle_components(mesh.triangles)
    sizes = np.bincount(piece, areas)[piece]
    return mesh.triangles[sizes >= min(SMALL * areas.sum(), sizes.max())]
