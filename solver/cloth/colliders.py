"""The kinds of collider. Each poses itself for a step, and finds the planes that vertices may touch."""

import numpy as np

from solver.cloth.body_contact import BodyContact
from solver.collision.collider import ColliderPose, MeshCollider
from solver.collision.primitives import primitive_during
from solver.collision.sharp_features import FEATURES, Ridge, place_features, sharp_features
from solver.cues import Prop, Samples, during
from solver.geometry.measures import length
from solver.geometry.prop_meshes import unposed_mesh
from solver.geometry.simd_normals import fast_vertex_normals
from solver.kernels.jit import zeros
from solver.kernels.simd import as_vectors


class MovingMesh:
    def __init__(self, rest: np.ndarray, triangles: np.ndarray, ignored: np.ndarray, ridge: Ridge) -> None:
        self.mesh = MeshCollider(rest, triangles, ignored)
        self.features = sharp_features(self.mesh.rest, self.mesh.skin.triangles, ridge)

    def begin_frame(self, samples: Samples) -> None:
        self._samples = samples
        self.mesh.begin_frame(samples[0], samples[-1])

    @property
    def travel(self) -> float:
        """The furthest that it moves in the frame."""
        return float(length(self._samples[-1] - self._samples[0]).max())

    def begin_step(self, start: float, end: float) -> None:
        if len(self._samples) > 2:
            self.mesh.begin_frame(during(self._samples, start), during(self._samples, end))
            start, end = 0.0, 1.0
        self.mesh.begin_step(start, end)
        place_features(self.features, self.mesh.skin.start, self.mesh.skin.end)

    def find_planes(self, contact: BodyContact, planes: np.ndarray, *paths: np.ndarray) -> None:
        """`paths` are the cloth's start and end, and the motion that the whole body shares."""
        contact.find(planes, self.mesh.skin, *paths)

    def follow(self, contact: BodyContact, planes: np.ndarray, _: np.ndarray, end: np.ndarray) -> None:
        contact.follow(planes, self.mesh.skin, end)


class MovingPrimitive:
    """A plane, a box or an ellipsoid, of one size."""

    def __init__(self, prop: Prop, ridge: Ridge) -> None:
        self._prop, (rest, triangles) = prop, unposed_mesh(prop)
        self._rest = ColliderPose(as_vectors(rest), as_vectors(fast_vertex_normals(rest, triangles)))
        self.features = zeros(0, FEATURES) if prop.shape == "plane" else sharp_features(rest, triangles, ridge)

    def begin_frame(self, poses: Samples) -> None:
        self._poses = poses

    @property
    def travel(self) -> float:
        change = self._poses[-1] - self._poses[0]
        return float(np.linalg.norm(change[:, 3]) + np.abs(change[:, :3]).max() * max(self._prop.reach))

    def begin_step(self, start: float, end: float) -> None:
        self._primitive = primitive = primitive_during(self._prop, self._poses, start, end)
        if len(self.features):
            rest = self._rest
            poses = (
                ColliderPose(rest.points @ at + at[3], rest.normals @ at) for at in (primitive.start, primitive.end)
            )
            place_features(self.features, *poses)

    def find_planes(self, contact: BodyContact, planes: np.ndarray, *paths: np.ndarray) -> None:
        contact.find_shape(planes, self._primitive, *paths[:2])

    follow = find_planes
