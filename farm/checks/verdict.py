"""The verdict on one sim: the findings on its cloth and hair, and the remarks on its inputs."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import rigs
from farm.checks.blame.causes import Blame
from farm.checks.blame.glitches import GlitchRemarks
from farm.checks.blame.overlaps import OverlapRemarks
from farm.checks.blame.remark import Remark
from farm.checks.blame.show_through import ShowThroughRemarks
from farm.checks.blame.tailoring import tailoring_faults
from farm.checks.check import Defect
from farm.checks.check_set import CheckSet, adapted
from farm.checks.motion_blur import MotionBlurRemarks
from farm.checks.order import Ordered, in_order
from farm.checks.poke_through import PokeThrough
from farm.checks.scene import CheckedScene
from farm.frame import Frame
from farm.store.plugins import CheckEntryPoint
from farm.store.records import Finding


class Verdict:
    def __init__(
        self, scene: CheckedScene, animation: rigs.Animation, despiked: bool, plugins: Sequence[CheckEntryPoint] = ()
    ) -> None:
        self.scene, self.checks = scene, CheckSet(scene, [*map(adapted, plugins)])
        self._glitches = GlitchRemarks(scene, animation, despiked)
        self._watchers: list[OverlapRemarks | ShowThroughRemarks | MotionBlurRemarks] = [OverlapRemarks(scene)]
        self._watchers += [ShowThroughRemarks(scene, subject) for subject in scene.garments]
        self._watchers += [MotionBlurRemarks(check) for check in self.checks.all if isinstance(check, PokeThrough)]

    def watch(self, frame: Frame) -> None:
        for glitch in frame.glitches:
            self._glitches.note(frame.number, glitch)
        self.checks.watch(frame)
        if frame.is_shown and not self.checks.exploded:
            for watcher in self._watchers:
                watcher.watch(frame)

    @cached_property
    def defects(self) -> Ordered:
        """Read this and `remarks` only after the last frame."""
        return in_order(self.checks.defects)

    @cached_property
    def remarks(self) -> list[Remark]:
        seen = (remark for watcher in self._watchers for remark in watcher.remarks)
        return [*tailoring_faults(self.scene), *self._glitches.remarks, *seen]

    def findings(self, blame: Callable[[Defect, Sequence[Remark]], Blame]) -> list[Finding]:
        """A symptom shares the blame of the defect that it comes with."""
        blames = {defect: blame(defect, self.remarks) for defect, leader in self.defects if not leader}
        return [self._finding(defect, leader, blames[leader or defect]) for defect, leader in self.defects]

    def _finding(self, defect: Defect, leader: Defect | None, blame: Blame) -> Finding:
        return Finding(
            kind=defect.kind,
            frame=defect.first,
            worst_frame=defect.worst_frame,
            last_frame=defect.last,
            garment=defect.subject.name,
            region=defect.check.region(defect),
            value=round(float(defect.value), 5) if math.isfinite(defect.value) else None,
            limit=round(float(defect.limit), 5),
            part_of=leader.kind if leader else None,
            call=blame.call,
            cause=blame.cause.as_cause() if blame.cause else None,
            vertices=defect.subject.listed(defect.vertices),
            obstacle=defect.obstacle,
            pixels=None if defect.pixels is None else round(defect.pixels),
            evidence=blame.evidence,
            advice=blame.advice,
            repair=blame.repair,
        )
