"""How many steps a frame takes: enough that neither the cloth, nor what may reach it, moves far in one."""

import numpy as np

from solver.cloth.quality import ClothQuality, steps_in
from solver.collision.kd_tree import build_kd_tree
from solver.geometry.measures import length

TYPICAL = 0.99  # of the cloth's vertices: a few that whip do not set the count


def steps_for(quality: ClothQuality, frame: float, travel: float) -> int:
    """The steps for a frame of this many seconds, in which things move by `travel` metres."""
    duration = frame * quality.travel / (travel + 1e-12)
    return steps_in(frame, min(max(duration, quality.shortest_step), quality.longest_step))


def typical(values: np.ndarray) -> float:
    return float(np.partition(values, rank := int(TYPICAL * len(values)))[rank])


def travel_near(cloth: np.ndarray, skin: np.ndarray, motion: np.ndarray, reach: float) -> float:
    """The longest motion of skin whose path comes within `reach` of the cloth."""
    travel, middles = length(motion), skin + motion / 2
    reaches = reach + travel / 2
    within = (cloth > middles.min(axis=0) - reaches.max()) & (cloth < middles.max(axis=0) + reaches.max())
    distances = build_kd_tree(cloth[within.all(axis=1)]).query(middles, distance_upper_bound=reaches.max())[0]
    return float(travel[distances < reaches].max(initial=0))
