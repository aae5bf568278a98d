"""Tangle: cloth that crosses itself or another garment, or hair that goes through cloth, and stays crossed.

A tangle must last for some frames, so it is looked for only that often. Where one is found, the frames before it are
measured too, and so the finding is the same as if every frame had been.
"""

from functools import partial

from farm.checks.check import Check, Reading
from farm.checks.hair_crossings import HairCrossings
from farm.checks.scene import CheckedScene
from farm.checks.subject import ClothSubject, Subject
from farm.frame import Frame

SHARE = 0.5  # % of the garment's area
SHARE_OF_HAIR = 10.0  # % of its strands or cards, each counted whole
THRESHOLDS = {1.0: 0.125, 0.4: 1.0}  # for a part of the limit, the seconds that the garment must stay over it


class Tangle(Check):
    kind = "tangle"

    def __init__(self, scene: CheckedScene, subject: Subject) -> None:
        super().__init__(scene, subject)
        is_cloth = isinstance(subject, ClothSubject)
        self._measure = partial(scene.tangled, subject=subject) if is_cloth else HairCrossings(scene, subject).on
        self._frames = {part: max(2, scene.frames_in(seconds)) for part, seconds in THRESHOLDS.items()}
        self._since: dict[float, int] = {}  # the frame from which the garment has been over each threshold
        self._skipped: list[tuple[Frame, float]] = []  # each with its limit

    @classmethod
    def applies(cls, scene: CheckedScene, subject: Subject) -> bool:
        return bool(scene.garments)

    def default_limit(self) -> float:
        return SHARE if self.subject in self.scene.garments else SHARE_OF_HAIR

    def read(self, frame: Frame) -> Reading:
        if self.values and not self._since and len(self._skipped) < min(self._frames.values()) - 1:
            self._skipped.append((frame, self.limit))
            return Reading(self.values[-1])
        share, vertices, _ = self._measure(frame)
        self.subject.marked[self.kind] = vertices
        skipped, self._skipped = self._skipped, []
        for earlier, limit in skipped if share > min(THRESHOLDS) * self.limit else ():
            self._count(earlier.number, self._measure(earlier).share, limit)
        self._count(frame.number, share, self.limit)
        for part, since in self._since.items():
            if frame.number - since + 1 >= self._frames[part]:
                return Reading(share, vertices, since=since, limit=part * self.limit)
        return Reading(share)

    def _count(self, number: int, share: float, limit: float) -> None:
        self._since = {part: self._since.get(part, number) for part in THRESHOLDS if share > part * limit}
