"""Where the cached faces of a remeshed garment are inside the cached body, or cross: what a render would show."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from farm.checks.penetration import DEPTH
from farm.checks.subject import ClothSubject
from farm.frame import Frame
from rigs.garment.cached_faces import CachedFaces, FaceFaults
from solver.cues import passing


class Affected(NamedTuple):
    share: float  # % of the garment's area
    vertices: np.ndarray  # of its sim mesh


class DeliveredFaults:
    def __init__(
        self,
        faces: CachedFaces,
        points_and_skin: Callable[[Frame], tuple[np.ndarray, np.ndarray]],
        judged: Mapping[str, int],
        corners: np.ndarray,
        excused: FaceFaults,
    ) -> None:
        """`judged` has each garment's place among the meshes. The faces' `corners` are rows of a frame's `cloth`."""
        self.judged, self._faces, self._on, self._excused = judged, faces, points_and_skin, excused
        self._corners = corners
        self._inside, self._crossed = lru_cache(1)(self._probes_inside), lru_cache(1)(self._faces_crossed)

    def inside(self, frame: Frame, subject: ClothSubject) -> Affected:
        probes = self._inside(frame)
        return self._affected(subject, self._faces.probe_faces[probes], self._faces.probe_areas[probes])

    def crossed(self, frame: Frame, subject: ClothSubject) -> Affected:
        faces = self._crossed(frame)
        return self._affected(subject, faces, self._faces.areas[faces])

    def _affected(self, subject: ClothSubject, faces: np.ndarray, areas: np.ndarray) -> Affected:
        is_own = self._faces.mesh_of == self.judged[subject.name]
        share = 100 * areas[is_own[faces]].sum() / max(self._faces.areas[is_own].sum(), 1e-30)
        return Affected(float(share), np.unique(self._corners[faces[is_own[faces]]]) - subject.rows.start)

    def _probes_inside(self, frame: Frame) -> np.ndarray:
        probes, depths, under = self._faces.penetrations(*self._on(frame))
        faces = self._faces.probe_faces[probes]
        counts = (depths > DEPTH * self._faces.scale) & ~self._excused.inside[faces]
        for cloth, through in frame.cues.through_body:
            counts &= ~(cloth[self._corners[faces]].any(axis=1) & through[under])
        return probes[counts]

    def _faces_crossed(self, frame: Frame) -> np.ndarray:
        pairs = self._faces.crossings(self._on(frame)[0], self._excused.crossed)
        return np.unique(pairs[~passing(frame.cues.through_cloth, *self._corners[pairs.T])])
