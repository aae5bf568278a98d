"""Procedural clips, defined by paths for the hips and feet and by angles for the trunk and arms.

Angles are in degrees. The actor faces +Z and its zero pose is a T-pose.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from rigs.demo.mannequin import BUILDS, HIP_HEIGHT, SHIN, THIGH, skeleton
from rigs.demo.sdf import ramp
from rigs.formats.contents.skeleton import Skeleton
from solver.geometry.measures import length, unit
from solver.geometry.rotations import basis, from_vector, rotate

FPS = 60
_HIP = BUILDS["slim"].hip
_ANKLE = HIP_HEIGHT - THIGH - SHIN
_STANDING = HIP_HEIGHT - 0.002  # the knees are not quite locked
_BALL = np.array([0, -_ANKLE, 0.13])  # from the ankle

Channel = np.ndarray | float  # a value for each frame, or a constant


@dataclass(frozen=True)
class LimbCurves:
    ankle: np.ndarray  # (f, 3), where it would be with the foot flat
    heel: Channel = 0.0  # how far the heel is raised about the ball of the foot
    arm_out: Channel = 18.0  # from hanging
    arm_forward: Channel = 0.0
    elbow: Channel = 15.0


@dataclass(frozen=True)
class ClipCurves:
    hips: np.ndarray  # (f, 3), midway between the hip joints
    left: LimbCurves
    right: LimbCurves
    facing: Channel = 0.0
    twist: Channel = 0.0  # of the hips; the shoulders turn against it
    lean: Channel = 0.0
    sway: Channel = 0.0


def walk() -> ClipCurves:
    time = _times(3.0)
    cycle = time / 1.08
    wave = np.cos(2 * np.pi * cycle)
    sides = []
    for sign, phase in ((1, cycle), (-1, cycle + 0.5)):
        swing = -np.cos(2 * np.pi * phase)
        heel = _keyed(phase % 1, {0: -12, 0.1: 0, 0.32: 0, 0.5: 22, 0.64: 52, 0.85: 5, 1: -12})
        ankle = _ankle_path(phase, sign * 0.085, stride=1.2, stance=0.6, reach=0.28, lift=0.035)
        sides.append(LimbCurves(ankle, heel, arm_out=16, arm_forward=17 * swing - 2, elbow=22 + 10 * swing))
    hips = _path(0.018 * np.sin(2 * np.pi * cycle), 0.879 - 0.016 * np.cos(4 * np.pi * (cycle - 0.03)), 1.2 * cycle)
    return ClipCurves(hips, sides[0], sides[1], twist=-6 * wave, lean=3, sway=3 * np.sin(2 * np.pi * cycle))


def run() -> ClipCurves:
    time = _times(2.5)
    cycle = time / 0.74
    sides = []
    for sign, phase in ((1, cycle), (-1, cycle + 0.5)):
        swing = -np.cos(2 * np.pi * (phase + 0.08))
        heel = _keyed(phase % 1, {0: 0, 0.14: 0, 0.36: 48, 0.52: 75, 0.8: 20, 1: 0})
        ankle = _ankle_path(phase, sign * 0.08, stride=1.8, stance=0.36, reach=0.19, lift=0.17)
        sides.append(LimbCurves(ankle, heel, arm_out=22, arm_forward=30 * swing - 12, elbow=92 + 12 * swing))
    hips = _path(0.01 * np.sin(2 * np.pi * cycle), 0.852 - 0.03 * np.cos(4 * np.pi * (cycle - 0.16)), 1.8 * cycle)
    return ClipCurves(hips, sides[0], sides[1], twist=-8 * np.cos(2 * np.pi * (cycle + 0.08)), lean=10)


def sit() -> ClipCurves:
    """Sit down at the height of the demo's stool, and stand up again."""
    time = _times(3.0)
    down = _keyed(time, {0: 0, 0.15: 0, 1.15: 1, 1.85: 1, 2.85: 0, 3: 0})
    lean = _keyed(time, {0: 0, 0.1: 0, 0.8: 28, 1.35: 6, 1.65: 6, 2.15: 30, 2.9: 0, 3: 0})
    side = LimbCurves(_path(0.115, _ANKLE, 0 * time), arm_out=17 + 9 * down, arm_forward=0.8 * lean + 12 * down)
    side = replace(side, elbow=15 + 50 * down)
    return ClipCurves(_path(0, _STANDING - 0.33 * down**1.4, -0.33 * down), side, _mirrored(side), lean=lean)


