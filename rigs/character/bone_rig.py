"""A character as a game engine plays it: its own skeleton and mesh, with more bones for its cloth and hair."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from rigs.formats.contents.baked_bones import BakedBones, BakedTake, SkinnedMesh, homogeneous
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.skeleton import Skeleton, Skin
from rigs.formats.contents.space import Space
from rigs.geometry.weld import triangulate
from solver.geometry.measures import length
from solver.geometry.rotations import nearest_rotations
from solver.skinning.clearance import skin_offsets
from solver.skinning.decomposition import decompose
from solver.skinning.transforms import blend_matrix, recover_transforms, skinned
from solver.skinning.weights import INFLUENCES

MOST_SCALE = 1.5  # by which a fitted bone may grow or shrink along each of its axes


class MovingMesh(NamedTuple):
    name: str
    source: SourceMesh  # on the character's rest pose
    frames: np.ndarray  # (frames, vertices, 3): those of all takes, one after another


class BoneRig(NamedTuple):
    bones: list[str]
    parents: np.ndarray  # the first bone is the only root
    rest: np.ndarray  # (bones, 4, 4), in the world
    transforms: np.ndarray  # (frames, bones, 3, 4), from the rest pose
    meshes: list[SkinnedMesh]

    def with_cloth(
        self, garments: Sequence[MovingMesh], body_frames: np.ndarray, count: int, *, scale: bool
    ) -> "BoneRig":
        """With `count` more bones among these garments. Each also takes the joints that move the skin under it."""
        sizes, body = [len(each.source.points) for each in garments], self.meshes[0]
        starts, parts = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), sizes)
        rest, used = np.vstack([each.source.points for each in garments]), np.unique(body.source.corners)
        triangles = np.vstack(
            [triangles_of(each.source) + start for each, start in zip(garments, starts, strict=False)]
        )
        cloth, under = np.unique(triangles), np.zeros((len(garments), len(self.bones)), bool)
        nearest = used[KDTree(body.source.points[used]).query(rest[cloth])[1]]
        rows, slots = np.nonzero(body.weights[nearest])
        under[parts[cloth[rows]], body.influences[nearest[rows], slots]] = True
        joints, frames = np.flatnonzero(under.any(axis=0)), np.hstack([each.frames for each in garments])
        offsets = skin_offsets(body_frames, triangles_of(body.source), frames)
        given, allowed, most = self.transforms[:, joints], under[:, joints][parts], MOST_SCALE if scale else 1
        (influences, weights), transforms, owners = decompose(
            rest, triangles, frames, count, most_scale=most, parts=parts, given=given, allowed=allowed, offsets=offsets
        )

        pulls = blend_matrix(rest, influences, weights**4, transforms.shape[1]).sum(axis=0).reshape(-1, 4)
        places, rig = (
            pulls[len(joints) :, :3] / pulls[len(joints) :, 3:],
            self,
        )  # amid the vertices that each moves most
        order = np.lexsort([-places[:, 1], owners])  # garment by garment, from the top down
        for at, bone in enumerate(order):
            part, alone = owners[bone], transforms[:, len(joints) + bone]
            name = f"{garments[part].name}_{np.count_nonzero(owners[order[:at]] == part) + 1:02}"
            rig = rig.with_child(_one_bone(name, places[bone], alone), np.flatnonzero(under[part]))
        numbers = np.append(joints, len(self.bones) + np.argsort(order))
        skins = zip(garments, np.split(numbers[influences], starts[1:-1]), np.split(weights, starts[1:-1]), strict=True)
        return rig._replace(meshes=[*self.meshes, *(SkinnedMesh(each.name, each.source, *own) for each, *own in skins)])

    def with_child(self, other: "BoneRig", among: np.ndarray) -> "BoneRig":
        """With another rig under that one of the bones `among` in whose frame the other's root moves least."""
        path, frames = other.transforms[:, 0] @ other.rest[0, :, 3], self.transforms[:, among]
        local = np.einsum("fbij,fbi->fbj", frames[..., :3], path[:, None] - frames[..., 3])
        away = length(self.rest[among, :3, 3] - other.rest[0, :3, 3])  # decides between bones that move alike
        parent, count = among[(length(local.std(axis=0)) + 1e-3 * away).argmin()], len(self.bones)
        return BoneRig(
            [*self.bones, *other.bones],
            np.r_[self.parents, parent, other.parents[1:] + count],
            np.vstack([self.rest, other.rest]),
            np.hstack([self.transforms, other.transforms]),
            [*self.meshes, *(each._replace(influences=each.influences + count) for each in other.meshes)],
        )

    def distances(self, mesh: SkinnedMesh, frames: np.ndarray) -> Iterator[np.ndarray]:
        """For each frame, how far the skinned vertices that are in a face are from the given ones."""
        used = np.unique(mesh.source.corners)
        blend = blend_matrix(mesh.source.points[used], mesh.influences[used], mesh.weights[used], len(self.bones))
        return (length(skinned(blend, each) - own[used]) for each, own in zip(self.transforms, frames, strict=True))

    def baked(self, name: str, takes: Mapping[str, np.ndarray], fps: float, first_frame: int = 0) -> BakedBones:
        """`takes` have the numbers of each one's frames."""
        poses = homogeneous(self.transforms) @ self.rest
        baked = [BakedTake(take, first_frame, poses[frames]) for take, frames in takes.items()]
        return BakedBones(name, self.bones, self.parents, self.rest, self.meshes, baked, fps)


