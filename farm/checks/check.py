"""What all checks share: from a reading on each frame to one defect for each garment."""

import math
from array import array
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from farm.checks.scene import CheckedScene
from farm.checks.subject import Subject
from farm.frame import Frame
from farm.job.keyframes import Curve

SAMPLE = 32  # of a defect's vertices, that are used to locate it
LONGEST_GAP = 0.125  # s of good frames that do not end an interval of bad ones


class Reading(NamedTuple):
    value: float
    vertices: np.ndarray | None = None  # the worst first; given only where the frame is bad
    frame: int | None = None  # that the value is for, if the check lags behind
    since: int | None = None  # the first bad frame, if the defect took time to show
    limit: float | None = None  # if not the check's own
    obstacle: str | None = None  # the collider or the other character that the vertices are inside


@dataclass(eq=False)
class Defect:
    """One kind of failure in one garment. It is located where it was worst in its first interval of bad frames."""

    check: "Check"
    first: int
    first_area: float  # the share of the garment that was bad at once
    touched: np.ndarray  # a mask of the vertices that were bad during the first interval
    vertices: np.ndarray
    seen_in: Frame
    seen_on: int  # the frame that `vertices` are about, which is earlier than `seen_in` if the check lags
    interval_end: int
    last: int = 0
    last_vertices: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    worst_vertices: np.ndarray | None = None  # on `worst_frame`, if that is after the first interval
    worst_frame: int = 0
    value: float = -math.inf
    limit: float = 0.0
    obstacle: str | None = None  # on `worst_frame`
    pixels: float | None = None  # the most that the shot's camera sees of it on any frame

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
    is_located_at_rest: ClassVar[bool] = False  # since the cloth has left the body

    def __init__(self, scene: CheckedScene, subject: Subject) -> None:
        self.scene, self.subject = scene, subject
        self.set_limit(subject.limits.get(self.kind) or self.default_limit())
        self.defect: Defect | None = None
        self.numbers, self.values = array("i"), array("f")  # of each reading, for the preview's curve

    @classmethod
    def applies(cls, scene: CheckedScene, subject: Subject) -> bool:
        return True

    def set_limit(self, limits: float | Curve) -> None:
        self.limits = limits
        self.limit: float = min(limits.values) if isinstance(limits, Curve) else limits
        self.lowest_limit = self.limit

    def limit_on(self, frame: int) -> float:
        return self.limits.at(frame) if isinstance(self.limits, Curve) else self.limits

    def default_limit(self) -> float:
        raise NotImplementedError

    def read(self, frame: Frame) -> Reading | None:
        """Measure a frame. None if there is no value for it."""
        raise NotImplementedError

    def region(self, defect: Defect) -> str:
        if self.is_located_at_rest:
            return self.scene.region_of(self.subject.nearest_skin[defect.sample])
        return self.scene.region_near(defect.seen_in, self.subject, defect.sample)

    def watch(self, frame: Frame) -> None:
        self.limit = self.limit_on(frame.number)
        if (reading := self.read(frame)) is None:
            return
        self.numbers.append(number := frame.number if reading.frame is None else reading.frame)
        self.values.append(reading.value)
        if reading.vertices is not None and len(reading.vertices):
            self._note(frame, number, reading, reading.vertices)

    def _note(self, frame: Frame, number: int, reading: Reading, vertices: np.ndarray) -> None:
        value, limit = math.inf if math.isnan(reading.value) else reading.value, reading.limit or self.limit
        if (defect := self.defect) is None:
            first = number if reading.since is None else max(reading.since, self.scene.first_frame)
            area, untouched = self.subject.areas[vertices].sum(), np.zeros(len(self.subject.areas), bool)
            defect = self.defect = Defect(self, first, area, untouched, vertices, frame, number, number)
        if number - defect.interval_end <= 1 + self.scene.frames_in(LONGEST_GAP):
            defect.interval_end, defect.touched[vertices] = number, True
            if value > defect.value:
                defect.vertices, defect.seen_in, defect.seen_on = vertices, frame, number
        if value > defect.value:
            defect.worst_frame, defect.value, defect.limit = number, value, limit
            defect.obstacle = reading.obstacle
            defect.worst_vertices = vertices if number > defect.interval_end else None
        defect.last, defect.last_vertices = number, vertices
