"""One failure as the experiments see it: its frames, its place, and the checkpoint before it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

import rigs
from farm.checks.blame.remark import Remark
from farm.checks.check import Defect
from farm.frame import Frame
from farm.sim.blame.excerpt import Excerpt
from farm.sim.body import BodyMotion
from farm.sim.garment.instance import GarmentInstance
from farm.sim.loading import LoadedSim
from solver.geometry.measures import smoothstep

GLITCH_DELAY = 0.5  # s in which a glitch can still break the cloth
TAIL = 1 / 6  # s after the failure's peak, which the checks that lag need
LONGEST = 1.5  # s from the failure's first frame
BUILD_UP = 0.25  # s before its worst frame, from which a later failure is judged
RAMP = 0.75  # of the frames before the failure, over which a change is blended in
NEAR = 0.12  # m
LASTING = ("snag", "tangle", "poke_through")  # on the first frame, these may have come about early in the preroll


class Failure(Excerpt):
    def __init__(
        self,
        sim: LoadedSim,
        defect: Defect,
        recorded: Sequence[Frame],
        remarks: Sequence[Remark],
        lead: float,
        symptoms: Sequence[Defect] = (),
    ) -> None:
        """The checkpoint is `lead` s before the defect, or before a glitch that leads up to it."""
        self.defect, self.symptoms, self.region = defect, symptoms, defect.check.region(defect)
        scene, first = defect.check.scene, defect.first
        self.glitches = [
            each
            for each in remarks
            if each.is_glitch and each.overlaps(first - scene.frames_in(GLITCH_DELAY), first + 2)
        ]
        self._begins = min([first, *(each.intervals[0][0] for each in self.glitches)])
        begin = self._begins - scene.frames_in(lead)
        if defect.kind in LASTING and first == scene.first_frame and not sim.stage.body.loop:
            begin = sim.motion.preroll_start
        end = min(defect.seen_in.number + scene.frames_in(TAIL), first + scene.frames_in(LONGEST))
        super().__init__(sim, defect.check, recorded, begin, end)

    @property
    def garment(self) -> GarmentInstance:
        return self.sim.outfit.garments[self.subject.index]

    def is_at_the_place_of(self, other: "Failure") -> bool:
        """Whether the two are over the same skin, in one garment or in two."""
        skin = self.scene.body.points
        places = (skin[each.subject.nearest_skin[each.defect.sample]] for each in (self, other))
        return bool(self._within_reach(*places).any())

    def ramp(self, frame: Frame) -> float:
        """How much of a change a frame has. It rises from the checkpoint, so that the change itself is no jolt."""
        start = self.frames[0].number
        return smoothstep(min((frame.number - start + 1) / max(RAMP * (self._begins - start), 1), 1))

    @cached_property
    def peak(self) -> Frame:
        """The frame on which it is worst, or for an explosion the one before."""
        number = self.defect.seen_on - (self.defect.kind == "explode")
        return next((frame for frame in self.frames[::-1] if frame.number <= number), self.frames[0])

    @cached_property
    def cloth_near(self) -> np.ndarray:
        """A mask of the garment's vertices at the failure's place."""
        return self._within_reach(self.subject.points, self.subject.points[self.defect.sample])

    def skin_near(self, frame: Frame) -> np.ndarray:
        """A mask of the body's vertices that are near the failing cloth on a frame, or under it at rest."""
        cloth = self.subject.points_on(frame)[self.defect.sample]
        near = self._within_reach(frame.body, cloth[np.isfinite(cloth).all(axis=1)])
        near[self.subject.nearest_skin[self.defect.vertices]] = True
        return near

    def with_poses(self, poses: Sequence[rigs.Pose], motion: BodyMotion | None = None) -> Iterator[Frame]:
        """Its frames with another animation, which the sim's body volume cleans anew, or that of another `motion`."""
        cleaned = (motion or self.sim.motion).volume().clean(pose.points for pose in poses)
        for frame, pose, body in zip(self.frames, poses, cleaned, strict=True):
            yield replace(frame, pose=pose, body=frame.body + self.ramp(frame) * (body - frame.body), glitches=())

    def with_skin(self, moved: Iterable[np.ndarray]) -> Iterator[Frame]:
        """Its frames with the animated body at these points. The file's own mesh follows as it follows any dent."""
        poses = [replace(frame.pose, points=points) for frame, points in zip(self.frames, moved, strict=True)]
        for frame, changed in zip(self.frames, self.with_poses(poses), strict=True):
            yield replace(changed, pose=frame.pose)

    def _within_reach(self, points: np.ndarray, places: np.ndarray) -> np.ndarray:
        reach = NEAR * self.scene.size
        return KDTree(places).query(points, distance_upper_bound=reach)[0] < reach


def at_its_worst(defect: Defect, recorded: Sequence[Frame]) -> Defect:
    """The defect as it is on its worst frame, where that is long after its first."""
    worst, vertices = defect.worst_frame, defect.vertices if defect.worst_vertices is None else defect.worst_vertices
    first = worst - defect.check.scene.frames_in(BUILD_UP)
    seen_in = next(frame for frame in recorded[::-1] if frame.number == worst)
    return replace(defect, first=first, vertices=vertices, seen_in=seen_in, seen_on=worst, interval_end=worst)