def jump() -> ClipCurves:
    time = _times(2.2)
    leave, land, gravity = 0.85, 1.29, 9.81
    flight = np.maximum(gravity / 2 * (time - leave) * (land - time), 0)
    # The hips gather the flight's speed evenly from the bottom of the crouch, and lose it evenly on landing.
    tiptoe, low, speed = 0.955, 0.72, gravity / 2 * (land - leave)
    push = 2 * (tiptoe - low) / speed
    on_ground = np.maximum(np.maximum(leave - time, time - land), 0)
    crouch = _keyed(
        time, {0: _STANDING, 0.15: _STANDING, leave - push: low, land + push: low, 2.1: _STANDING, 2.2: _STANDING}
    )
    height = crouch + (tiptoe - low) * np.maximum(1 - on_ground / push, 0) ** 2
    side = LimbCurves(
        _path(0.11, _ANKLE + 1.03 * flight, 0 * time),
        heel=_keyed(time, {0: 0, 0.72: 0, leave: 38, land: 32, land + 0.1: 0, 2.2: 0}),
        arm_out=_keyed(time, {0: 17, 0.55: 22, 1.05: 35, 1.55: 26, 2.2: 17}),
        arm_forward=_keyed(time, {0: 0, 0.15: 0, 0.55: -35, 1.0: 75, 1.5: 35, 2.1: 0, 2.2: 0}),
        elbow=_keyed(time, {0: 15, 0.55: 15, 1.0: 50, 1.5: 40, 2.2: 15}),
    )
    bent = np.maximum(_STANDING - height, 0)
    return ClipCurves(_path(0, height + flight, -0.5 * bent), side, _mirrored(side), lean=140 * bent)


def spin() -> ClipCurves:
    """Two turns on the balls of the feet, arms out."""
    time = _times(3.0)
    facing = 720 * ramp(time, 0.2, 2.7)
    rise = ramp(time, 0.05, 0.7) * ramp(time, 2.95, 2.3)
    side = LimbCurves(_path(0.095, _ANKLE, -0.05 * rise), 22 * rise, 18 + 47 * rise, 10 * rise, 15 + 12 * rise)
    left, right = (replace(each, ankle=rotate(_about(1, facing), each.ankle)) for each in (side, _mirrored(side)))
    return ClipCurves(_path(0, _STANDING + 0.043 * rise, 0), left, right, facing, twist=-5 * rise)


def stand() -> ClipCurves:
    """Stand, and shift the weight from foot to foot."""
    wave = np.sin(2 * np.pi * (time := _times(4.0)) / 3.2)
    side = LimbCurves(_path(0.11, _ANKLE, 0 * time), arm_out=20 + 1.5 * wave)
    return ClipCurves(_path(0.02 * wave, _STANDING - 0.006, 0), side, _mirrored(side), twist=3 * wave, sway=2 * wave)


def embrace() -> ClipCurves:
    """A step forward, with one arm high and one low, so that two who face each other interlock."""
    time = _times(2.5)
    reach, close = ramp(time, 0.1, 0.9), ramp(time, 0.9, 1.7)
    sides = []
    for sign, start, out, forward in ((1, 0.2, 50, 84), (-1, 0.7, 36, 46)):
        step = ramp(time, start, start + 0.6)
        ankle = _path(sign * 0.11, _ANKLE + 0.04 * np.sin(np.pi * step), 0.22 * step)
        sides.append(LimbCurves(ankle, 0, 18 + (out - 18) * reach - 16 * close, forward * reach, 15 + 25 * close))
    hips = _path(0, _STANDING - 0.015 * reach, 0.22 * ramp(time, 0.25, 1.4))
    return ClipCurves(hips, sides[0], sides[1], lean=4 * close)


CLIPS = {"walk": walk, "run": run, "sit": sit, "jump": jump, "spin": spin}
SHOT_CLIPS = {"stand": stand, "embrace": embrace}  # for the example shots; they are not in mocap/


def t_pose_skeleton(scale: float = 1.0) -> Skeleton:
    shoulder, hip = np.array([BUILDS["slim"].shoulder, 1.372, 0]), np.array([_HIP, HIP_HEIGHT, 0])
    bones = skeleton(shoulder, np.array([1, 0, 0]), hip, np.array([0, -1, 0]))
    return replace(bones, joints=scale * bones.joints)


