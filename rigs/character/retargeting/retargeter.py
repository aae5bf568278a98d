"""Play a clip on a body whose skeleton has other names, proportions and rest pose.

Each driven joint takes the world rotation of its counterpart, times a constant that lines their bones up.
Fingers and toes follow their parents: the collision body has mittens and toe caps there.
"""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from rigs.character.humanoid.matching import match_clip, require_humanoid
from rigs.character.humanoid.rig import HumanoidRig, JointKeys
from rigs.character.humanoid.roles import LIMBS, SIDES, Humanoid
from rigs.character.retargeting.calibration import calibrate, leg_length, standing_axes
from rigs.character.retargeting.floor import MAX_SAMPLES, SAMPLE_RATE, floor_heights, sole_heights
from rigs.character.retargeting.twist import spread_twist
from rigs.formats.contents.clip import Clip
from rigs.formats.contents.skeleton import Posture
from rigs.formats.loading.playback import Playback
from solver.geometry.measures import length, unit
from solver.geometry.rotations import UP, basis, rotate, swing

_BATCH = 256
_SUPPORT_HEIGHT = 0.05  # of the leg: a foot that is this much higher than the other bears little of the weight


class Retargeter:
    def __init__(self, clip: Clip, rig: HumanoidRig, playback: Playback) -> None:
        self._rig, (self.skeleton, self.person) = rig, rig
        skeleton = self.skeleton
        clip, self._source, self.warnings = match_clip(clip, playback.joints)
        require_humanoid(clip.path, clip.skeleton, self._source, "the sim")
        clip, origin = replace(clip, fps=playback.fps or clip.fps).centred(self._source.joints["pelvis"])
        self._clip = clip
        self._calibration = calibration = calibrate(clip, self._source, origin, playback.up)
        first, last = np.subtract(playback.span(clip.path, clip.first, clip.first + clip.frames - 1), clip.first)
        self._first = max(first, calibration.first_frame)
        self.seconds: float = max(last - self._first, 0) / clip.fps
        self.seconds_before: float = (self._first - calibration.first_frame) / clip.fps  # that the clip has to spare
        self.seconds_after: float = max(clip.frames - 1 - max(last, self._first), 0) / clip.fps
        self._leg = leg_length(skeleton.joints, self.person)
        self._scale = self._leg / leg_length(calibration.reference.positions, self._source)
        self.origin = self._scale * (calibration.to_world @ origin) * (1 - UP)  # all positions are relative to it
        self._body_axes = standing_axes(skeleton.joints, self.person)
        self._source_axes = standing_axes(calibration.reference.positions, self._source)
        self._drivers = self._trunk_drivers()
        for side in SIDES:
            for kind in LIMBS:
                self._drivers |= self._limb_drivers(side, kind)
        self._floor_frames, self._floor = self._fit_floor(playback.level)

    def keys(self, seconds: np.ndarray) -> JointKeys:
        local, hips = self._keys(self._source_posture(seconds))
        floor = self._floor(np.interp(self._first + seconds * self._clip.fps, self._floor_frames, self._floor.x))
        return JointKeys(local, hips - np.outer(floor, UP))

    def joint_that_jumps(self, seconds: np.ndarray, root: bool) -> str:
        """Of the clip's joints that drive the body, the one with the most angular acceleration over three times."""
        skeleton, world = self._clip.skeleton, self._source_posture(seconds).rotations
        if root:
            return skeleton.names[self._source.joints["pelvis"]]
        joints = sorted({joint for source, _ in self._drivers.values() for joint in skeleton.lineage(source)[:-1]})
        local = world[:, skeleton.parents[joints]].mT @ world[:, joints]
        return skeleton.names[joints[np.linalg.norm(local[0] - 2 * local[1] + local[2], axis=(1, 2)).argmax()]]

    def _fit_floor(self, follows_feet: bool) -> tuple[np.ndarray, CubicSpline]:
        """The frames on which the floor is sampled, and its height by the number of the sample."""
        clip, rig, first = self._clip, self._rig, self._calibration.first_frame
        seconds = (clip.frames - 1 - first) / clip.fps
        frames = np.linspace(first, clip.frames - 1, min(int(seconds * SAMPLE_RATE) + 2, MAX_SAMPLES))
        batches = np.array_split(frames, len(frames) // _BATCH + 1)
        feet = np.vstack([sole_heights(rig, rig.posture(self._keys(clip.sample(batch)))) for batch in batches])
        heights = floor_heights(feet, seconds / (len(feet) - 1), self._leg, follows=follows_feet)
        return frames, CubicSpline(np.arange(len(feet)), heights, bc_type="natural")

    def _source_posture(self, seconds: np.ndarray) -> Posture:
        return self._clip.sample(self._first + seconds * self._clip.fps)

    def _keys(self, source_posture: Posture) -> JointKeys:
        to_world = self._calibration.to_world
        local = np.tile(np.eye(3), (len(source_posture.rotations), len(self.skeleton.names), 1, 1))
        world = {-1: np.eye(3)}
        for joint, parent in enumerate(self.skeleton.parents.tolist()):
            world[joint] = world[parent]
            if joint in self._drivers:
                source, alignment = self._drivers[joint]
                world[joint] = to_world @ source_posture.rotations[:, source] @ alignment
                local[:, joint] = world[parent].mT @ world[joint]
        spread_twist(self._rig, local)
        hips = self._scale * source_posture.positions[:, self._source.pair("thigh")].mean(axis=1) @ to_world.T
        return JointKeys(local, hips + np.outer(self._hip_correction(JointKeys(local, hips), source_posture), UP))

    def _hip_correction(self, keys: JointKeys, source_posture: Posture) -> np.ndarray:
        """How far to raise the hips for the lower ankle to be as high as the clip's, on legs of other proportions."""
        wanted = self._scale * source_posture.positions[:, self._source.pair("foot")] @ self._calibration.to_world[1]
        reached = self._rig.posture(keys).positions[:, self.person.pair("foot"), 1]
        bearing = np.exp((wanted.min(axis=1, keepdims=True) - wanted) / (_SUPPORT_HEIGHT * self._leg))
        return np.average(wanted - reached, axis=1, weights=bearing)

    def _driver(self, source: int, rest_to_reference: np.ndarray) -> tuple[int, np.ndarray]:
        return source, self._calibration.reference.rotations[source].T @ rest_to_reference

    def _trunk_drivers(self) -> dict[int, tuple[int, np.ndarray]]:
        """The trunk stands alike in both poses, so it only has to face the same way."""
        own, source_joints = self.person.joints, self._source.joints
        pairs = dict.fromkeys(np.flatnonzero(self.skeleton.parents < 0).tolist(), source_joints["pelvis"])
        levels = _spine_levels(self.skeleton.joints, self.person)
        source_levels = _spine_levels(self._calibration.reference.positions, self._source)
        sources = [source_joints["pelvis"], *self._source.spine]
        for joint, middle in zip(self.person.spine, (levels[:-1] + levels[1:]) / 2, strict=True):
            pairs[joint] = sources[np.searchsorted(source_levels[:-1], middle)]
        roles = ["chest", "pelvis"]
        if self._calibration.neutral:
            roles += ["neck", "head", "left_clavicle", "right_clavicle"]
        pairs |= {own[role]: source_joints[role] for role in roles if role in own and role in source_joints}
        facing = self._source_axes @ self._body_axes.T
        return {joint: self._driver(source, facing) for joint, source in pairs.items()}

    def _limb_drivers(self, side: str, kind: str) -> dict[int, tuple[int, np.ndarray]]:
        """Both bones point as the clip's do, and the elbow or knee bends about the same axis."""
        own, source_limb = self.person.limb(side, kind), self._source.limb(side, kind)
        bones = unit(np.diff(self.skeleton.joints[own], axis=0))
        source_bones = unit(np.diff(self._calibration.reference.positions[source_limb], axis=0))
        bends = 1 if kind == "arm" else -1  # elbows forward, knees back
        hinge = np.cross(bones[0], bends * self._body_axes[:, 2])
        source_hinges = [np.cross(source_bones[0], bends * self._source_axes[:, 2])] * 2
        if not self._calibration.neutral:
            source_hinges = self._measured_hinges(source_limb) or source_hinges
        aligned = [basis(source_hinges[k], source_bones[k]) @ basis(hinge, bones[k]).T for k in range(2)]
        # The last of the upper bone's segments has all of its twist.
        sources = int(self._clip.skeleton.parents[source_limb[1]]), source_limb[1]
        drivers = {own[k]: self._driver(sources[k], aligned[k]) for k in range(2)}
        if kind == "arm":
            drivers[own[2]] = self._driver(source_limb[2], aligned[1])
        else:
            # Some zero poses splay the legs, and roll the feet with them.
            _, up, forward = self._source_axes.T
            splay = swing(-up, source_bones[1] - forward * (source_bones[1] @ forward))
            drivers[own[2]] = self._driver(source_limb[2], splay @ self._source_axes @ self._body_axes.T)
        return drivers

    def _measured_hinges(self, limb: list[int]) -> list[np.ndarray]:
        """The axis about which a limb bends during the clip, as each bone carries it in the reference pose."""
        samples, reference = self._calibration.samples, self._calibration.reference
        bones = unit(np.diff(samples.positions[:, limb], axis=1))
        axes = np.cross(bones[:, 0], bones[:, 1])
        means = [rotate(samples.rotations[:, joint].mT, axes).mean(axis=0) for joint in limb[:2]]
        if length(means[0]) < 0.1:
            return []
        return [reference.rotations[joint] @ mean for joint, mean in zip(limb, means, strict=False)]


def _spine_levels(positions: np.ndarray, person: Humanoid) -> np.ndarray:
    """How far up from hips (0) to shoulders (1) each spine joint is, and then 1."""
    hips, shoulders = (positions[person.pair(part)].mean(axis=0) for part in ("thigh", "upper_arm"))
    trunk = shoulders - hips
    return np.append((positions[list(person.spine)] - hips) @ trunk / max(trunk @ trunk, 1e-30), 1.0)
