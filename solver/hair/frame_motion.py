"""How the head and the colliders move in one frame, relative to the hair's origin."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from solver.cues import Cues, MeshProp, Pair, Prop


class FrameMotion(NamedTuple):
    """Positions are relative to the mean of the roots at the end of the frame."""

    seconds: float
    drift: np.ndarray  # how far that mean moves
    rotations: Pair  # the head's, as quaternions, at the start and the end
    body: Pair
    cloth: Sequence[Pair]
    grooms: Sequence[Pair]  # the points of the other grooms
    props: Sequence[Prop | MeshProp]


def relative_points(ends: Pair, cues: Cues, origin: np.ndarray) -> Pair:
    start, end = cues.felt(ends)
    origins = np.tile(origin, len(start)).reshape(-1, 3)  # numpy is slow to broadcast along short rows
    return start - origins, end - origins


def relative_prop(prop: Prop | MeshProp, cues: Cues, origin: np.ndarray) -> Prop | MeshProp:
    if isinstance(prop, Prop):
        return replace(prop, poses=cues.felt_poses(prop.poses, origin))
    return replace(prop, points=[points - origin for points in cues.felt(prop.points)])
