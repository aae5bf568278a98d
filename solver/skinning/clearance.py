"""Keeps fitted cloth off the skin, which a plain least-squares fit would cut into as often as it leaves it."""

import numpy as np

from solver.collision.surface import Surface
from solver.geometry.measures import area_vectors, dot, interpolated, length

_KEPT = 0.4  # the share of its simulated gap that a vertex is to keep
_NEAR = 0.02  # of the body's size: cloth that is further from the skin is not held off it
_GAIN, _MOST_LIFT = 0.7, 5.0  # the second is in gaps, and bounds the cost where no fit can keep clear


def skin_offsets(body: np.ndarray, triangles: np.ndarray, cloth: np.ndarray) -> np.ndarray:
    """From the skin to each vertex of the cloth; zero if that is far off or inside. Both are (frames, vertices, 3)."""
    surface, offsets = Surface(body[0], triangles), np.zeros(cloth.shape, np.float32)
    reach = _NEAR * np.ptp(body[0], axis=0).max()
    for skin, points, own in zip(body, cloth, offsets, strict=True):
        nearest, weights = surface.closest(skin := skin.astype(float), points.astype(float))
        away = points - interpolated(weights, skin[triangles[nearest]])
        own[:] = away * ((length(away) < reach) & (dot(away, area_vectors(skin, triangles[nearest])) > 0))[:, None]
    return offsets


class Clearance:
    """A plane under each vertex that is near the skin, on each frame, enforced by Uzawa's method.

    Each multiplier lifts a vertex's target off the skin, and grows for as long as the fit is behind the plane.
    """

    def __init__(self, offsets: np.ndarray) -> None:
        """`offsets` are as `skin_offsets` gives them."""
        self._frames, self._vertices = np.nonzero(np.square(offsets).sum(axis=2) > 1e-12)
        self._offsets = offsets[self._frames, self._vertices].astype(float)
        self._lifts = np.zeros(len(self._offsets))

    def lift(self, targets: np.ndarray, errors: np.ndarray) -> None:
        """Lift the targets in place, given the fit's errors. Both are (vertices, 3 * frames)."""
        at, shape = (self._vertices, self._frames), (len(targets), -1, 3)
        gaps = 1 + dot(errors.reshape(shape)[at], self._offsets) / dot(self._offsets, self._offsets)
        self._lifts = (self._lifts + _GAIN * (_KEPT - gaps)).clip(0, _MOST_LIFT)
        targets.reshape(shape)[at] += self._lifts[:, None] * self._offsets
