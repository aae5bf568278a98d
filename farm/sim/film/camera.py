"""What a film is seen through: the shot's camera, or else one that follows the cast and keeps it all in frame."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from farm.job.output import LONGEST_FILM_SIDE
from farm.preview.framing import Framing
from farm.preview.rasteriser import Camera
from farm.sim.body import BodyMotion
from farm.sim.loading import LoadedSim
from farm.sim.shot_view import shot_camera
from rigs import Pose
from solver.geometry.measures import length
from solver.geometry.rotations import UP, from_vector, heading

USUAL_SIZE, LONGEST_USUAL_SIDE = (1920, 1080), 2048  # pixels
NEAR = 0.01  # m, for a person
WINDOW = 20.25 / 50  # the following camera's film back's height over its focal length
TILT, ROOM, SMOOTHING = 0.14, 1.25, 0.5  # radians down; times the bodies' extent, for cloth and hair; seconds
SAMPLES = 500  # vertices that stand for a body


class FilmCamera(NamedTuple):
    size: tuple[int, int]
    at: Callable[[int], Camera]  # so many frames after the shot's first


def film_camera(sims: Sequence[LoadedSim], width: int | None) -> FilmCamera:
    near = NEAR * min(sim.motion.body.scale for sim in sims)
    if (given := sims[0].stage.camera) is None:
        return FilmCamera(_film_size(USUAL_SIZE, width), _following(sims, near))
    camera = shot_camera(given, sims[0].motion)
    size = _film_size(camera.resolution, width)

    def at(elapsed: int) -> Camera:
        pose, window, (x, y), is_orthographic = camera.at(elapsed)
        return Camera(pose[:, 3], pose[:, :3].T, window[0] * size[1] / size[0], not is_orthographic, (x, y), near)

    return FilmCamera(size, at)


def _film_size(resolution: tuple[int, int], width: int | None) -> tuple[int, int]:
    """4:2:0 needs even sides."""
    scale = width / resolution[0] if width else min(LONGEST_USUAL_SIDE / max(resolution), 1)
    scale = min(scale, LONGEST_FILM_SIDE / max(resolution))
    across, down = (2 * max(round(side * scale / 2), 1) for side in resolution)
    return across, down


def _following(sims: Sequence[LoadedSim], near: float) -> Callable[[int], Camera]:
    """It keeps its direction and its distance, moves smoothly with the middle of the cast, and cuts at a teleport."""
    motions = [sim.motion for sim in sims]
    frames = max(motion.animation.frames for motion in motions)
    bodies = [body for motion in motions for body in _sampled_bodies(motion, frames)]
    points = np.concatenate([posed for _, posed in bodies], axis=1)
    middles = (points.min(axis=1) + points.max(axis=1)) / 2
    steps = np.diff(middles, axis=0, prepend=middles[:1])
    jumps = np.cumsum(steps * (length(steps) > max(each.body.height for each in motions) / 2)[:, None], axis=0)
    path = jumps + gaussian_filter1d(middles - jumps, SMOOTHING * motions[0].stage.fps, axis=0, mode="nearest")
    axes = (from_vector(_azimuth(sims[0], bodies) * UP) @ from_vector(np.array([-TILT, 0, 0]))).T
    x, y, z = np.moveaxis((points - path[:, None]) @ axes.T, -1, 0)
    extent = 2 * ROOM * np.maximum(np.abs(x) * USUAL_SIZE[1] / USUAL_SIZE[0], np.abs(y))
    path += (z + extent / WINDOW).max() * axes[2]
    return lambda elapsed: Camera(path[elapsed], axes, WINDOW, is_perspective=True, near=near)


def _sampled_bodies(motion: BodyMotion, frames: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Some points of each body: at rest, and in the world on every frame. The last frame is held."""
    rows = [np.linspace(each.rows.start, each.rows.stop - 1, SAMPLES).astype(int) for each in motion.members]
    posed = np.array([pose.points[rows] for pose in _poses(motion)])
    if motion.travel is not None:  # a loop stays in place
        posed -= np.linspace(0, 2 * motion.travel, len(posed), endpoint=False)[:, None, None]
    posed = posed[np.minimum(np.arange(frames), len(posed) - 1)] + motion.animation.origin
    return list(zip(motion.body.points[rows], posed.swapaxes(0, 1), strict=True))


def _azimuth(first: LoadedSim, bodies: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """One character is seen as in its previews. Several are seen across their line, from the side that they face."""
    if len(bodies) == 1:
        pose = next(_poses(first.motion))
        toward = np.array(Framing.starting_on(first.checked_scene(), pose.points).axes)[::2, 2]
    else:
        facing = np.sum([heading(posed[0].T @ (rest - rest.mean(axis=0)))[::2, 2] for rest, posed in bodies], axis=0)
        places = np.array([posed.mean(axis=(0, 1))[::2] for _, posed in bodies])
        across = np.linalg.eigh(np.cov(places.T)).eigenvectors[:, 0]
        toward = np.copysign(1, across @ facing) * across
    return float(np.arctan2(*toward))


def _poses(motion: BodyMotion) -> Iterator[Pose]:
    return islice(motion.animation.poses(), motion.animation.preroll_frames, None)
