"""Stretch: a part of the garment is longer than its fabric allows, or faces of its render mesh are torn open."""

import numpy as np

from farm.checks.area_quantile import area_quantile
from farm.checks.check import Check, Reading
from farm.checks.delivered import DeliveredMesh
from farm.checks.mesh_probes import even_choice
from farm.checks.scene import CheckedScene
from farm.checks.subject import SLIVER, ClothSubject, Subject, worst_first
from farm.frame import Frame
from solver.geometry.discontinuities import difference
from solver.geometry.measures import area_vectors, length
from solver.kernels.jit import indices, kernel, single
from solver.kernels.simd import geometry

SHARE = 0.01  # of the garment's area
TORN = 1.5  # a render face's perimeter over that at rest; one that stands off the sim mesh stretches more than it does


class Stretch(Check):
    kind = "stretch"

    def __init__(self, scene: CheckedScene, subject: Subject) -> None:
        super().__init__(scene, subject)
        meshes = scene.delivered.meshes.get(subject.name, ())
        self._faces = [_Faces(each, subject, scene.size) for each in meshes if isinstance(subject, ClothSubject)]

    def default_limit(self) -> float:
        return self.subject.stretch_limits.overall

    def read(self, frame: Frame) -> Reading:
        subject = self.subject
        level = 1 + area_quantile(subject.stretch - np.float32(1), subject.edge_areas, SHARE)
        if level > self.limit:
            return Reading(level, subject.ends_over(subject.stretch, self.limit))
        torn = (faces.torn(frame, TORN * self.limit / self.default_limit(), self.limit) for faces in self._faces)
        return next(filter(None, torn), Reading(level))


class _Faces:
    """Those of a render mesh. Faces that follow the body's own skinning are as long as that makes them."""

    def __init__(self, mesh: DeliveredMesh, subject: ClothSubject, size: float) -> None:
        chosen = even_choice(len(mesh.triangles))
        self._mesh, self._rows, self._triangles = mesh, subject.rows, indices(mesh.triangles[chosen])
        areas = length(area_vectors(mesh.rest, self._triangles))
        self._areas = single(areas / max(areas.sum(), 1e-30))
        self._per_length = 1 / np.maximum(perimeters_of(mesh.rest, self._triangles), single(3 * SLIVER * size))
        if mesh.is_skinned is not None:
            self._per_length[mesh.is_skinned[chosen]] = 0

    def torn(self, frame: Frame, *limits: float) -> Reading | None:
        stretch, limit = perimeters_of(self._mesh.points_on(frame), self._triangles) * self._per_length, max(limits)
        if not stretch.max() > limit:
            return None
        drivers = self._mesh.drivers[self._triangles]
        if frame.cues.scales is not None:  # controls have changed the rest lengths
            stretch /= single(frame.cues.scales[self._rows][drivers].max(axis=(1, 2)))
        if not (level := area_quantile(stretch, self._areas, SHARE)) > limit:
            return None
        return Reading(level, np.unique(drivers[worst_first(stretch, limit)]), limit=limit)


def perimeters_of(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    perimeters = np.empty(len(triangles), np.float32)
    _measure(np.ascontiguousarray(points, float), triangles, perimeters)
    return perimeters


@kernel
def _measure(points: np.ndarray, triangles: np.ndarray, perimeters: np.ndarray) -> None:
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        first, second = difference(points, b, points, a), difference(points, c, points, a)
        perimeters[face] = geometry.length(first) + geometry.length(second) + geometry.length(second - first)
