"""Explode: the cloth is no longer cloth. A garment that falls off whole is not exploded, however far it falls."""

import numpy as np

from farm.checks.scene import Check, Frame, Scene, lengths

EDGE_GROWTH = 1.0  # m, of any one edge
SWELLING = 3.0  # the length of all edges over their length at rest
LEAP = 5.0  # m away from the body in one frame, beyond the speed that the garment had


class Explode(Check):
    kind = "explode"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._distances = [_distance(subject.garment.points, scene.body.points) for subject in scene.subjects]
        self._speeds = [0.0] * len(scene.subjects)

    def watch(self, frame: Frame) -> None:
        size = self.scene.size
        for at, subject in self.unflagged():
            with np.errstate(all="ignore"):
                growth = frame.edge_lengths[at] - subject.rest_lengths
                swelling = frame.edge_lengths[at].sum() / subject.rest_lengths.sum()
                distance = _distance(frame.cloth[at], frame.body)
            speed = distance - self._distances[at]
            measures = (growth.max(), EDGE_GROWTH * size), (swelling, SWELLING), (speed - self._speeds[at], LEAP * size)
            self._distances[at], self._speeds[at] = distance, max(speed, 0.0)
            for value, limit in measures:
                if not value <= limit:
                    # Where the cloth is now says nothing, so the region is where the worst edge belongs.
                    home = subject.garment.points[subject.tails[growth.argmax()]]
                    self.flag(at, frame.number, self.scene.region_near(self.scene.body.points, home), value, limit)
                    break


def _distance(cloth: np.ndarray, body: np.ndarray) -> float:
    """Between one point of each. While the edges hold, the rest of the garment is near its first vertex."""
    return float(lengths(cloth[:1] - body[:1])[0])
