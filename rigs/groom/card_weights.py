"""Skin weights that bind hair cards, or tubes, to a groom's chains of bones."""

import numpy as np
from scipy.spatial import KDTree

from rigs.character.bone_rig import BoneRig, MovingMesh, triangles_of
from rigs.formats.contents.baked_bones import SkinnedMesh
from rigs.groom.cards import Cards
from solver.geometry.measures import mean_by
from solver.skinning.decomposition import decompose
from solver.skinning.weights import Weights

_CHAINS = 4  # that one card may have weights on


def skinned_to_chains(cards: MovingMesh, rig: BoneRig) -> SkinnedMesh:
    """The weights that best reproduce the cards' frames, on the rig's root and on the chains nearest to each card."""
    chains = np.arange(1, len(rig.bones)).reshape(np.count_nonzero(rig.parents == 0), -1)
    rest, triangles, owners = cards.source.points, triangles_of(cards.source), Cards(cards.source).owners
    used = np.flatnonzero(owners >= 0)
    centres = mean_by(owners[used], rest[used], owners.max() + 1)
    nearest = KDTree(rig.rest[chains, :3, 3].mean(axis=1)).query(centres, range(1, min(_CHAINS, len(chains)) + 1))[1]
    choices, choice_of = np.unique(np.sort(nearest), axis=0, return_inverse=True)
    skin = Weights.unset(len(rest))
    skin.weights[:, 0] = 1
    for number, chosen in enumerate(choices):
        rows, own = np.unique(triangles[choice_of[owners[triangles[:, 0]]] == number], return_inverse=True)
        bones = np.append(0, chains[chosen])
        fit = decompose(rest[rows], own.reshape(-1, 3), cards.frames[:, rows], 0, given=rig.transforms[:, bones]).skin
        skin.influences[rows], skin.weights[rows] = bones[fit.influences], fit.weights
    return SkinnedMesh(cards.name, cards.source, *skin)
