"""A chain of bones along each of some guides, under one root bone for the head. They rotate and never stretch."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from rigs.character.bone_rig import BoneRig, MovingMesh
from rigs.formats.contents.baked_bones import BakedBones, SkinnedMesh
from rigs.formats.contents.cache_layout import CacheLayout
from rigs.formats.contents.mesh import SourceMesh
from rigs.groom.card_weights import skinned_to_chains
from rigs.groom.groom import Groom, GroomPose
from rigs.groom.guide_meshes import tubes
from rigs.groom.sampling import frames_along, without_zero_segments
from solver.geometry.measures import length
from solver.geometry.rotations import basis, best_fit, rotate, swing
from solver.hair.guides import GuideCoordinates

TUBE_RADIUS = 0.01  # as a fraction of a guide's length; a tube shows each chain
_KEPT_FRAMES = 64  # of the cards, at most, that their weights are fitted to


class Bones:
    """Fits bones to each frame of the guides. Each bone points along its own Y axis."""

    def __init__(self, groom: Groom, guides: np.ndarray, count: int) -> None:
        points = groom.guides.shape[1]
        self._groom, self._guides = groom, guides
        self._on_guides = GuideCoordinates.at(guides[:, None], np.linspace(0, points - 1, count + 1), points)
        self._joints = without_zero_segments(self._on_guides.on(groom.guides).reshape(len(guides), -1, 3))
        self._edges = np.diff(self._joints, axis=1)
        self._axes = basis(frames_along(self._joints)[:, :-1, 1], self._edges)
        self._names = ["head", *(f"hair_{number}_{at}" for number in guides for at in range(count))]
        self._poses: list[np.ndarray] = []
        self._cards: dict[int, np.ndarray] = {}  # their points on every `_stride`th frame
        self._stride = 1

    def add(self, posed: GroomPose, rotation: np.ndarray, shift: np.ndarray, cards: np.ndarray | None) -> None:
        """Add a frame. `rotation`, and then `shift`, put it in the world, where the points of any `cards` are."""
        if cards is not None and len(self._poses) % self._stride == 0:
            self._cards[len(self._poses)] = cards
        if len(self._cards) > _KEPT_FRAMES:
            self._cards, self._stride = dict(list(self._cards.items())[::2]), 2 * self._stride
        targets = self._on_guides.on(posed.guides).reshape(self._joints.shape)
        scalp = Rotation.from_quat(posed.turns[:, 0]).as_matrix()
        carried, joints, axes = scalp[self._guides], [targets[:, 0]], []
        for at, edge in enumerate(self._edges.swapaxes(0, 1), 1):
            carried = swing(rotate(carried, edge), targets[:, at] - joints[-1]) @ carried
            axes.append(carried @ self._axes[:, at - 1])
            joints.append(joints[-1] + rotate(carried, edge))
        head = best_fit(np.eye(3), scalp.mean(axis=0).T), posed.guides[:, 0].mean(axis=0)
        pose = _transforms(head, np.stack(axes, axis=1), np.stack(joints, axis=1))
        pose[:, :3] = rotation @ pose[:, :3]
        pose[:, :3, 3] += shift
        self._poses.append(pose)

    def baked(self, layout: CacheLayout, cards: SourceMesh | None) -> BakedBones:
        """With the `cards` skinned to the chains; or, without any, a thin tube along each."""
        chains, count = self._edges.shape[:2]
        rest = _transforms((np.eye(3), self._groom.guides[:, 0].mean(axis=0)), self._axes, self._joints)
        before, transforms = (
            np.arange(chains * count),
            (np.array(self._poses or [rest]) @ np.linalg.inv(rest))[:, :, :3],
        )
        rig = BoneRig(self._names, np.r_[-1, np.where(before % count, before, 0)], rest, transforms, [])
        if cards and self._cards:
            sampled = rig._replace(transforms=transforms[list(self._cards)])
            mesh = skinned_to_chains(MovingMesh("cards", cards, np.array(list(self._cards.values()))), sampled)
        else:
            mesh = self._tubes()
        takes = {layout.name: np.arange(len(transforms))}
        return rig._replace(meshes=[mesh]).baked(layout.name, takes, layout.fps, layout.first_frame)

    def _tubes(self) -> SkinnedMesh:
        radius, count = TUBE_RADIUS * float(length(self._edges).sum(axis=1).mean()), self._edges.shape[1]
        mesh = tubes(replace(self._groom, guides=self._joints), 4, radius, 0.3)
        owners, first = (
            1 + mesh.owners * count + np.minimum(mesh.places, count - 1).astype(int),
            np.eye(1, 4, dtype=int),
        )
        source = replace(mesh.source, uvs=None, look=None)
        return SkinnedMesh("wisps", source, owners[:, None] * first, np.ones((len(owners), 1)) * first)


def _transforms(head: tuple[np.ndarray, np.ndarray], axes: np.ndarray, joints: np.ndarray) -> np.ndarray:
    transforms = np.tile(np.eye(4), (1 + axes.size // 9, 1, 1))
    transforms[:, :3, :3] = np.vstack([[head[0]], axes.reshape(-1, 3, 3)])
    transforms[:, :3, 3] = np.vstack([head[1], joints[:, :-1].reshape(-1, 3)])
    return transforms
