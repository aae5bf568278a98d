"""Keeps the solver's frames around each failure in memory. Until a check fails, it only holds the latest ones."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, takewhile

from farm.checks.check_set import CheckSet
from farm.frame import Frame

BEFORE = 1.5  # s before a check fails; the slowest checks take a second to do so
AFTER = 1.0  # s
MOST_KEPT = 8.0  # s in all


class FailureRecording:
    def __init__(self, checks: CheckSet, fps: float) -> None:
        self._checks, self._fps = checks, fps
        self._kept: dict[int, Frame] = {}  # by their place in the stream, since a cut's preroll repeats a number
        self._latest: deque[tuple[int, Frame]] = deque(maxlen=round(BEFORE * fps) + 2)
        self._defects, self._until = 0, -1

    def watching(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for index, frame in enumerate(frames):
            self._keep_if_failing()
            self._latest.append((index, replace(frame, subframes=())))
            yield frame

    def around(self, number: int) -> list[Frame]:
        """The unbroken run of kept frames that has this one, or none if it is too short to run again."""
        self._keep_if_failing()
        kept = self._kept
        if (found := max((index for index, frame in kept.items() if frame.number == number), default=None)) is None:
            return []
        start = min(takewhile(kept.__contains__, count(found, -1)))
        if start and found - start < 2:  # a checkpoint takes two frames
            return []
        return [kept[index] for index in takewhile(kept.__contains__, count(start))]

    def _keep_if_failing(self) -> None:
        if not self._latest or len(self._kept) > MOST_KEPT * self._fps:
            return
        index, frame = self._latest[-1]
        if (defects := len(self._checks.defects)) > self._defects:
            self._defects, self._until = defects, index + round(AFTER * self._fps)
            self._kept.update(self._latest)
        elif index <= self._until:
            self._kept[index] = frame
