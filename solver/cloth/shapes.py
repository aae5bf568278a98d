"""The planes at which cloth may touch a plane, a rounded box or an ellipsoid."""

from typing import NamedTuple

import numpy as np

from solver.crew import Span
from solver.kernel import inline, kernel
from solver.simd import (
    Floats,
    Vecs,
    absolute,
    bits,
    dot,
    floats,
    gather,
    ints,
    length,
    maximum,
    minimum,
    unit,
    vec,
    vec_at,
    vecs,
    view,
    where,
)

PLANE, BOX, ELLIPSOID = range(3)
KINDS = {"plane": PLANE, "box": BOX, "ellipsoid": ELLIPSOID}
REACH = 0.05  # m from the ends of a vertex's path, beyond which a shape is ignored
GRAZED = 0.002  # m


class Solid(NamedTuple):
    """A shape during one step. A pose is four rows: its axes, then its centre."""

    kind: int
    start: np.ndarray
    end: np.ndarray
    size: np.ndarray  # one row: its reach along each axis, then its radius


@inline
def _turned(pose: np.ndarray, local: Vecs) -> Vecs:
    return vecs(vec_at(pose, 0)) * local.x + vecs(vec_at(pose, 1)) * local.y + vecs(vec_at(pose, 2)) * local.z


@inline
def _within(pose: np.ndarray, points: Vecs) -> Vecs:
    offset = points - vec_at(pose, 3)
    return vec(dot(offset, vec_at(pose, 0)), dot(offset, vec_at(pose, 1)), dot(offset, vec_at(pose, 2)))


@inline
def _distance(solid: Solid, point: Vecs) -> tuple[Floats, Vecs]:
    """How far a point is outside, and the way out. An ellipsoid's is the first-order estimate, exact on its surface."""
    size = vec_at(solid.size, 0)
    if solid.kind == PLANE:
        return point.y, vecs(vec(0, 1, 0))
    if solid.kind == ELLIPSOID:
        scaled = vec(point.x / size.x, point.y / size.y + 1e-6, point.z / size.z)
        slope = vec(scaled.x / size.x, scaled.y / size.y, scaled.z / size.z)
        return length(scaled) * (length(scaled) - 1) / length(slope), unit(slope)
    x, y, z = absolute(point.x) - size.x, absolute(point.y) - size.y, absolute(point.z) - size.z
    most = maximum(x, maximum(y, z))
    beyond = vec(maximum(x, 0), maximum(y, 0), maximum(z, 0))
    face = vec(where(x == most, floats(1), 0), where(y == most, floats(1), 0), where(z == most, floats(1), 0))
    way = unit(where(most > 1e-6, beyond, face))
    normal = vec(
        where(point.x < 0, -way.x, way.x), where(point.y < 0, -way.y, way.y), where(point.z < 0, -way.z, way.z)
    )
    return length(beyond) + minimum(most, 0) - size.w, normal


@kernel
def find_shape(
    clusters: np.ndarray, planes: np.ndarray, solid: Solid, start: np.ndarray, end: np.ndarray, span: Span
) -> None:
    """The plane lies under where a vertex is going, unless that is inside or beyond: then under where it started."""
    for index in range(span[0], span[1]):
        vertex, plane = view(clusters, index).vertex, view(planes, 2 * index)
        before, after = _within(solid.start, gather(start, vertex)), _within(solid.end, gather(end, vertex))
        (height, way), (later, later_way) = _distance(solid, before), _distance(solid, after)
        near = minimum(height, later) < REACH + length(after - before) * 0.5
        plane.triangle = where(near, ints(0), -1)
        if not bits(near):
            continue
        ahead = (later > -GRAZED) & (dot(way, later_way) > 0.3)
        surface = where(ahead, after - later_way * later, before - way * height)
        touched = _turned(solid.end, surface) + vec_at(solid.end, 3)
        plane.normal = _turned(solid.end, where(ahead, later_way, way))
        plane.level, plane.height = dot(plane.normal, touched), height
        plane.motion = touched - _turned(solid.start, surface) - vec_at(solid.start, 3)
