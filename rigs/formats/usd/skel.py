"""UsdSkel: all of a stage's skeletons as one, and what they and their blend shapes do to meshes."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdSkel, Vt

from rigs.formats.contents.bind_pose import JointBinds, bind_pose
from rigs.formats.contents.clip import Clip, baked_clip
from rigs.formats.contents.joining import unique_names
from rigs.formats.contents.skeleton import Skeleton, Skin
from rigs.formats.usd.shapes import WITHIN_PROTOTYPES
from rigs.formats.usd.values import lineage, matrix, time_code, transform_of
from rigs.limits import check_limit


class Skeletons:
    """A stage's skeletons. A time of None means at rest, which is the bind pose."""

    def __init__(self, path: Path, stage: Any, prims: list[Any], scale: float) -> None:
        self._path, self._stage, self._scale = path, stage, scale
        self._roots = [UsdSkel.Root(prim) for prim in prims if prim.IsA(UsdSkel.Root)]
        self.prims = [prim for prim in prims if prim.IsA(UsdSkel.Skeleton) and prim.GetAttribute("joints").Get()]
        self._animations = [prim for prim in prims if prim.IsA(UsdSkel.Animation)]
        self.takes = tuple(unique_names([prim.GetName() for prim in self._animations]))
        self._populate()

    @property
    def unbound(self) -> bool:
        """Whether it has animations, and no skeleton says which is its own."""
        return bool(self.prims and self.takes) and not any(query.GetAnimQuery() for query in self._queries)

    def bind(self, take: int) -> None:
        with Usd.EditContext(self._stage, self._stage.GetSessionLayer()):
            for prim in self.prims:
                UsdSkel.BindingAPI.Apply(prim).CreateAnimationSourceRel().SetTargets([self._animations[take].GetPath()])
        self._populate()

    def key_ranges(self) -> list[list[float]]:
        """The first and last key of each animation's joints, and of its blend shapes."""
        animations = [animation for query in self._queries if (animation := query.GetAnimQuery())]
        return [
            [*times[:1], *times[-1:]]
            for animation in animations
            for times in (animation.GetJointTransformTimeSamples(), animation.GetBlendShapeWeightTimeSamples())
        ]

    def clip(self, fps: float, frames: int, time_of: Callable[[int], float]) -> Clip | None:
        if not self.prims:
            return None
        rest = self._worlds(None)
        return baked_clip(self._path, self._skeleton, rest, fps, frames, lambda frame: self._worlds(time_of(frame)))

    def skin(self, prim: Any, vertices: int) -> Skin | None:
        at, skinning = self._bound.get(prim.GetPath(), (0, None))
        if not (skinning and skinning.HasJointInfluences()):
            return None
        check_limit(self._path, "values in maps or skin weights", vertices * skinning.GetNumInfluencesPerComponent())
        influences = skinning.ComputeVaryingJointInfluences(vertices)
        slots, weights = (np.array(each).reshape(vertices, -1) for each in influences)
        joints = list(self._queries[at].GetJointOrder())
        own = np.array([joints.index(name) if name in joints else 0 for name in skinning.GetJointOrder() or joints])
        weights = weights.astype(float)
        weights[weights.sum(axis=1) <= 0, 0] = 1
        before = sum(len(query.GetJointOrder()) for query in self._queries[:at])
        shares = np.ones(vertices) if skinning.GetSkinningMethod() == UsdSkel.Tokens.dualQuaternion else None
        return Skin(self._skeleton, before + own[slots], weights / weights.sum(axis=1, keepdims=True), shares)

    def deformed(self, prim: Any, points: np.ndarray, time: float | None) -> tuple[np.ndarray, Any]:
        """The points, and the prim in whose space they then are."""
        at, skinning = self._bound.get(prim.GetPath(), (0, None))
        if not skinning:
            return points, prim
        query = self._queries[at]
        if time is not None and skinning.HasBlendShapes() and query.GetAnimQuery():
            points = points + _blend_shapes(prim, skinning, query.GetAnimQuery(), time, len(points))
        if not skinning.HasJointInfluences():
            return points, prim
        binds = matrix(query.GetSkeleton().GetBindTransformsAttr().Get())
        transforms = np.ascontiguousarray((self._in_skeleton(at, time) @ np.linalg.inv(binds)).mT)
        values = Vt.Vec3fArray.FromNumpy(points.astype(np.float32))
        if not skinning.ComputeSkinnedPoints(Vt.Matrix4dArray.FromNumpy(transforms), values, time_code(time)):
            raise ValueError(f"the skin weights of {prim.GetPath()} do not fit its points or its skeleton")
        return np.array(values, float), query.GetPrim()

    def _populate(self) -> None:
        self._cache, predicate = UsdSkel.Cache(), WITHIN_PROTOTYPES
        self._bound: dict[Any, tuple[int, Any]] = {}
        for root in self._roots:
            self._cache.Populate(root, predicate)
            for binding in self._cache.ComputeSkelBindings(root, predicate):
                if (prim := binding.GetSkeleton().GetPrim()) in self.prims:
                    targets = binding.GetSkinningTargets()
                    self._bound |= {each.GetPrim().GetPath(): (self.prims.index(prim), each) for each in targets}
        self._queries = [self._cache.GetSkelQuery(UsdSkel.Skeleton(prim)) for prim in self.prims]
        if not all(self._queries):
            raise ValueError("a skeleton's joints are not listed parents first")

    @cached_property
    def _skeleton(self) -> Skeleton:
        names: list[str] = []
        parents: list[int] = []
        for query in self._queries:
            parents += [parent + len(names) * (parent >= 0) for parent in query.GetTopology().GetParentIndices()]
            names += [joint.rpartition("/")[2] for joint in query.GetJointOrder()]
            check_limit(self._path, "joints", len(names))
        rest = self._worlds(None)
        return Skeleton(tuple(names), np.array(parents), rest[:, :3, 3], rest[:, :3, :3])

    def _worlds(self, time: float | None) -> np.ndarray:
        worlds = [transform_of(prim, time) @ self._in_skeleton(at, time) for at, prim in enumerate(self.prims)]
        return np.diag([self._scale] * 3 + [1]) @ np.concatenate(worlds)

    def _in_skeleton(self, at: int, time: float | None) -> np.ndarray:
        """Each joint's transform, for the skeleton with this index."""
        if time is None:
            return self._bind_poses[at]
        return matrix(self._queries[at].ComputeJointSkelTransforms(time_code(time), False))

    @cached_property
    def _bind_poses(self) -> list[np.ndarray]:
        return [_bind_pose(query) for query in self._queries]


