"""How a file of animation is to be played."""

from dataclasses import dataclass
from pathlib import Path

from rigs.errors import InputError
from rigs.limits import check_limit

JointMap = tuple[tuple[str, tuple[str, ...]], ...]  # for a role, the names that its joint may have


@dataclass(frozen=True, kw_only=True)
class Playback:
    take: str | None = None
    first: float | None = None  # of the file's own frames
    last: float | None = None
    fps: float | None = None  # the rate of those, whatever the file says
    units: str | None = None  # of a cache, likewise
    up: str | None = None
    in_place: bool = False
    level: bool = True  # take the tilt and the drift out of retargeted mocap's floor
    joints: JointMap = ()
    shot: tuple[int, int] | None = None  # a file that numbers its frames, and has these, is played from their first

    def span(self, path: Path, first: float, last: float) -> tuple[float, float]:
        """The part to play of a file that has these frames."""
        wanted = first if self.first is None else self.first, last if self.last is None else self.last
        if not first - 1e-3 <= wanted[0] <= wanted[1] <= last + 1e-3:
            problem = f"it has frames {first:g} to {last:g}, not {wanted[0]:g} to {wanted[1]:g}"
            raise InputError.at(path, problem, "Change `clip.frames`")
        return wanted


def frames_in(path: Path, span: float, step: float) -> int:
    """How many a shot has, each `step` of a file's own, within `span` of those."""
    check_limit(path, "frames", span / step)
    return int(span / step + 1e-3) + 1
