"""How a sim's cloth or hair gets to its first frame: from its rest shape, a saved pose, or the end of another shot."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rigs
import solver
from farm.errors import FarmError
from farm.frame import Frame
from farm.plan.stages import ClothStage, HairStage
from farm.sim.faults import errors_at
from farm.sim.scene import SimScene
from farm.store.records import SolverRecord
from rigs.character.glitches.cuts import blend_poses
from rigs.character.glitches.filtering import FILM_FPS
from rigs.character.glitches.frame import IDENTITY, fit_placement
from solver.geometry.measures import length

ENDING = "ending.npz"
FOLLOWS_ON = 0.05  # of the body's height: a pose this near to where the last was going needs no blend
SAME_POSE = 0.001


class InitialState(NamedTuple):
    body: np.ndarray  # on which the cloth is put
    points: np.ndarray | None  # by default, its rest shape as the skin carries it there
    velocities: np.ndarray | None
    lead_in: Sequence[np.ndarray]  # the body's poses from there up to the first frame


def save_ending(
    folder: Path, scene: SimScene, frames: Sequence[Frame], points: np.ndarray, velocities: np.ndarray
) -> None:
    """Save, in the world, the bodies of the last two `frames` and the solver's state, for a shot that follows on."""
    placement, origin = frames[-1].placement, scene.motion.animation.origin
    last_two = placement.apply(np.array([frames[0].body, frames[-1].body])) + origin
    points, velocities = placement.apply(points) + origin, velocities @ placement.rotation.T
    np.savez(folder / ENDING, bodies=last_two, points=points, velocities=velocities)


def initial_state(stage: ClothStage | HairStage, scene: SimScene, first: Frame) -> InitialState:
    """`first` is the first frame that is simulated, which is the preroll's if there is one."""
    start, animation = stage.start, scene.motion.animation
    if start.previous:
        return _following_on(stage, scene, first.body)
    has_preroll = animation.preroll_frames > animation.lead
    body, lead_in = (animation.start.points, [first.body]) if has_preroll else (first.body, [])
    if start.is_on_first_frame:
        lead_in = [body] * stage.body.preroll.settle
    if not start.poses:
        return InitialState(body, None, None, lead_in)
    points = scene.on_skin(body) if start.is_on_first_frame else scene.rest.copy()
    for name, file in start.poses.items():
        for garment, rows in scene.outfit.named(name):
            shift = animation.origin if start.is_on_first_frame else -garment.wearer.offset
            with errors_at(f"start.pose.{name}"):
                shape, sim_points = garment.given.shape(file.path, points[rows].mean(axis=0) + shift)
            shape = shape if start.is_on_first_frame else garment.wearer.shot_scale.apply(shape)
            points[rows] = sim_points(shape) - shift
    if not start.is_on_first_frame:
        points = solver.SkinBinding(points, scene.body.points, scene.body.triangles).follow(body)
    return InitialState(body, points, None, lead_in)


def _following_on(stage: ClothStage | HairStage, scene: SimScene, first: np.ndarray) -> InitialState:
    """Start from another shot's end. The cloth is carried to where the body now is, and blended to a new pose."""
    (before, last), points, velocities = _ending(stage, scene)
    size, preroll = scene.body.height, stage.body.preroll
    near = FOLLOWS_ON * size * max(FILM_FPS / scene.fps, 1) ** 2
    if length(first - last).max() < SAME_POSE * size < length(last - before).max():  # the shots share this frame
        return InitialState(last, points, velocities, [])
    expected = 2 * last - before
    placement = IDENTITY if length(first - expected).max() < near else fit_placement(expected, first)
    if length(first - placement.apply(expected)).max() < near:
        return InitialState(placement.apply(last), placement.apply(points), velocities @ placement.rotation.T, [first])
    last, points = map(fit_placement(last, first).apply, (last, points))
    poses = blend_poses(rigs.Pose(last, last.copy), rigs.Pose(first, first.copy), preroll.blend)
    blend = scene.motion.volume().clean(pose.points for pose in poses)
    return InitialState(last, points, None, [*blend, *[first] * (preroll.settle + 1)])


def _ending(stage: ClothStage | HairStage, scene: SimScene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The other shot's last two bodies, points and velocities. A garment that it lacks is bound to the skin."""
    store = replace(scene.motion.store, rerun="")  # the shot before need not be part of a rerun
    origin, key = scene.motion.animation.origin, str(stage.start.previous)
    if (record := SolverRecord.find(store, stage.kind, key)) is None:
        raise FarmError(
            f"the shot that it starts from has left no {stage.kind}; fix that shot if it exploded, or `rerun` it"
        )
    with np.load(store.folder(stage.kind, key) / ENDING) as ending:
        bodies, saved, speeds = ending["bodies"] - origin, ending["points"] - origin, ending["velocities"]
    points = scene.on_skin(bodies[1])
    velocities, ends = (points - scene.on_skin(bodies[0])) * scene.fps, np.cumsum(list(record.vertices.values()))
    for (name, count), end in zip(record.vertices.items(), ends, strict=True):
        for rows in (rows for rows in scene.rows_of(name) if rows.stop - rows.start == count):
            points[rows], velocities[rows] = saved[end - count : end], speeds[end - count : end]
    return bodies, points, velocities
