"""Tangle: cloth that crosses itself or another garment, and stays crossed."""

from typing import NamedTuple

import numpy as np

from farm.checks.check import Check, Reading
from farm.checks.scene import Frame, Scene
from farm.checks.subject import Subject

SHARE = 0.5  # % of the garment's area


class Rule(NamedTuple):
    part: float  # of the limit
    seconds: float


RULES = (Rule(part=1.0, seconds=0.125), Rule(part=0.4, seconds=1.0))


class Tangle(Check):
    kind = "tangle"

    def __init__(self, scene: Scene, subject: Subject) -> None:
        super().__init__(scene, subject)
        self._since: dict[Rule, int] = {}  # the frame from which the garment has been over a rule's share

    def usual_limit(self) -> float:
        return SHARE

    def read(self, frame: Frame) -> Reading:
        crossed = frame.crossed(self.subject)
        share = 100 * float(self.subject.triangle_areas[crossed].sum())
        self._since = {rule: self._since.get(rule, frame.number) for rule in RULES if share > rule.part * self.limit}
        for rule, since in self._since.items():
            if frame.number - since + 1 >= max(2, self.scene.frames_in(rule.seconds)):
                vertices = np.unique(self.subject.triangles[crossed])
                return Reading(share, vertices, since=since, limit=rule.part * self.limit)
        return Reading(share)
