"""Explode: the cloth is no longer cloth. A garment that falls off whole is not exploded, however far it falls."""

import numpy as np

from farm.checks.check import Check, Reading, Trouble
from farm.checks.scene import FILM, Frame, Scene
from farm.checks.subject import Subject

EDGE_GROWTH = 1.0  # m, of any one edge
SWELLING = 3.0  # the length of all edges over their length at rest
LEAP = 5.0  # m away from the body in one frame, beyond the speed that the garment had


class Explode(Check):
    kind = "explode"

    def __init__(self, scene: Scene, subject: Subject) -> None:
        super().__init__(scene, subject)
        self._distance, self._speed = _distance(subject.points, scene.body.points), 0.0

    def usual_limit(self) -> float:
        return EDGE_GROWTH * self.scene.size

    def read(self, frame: Frame) -> Reading:
        subject, points = self.subject, frame.cloth[self.subject.at]
        growth = subject.lengths - subject.rest_lengths
        if not (worst := float(growth.max())) <= self.limit:
            lost = np.flatnonzero(~np.isfinite(points).all(axis=1))
            return Reading(worst, lost if len(lost) else subject.ends_over(growth, self.limit))
        if (swelling := float(subject.lengths.sum() / subject.rest_lengths.sum())) > SWELLING:
            return Reading(swelling, subject.ends_over(growth, 0), limit=SWELLING)
        distance = _distance(points, frame.body)
        leap, most = distance - self._distance - self._speed, LEAP * self.scene.size * max(FILM / self.scene.fps, 1)
        self._distance, self._speed = distance, max(distance - self._distance, 0.0)
        return Reading(worst) if leap <= most else Reading(leap, np.arange(len(points)), limit=most)

    def region(self, trouble: Trouble) -> str:
        """Where the cloth is now says nothing, so this is where it belongs."""
        return self.scene.region_of(self.subject.homes[trouble.sample])


def _distance(cloth: np.ndarray, body: np.ndarray) -> float:
    """Between one point of each. While the edges hold, the rest of the garment is near its first vertex."""
    return float(np.linalg.norm(cloth[0] - body[0]))
