"""Where the cameras of a sim's pictures look. It is worked out as the sim runs, so that they can be drawn later."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from farm.checks.scene import CheckedScene
from solver.geometry.rotations import UP, from_vector, heading

FROM_THE_FRONT, FROM_BEHIND = 0.5, 2.0  # radians; the second is for a cape
SPREAD_ROOM, WIDEST = (2.3, 2.1), 3.0  # times the cloth's reach from its middle, sideways and upright; and m
STRIDE = 16  # every so many vertices stand for a mesh


class FailurePlace(NamedTuple):
    """Where a sim failed, and when, in frames of the viewer's cache."""

    first: int
    worst: int
    garment: int
    vertices: np.ndarray


class Framing(NamedTuple):
    """It is stored as JSON."""

    skin: list[int]  # some of the body's vertices that the garments are worn on
    axes: list[list[float]]  # the camera's, as columns
    at_rest: float  # m that a picture must show, for the garments at rest
    in_motion: float  # and for all frames so far
    scale: float  # the character's size over a person's

    @classmethod
    def starting_on(cls, scene: CheckedScene, body: np.ndarray) -> Self:
        rest, rests = scene.body.points, [subject.points for subject in scene.subjects]
        under = np.concatenate([subject.nearest_skin for subject in scene.subjects])
        turn = FROM_BEHIND if np.mean(np.vstack(rests)[:, 2] < rest[under, 2]) > 0.85 else FROM_THE_FRONT
        now, then = np.nan_to_num(body[::STRIDE], posinf=0, neginf=0), rest[::STRIDE]
        axes = heading(now.T @ (then - then.mean(axis=0))) @ from_vector(turn * UP)
        outfits = [np.vstack(rests)] if np.ptp(rest[:, 0]) < 1.3 * scene.body.height else rests
        extent = float(max(np.ptp(points, axis=0).max() for points in outfits) * 1.15 + 0.2 * scene.size)
        return cls(np.unique(under[::STRIDE]).tolist(), axes.tolist(), extent, extent, scene.body.scale)

    def widened_for(self, meshes: Sequence[np.ndarray], body: np.ndarray, size: float) -> Self:
        """With room for one more frame's cloth. `size` is the scene's."""
        x, y, z = (np.vstack([points[::STRIDE] for points in meshes]) - middle_of(body, self.skin)).T
        wanted = max(SPREAD_ROOM[0] * np.hypot(x, z).max(), SPREAD_ROOM[1] * np.abs(y).max())
        return self._replace(in_motion=max(self.in_motion, min(float(wanted), WIDEST * size)))


def middle_of(body: np.ndarray, vertices: Sequence[int]) -> np.ndarray:
    skin = body.T.take(vertices, axis=1)
    return (skin.min(axis=1) + skin.max(axis=1)) / 2
