"""Animation: a limb that goes into the body near the failure is turned away from it, at the shoulder or the hip."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from farm.checks.blame.remark import Remark
from farm.frame import Frame
from farm.sim.blame.experiment import Experiment
from farm.sim.blame.failure import Failure
from farm.sim.blame.resimulation import Change
from farm.store.records import Advice
from solver.geometry.measures import length, smoothstep, unit
from solver.geometry.rotations import from_vector, rotate

LIMBS = {"arm": ("upper_arm", "forearm", "hand"), "leg": ("thigh", "shin", "foot")}
JOINTS = {"arm": "shoulder", "leg": "hip"}
DEEP = 0.015  # m by which the body volume moves the limb's skin; the other skin gives way too
CREASE = 0.2  # m from the shoulder or hip, within which an overlap is only the joint's crease
CLEARANCE = 0.03  # m
MOST_TURN = math.radians(30)
SMOOTHING = 0.125  # s


class Limb(NamedTuple):
    name: str
    mask: np.ndarray  # of the body's vertices
    root: np.ndarray  # the vertices where it joins the trunk
    reach: np.ndarray  # of each vertex from there, at rest; 0 off the limb


def limb_kept_out(failure: Failure) -> Iterator[Experiment]:
    body, size = failure.scene.body, failure.scene.size
    frames = [frame for frame in failure.frames if frame.number <= failure.peak.number]
    depths = np.array([length(frame.body - frame.pose.points) * failure.skin_near(frame) for frame in frames])
    overlaps = ((limb, depths * (limb.reach > CREASE * size)) for limb in _limbs(failure))
    limb, own = max(overlaps, key=lambda pair: pair[1].max(), default=(None, depths))
    if limb is None or own.max() < DEEP * size:
        return
    at, vertex = np.unravel_index(own.argmax(), own.shape)
    turn = min((2 * own.max() + CLEARANCE * size) / limb.reach[vertex], MOST_TURN)
    points, regions = frames[at].body, body.vertex_regions
    region, other = regions[vertex], regions[np.where(limb.mask, np.inf, length(points - points[vertex])).argmin()]
    deep = [each.number for each in failure.frames if length(_pushed(limb, each))[vertex] > DEEP * size / 2]
    when = f"on frames {deep[0]} to {deep[-1]}"
    cause = Remark(
        kind="overlap",
        call="animation",
        message=f"the {region} goes into the {other} {when}",
        region=str(region),
        value=float(own.max()),
        intervals=[(deep[0], deep[-1])],
        worst_frame=frames[at].number,
    )
    away = f"{math.degrees(turn):.0f} degrees away from the {other}"
    change = Change(frames=failure.with_skin(_turned(failure, limb, turn)))
    advice = Advice(message=f"Turn the {limb.name} at the {JOINTS[limb.name.rpartition(' ')[2]]}, {away}, {when}.")
    yield Experiment(f"the {limb.name} turned {away}", change, cause, advice)


def _limbs(failure: Failure) -> Iterator[Limb]:
    body = failure.scene.body
    for member in failure.sim.motion.members:
        for side, (name, parts) in ((side, limb) for side in ("left", "right") for limb in LIMBS.items()):
            mask = np.zeros(len(body.points), bool)
            mask[member.rows] = member.body.in_regions([f"{side}_{part}" for part in parts])
            on_limb = mask[body.triangles]
            if len(root := np.unique(body.triangles[on_limb.any(axis=1) & ~on_limb.all(axis=1)])):
                reach = length(body.points - body.points[root].mean(axis=0)) * mask
                yield Limb(f"{member.prefix}{side} {name}", mask, root, reach)


def _pushed(limb: Limb, frame: Frame) -> np.ndarray:
    """How the body volume has moved the limb's skin, which is the way out of the overlap."""
    return (frame.body - frame.pose.points) * limb.mask[:, None]


def _turned(failure: Failure, limb: Limb, turn: float) -> Iterator[np.ndarray]:
    """Each frame's points, with the limb turned about the axis of the body volume's push on it."""
    frames, scene = failure.frames, failure.scene
    levers = [frame.pose.points - frame.pose.points[limb.root].mean(axis=0) for frame in frames]
    torques = [np.cross(lever, _pushed(limb, frame)).sum(axis=0) for lever, frame in zip(levers, frames, strict=True)]
    axes = unit(gaussian_filter1d(np.array(torques), SMOOTHING * scene.fps, axis=0, truncate=len(frames)))
    start = limb.reach[limb.root].max()
    shares = smoothstep(np.clip((limb.reach - start) / (CREASE * scene.size / 2), 0, 1))[:, None]
    for frame, lever, axis in zip(frames, levers, axes, strict=True):
        yield frame.pose.points + shares * (rotate(from_vector(turn * axis), lever) - lever)
