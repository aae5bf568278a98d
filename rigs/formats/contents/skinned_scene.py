"""Meshes on a tree of moving nodes, with skins and morph targets: what glTF and FBX both hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rigs.formats.contents.bind_pose import JointBinds, bind_pose
from rigs.formats.contents.clip import baked_clip
from rigs.formats.contents.dual_quaternions import DualQuaternionBlend
from rigs.formats.contents.instancing import instance_mesh
from rigs.formats.contents.joining import join_meshes
from rigs.formats.contents.look import Look
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.recording import PointCache, Recording
from rigs.formats.contents.skeleton import Skeleton, Skin
from rigs.formats.contents.space import Space
from rigs.limits import check_limit
from solver.geometry.rotations import transformed

_BLOCK = 2048  # vertices that are skinned at once, so that their matrices stay in the CPU's cache


class NodeSkin(NamedTuple):
    nodes: np.ndarray  # that move the mesh
    inverse_binds: np.ndarray  # (nodes, 4, 4)
    slots: np.ndarray  # (n, k) indices into `nodes`
    weights: np.ndarray  # (n, k), adding up to 1
    dual_shares: np.ndarray | None = None  # as in `Skin`


class NodeMesh(NamedTuple):
    name: str
    node: int
    mesh: SourceMesh  # in its bind pose
    binding: NodeSkin | None  # without one, it follows its node
    morphs: Sequence[Callable[[], np.ndarray]] = ()  # each gives its offsets

    def instanced(self, transforms: np.ndarray) -> "NodeMesh":
        """The same, with an instance of its mesh for each (4, 4) transform, in its node's space."""
        rows, binding = np.tile(np.arange(len(self.mesh.points)), len(transforms)), self.binding
        if binding:
            shares = None if binding.dual_shares is None else binding.dual_shares[rows]
            binding = binding._replace(slots=binding.slots[rows], weights=binding.weights[rows], dual_shares=shares)

        def turned(offsets: Callable[[], np.ndarray]) -> np.ndarray:
            return (np.broadcast_to(offsets(), self.mesh.points.shape) @ transforms[:, :3, :3].mT).reshape(-1, 3)

        morphs = [partial(turned, offsets) for offsets in self.morphs]
        return self._replace(mesh=instance_mesh(self.mesh, transforms), binding=binding, morphs=morphs)


class NodePose(NamedTuple):
    worlds: np.ndarray  # (nodes, 4, 4)
    morphs: Mapping[int, np.ndarray]  # weights, by node


class NodeAnimation(NamedTuple):
    first: float
    last: float
    fps: float
    at: Callable[[float], NodePose]


