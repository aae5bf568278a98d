"""The frame that streams through a sim. The body stage makes it, and cloth, fixes and hair each fill in their part."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from rigs import Pose
from rigs.character.glitches.frame import IDENTITY, Glitch, Placement
from solver.cues import NO_CUES, Cues

FURTHEST = 1e6  # m: cloth that is further away has exploded


@dataclass(frozen=True, eq=False)
class Frame:
    """Points are float64 and in the sim's space: relative to the animation's origin, with its teleports taken out."""

    number: int  # in the shot
    pose: Pose  # the body as animated
    body: np.ndarray  # its points after the body volume has cleaned them, which cloth and hair collide with
    cloth: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # all garments' points, one after another
    hair: tuple[np.ndarray, ...] = ()  # the points of each groom's guides
    cues: Cues = NO_CUES  # what the controls did on the way to this frame
    placement: Placement = IDENTITY  # puts the teleports back
    glitches: tuple[Glitch, ...] = ()
    is_shown: bool = True  # false in handles, and in a preroll, whose frames before a cut all have the cut's number
    hidden: bool = False  # true in the preroll before a cut
    subframes: tuple["Frame", ...] = ()  # at even steps since the frame before
    fraction: float = 1.0  # of the way from the frame before to frame `number`; less than 1 on a subframe

    @staticmethod
    def of_samples(samples: Iterable["Frame"]) -> "Frame":
        *subframes, last = samples
        return replace(last, subframes=tuple(subframes)) if subframes else last

    @property
    def samples(self) -> tuple["Frame", ...]:
        """Its subframes, and then itself."""
        return (*self.subframes, self)

    @property
    def time(self) -> float:
        """In the shot's frames."""
        return self.number - 1 + self.fraction

    @property
    def has_lost_cloth(self) -> bool:
        """Whether the cloth is too far away, or not finite, for fixes and hair to work on."""
        return not np.abs(self.cloth).max(initial=0) < FURTHEST

    @cached_property
    def body_tree(self) -> KDTree:
        return KDTree(self.body)


def with_subframes(frames: Iterable[Frame], samples: int) -> Iterator[Frame]:
    """Give each frame of a body so many samples. Between frames the body moves in straight lines."""
    before = None
    for frame in frames:
        yield Frame.of_samples([*(_subframe(before or frame, frame, at / samples) for at in range(1, samples)), frame])
        before = frame


def _subframe(before: Frame, after: Frame, fraction: float) -> Frame:
    def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return end + (1 - fraction) * (start - end)

    start, end = before.pose, after.pose
    pose = Pose(between(start.points, end.points), lambda: between(start.source_points(), end.source_points()))
    return replace(after, pose=pose, body=between(before.body, after.body), glitches=(), fraction=fraction)
