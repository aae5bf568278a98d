"""A fault of the input, which by itself fails no sim."""

from dataclasses import dataclass, field

import numpy as np

from farm.checks.subject import Subject
from farm.store.records import CauseRecord, Department, RemarkRecord


@dataclass(frozen=True, eq=False, kw_only=True)
class Remark:
    kind: str
    call: Department
    message: str
    region: str
    value: float | None = None
    intervals: list[tuple[int, int]] = field(default_factory=list)  # first and last frames; none for the rest pose
    worst_frame: int | None = None
    joint: str | None = None
    regions: frozenset[str] = frozenset()  # all that it touches
    subject: Subject | None = None
    vertices: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @property
    def is_glitch(self) -> bool:
        return self.kind in ("teleport", "spike", "cut")

    def overlaps(self, first: int, last: int) -> bool:
        return any(start <= last and first <= end for start, end in self.intervals)

    def as_cause(self) -> CauseRecord:
        return CauseRecord(
            kind=self.kind,
            call=self.call,
            message=self.message,
            frame=self.intervals[0][0] if self.intervals else None,
            worst_frame=self.worst_frame,
            last_frame=self.intervals[-1][1] if self.intervals else None,
            region=self.region,
            joint=self.joint,
            garment=self.subject.name if self.subject else None,
            value=None if self.value is None else round(self.value, 4),
        )

    def record(self) -> RemarkRecord:
        vertices = self.subject.listed(self.vertices) if self.subject else []
        return RemarkRecord(**dict(self.as_cause()), vertices=vertices)


def extend(intervals: list[tuple[int, int]], frame: int, step: int = 1) -> None:
    """Add a frame, which belongs to the last interval if it comes no more than `step` after it."""
    if intervals and frame - intervals[-1][1] <= step:
        intervals[-1] = intervals[-1][0], frame
    else:
        intervals.append((frame, frame))
