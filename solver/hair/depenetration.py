"""Lifts guides that were styled inside the body, or under its clothes, out of them before the first step.

A point is lifted along the line from the nearest skin, to beyond the outermost cloth on that line. The points that
follow a root without a break may stay under the scalp, or under a hood or a hat, if the root is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solver.collision.hole_caps import leave_out
from solver.collision.ray_cast import RayCaster
from solver.collision.surface import Surface
from solver.cues import Pair
from solver.geometry.measures import area_vectors, dot, interpolated, length, unit

FURTHEST = 0.15  # m over a point, within which cloth covers it
TUCKED = 0.035  # m: a guide with cloth this near over it is lifted, even if it crosses none
SLOPE = 0.7  # of a segment's length, by which a point is lifted less than the next
ROUNDS = 8


class _Cover(NamedTuple):
    """What is over each point."""

    ways: np.ndarray  # away from the skin
    depths: np.ndarray  # under the skin, or 0
    lining: np.ndarray  # the distance to the nearest cloth, if that shows the point its inside; else infinite
    outermost: np.ndarray  # the distance to the furthest cloth, or 0


class Depenetration:
    def __init__(self, body: Pair, cloth: Sequence[Pair], ignored: np.ndarray) -> None:
        """Each mesh is its rest points, and its triangles, wound outward."""
        self._closing, self._triangles = leave_out(len(body[0]), body[1], ignored)
        self._skin = Surface(self._closing @ body[0], self._triangles)
        self._skin_caster = RayCaster(self._closing @ body[0], self._triangles) if cloth else None
        self._casters = [RayCaster(*garment) for garment in cloth]

    def lifted(self, guides: np.ndarray, body: np.ndarray, cloth: Sequence[np.ndarray], gap: float) -> np.ndarray:
        """The guides, with their roots and their lengths. Those that are clear are left exactly as they are."""
        skin, guides = self._closing @ body, guides.copy()
        inside = self._skin.contains(skin, guides.reshape(-1, 3)).reshape(guides.shape[:2])
        is_buried, is_hooded = from_the_root(inside), np.zeros_like(inside)
        is_wrong = (inside & ~is_buried).any(axis=1)
        if cloth:
            cover = self._cover(guides, skin, cloth)
            is_hooded = from_the_root(cover.outermost > 0) & np.isfinite(cover.lining[:, :1])
            is_wrong |= ((cover.lining < TUCKED) & ~is_hooded).any(axis=1) | self._cross(guides, cloth)
        if not is_wrong.any():
            return guides
        own, is_buried, is_hooded = guides[is_wrong], is_buried[is_wrong], is_hooded[is_wrong]
        spans = length(np.diff(own, axis=1))
        for _ in range(ROUNDS):
            cover = self._cover(own, skin, cloth)
            lifts = np.maximum(cover.depths, cover.outermost * ~is_hooded) * ~is_buried
            if not lifts.any():
                break
            own = _raised(own, cover.ways, lifts + gap * (lifts > 0), spans)
        guides[is_wrong] = own
        return guides

    def _cover(self, guides: np.ndarray, skin: np.ndarray, cloth: Sequence[np.ndarray]) -> _Cover:
        points = guides.reshape(-1, 3)
        found, weights = self._skin.closest(skin, points)
        offsets = points - interpolated(weights, skin[self._triangles[found]])
        inside = self._skin.contains(skin, points)
        normals = unit(area_vectors(skin, self._triangles[found]))
        ways = unit(np.where(inside[:, None], -offsets, offsets) + 0.001 * normals)
        depths, lining, outermost = length(offsets) * inside, np.full(len(points), np.inf), np.zeros(len(points))
        if self._skin_caster:
            # Cloth that is more than halfway to other skin is worn there, as a sleeve beside the chest is.
            clear = points + ways * (depths + 0.001)[:, None]
            shares = self._skin_caster.cast(skin, clear, clear + 2 * FURTHEST * ways).shares
            reaches = depths + FURTHEST * np.minimum(shares, 1)
            ends = points + ways * reaches[:, None]
            for caster, garment in zip(self._casters, cloth, strict=True):
                near, far = caster.cast(garment, points, ends), caster.cast(garment, ends, points)
                lining = np.minimum(lining, np.where(dot(near.normals, ways) > 0, near.shares * reaches, np.inf))
                outermost = np.maximum(outermost, (1 - far.shares) * reaches)
        shape = guides.shape[:2]
        return _Cover(ways.reshape(guides.shape), *(each.reshape(shape) for each in (depths, lining, outermost)))

    def _cross(self, guides: np.ndarray, cloth: Sequence[np.ndarray]) -> np.ndarray:
        """A mask of the guides that pass through cloth."""
        ends = guides[:, :-1].reshape(-1, 3), guides[:, 1:].reshape(-1, 3)
        shares = [caster.cast(garment, *ends).shares for caster, garment in zip(self._casters, cloth, strict=True)]
        return np.isfinite(np.min(shares, axis=0).reshape(len(guides), -1).min(axis=1))


def from_the_root(is_under: np.ndarray) -> np.ndarray:
    """A mask of each root, and of the points that follow it while they are under something without a break."""
    run = is_under.copy()
    run[:, 0] = True
    return np.logical_and.accumulate(run, axis=1)


def _raised(guides: np.ndarray, ways: np.ndarray, lifts: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Guides that rise to their lifted points by degrees, and whose segments keep the lengths `spans`."""
    for at in range(guides.shape[1] - 2, 0, -1):
        lifts[:, at] = np.maximum(lifts[:, at], lifts[:, at + 1] - SLOPE * spans[:, at])
    lifts[:, 0] = 0
    raised = guides + ways * lifts[..., None]
    for at in range(1, guides.shape[1]):
        raised[:, at] = raised[:, at - 1] + unit(raised[:, at] - raised[:, at - 1]) * spans[:, at - 1, None]
    return raised
