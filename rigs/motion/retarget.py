"""Play a clip on a body whose skeleton has other names, proportions and rest pose.

Each driven joint takes the world rotation of its counterpart, times a constant that lines their bones up.
Hands and toes follow their parents: the collision body has mittens and toe caps there.
"""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rigs.errors import InputError
from rigs.geometry.measures import length, unit
from rigs.motion.calibration import calibrate, leg_length, stance
from rigs.motion.clip import Clip
from rigs.motion.humanoid import LIMBS, SIDES, Humanoid, find_humanoid
from rigs.motion.rotations import UP, basis, swing, turn
from rigs.motion.skeleton import Posture, Skeleton


class Keys(NamedTuple):
    """A body's motion, frame by frame."""

    local: np.ndarray  # (f, j, 3, 3) each joint's rotation in its parent
    hips: np.ndarray  # (f, 3) the point midway between the hip joints


class Retargeter:
    def __init__(self, clip: Clip, skeleton: Skeleton, body_path: Path) -> None:
        self.skeleton, self.person = skeleton, _matched(skeleton, body_path)
        clip, origin = clip.centred()
        self._clip, self._actor = clip, _matched(clip.skeleton, clip.path)
        self._calibration = calibration = calibrate(clip, self._actor, origin)
        self._scale = leg_length(skeleton.joints, self.person) / leg_length(
            calibration.reference.positions, self._actor
        )
        self.origin = self._scale * (calibration.to_world @ origin) * (1 - UP)  # all positions are relative to it
        self._body_axes = stance(skeleton.joints, self.person)
        self._actor_axes = stance(calibration.reference.positions, self._actor)
        self._drivers = self._trunk_drivers()
        for side in SIDES:
            for kind in LIMBS:
                self._drivers |= self._limb_drivers(side, kind)

        self._lift = 0.0
        ankles = self.posture(self._keys(calibration.survey)).positions[:, self.person.pair("foot"), 1]
        self._lift = skeleton.joints[self.person.pair("foot"), 1].min() - np.quantile(ankles.min(axis=1), 0.1)

    @property
    def seconds(self) -> float:
        return (self._clip.frames - 1 - self._calibration.first_frame) / self._clip.fps

    def keys(self, seconds: np.ndarray) -> Keys:
        return self._keys(self._acted(seconds))

    def joint_that_jumps(self, seconds: np.ndarray, root: bool) -> str:
        """Of the clip's joints that move the body, the one whose turning is least even through three moments."""
        skeleton, world = self._clip.skeleton, self._acted(seconds).rotations
        if root:
            return skeleton.names[self._actor.joints["pelvis"]]
        joints = sorted({joint for source, _ in self._drivers.values() for joint in skeleton.lineage(source)[:-1]})
        local = world[:, skeleton.parents[joints]].mT @ world[:, joints]
        return skeleton.names[joints[np.linalg.norm(local[0] - 2 * local[1] + local[2], axis=(1, 2)).argmax()]]

    def posture(self, keys: Keys) -> Posture:
        rotations, positions = self.skeleton.posture(keys.local)
        shift = keys.hips - positions[:, self.person.pair("thigh")].mean(axis=1)
        return Posture(rotations, positions + shift[:, None])

    def _acted(self, seconds: np.ndarray) -> Posture:
        return self._clip.sample(self._calibration.first_frame + seconds * self._clip.fps)

    def _keys(self, acted: Posture) -> Keys:
        to_world = self._calibration.to_world
        local = np.tile(np.eye(3), (len(acted.rotations), len(self.skeleton.names), 1, 1))
        world = {-1: np.eye(3)}
        for joint, parent in enumerate(self.skeleton.parents.tolist()):
            world[joint] = world[parent]
            if joint in self._drivers:
                source, alignment = self._drivers[joint]
                world[joint] = to_world @ acted.rotations[:, source] @ alignment
                local[:, joint] = world[parent].mT @ world[joint]
        hips = acted.positions[:, self._actor.pair("thigh")].mean(axis=1) @ to_world.T
        return Keys(local, self._scale * hips + self._lift * UP)

    def _driver(self, source: int, rest_to_reference: np.ndarray) -> tuple[int, np.ndarray]:
        return source, self._calibration.reference.rotations[source].T @ rest_to_reference

    def _trunk_drivers(self) -> dict[int, tuple[int, np.ndarray]]:
        """The trunk stands alike in both poses, so it only has to face the same way."""
        own, theirs = self.person.joints, self._actor.joints
        pairs = dict.fromkeys(np.flatnonzero(self.skeleton.parents < 0).tolist(), theirs["pelvis"])
        levels = _spine_levels(self.skeleton.joints, self.person)
        their_levels = _spine_levels(self._calibration.reference.positions, self._actor)
        sources = [theirs["pelvis"], *self._actor.spine]
        for joint, middle in zip(self.person.spine, (levels[:-1] + levels[1:]) / 2, strict=True):
            pairs[joint] = sources[np.searchsorted(their_levels[:-1], middle)]
        roles = ["chest", "pelvis"]
        if self._calibration.neutral:
            roles += ["neck", "head", "left_clavicle", "right_clavicle"]
        pairs |= {own[role]: theirs[role] for role in roles if role in own and role in theirs}
        facing = self._actor_axes @ self._body_axes.T
        return {joint: self._driver(source, facing) for joint, source in pairs.items()}

    def _limb_drivers(self, side: str, kind: str) -> dict[int, tuple[int, np.ndarray]]:
        """Both bones point as the actor's do, and the elbow or knee bends about the same axis."""
        own, theirs = self.person.limb(side, kind), self._actor.limb(side, kind)
        bones = unit(np.diff(self.skeleton.joints[own], axis=0))
        their_bones = unit(np.diff(self._calibration.reference.positions[theirs], axis=0))
        bends = 1 if kind == "arm" else -1  # elbows forward, knees back
        hinge = np.cross(bones[0], bends * self._body_axes[:, 2])
        their_hinges = [np.cross(their_bones[0], bends * self._actor_axes[:, 2])] * 2
        if not self._calibration.neutral:
            their_hinges = self._measured_hinges(theirs) or their_hinges
        drivers = {
            own[k]: self._driver(theirs[k], basis(their_hinges[k], their_bones[k]) @ basis(hinge, bones[k]).T)
            for k in range(2)
        }
        if kind == "leg":
            # Some zero poses splay the legs, and roll the feet with them.
            _, up, forward = self._actor_axes.T
            splay = swing(-up, their_bones[1] - forward * (their_bones[1] @ forward))
            drivers[own[2]] = self._driver(theirs[2], splay @ self._actor_axes @ self._body_axes.T)
        return drivers

    def _measured_hinges(self, limb: list[int]) -> list[np.ndarray]:
        """The axis about which a limb bends during the clip, as each bone carries it in the reference pose."""
        survey, reference = self._calibration.survey, self._calibration.reference
        bones = unit(np.diff(survey.positions[:, limb], axis=1))
        axes = np.cross(bones[:, 0], bones[:, 1])
        means = [turn(survey.rotations[:, joint].mT, axes).mean(axis=0) for joint in limb[:2]]
        if length(means[0]) < 0.1:
            return []
        return [reference.rotations[joint] @ mean for joint, mean in zip(limb, means, strict=False)]


