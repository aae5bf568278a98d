"""Where the cached faces of a remeshed garment cross."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from farm.checks.delivered import UNAFFECTED, Affected
from farm.frame import Frame
from rigs.garment.cached_faces import CachedFaces
from solver.cues import passing


class CachedCrossings:
    def __init__(
        self, faces: CachedFaces, points_on: Callable[[Frame], np.ndarray], corners: np.ndarray, excused: np.ndarray
    ) -> None:
        """The faces' `corners` are rows of a frame's `cloth`. Two faces that are both `excused` may cross."""
        self._faces, self._points_on, self._corners, self._excused = faces, points_on, corners, excused
        self._crossed, self._areas = lru_cache(1)(self._faces_crossed), np.bincount(faces.mesh_of, faces.areas)

    def of(self, mesh: int, rows: slice, frame: Frame) -> Affected:
        """Of one of the meshes, whose sim mesh has these rows."""
        faces = self._crossed(frame)
        if not len(own := faces[self._faces.mesh_of[faces] == mesh]):
            return UNAFFECTED
        share = 100 * self._faces.areas[own].sum() / self._areas[mesh]
        return Affected(float(share), np.unique(self._corners[own]) - rows.start)

    def _faces_crossed(self, frame: Frame) -> np.ndarray:
        pairs = self._faces.crossings(self._points_on(frame), self._excused)
        return np.unique(pairs[~passing(frame.cues.through_cloth, *self._corners[pairs.T])])
