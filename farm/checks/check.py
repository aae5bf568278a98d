"""What all checks share: from a reading on each frame to one account of the trouble."""

import math
from array import array
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from farm.checks.scene import Frame, Scene
from farm.checks.subject import Subject
from farm.job.keyframes import Curve

SAMPLE = 32  # vertices that stand for a place
LULL = 0.125  # s of good frames that do not end a spell of bad ones


class Reading(NamedTuple):
    value: float
    vertices: np.ndarray | None = None  # the worst first; given only where the frame is bad
    frame: int | None = None  # that it is about, if an earlier one
    since: int | None = None  # the first bad frame, if the trouble took time to show
    limit: float | None = None  # if not the check's own


@dataclass(eq=False)
class Trouble:
    """One kind of failure in one garment. Its place is where it was at the height of its first spell."""

    check: "Check"
    first: int
    first_area: float  # the share of the garment that was bad at once
    touched: np.ndarray  # a mask of the vertices that were bad during the first spell
    vertices: np.ndarray
    seen_in: Frame
    seen_on: int  # the frame that `vertices` are about, which some checks tell only a few frames later
    spell_end: int
    last: int = 0
    worst_frame: int = 0
    value: float = -math.inf
    limit: float = 0.0

    @property
    def kind(self) -> str:
        return self.check.kind

    @property
    def subject(self) -> Subject:
        return self.check.subject

    @property
    def sample(self) -> np.ndarray:
        return self.vertices[:: 1 + len(self.vertices) // SAMPLE]


class Check:
    """Watches one garment for one kind of failure."""

    kind: ClassVar[str]

    def __init__(self, scene: Scene, subject: Subject) -> None:
        self.scene, self.subject = scene, subject
        self._limits = subject.limits.get(self.kind) or self.usual_limit()
        self.limit: float = min(self._limits.values) if isinstance(self._limits, Curve) else self._limits
        self.lowest_limit = self.limit
        self.trouble: Trouble | None = None
        self.numbers, self.values = array("i"), array("f")  # its curve

    def usual_limit(self) -> float:
        raise NotImplementedError

    def read(self, frame: Frame) -> Reading | None:
        """None while there is nothing to say."""
        raise NotImplementedError

    def region(self, trouble: Trouble) -> str:
        frame = trouble.seen_in
        return self.scene.region_of(frame.skin_tree.query(frame.cloth[self.subject.at][trouble.sample])[1])

    def watch(self, frame: Frame) -> None:
        if isinstance(self._limits, Curve):
            self.limit = self._limits.at(frame.number)
        if (reading := self.read(frame)) is None:
            return
        self.numbers.append(number := frame.number if reading.frame is None else reading.frame)
        self.values.append(reading.value)
        if reading.vertices is not None and len(reading.vertices):
            self._note(frame, number, reading, reading.vertices)

    def _note(self, frame: Frame, number: int, reading: Reading, vertices: np.ndarray) -> None:
        value, limit = math.inf if math.isnan(reading.value) else reading.value, reading.limit or self.limit
        if (trouble := self.trouble) is None:
            first = number if reading.since is None else max(reading.since, self.scene.first_frame)
            area, untouched = self.subject.areas[vertices].sum(), np.zeros(len(self.subject.areas), bool)
            trouble = self.trouble = Trouble(self, first, area, untouched, vertices, frame, number, number)
        if number - trouble.spell_end <= 1 + self.scene.frames_in(LULL):
            trouble.spell_end, trouble.touched[vertices] = number, True
            if value > trouble.value:
                trouble.vertices, trouble.seen_in, trouble.seen_on = vertices, frame, number
        if value > trouble.value:
            trouble.worst_frame, trouble.value, trouble.limit = number, value, limit
        trouble.last = number