def _matched(skeleton: Skeleton, path: Path) -> Humanoid:
    person = find_humanoid(skeleton)
    if person.missing:
        spare = [name for joint, name in enumerate(skeleton.names) if joint not in person.joints.values()]
        listed = ", ".join(spare[:80]) + (", ..." if len(spare) > 80 else "")
        problem = f"found no joints for {', '.join(person.missing)}; the unmatched joints are {listed or 'none'}"
        remedy = "Name the limbs as CMU, Mixamo or Unreal do (LeftArm, LeftForeArm, LeftHand, LeftUpLeg, LeftLeg, ...)"
        raise InputError.at(path, problem, remedy)
    limbs = [person.limb(side, kind) for side in SIDES for kind in LIMBS]
    for a, b in [person.pair("thigh"), *(bone for limb in limbs for bone in pairwise(limb))]:
        if np.array_equal(skeleton.joints[a], skeleton.joints[b]):
            problem = f"{skeleton.names[a]} and {skeleton.names[b]} are at the same place"
            raise InputError.at(path, problem, "Export the skeleton with its rest offsets")
    return person


def _spine_levels(positions: np.ndarray, person: Humanoid) -> np.ndarray:
    """How far up from hips (0) to shoulders (1) each spine joint is, and then 1."""
    hips, shoulders = (positions[person.pair(part)].mean(axis=0) for part in ("thigh", "upper_arm"))
    trunk = shoulders - hips
    return np.append((positions[list(person.spine)] - hips) @ trunk / max(trunk @ trunk, 1e-30), 1.0)
