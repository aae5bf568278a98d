"""Tangle: cloth that crosses itself or another garment, and stays crossed."""

from farm.checks.check import Check, Reading
from farm.checks.scene import CheckedScene
from farm.checks.subject import Subject
from farm.frame import Frame

SHARE = 0.5  # % of the garment's area
THRESHOLDS = {1.0: 0.125, 0.4: 1.0}  # for a part of the limit, the seconds that the garment must stay over it


class Tangle(Check):
    kind = "tangle"

    def __init__(self, scene: CheckedScene, subject: Subject) -> None:
        super().__init__(scene, subject)
        self._since: dict[float, int] = {}  # the frame from which the garment has been over each threshold

    def default_limit(self) -> float:
        return SHARE

    def read(self, frame: Frame) -> Reading:
        share, vertices = self.scene.tangled(frame, self.subject)
        exceeded = (part for part in THRESHOLDS if share > part * self.limit)
        self._since = {part: self._since.get(part, frame.number) for part in exceeded}
        for part, since in self._since.items():
            if frame.number - since + 1 >= max(2, self.scene.frames_in(THRESHOLDS[part])):
                return Reading(share, vertices, since=since, limit=part * self.limit)
        return Reading(share)
