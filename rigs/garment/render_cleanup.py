"""Keeping the faces of a garment's file out of the body and out of other cloth, when an even sim mesh carries them.

A coarse face is a chord of the cloth that was simulated, and cuts into what that cloth lies on.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from rigs.garment.cached_faces import CachedFaces, FaceFaults
from solver import Passage
from solver.collision.face_clearance import FaceClearance, Filter, Limits

# Lengths are in metres on a person.
DEEPEST = 0.05  # cloth that is further in the body is a fault of the sim, and is left to show
GAP = 0.0025  # from the skin, so that it does not show between the probes
SLACK = 0.0015  # of that gap, which cloth gives up where it is squeezed
STEP = 0.0008  # by which crossed faces move in a round
ROUNDS = 64

_IGNORED, _CROSSED = 1, 2  # groups of the collision filter: skin that nothing meets, and faces that stay crossed
_PASSAGES = [1 << bit for bit in range(2, 63)]


class RenderCleanup:
    def __init__(self, faces: CachedFaces, rest: np.ndarray, is_free: np.ndarray, is_tucked: np.ndarray) -> None:
        """Only the vertices that are `is_free` move, and the faces that are `is_tucked` stay in the body.

        What cannot be mended at `rest` is left alone on every frame, and is in `unmended`.
        """
        self._faces, self._is_free, scale, skin = faces, is_free, faces.scale, faces.skin.rest
        self._limits = Limits(ROUNDS, STEP * scale, DEEPEST * scale, SLACK * scale)
        is_fixed = ~is_free[faces.triangles].any(axis=1)
        self._leave(is_fixed | is_tucked, is_fixed)
        tried = self.cleaned(rest, skin)
        self.unmended = FaceFaults(faces.inside(tried, skin), faces.around(faces.crossings(tried).ravel()))
        self._leave(is_fixed | is_tucked | self.unmended.inside, is_fixed | self.unmended.crossed)

    def cleaned(
        self,
        carried: np.ndarray,
        skin: np.ndarray,
        through_body: Sequence[Passage] = (),
        through_cloth: Sequence[Passage] = (),
    ) -> np.ndarray:
        """The points of all the meshes, on a frame on which the visible skin is at `skin`.

        The passages have masks of the faces, and of the collision body's vertices.
        """
        visible, bits = self._faces.skin, cycle(_PASSAGES)
        passes, groups, skin_groups = _IGNORED | self._groups, self._groups.copy(), _IGNORED * visible.is_ignored
        for (cloth, through), bit in zip(through_body, bits, strict=False):
            passes[cloth] |= bit
            skin_groups[through[visible.nearest]] |= bit
        for (cloth, through), bit in zip(through_cloth, bits, strict=False):
            passes[cloth] |= bit
            groups[through] |= bit
        inflated, filter_ = visible.inflated(skin, GAP * self._faces.scale), Filter(passes, groups, skin_groups)
        return (
            carried + self._clearance.moves(carried, visible.surface, inflated, filter_, self._limits)[self._faces.same]
        )

    def _leave(self, inside: np.ndarray, crossed: np.ndarray) -> None:
        """Let these faces stay in the body, and those cross one another."""
        faces, tried = self._faces, ~inside[self._faces.probe_faces]
        self._clearance = FaceClearance(
            faces.surface, self._is_free, faces.probe_faces[tried], faces.probe_weights[tried]
        )
        self._groups = _CROSSED * crossed
