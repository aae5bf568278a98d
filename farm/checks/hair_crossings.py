"""The strands and cards of a groom that go through cloth."""

import numpy as np

from farm.checks.delivered import Affected, DeliveredMesh, most_affected
from farm.checks.mesh_probes import MOST_FACES
from farm.checks.scene import CheckedScene
from farm.checks.subject import Subject
from farm.frame import Frame
from solver.collision.ray_cast import RayCaster
from solver.geometry.topology import sides, unique_edges, vertex_components


class HairCrossings:
    def __init__(self, scene: CheckedScene, subject: Subject) -> None:
        cloth = RayCaster(scene.cloth_at_rest, scene.cloth_triangles)
        self._meshes = [_Strands(mesh, cloth, scene.cloth_at_rest) for mesh in scene.meshes_of(subject)]

    def on(self, frame: Frame) -> Affected:
        """Of the guides, the children or the cards, whichever is worst."""
        return most_affected(each.on(frame) for each in self._meshes)


class _Strands:
    """A strand is a connected piece. One that was styled through cloth, as a ponytail through a cap, is left out."""

    def __init__(self, mesh: DeliveredMesh, cloth: RayCaster, cloth_at_rest: np.ndarray) -> None:
        edges = mesh.triangles[:, :2] if mesh.is_curves else unique_edges(sides(mesh.triangles))[0]
        strands = np.unique(vertex_components(mesh.triangles)[edges[:, 0]], return_inverse=True)[1]
        is_chosen = strands % (1 + len(edges) // MOST_FACES) == 0
        self._mesh, self._cloth, self._edges, self._strands = mesh, cloth, edges[is_chosen], strands[is_chosen]
        self._count = len(np.unique(self._strands))
        is_free = ~np.isin(self._strands, self._strands[self._crossing(mesh.rest, cloth_at_rest)])
        self._edges, self._strands = self._edges[is_free], self._strands[is_free]

    def on(self, frame: Frame) -> Affected:
        crossing = self._crossing(self._mesh.points_on(frame), frame.cloth)
        share = 100 * len(np.unique(self._strands[crossing])) / self._count
        return Affected(share, np.unique(self._mesh.drivers[self._edges[crossing]]))

    def _crossing(self, points: np.ndarray, cloth: np.ndarray) -> np.ndarray:
        return np.isfinite(self._cloth.cast(cloth, *points.take(self._edges.T, axis=0)).shares)
