"""Tangle: cloth that crosses itself or another garment, and stays crossed."""

from typing import NamedTuple

import numpy as np

import solver
from farm.checks.scene import Check, Frame, Scene


class Rule(NamedTuple):
    share: float  # % of the garment's triangles
    seconds: float


RULES = (Rule(share=0.5, seconds=0.125), Rule(share=0.2, seconds=1.0))


class Tangle(Check):
    kind = "tangle"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        garments = [subject.garment for subject in scene.subjects]
        starts = np.cumsum([0, *(len(garment.points) for garment in garments)])
        self._triangles = np.vstack([garment.triangles + starts[at] for at, garment in enumerate(garments)])
        self._owners = np.repeat(np.arange(len(garments)), [len(garment.triangles) for garment in garments])
        self._cloth = solver.Surface(np.vstack([garment.points for garment in garments]), self._triangles)
        self._since: dict[tuple[int, Rule], int] = {}  # the frame from which a garment has been over a rule's share

    def watch(self, frame: Frame) -> None:
        if not (subjects := list(self.unflagged())):
            return
        points = np.vstack(frame.cloth)
        crossed = np.unique(self._cloth.crossings(points))
        for at, subject in subjects:
            own = crossed[self._owners[crossed] == at]
            share = 100 * len(own) / len(subject.garment.triangles)
            for rule in RULES:
                if share <= rule.share:
                    self._since.pop((at, rule), None)
                    continue
                since = self._since.setdefault((at, rule), frame.number)
                if frame.number - since + 1 >= max(2, round(rule.seconds * self.scene.fps)):
                    self.flag(at, since, self._region(frame, points[self._triangles[own, 0]]), share, rule.share)
                    break

    def _region(self, frame: Frame, corners: np.ndarray) -> str:
        regions = [self.scene.region_near(frame.body, corner) for corner in corners[:: 1 + len(corners) // 32]]
        return max(regions, key=regions.count)