def _bind_pose(query: Any) -> np.ndarray:
    """In the skeleton's space. `bindTransforms` are in the world as it was then, and `restTransforms` may be a pose."""
    binds = matrix(query.GetSkeleton().GetBindTransformsAttr().Get() or np.empty((0, 4, 4)))
    if not query.HasRestPose():
        return binds
    saved = matrix(query.ComputeJointSkelTransforms(time_code(None), True))
    if len(binds) != len(saved):
        return saved
    spaces = np.array([transform_of(prim, None) for prim in lineage(query.GetPrim())])
    skin = JointBinds(np.arange(len(binds)), np.linalg.pinv(binds), (binds != np.eye(4)).any(axis=(1, 2)), spaces)
    worlds, up = spaces[0] @ saved, UsdGeom.GetStageUpAxis(query.GetPrim().GetStage()).lower()
    bound = bind_pose(np.array(query.GetTopology().GetParentIndices()), worlds, [skin], up)
    return saved if bound is worlds else np.linalg.pinv(spaces[0]) @ bound


def _blend_shapes(prim: Any, skinning: Any, animation: Any, time: float, vertices: int) -> np.ndarray:
    """The summed offsets of a mesh's blend shapes, in-betweens included."""
    given = dict(zip(animation.GetBlendShapeOrder(), animation.ComputeBlendShapeWeights(time) or (), strict=False))
    weights = Vt.FloatArray([given.get(name, 0.0) for name in skinning.GetBlendShapeOrder()])
    offsets = np.zeros((vertices, 3))
    if any(weights):
        shapes = UsdSkel.BlendShapeQuery(UsdSkel.BindingAPI(prim))
        indices, moves = shapes.ComputeBlendShapePointIndices(), shapes.ComputeSubShapePointOffsets()
        for weight, shape, part in zip(*shapes.ComputeSubShapeWeights(weights), strict=True):
            if weight and len(moves[part]):
                rows = np.array(indices[shape]) if len(indices[shape]) else slice(None)
                offsets[rows] += weight * np.array(moves[part])
    return offsets
