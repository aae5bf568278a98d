"""Remarks on cloth or hair that is clear of the body on its frames, but not on the straight path between them.

A renderer blurs along that path unless subframes are cached. It is tested on the frames that slide furthest over the
skin, since it is there that a straight line cuts a corner.
"""

import numpy as np

from farm.checks.blame.remark import Remark, extend
from farm.checks.delivered import UNAFFECTED, most_affected
from farm.checks.poke_through import PokeThrough
from farm.frame import Frame

SHUTTER = (0.25, 0.75)  # of the way between frames: where a 180 degree shutter closes, and opens again
SLIDE = 0.03  # m over the skin in one frame, under which the path is not tested
RISE, DECAY = 1.3, 0.96  # after a test, the next needs so much more slide, which then falls so on each frame
WATCHED = 16  # one vertex in so many


class MotionBlurRemarks:
    def __init__(self, check: PokeThrough) -> None:
        self._check, self._bar = check, 0.0
        self._before: Frame | None = None
        self._intervals: list[tuple[int, int]] = []
        self._worst, self._worst_frame = UNAFFECTED, check.scene.at_rest()

    def watch(self, frame: Frame) -> None:
        check, before, self._before = self._check, self._before, frame
        if frame.subframes or not before or frame.placement is not before.placement or frame.glitches or check.defect:
            return
        slide = float(np.abs(check.subject.history.over_skin.last(1)[0][::WATCHED]).max())
        self._bar *= DECAY
        if slide < max(self._bar, SLIDE * check.scene.size):
            return
        self._bar = RISE * slide
        found = most_affected(each.between(before, frame, share) for each in check.in_body for share in SHUTTER)
        if found.share > check.limit:
            extend(self._intervals, frame.number)
            if found.share > self._worst.share:
                self._worst, self._worst_frame = found, frame

    @property
    def remarks(self) -> list[Remark]:
        if not self._intervals:
            return []
        (share, vertices, _), frame, subject = self._worst, self._worst_frame, self._check.subject
        region = self._check.scene.region_near(frame, subject, vertices)
        remark = Remark(
            kind="motion_blur",
            call="simulation",
            message=f"motion blur takes {share:.2g} % of {subject.name} through the {region} "
            f"before frame {frame.number}; cache `output.subframes`",
            region=region,
            value=share,
            intervals=self._intervals,
            worst_frame=frame.number,
            subject=subject,
            vertices=vertices,
        )
        return [remark]
