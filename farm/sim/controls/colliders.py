"""Colliders: each becomes one of the solver's props."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

import rigs
from farm.job.controls import colliders as specs
from farm.job.controls.control import Control
from farm.sim.controls.frame_context import FrameContext
from farm.sim.controls.operator import PlacedOperator
from farm.sim.input_caches import cache_samples
from rigs.character.prop import PropMesh
from solver import MeshProp, Prop
from solver.cues import Pair
from solver.geometry.rotations import transformed

_Spec = TypeVar("_Spec", bound=specs.ColliderSpec)


def _box(box: specs.BoxCollider) -> dict[str, Any]:
    radius = min(box.radius, min(box.size) / 2)
    return {"shape": "box", "reach": tuple(side / 2 - radius for side in box.size), "radius": radius}


# The arguments of the solver's `Prop` for each primitive. Spheres and capsules are boxes that are grown by a radius.
PRIMITIVES: dict[type[Control], Callable[[Any], dict[str, Any]]] = {
    specs.PlaneCollider: lambda _: {"shape": "plane"},
    specs.BoxCollider: _box,
    specs.SphereCollider: lambda spec: {"shape": "box", "radius": spec.radius},
    specs.CapsuleCollider: lambda spec: {"shape": "box", "reach": (0, spec.length / 2, 0), "radius": spec.radius},
    specs.EllipsoidCollider: lambda spec: {"shape": "ellipsoid", "reach": tuple(side / 2 for side in spec.size)},
}


class ColliderOperator(PlacedOperator[_Spec]):
    def apply(self, context: FrameContext) -> None:
        spec, (start, end) = self.spec, self.poses(context)
        away = np.multiply(spec.ease_in, 1 - context.ease_in)
        start[:, 3] += self.previous("away", away)
        end[:, 3] += away
        touches = self.scene.mask(spec.where) if spec.where else None
        context.props.append(self.prop(context, (start, end), name=self.name, friction=spec.friction, touches=touches))

    def prop(self, context: FrameContext, poses: Pair, **common: Any) -> Prop | MeshProp:
        return Prop(poses=poses, **PRIMITIVES[type(self.spec)](self.spec), **common)


class MeshColliderOperator(ColliderOperator[specs.MeshFileCollider]):
    _rest: np.ndarray | None = None  # its points when it was enabled

    def prop(self, context: FrameContext, poses: Pair, **common: Any) -> MeshProp:
        mesh, samples = self._mesh, [self._mesh.points] * 2
        if self._cache is not None:
            samples = list(map(mesh.follow, cache_samples(self._cache, context.frame.number, self.scene.motion)))
        scales = np.linspace(self.previous("scale", self.spec.scale), self.spec.scale, len(samples))
        points = [
            transformed(scale * each, pose)
            for each, scale, pose in zip(samples, scales, np.linspace(*poses, len(samples)), strict=True)
        ]
        self._rest = points[0] if self._rest is None else self._rest
        return MeshProp(rest=self._rest, triangles=mesh.triangles, points=points, **common)

    @cached_property
    def _mesh(self) -> PropMesh:
        spec, motion = self.spec, self.scene.motion
        path, body = self.scene.path(spec.mesh), motion.members[0].body
        mesh = PropMesh(path, spec.units, spec.up, spec.parts, body=body, scale=spec.scale)
        motion.warnings |= dict.fromkeys(mesh.warnings)
        return mesh

    @cached_property
    def _cache(self) -> rigs.CacheFrames | None:
        return self.scene.cache(self.spec.animation, self._mesh.source) if self.spec.animation else None
