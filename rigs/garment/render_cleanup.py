"""Keeping the faces of a garment's file out of the body and out of other cloth, when an even sim mesh carries them.

A coarse face is a chord of the cloth that was simulated, and cuts into what that cloth lies on.
"""

import numpy as np

from rigs.garment.cached_faces import CachedFaces
from solver.collision.face_clearance import FaceClearance, Limits

# Lengths are in metres on a person.
DEEPEST = 0.05  # cloth that is further in the body is a fault of the sim, and is left to show
GAP = 0.0015  # from the skin, so that it does not show between the probes
SLACK = 0.001  # of that gap, which cloth gives up where it is squeezed
STEP = 0.0008  # by which crossed faces move in a round
ROUNDS = 64


class RenderCleanup:
    def __init__(self, faces: CachedFaces, rest: np.ndarray, is_free: np.ndarray, is_tucked: np.ndarray) -> None:
        """Only the vertices that are `is_free` move, and the faces that are `is_tucked` stay in the body.

        What cannot be mended at `rest` is left alone on every frame.
        """
        self._faces, scale, skin = faces, faces.scale, faces.skin.rest
        self._limits = Limits(ROUNDS, STEP * scale, DEEPEST * scale, SLACK * scale)
        is_fixed = ~is_free[faces.triangles].any(axis=1)

        def clearance(stays_inside: np.ndarray, stays_crossed: np.ndarray) -> FaceClearance:
            tried = ~(is_fixed | is_tucked | stays_inside)[faces.probe_faces]
            probes = faces.probe_faces[tried], faces.probe_weights[tried]
            return FaceClearance(faces.surface, is_free, is_fixed | stays_crossed, *probes)

        self._clearance = clearance(is_fixed, is_fixed)
        tried = self.cleaned(rest, skin)
        self._clearance = clearance(faces.inside(tried, skin), faces.around(faces.crossings(tried, is_fixed).ravel()))

    def cleaned(self, carried: np.ndarray, skin: np.ndarray) -> np.ndarray:
        """The points of all the meshes, on a frame on which the visible skin is at `skin`."""
        inflated = self._faces.skin.inflated(skin, GAP * self._faces.scale)
        return carried + self._clearance.moves(carried, inflated, self._limits)[self._faces.same]
