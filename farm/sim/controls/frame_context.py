"""What controls read on the way from one frame to the next, and the cues that they add up."""

from dataclasses import dataclass, field

import numpy as np

from farm.frame import Frame
from farm.job.where import Where
from farm.sim.scene import SimScene
from solver import Cues, Fields, Hold, Links, MeshProp, Passage, Prop
from solver.geometry.measures import smoothstep


@dataclass(eq=False)
class FrameContext:
    scene: SimScene
    previous: Frame  # on the first frame, that frame itself
    frame: Frame
    points: np.ndarray  # of the simulated cloth or hair, on the previous frame
    time_scale: float

    props: list[Prop | MeshProp] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    links: list[Links] = field(default_factory=list)
    scales: np.ndarray | None = None
    through_body: list[Passage] = field(default_factory=list)
    through_cloth: list[Passage] = field(default_factory=list)
    carry: np.ndarray | None = None
    _fields: Fields | None = None

    @property
    def is_first(self) -> bool:
        return self.previous is self.frame

    @property
    def seconds(self) -> float:
        """The frame's duration, after `time_scale`."""
        return self.time_scale / self.scene.fps

    @property
    def ease_in(self) -> float:
        """Rises from 0 to 1 over the first three quarters of the preroll."""
        motion = self.scene.motion
        frames = motion.animation.preroll_frames - motion.animation.lead
        return smoothstep(min((self.frame.number - motion.preroll_start) / (0.75 * frames), 1) if frames else 1)

    @property
    def rigged(self) -> tuple[np.ndarray, np.ndarray]:
        """The cloth rig's points at the frame's start and end."""
        return self.scene.rigged(self.previous), self.scene.rigged(self.frame)

    def direction(self, in_the_world: np.ndarray) -> np.ndarray:
        """A direction of the world's, in the sim's space."""
        return in_the_world @ self.frame.placement.rotation

    def poses_of(self, part: str | None, *, cleaned: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The transforms of a part of the body, or else of the world, at the frame's start and end.

        A teleport moves both of the world's, so that no collider sweeps through the cloth.
        """
        if part is None:
            placement = self.frame.placement
            world = np.column_stack([placement.rotation.T, placement.undo(-self.scene.motion.animation.origin)])
            return world, world
        start, end = (each.body if cleaned else each.pose.points for each in (self.previous, self.frame))
        anchor = self.scene.anchors.named(part)
        return anchor.pose(start), anchor.pose(end)

    def scale_rest_lengths(self, factors: np.ndarray) -> None:
        """By factors along weft and warp."""
        self.scales = factors * (np.ones((len(self.points), 2)) if self.scales is None else self.scales)

    def add_field(self, name: str, values: np.ndarray | float, where: Where | None) -> None:
        """Add to one of the solver's `Fields`. `flow` is given times its `drag`."""
        if self._fields is None:
            count = len(self.points)
            self._fields = Fields(*(np.zeros(shape) for shape in ((count, 3), (count, 3), count, (count, 3), count)))
        total, weights = getattr(self._fields, name), self.scene.weights(where)
        total += values * (weights if total.ndim == 1 else weights[:, None])

    def cues(self, pins: np.ndarray | None, subframes: int) -> Cues:
        fields = self._fields
        return Cues(
            props=self.props,
            holds=self.holds,
            fields=fields and fields._replace(flow=fields.flow / np.maximum(fields.drag, 1e-12)[:, None]),
            links=self.links,
            scales=self.scales,
            pins=pins,
            through_body=self.through_body,
            through_cloth=self.through_cloth,
            carry=self.carry,
            time_scale=self.time_scale,
            subframes=subframes,
        )
