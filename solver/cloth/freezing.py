"""Freezing: cloth that has been slow for a while keeps its shape, until something moves it.

Air alone takes many seconds to stop a hem, and folds that have no preferred place wander for longer. Real cloth is
stopped by the friction between its yarns. Here, once the cloth as a whole is slow, each vertex that stays slow loses
its momentum. When all have, the cloth is frozen, and its frames need no solve.

Nothing is damped or frozen while the cloth is being moved, however slowly, so it cannot stick and then jerk.
"""

from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from solver.collision.kd_tree import build_kd_tree
from solver.cues import Cues, MeshProp
from solver.geometry.measures import length

SMOOTHING = 0.25  # s over which speeds are averaged, so that a vertex which only trembles counts as slow
DAMPED, FROZEN = 0.5, 1.5  # s of being slow: damping starts at the first, which outlasts a swing's turn
DAMPING = 20.0  # 1/s at the second. It grows gently, so that a swing ends at its middle and not where it was caught.
GRACE = 1.0  # s: when the cloth as a whole has been slow for this long, its last restless vertices count as slow too
REACH = 0.02  # m: skin further than this from the cloth may move without waking it


class Drive(NamedTuple):
    """All that could move the cloth in a frame."""

    skin: np.ndarray  # (vertices, 3)
    places: np.ndarray  # (points, 3): the targets of pins and holds, and the points of mesh props
    values: np.ndarray  # every other number of the cues, fabrics and settings

    @classmethod
    def of(cls, skin: np.ndarray, pins: np.ndarray, cues: Cues, *constants: Any) -> Self:
        # A hold that lets its vertices slide has its places wherever they are, on skin that is watched already.
        places = [pins, *(hold.places[-1] for hold in cues.holds if hold.normals is None)]
        places += [prop.points[-1] for prop in cues.props if isinstance(prop, MeshProp)]
        holds = [(hold.vertices, hold.strengths) for hold in cues.holds]
        props = [(prop.friction, prop.touches) if isinstance(prop, MeshProp) else prop for prop in cues.props]
        others = replace(cues, holds=(), props=(), carry=None, subframes=1)
        return cls(skin.copy(), np.vstack(places), np.hstack([*_numbers((holds, props, others, constants))]))


@dataclass
class Freezing:
    """The part of the cloth's state that says how near it is to freezing."""

    average: np.ndarray  # (vertices, 3): the running mean of the positions, in the world
    slow_for: np.ndarray  # s at each vertex, during which the drive has been still too
    whole_slow_for: float = 0.0  # s, the same for the root mean square speed
    drive: Drive | None = None  # as it was when it became still

    @property
    def is_frozen(self) -> bool:
        return bool(self.slow_for.min() >= FROZEN)

    def momentum_kept(self, frame: float) -> np.ndarray:
        """The share of its momentum that each vertex keeps through a frame of this many seconds."""
        rate = DAMPING * (np.maximum(self.slow_for - DAMPED, 0) / (FROZEN - DAMPED)) ** 2
        return np.exp(-rate * frame) * (not self.is_frozen)

    def watch(self, points: np.ndarray, speed: float, frame: float) -> bool:
        """Take in the cloth's latest points, and return whether its root mean square speed is under `speed`."""
        change = (points - self.average) * -np.expm1(-frame / SMOOTHING)
        self.average += change
        squares, limit = np.einsum("vi,vi->v", change, change), (speed * frame) ** 2
        self.whole_slow_for += frame
        self.slow_for = np.maximum(np.where(squares < limit, self.slow_for + frame, 0), self.whole_slow_for - GRACE)
        return bool(squares.mean() < limit)

    def wake(self, drive: Drive | None = None) -> None:
        """Start counting again, from this drive if it may be still."""
        self.slow_for[:], self.whole_slow_for, self.drive = 0, 0.0, drive

    def is_moved_by(self, drive: Drive, distance: float, edges: float) -> bool:
        """Whether the drive has changed since it became still. `edges` is the skin's longest plus the cloth's."""
        still = self.drive
        if still is None or still.places.shape != drive.places.shape:
            return True
        if not np.array_equal(still.values, drive.values, equal_nan=True):
            return True
        if not length(drive.places - still.places).max(initial=0) <= distance:
            return True
        travel = length(drive.skin - still.skin)
        if not len(moved := np.flatnonzero(~(travel <= distance))):
            return False
        if not np.isfinite(furthest := travel.max()):
            return True
        tree, reach = build_kd_tree(self.average), REACH + edges + furthest
        for some in (moved[::32], moved):  # a few usually settle it
            if np.isfinite(tree.query(drive.skin[some], distance_upper_bound=reach)[0]).any():
                return True
        still.skin[moved] = drive.skin[moved]
        return False


def _numbers(value: Any) -> Iterator[np.ndarray]:
    """All that some nested records and sequences hold, as flat arrays. A word is its bytes, and None is NaN."""
    if is_dataclass(value) or isinstance(value, list | tuple):
        for each in value if isinstance(value, list | tuple) else vars(value).values():
            yield from _numbers(each)
    else:
        yield np.asarray(list(value.encode()) if isinstance(value, str) else value, float).ravel()
