"""Grabs, pass-through, taming and hand capsules."""

import math

import numpy as np

from farm.errors import FarmError
from farm.job.controls.handling import HANDS, Grab, HandCapsules, PassThrough, Tame
from farm.sim.controls.frame_context import FrameContext
from farm.sim.controls.operator import Operator, PlacedOperator
from solver import Hold, Passage, Prop
from solver.geometry.measures import length
from solver.geometry.rotations import slerp, transformed

_Grabbed = tuple[np.ndarray, np.ndarray, np.ndarray]  # vertices, their weights, and their points in the grab's space


class GrabOperator(PlacedOperator[Grab]):
    """A grab takes hold of cloth on one frame, carries it with a part of the body or along a path, and lets go."""

    grabbed: _Grabbed | None = None

    def apply(self, context: FrameContext) -> None:
        poses, frames, number = self.poses(context, cleaned=True), self.spec.frames, context.frame.number
        is_active = not frames or frames.first < number <= (math.inf if frames.last is None else frames.last)
        if context.is_first or not is_active:
            return
        vertices, weights, local = self.grabbed = self.grabbed or self._grab(context, poses[0])
        if len(vertices):
            targets = [transformed(local, pose) for pose in poses]
            context.holds.append(Hold(vertices, targets, self.spec.strength * weights, gives_way=True))

    def _grab(self, context: FrameContext, pose: np.ndarray) -> _Grabbed:
        weights, local = self.scene.strengths(self.spec.where), (context.points - pose[:, 3]) @ pose[:, :3]
        if (reach := self.spec.reach) and weights.any():
            if (nearest := length(local[weights > 0]).min()) > reach and not self.scene.is_partial:
                number = context.frame.number - 1
                raise FarmError(f"the nearest cloth is {nearest:.3f} m away on frame {number}; raise `reach`")
            weights = weights * (length(local) <= reach)
        return (vertices := np.flatnonzero(weights)), weights[vertices], local[vertices]


class PassThroughOperator(Operator[PassThrough]):
    """Cloth that does not collide with a part of the body, or with other cloth. The checks ignore it there too."""

    def apply(self, context: FrameContext) -> None:
        spec, body, own = self.spec, self.scene.body, self.scene.mask(self.spec.where)
        if spec.body:
            context.through_body.append(Passage(own, body.in_regions(spec.body)))
        if spec.cloth:
            context.through_cloth.append(Passage(own, self.scene.mask(spec.cloth)))


class TameOperator(Operator[Tame]):
    """Taming: a share of the root's motion is taken out of what the cloth feels."""

    def apply(self, context: FrameContext) -> None:
        spec, root, seconds = self.spec, context.poses_of("root"), context.seconds
        step = root[1][:, 3] - root[0][:, 3]
        acceleration = (step - self.previous("step", step)) / seconds**2
        if spec.acceleration:
            context.add_field("acceleration", spec.acceleration * (1 - spec.translation) * acceleration, spec.where)
        tamed = _share_of(root, spec.translation, spec.rotation)
        if spec.where is None:
            context.carry = tamed if spec.translation or spec.rotation else None
            return
        # Only all of the cloth can be carried. A part gets the force that it would then be spared, and the moving air.
        whole = self._acceleration(context, "whole", _share_of(root, 1, 1))
        felt = self._acceleration(context, "felt", _share_of(root, 1 - spec.translation, 1 - spec.rotation))
        context.add_field("acceleration", whole - felt, spec.where)
        context.add_field("wind", (transformed(context.points, tamed) - context.points) / seconds, spec.where)

    def _acceleration(self, context: FrameContext, name: str, motion: np.ndarray) -> np.ndarray:
        """The acceleration of points that make this rigid motion after that of the frame before."""
        points, last = context.points, self.previous(name, motion)
        return (transformed(points, motion) - 2 * points + (points - last[:, 3]) @ last[:, :3]) / context.seconds**2


def _share_of(poses: tuple[np.ndarray, np.ndarray], translation: float, rotation: float) -> np.ndarray:
    """A share of the motion from one pose to the other, as a (3, 4) transform."""
    start, end = poses
    turn = slerp(np.eye(3), end[:, :3] @ start[:, :3].T, rotation)
    return np.column_stack([turn, start[:, 3] + translation * (end - start)[:, 3] - turn @ start[:, 3]])


class HandCapsulesOperator(Operator[HandCapsules]):
    """Capsules that replace the hands as colliders, since they have no fingers for cloth to catch on."""

    def apply(self, context: FrameContext) -> None:
        for index, hand in enumerate(self.scene.anchors.of_regions(HANDS)):
            axes = np.linalg.svd(hand.rest, full_matrices=False)[2][[1, 0, 2]]  # the longest is Y
            along, radius = hand.rest @ axes[1], float(np.quantile(length(hand.rest @ axes[::2].T), 0.7))
            local = np.vstack([np.column_stack([axes.T, axes[1] * (along.max() + along.min()) / 2]), [0, 0, 0, 1]])
            poses = hand.pose(context.previous.body) @ local, hand.pose(context.frame.body) @ local
            reach = 0, max(np.ptp(along) / 2 - radius, 0), 0
            context.props.append(Prop(name=f"hand {index}", shape="box", poses=poses, reach=reach, radius=radius))
