"""Bones with a key on every frame of each take, and the meshes that are skinned to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from rigs.formats.contents.mesh import SourceMesh


class SkinnedMesh(NamedTuple):
    name: str
    source: SourceMesh  # in the bind pose
    influences: np.ndarray  # (vertices, 4) bones
    weights: np.ndarray  # (vertices, 4)


class BakedTake(NamedTuple):
    name: str
    first_frame: int
    poses: np.ndarray  # (frames, bones, 4, 4), in the world


class BakedBones(NamedTuple):
    """In metres with Y up. The first bone is the only root, and a parent comes before its children.

    Only a bone without children may be scaled, along its own axes.
    """

    name: str
    bones: Sequence[str]
    parents: np.ndarray
    rest: np.ndarray  # (bones, 4, 4), in the world
    meshes: Sequence[SkinnedMesh]
    takes: Sequence[BakedTake]
    fps: float

    def local(self, world: np.ndarray) -> np.ndarray:
        """Transforms in the world, as each bone's transform in its parent."""
        transforms = np.linalg.inv(world[..., self.parents, :, :]) @ world
        transforms[..., 0, :, :] = world[..., 0, :, :]
        return transforms


def homogeneous(transforms: np.ndarray) -> np.ndarray:
    """(..., 3, 4) transforms as (..., 4, 4)."""
    return np.concatenate([transforms, np.broadcast_to([0, 0, 0, 1], (*transforms.shape[:-2], 1, 4))], axis=-2)


def scales_of(poses: np.ndarray) -> np.ndarray:
    return np.linalg.norm(poses[..., :3, :3], axis=-2)


def continuous_quaternions(poses: np.ndarray) -> np.ndarray:
    """The poses' quaternions, each in the hemisphere of the frame before's, so that they interpolate smoothly."""
    rotations = poses[..., :3, :3] / scales_of(poses)[..., None, :]
    turns = Rotation.from_matrix(rotations.reshape(-1, 3, 3)).as_quat().reshape(*poses.shape[:2], 4)
    turns[1:] *= np.copysign(1, (turns[1:] * turns[:-1]).sum(axis=2, keepdims=True)).cumprod(axis=0)
    return turns