def body_rig(body: MovingMesh) -> BoneRig:
    """The body on its own skeleton, whose motion is recovered from its points, so any kind of animation will do.

    A joint that moves no vertex follows its parent. A body with no skeleton gets one joint.
    """
    source, points = body.source, body.source.points
    one = np.ones((len(points), 1))
    skin = source.skin or Skin(Skeleton(("root",), np.array([-1]), np.zeros((1, 3))), 0 * one.astype(int), one)
    names, parents, rest = list(skin.skeleton.names), skin.skeleton.parents, rest_of(skin.skeleton, source.space)
    influences, weights = skin.influences, skin.weights
    if (parents < 0).sum() > 1:
        names, parents, rest = ["root", *names], np.r_[-1, parents + 1], np.vstack([np.eye(4)[None], rest])
        influences = influences + 1
    weighted = np.unique(influences[weights > 0])
    blend = blend_matrix(points, np.searchsorted(weighted, influences) * (weights > 0), weights, len(weighted))
    transforms = np.tile(np.eye(3, 4), (len(body.frames), len(names), 1, 1))
    transforms[:, weighted] = recover_transforms(blend, body.frames)
    for joint in np.setdiff1d(np.arange(1, len(names)), weighted):
        transforms[:, joint] = transforms[:, parents[joint]]
    return BoneRig(names, parents, rest, transforms, [SkinnedMesh(body.name, source, *_largest(influences, weights))])


def rest_of(skeleton: Skeleton, space: Space) -> np.ndarray:
    """The joints' (j, 4, 4) world transforms at rest, with the axes that their file gave them and without its scale."""
    axes = np.tile(np.eye(3), (len(skeleton.names), 1, 1))
    if skeleton.axes is not None:
        axes = nearest_rotations(Space(up=space.up).to_world(skeleton.axes.mT).mT)
    return homogeneous(np.concatenate([axes, skeleton.joints[..., None]], axis=2))


def triangles_of(source: SourceMesh) -> np.ndarray:
    return source.corners[triangulate(source.points, source.counts, source.corners)]


def _one_bone(name: str, place: np.ndarray, transforms: np.ndarray) -> BoneRig:
    """With the world's axes. Its scales are rounded to half precision, as UsdSkel has them, so all formats agree."""
    scales = np.linalg.norm(linear := transforms[..., :3], axis=-2, keepdims=True)
    rounded = linear * (scales.astype(np.float16) / scales)
    transforms = np.concatenate([rounded, transforms[..., 3:] + (linear - rounded) @ place[:, None]], axis=-1)
    return BoneRig(
        [name], np.array([-1]), homogeneous(np.column_stack([np.eye(3), place]))[None], transforms[:, None], []
    )


def _largest(influences: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's four largest weights, adding up to 1. A joint that is listed twice counts once."""
    influences, weights = (np.pad(each, ((0, 0), (0, INFLUENCES))) for each in (influences, weights))
    for slot in range(1, influences.shape[1]):
        repeats = influences[:, :slot] == influences[:, [slot]]
        weights[:, slot] += (weights[:, :slot] * repeats).sum(axis=1)
        weights[:, :slot] *= ~repeats
    order = np.argsort(-weights, axis=1, kind="stable")[:, :INFLUENCES]
    influences, weights = (np.take_along_axis(each, order, axis=1) for each in (influences, weights))
    return influences, weights / weights.sum(axis=1, keepdims=True)