@dataclass(frozen=True, eq=False)
class SkinnedScene:
    path: Path
    names: Sequence[str]
    parents: np.ndarray  # each comes before its children
    saved: NodePose  # as the file was saved
    meshes: Sequence[NodeMesh]
    stated: Space | None

    @cached_property
    def _joints(self) -> set[int]:
        return {int(node) for part in self.meshes if part.binding for node in part.binding.nodes}

    @cached_property
    def rest(self) -> NodePose:
        """The bind pose. The largest mesh decides where skins disagree."""
        skins, worlds = [], self.saved.worlds
        for part in sorted(self.meshes, key=lambda part: -len(part.mesh.points)):
            if binding := part.binding:
                is_weighted = np.isin(np.arange(len(binding.nodes)), binding.slots[binding.weights > 0])
                above = self._lineage(int(binding.nodes[is_weighted].min(initial=len(worlds) - 1)))[1:]
                skins.append(JointBinds(binding.nodes, binding.inverse_binds, is_weighted, worlds[[part.node, *above]]))
        return self.saved._replace(worlds=bind_pose(self.parents, worlds, skins))

    @cached_property
    def mesh(self) -> SourceMesh:
        """All meshes at rest, on one skeleton: the joints of all skins, their ancestors, and rigid parts' nodes."""
        unskinned = (part.node for part in self.meshes if not part.binding)
        rigid = {node for node in unskinned if not self._joints.isdisjoint(self._lineage(node))}
        skeleton, number = self._skeleton(self._joints | rigid)
        objects = []
        for part in self.meshes:
            skin, count = None, len(part.mesh.points)
            if binding := part.binding:
                skin = Skin(skeleton, number[binding.nodes][binding.slots], binding.weights, binding.dual_shares)
            elif part.node in rigid:
                skin = Skin(skeleton, np.full((count, 1), number[part.node]), np.ones((count, 1)))
            look = part.mesh.look_after(partial(self._named, part))
            objects.append((part.name, replace(part.mesh, points=_posed(part, self.rest), skin=skin, look=look)))
        return replace(join_meshes(self.path, objects), stated=self.stated)

    def recording(self, animation: NodeAnimation) -> Recording:
        """The skeleton's motion and the moving points. In a file without a skin, every node counts as a joint."""
        first, last, fps, pose_at = animation
        check_limit(self.path, "frames", last - first + 1)
        skeleton, number = self._skeleton(self._joints or set(range(len(self.names))))
        nodes, frames = np.flatnonzero(number >= 0), int(last - first + 1e-3) + 1
        rest = self.rest.worlds[nodes]
        clip = baked_clip(self.path, skeleton, rest, fps, frames, lambda frame: pose_at(first + frame).worlds[nodes])
        clip = replace(clip, stated=self.stated, first=first)
        if not any(len(part.mesh.counts) for part in self.meshes):
            return Recording(clip=clip)

        def points(frame: float) -> np.ndarray:
            pose = pose_at(frame)
            return np.vstack([_posed(part, pose) for part in self.meshes])

        space = self.stated or Space()
        cache = PointCache(self.mesh.objects, first, last, points, fps, space.units, space.up, numbered=first > 0)
        return Recording(clip=clip, points=cache, rest=self.mesh)

    def _named(self, part: NodeMesh, look: Look) -> Look:
        """Joints are no part of the hierarchy of objects."""
        above = [self.names[node] for node in self._lineage(part.node)[:0:-1] if node not in self._joints]
        return look.named([*above, part.name])

    def _lineage(self, node: int) -> list[int]:
        return Skeleton((), self.parents, np.empty(0)).lineage(node)

    def _skeleton(self, joints: set[int]) -> tuple[Skeleton, np.ndarray]:
        """The skeleton of these joints and their ancestors, and each node's index in it, or -1."""
        nodes = sorted({ancestor for joint in joints for ancestor in self._lineage(joint)})
        check_limit(self.path, "joints", len(nodes))
        number = np.full(len(self.names) + 1, -1)
        number[nodes] = np.arange(len(nodes))
        names = tuple(self.names[node] for node in nodes)
        rest = self.rest.worlds[nodes]
        return Skeleton(names, number[self.parents[nodes]], rest[:, :3, 3], rest[:, :3, :3]), number[:-1]


def _posed(part: NodeMesh, pose: NodePose) -> np.ndarray:
    points = part.mesh.points
    for offsets, weight in zip(part.morphs, pose.morphs.get(part.node, ()), strict=False):
        points = points + weight * offsets() if weight else points
    if not (binding := part.binding):
        return transformed(points, pose.worlds[part.node, :3])
    matrices = (pose.worlds[binding.nodes] @ binding.inverse_binds)[:, :3]
    linear = np.empty(points.shape)
    for start in range(0, len(points), _BLOCK):
        block = slice(start, start + _BLOCK)
        blended = np.einsum("nk,nkij->nij", binding.weights[block], matrices.take(binding.slots[block], axis=0))
        linear[block] = np.einsum("nij,nj->ni", blended[:, :, :3], points[block]) + blended[:, :, 3]
    if binding.dual_shares is None:
        return linear
    return DualQuaternionBlend(binding.slots, binding.weights, binding.dual_shares)(points, matrices, linear)
