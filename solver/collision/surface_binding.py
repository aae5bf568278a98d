"""Binding points to a surface, so that they follow it as it deforms."""

from typing import NamedTuple

import numpy as np

from solver.collision.closest_point import blend
from solver.collision.surface import Surface
from solver.collision.triangle_bvh import corners_at
from solver.cues import Pair
from solver.geometry.measures import area_vectors, interpolated
from solver.geometry.simd_normals import fill_normals
from solver.kernels.jit import indices, inline, kernel, zeros
from solver.kernels.simd import Vec, as_vectors
from solver.kernels.simd.geometry import cross, dot, unit
from solver.kernels.simd.lanes import vec
from solver.kernels.simd.memory import put, vec_at
from solver.kernels.simd.quaternions import conjugate, from_axes, multiply, put_quaternion


class _Anchors(NamedTuple):
    corners: np.ndarray  # of each point's triangle
    weights: np.ndarray
    offsets: np.ndarray  # from the point on the triangle, along the smooth normal and two tangents


class SkinBinding:
    """Binds each point to the closest place on the skin, at a fixed height along the skin's smooth normal."""

    def __init__(self, points: np.ndarray, body_points: np.ndarray, body_triangles: np.ndarray) -> None:
        points, body_points = np.asarray(points, float), np.asarray(body_points, float)
        triangles = np.asarray(body_triangles)
        # A triangle with no area has no plane to bind anything to.
        triangles = triangles[np.abs(area_vectors(body_points, triangles)).max(axis=1) > 1e-12]
        found, weights = Surface(body_points, triangles).closest(body_points, points)
        self.nearest: np.ndarray = triangles[found, weights.argmax(axis=1)]

        touched = np.bincount(triangles[found].ravel(), minlength=len(body_points)) > 0
        self._vertices, around = np.unique(triangles[touched[triangles].any(axis=1)], return_inverse=True)
        self._around = indices(around.reshape(-1, 3))
        corners = indices(np.searchsorted(self._vertices, triangles[found]))
        self._anchors = _Anchors(corners, as_vectors(weights, len(points)), zeros((len(points), 4)))
        origin, skin, normals = self._pose(body_points)
        _measure(self._anchors, skin, normals, as_vectors(points - origin))
        self._rest = skin, normals

    def follow(self, body_points: np.ndarray) -> np.ndarray:
        """Where the points are when the body has this pose."""
        return self._places(*self._pose(body_points))

    def turns(self, body_points: np.ndarray) -> np.ndarray:
        """(n, 4) float32 quaternions: how the skin under each point has rotated since the rest pose."""
        return self._rotations(*self._pose(body_points)[1:])

    def places_and_turns(self, body_points: np.ndarray) -> Pair:
        pose = self._pose(body_points)
        return self._places(*pose), self._rotations(*pose[1:])

    def places_and_feet(self, body_points: np.ndarray) -> Pair:
        """Where the points are, and the places on the skin that they are bound to."""
        origin, skin, normals = self._pose(body_points)
        feet = interpolated(self._anchors.weights[:, :3], skin[self._anchors.corners, :3]) + origin
        return self._places(origin, skin, normals), feet

    def _places(self, origin: np.ndarray, skin: np.ndarray, normals: np.ndarray) -> np.ndarray:
        _follow(self._anchors, skin, normals, points := np.empty_like(self._anchors.offsets))
        return points[:, :3] + origin

    def _rotations(self, skin: np.ndarray, normals: np.ndarray) -> np.ndarray:
        _find_rotations(self._anchors, self._rest, (skin, normals), turns := np.empty_like(self._anchors.offsets))
        return turns

    def _pose(self, body_points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        body_points = np.asarray(body_points, float)
        skin = as_vectors(body_points.take(self._vertices, axis=0) - body_points[0])
        normals = np.empty_like(skin)
        fill_normals(skin, self._around, normals)
        return body_points[0], skin, normals


@inline
def _frame(anchors: _Anchors, point: int, skin: np.ndarray, normals: np.ndarray) -> tuple[Vec, Vec, Vec, Vec]:
    """A point's place on the skin, and three axes there."""
    (i, j, k), weights = corners_at(anchors.corners, point), vec_at(anchors.weights, point)
    a, b, c = vec_at(skin, i), vec_at(skin, j), vec_at(skin, k)
    smooth = blend((vec_at(normals, i), vec_at(normals, j), vec_at(normals, k)), weights)
    normal = unit(smooth + unit(cross(b - a, c - a)) * 1e-3)  # the face decides where the vertices' normals cancel
    tangent = unit(cross(normal, b - a))
    return blend((a, b, c), weights), normal, tangent, cross(normal, tangent)


@kernel
def _measure(anchors: _Anchors, skin: np.ndarray, normals: np.ndarray, points: np.ndarray) -> None:
    for point in range(len(anchors.corners)):
        foot, x, y, z = _frame(anchors, point, skin, normals)
        offset = vec_at(points, point) - foot
        put(anchors.offsets, point, vec(dot(offset, x), dot(offset, y), dot(offset, z)))


@kernel
def _follow(anchors: _Anchors, skin: np.ndarray, normals: np.ndarray, points: np.ndarray) -> None:
    for point in range(len(anchors.corners)):
        foot, x, y, z = _frame(anchors, point, skin, normals)
        put(points, point, foot + blend((x, y, z), vec_at(anchors.offsets, point)))


@kernel
def _find_rotations(anchors: _Anchors, rest: Pair, now: Pair, turns: np.ndarray) -> None:
    for point in range(len(anchors.corners)):
        _, x0, y0, z0 = _frame(anchors, point, rest[0], rest[1])
        _, x, y, z = _frame(anchors, point, now[0], now[1])
        put_quaternion(turns, point, multiply(from_axes(x, y, z), conjugate(from_axes(x0, y0, z0))))