def solve_joints(curves: ClipCurves) -> tuple[np.ndarray, np.ndarray]:
    """The root's positions, and the local rotations of all the actor's joints."""
    bones, facing = t_pose_skeleton(), _about(1, curves.facing)

    def trunk(share: float, lean: float) -> np.ndarray:
        """`share` is 1 at the hips, and negative where the shoulders counter them."""
        return facing @ _about(1, share * curves.twist) @ _about(0, lean * curves.lean) @ _about(2, share * curves.sway)

    world = {"Hips": trunk(1, 0.7), "Spine": trunk(0.5, 0.9), "Spine1": trunk(-0.1, 1), "Spine2": trunk(-0.6, 1.1)}
    world |= {"Neck": trunk(-0.3, 0.8), "Head": trunk(0, 0.4)}
    for name, sign, side in (("Left", 1, curves.left), ("Right", -1, curves.right)):
        arm = world["Spine2"] @ _about(0, -side.arm_forward) @ _about(2, sign * (side.arm_out - 90))
        foot = facing @ _about(1, sign * 5) @ _about(0, side.heel)
        ankle = side.ankle + np.where(
            np.reshape(side.heel, (-1, 1)) > 0, rotate(facing @ _about(1, sign * 5) - foot, _BALL), 0
        )
        hip = curves.hips + rotate(world["Hips"], np.array([sign * _HIP, 0, 0]))
        thigh, shin = _two_bone_ik(hip, ankle, (facing @ _about(1, sign * 5))[..., 0])
        limbs = {"Arm": arm, "ForeArm": arm @ _about(1, -sign * side.elbow), "UpLeg": thigh, "Leg": shin, "Foot": foot}
        world |= {name + part: rotation for part, rotation in limbs.items()}

    local = np.tile(np.eye(3), (len(curves.hips), len(bones.names), 1, 1))
    for joint, parent in enumerate(bones.parents):
        above = world[bones.names[parent]] if parent >= 0 else np.eye(3)
        local[:, joint] = above.mT @ world.setdefault(bones.names[joint], above)
    return curves.hips + rotate(world["Hips"], bones.joints[0] - [0, HIP_HEIGHT, 0]), local


def with_spike(rotations: np.ndarray) -> np.ndarray:
    """Fling the left thigh forward for one frame, a second into a clip, as a swapped mocap marker does."""
    spiked = rotations.copy()
    spiked[FPS, t_pose_skeleton().names.index("LeftUpLeg")] @= _about(0, -70)
    return spiked


def _two_bone_ik(hip: np.ndarray, ankle: np.ndarray, hinge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rotations of thigh and shin that put the ankle in place. Soft IK keeps the knee from snapping."""
    slack = THIGH + SHIN - length(ankle - hip)
    span = THIGH + SHIN - 0.004 * np.logaddexp(0, slack / 0.004)
    at_hip, at_ankle = (
        np.degrees(np.arccos(np.clip((near**2 + span**2 - far**2) / (2 * near * span), -1, 1)))
        for near, far in ((THIGH, SHIN), (SHIN, THIGH))
    )
    straight = basis(hinge, unit(hip - ankle))
    return straight @ _about(0, -at_hip), straight @ _about(0, at_ankle)


def _ankle_path(phase: np.ndarray, x: float, *, stride: float, stance: float, reach: float, lift: float) -> np.ndarray:
    """The ankle lands `reach` ahead of the hips at each whole phase, and stays there for `stance` of a cycle."""
    steps, within = np.divmod(phase, 1)
    swing = np.clip((within - stance) / (1 - stance), 0, 1)
    ahead = stride * (steps + ramp(swing, 0, 1) - phase[0]) + reach
    return _path(x, _ANKLE + lift * np.sin(np.pi * swing**0.85) ** 2, ahead)


def _times(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * FPS)) / FPS


def _keyed(time: np.ndarray, keys: dict[float, float]) -> np.ndarray:
    return PchipInterpolator(list(keys), list(keys.values()))(time)


def _path(x: Channel, y: Channel, z: Channel) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(x, y, z)).astype(float)


def _mirrored(side: LimbCurves) -> LimbCurves:
    return replace(side, ankle=side.ankle * [-1, 1, 1])


def _about(axis: int, degrees: Channel) -> np.ndarray:
    return from_vector(np.multiply.outer(np.radians(degrees), np.eye(3)[axis]))
