"""Keep apart the limbs that touch at rest but move separately, such as two thighs, or an arm and the hip."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rigs.character.collision_body.voxels import Grid
from rigs.character.humanoid.roles import LIMBS, REGIONS, SIDES
from rigs.formats.contents.skeleton import Skin
from rigs.geometry.solid import Solid
from solver.geometry.measures import length, unit
from solver.geometry.topology import half_edges

# The regions of each limb from its root outward. Limb 0 is the trunk, and the head counts as a limb.
_LIMBS = ((), ("head",), *(tuple(f"{side}_{part}" for part in parts) for side in SIDES for parts in LIMBS.values()))
_LIMB_OF_REGION = np.array([next((at for at, own in enumerate(_LIMBS) if name in own), 0) for name in REGIONS])
_SOCKET = 1.8  # limb radii about its first joint, within which it stays joined to the trunk
_MARGIN = 3  # cells


class Gaps(NamedTuple):
    limbs: np.ndarray  # of each voxel, or -1
    carved: np.ndarray  # a mask of the voxels to empty


def limbs_of(regions: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Each triangle's limb."""
    return np.sort(_LIMB_OF_REGION[regions][triangles], axis=1)[:, 1]


def limb_gaps(
    grid: Grid, solid: np.ndarray, points: np.ndarray, triangles: np.ndarray, regions: np.ndarray, skin: Skin
) -> Gaps:
    """Each solid voxel goes to the limb that it is deepest in. Where two limbs meet, each gives up one voxel.

    They stay joined round their first joints, as far out as the mesh itself joins them.
    """
    limbs = _voxel_limbs(grid, solid, points, triangles, limbs_of(regions, triangles))
    cube = np.ones((3, 3, 3), bool)
    present = [limb for limb in range(len(_LIMBS)) if (limbs == limb).any()]
    highest = ndimage.maximum_filter(limbs, 3)
    voxels = np.argwhere(solid & (ndimage.minimum_filter(np.where(solid, limbs, len(_LIMBS)), 3) < highest))
    around = np.array([limbs[tuple((voxels + step - 1).T)] for step in np.argwhere(cube)])
    own, carved, ends = limbs[tuple(voxels.T)], np.zeros_like(solid), half_edges(triangles)
    sockets = {limb: _socket(limb, points, regions, skin) for limb in present if limb}
    tails, heads = (_LIMB_OF_REGION[regions[each]] for each in ends)
    for a, b in combinations(present, 2):
        meeting = voxels[((own == a) & (around == b).any(axis=0)) | ((own == b) & (around == a).any(axis=0))]
        seam = points[ends[0][((tails == a) & (heads == b)) | ((tails == b) & (heads == a))]]
        is_free = np.ones(len(meeting), bool)
        for centre, radius in (sockets[limb] for limb in (a, b) if limb):
            joined = max(_SOCKET * radius * (a == 0), length(seam - centre).max(initial=0) + grid.cell)
            is_free &= length(grid.places(meeting) - centre) > joined
        carved[tuple(meeting[is_free].T)] = True
    return Gaps(limbs, carved)


def _voxel_limbs(
    grid: Grid, solid: np.ndarray, points: np.ndarray, triangles: np.ndarray, limb_of: np.ndarray
) -> np.ndarray:
    places, present = grid.places(np.argwhere(solid)), np.unique(limb_of)
    near = []
    for limb in present:
        own, margin = points[triangles[limb_of == limb].ravel()], _MARGIN * grid.cell
        near.append(((own.min(axis=0) - margin < places) & (places < own.max(axis=0) + margin)).all(axis=1))
    depths, is_shared = np.where(near, 0, np.inf), np.sum(near, axis=0) > 1
    for limb, mask, row in zip(present, near, depths, strict=True):
        if (asked := mask & is_shared).any():
            row[asked] = Solid(points, triangles[limb_of == limb]).distances(places[asked])
    limbs = np.full(grid.shape, -1, np.int8)
    limbs[solid] = present[depths.argmin(axis=0)]
    return limbs


def _socket(limb: int, points: np.ndarray, regions: np.ndarray, skin: Skin) -> tuple[np.ndarray, float]:
    """The place of a limb's first joint, and the radius of the limb there."""
    own = _LIMB_OF_REGION[regions] == limb
    weights = skin.weights[own]
    centre = skin.skeleton.joints[skin.influences[own][weights >= min(0.6, weights.max())].min()]
    upper = regions == REGIONS.index(_LIMBS[limb][0])
    offsets = points[upper if upper.any() else own] - centre
    return centre, float(np.quantile(length(np.cross(offsets, unit(offsets.mean(axis=0)))), 0.75))
