"""Keeps in memory the frames around each check's first failure, and around its peak if that is near its limit."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, takewhile

from farm.checks.check import Check
from farm.checks.check_set import CheckSet
from farm.frame import Frame
from farm.sim.blame.marginal import near_its_limit
from farm.store.severity import AT_REST

BEFORE = 1.5  # s before a check fails; the slowest checks take a second to do so
AFTER = 1.0  # s


class Recording:
    def __init__(self, checks: CheckSet, fps: float) -> None:
        self._checks, self._after = checks, round(AFTER * fps)
        self.peaks: dict[Check, tuple[float, int]] = {}  # the highest share of its limit, and the frame of that
        self._readings = dict.fromkeys(checks.all, 0)  # that have been looked at
        # Frames go by their place in the stream, since a cut's preroll repeats a number.
        self._latest: deque[tuple[int, Frame]] = deque(maxlen=round(BEFORE * fps) + 2)
        self._kept: dict[tuple[Check, str], dict[int, Frame]] = {}
        self._until: dict[tuple[Check, str], int] = {}

    def watching(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for index, frame in enumerate(frames):
            self._follow_checks()
            self._latest.append((index, replace(frame, subframes=())))
            for key, until in self._until.items():
                if index <= until:
                    self._kept[key][index] = self._latest[-1][1]
            yield frame

    def finish(self) -> None:
        """Call it once the checks have seen the last frame."""
        self._follow_checks()

    def around(self, number: int) -> list[Frame]:
        """The unbroken run of kept frames that has this one, or none if it is too short to run again."""
        kept = {index: frame for frames in self._kept.values() for index, frame in frames.items()}
        if (found := max((index for index, frame in kept.items() if frame.number == number), default=None)) is None:
            return []
        start = min(takewhile(kept.__contains__, count(found, -1)))
        if start and found - start < 2:  # a checkpoint takes two frames
            return []
        return [kept[index] for index in takewhile(kept.__contains__, count(start))]

    def _follow_checks(self) -> None:
        for check, seen in self._readings.items() if self._latest else ():
            if check.defect and (check, "first") not in self._kept:
                self._keep((check, "first"))
            for number, value in zip(check.numbers[seen:], check.values[seen:], strict=True):
                rest = AT_REST.get(check.kind, 0)
                share = (value - rest) / max(check.limit_on(number) - rest, 1e-12)
                if share > self.peaks.get(check, (near_its_limit(check.kind)[0],))[0]:
                    self.peaks[check] = share, number
                    self._keep((check, "peak"))
            self._readings[check] = len(check.numbers)

    def _keep(self, key: tuple[Check, str]) -> None:
        self._kept[key], self._until[key] = dict(self._latest), self._latest[-1][0] + self._after
