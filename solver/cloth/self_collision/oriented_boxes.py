"""A moving oriented box round a leaf's triangles. Its axes are fixed through a step, and its centre moves.

Layers of cloth lie closer together than a leaf is wide, so aligned boxes and spheres cannot tell them apart. A flat box
can, and what moves together stays apart, however fast it goes.
"""

from typing import NamedTuple

from solver.cloth.self_collision.prisms import Corners
from solver.kernels.jit import inline
from solver.kernels.simd import Floats, Ints, Mask, Vec, Vecs
from solver.kernels.simd.geometry import cross, dot, unit
from solver.kernels.simd.lanes import absolute, highest, ints, lane, lowest, maximum, minimum, vec, where
from solver.kernels.simd.memory import put, vec_at, vecs_at


class OrientedBox(NamedTuple):
    """One box, eight of them, or the (leaves, 4) arrays that hold them all."""

    x: Vecs
    y: Vecs
    z: Vecs  # the cloth's normal
    centre0: Vecs  # at the start of the step
    centre1: Vecs  # at its end
    half: Vecs  # its size along each axis


@inline
def box_at(table: OrientedBox, leaf: int) -> OrientedBox:
    x, y, z, centre0, centre1, half = table
    return OrientedBox(
        vec_at(x, leaf),
        vec_at(y, leaf),
        vec_at(z, leaf),
        vec_at(centre0, leaf),
        vec_at(centre1, leaf),
        vec_at(half, leaf),
    )


@inline
def boxes_at(table: OrientedBox, node: int) -> OrientedBox:
    x, y, z, centre0, centre1, half = table
    return OrientedBox(
        vecs_at(x, node),
        vecs_at(y, node),
        vecs_at(z, node),
        vecs_at(centre0, node),
        vecs_at(centre1, node),
        vecs_at(half, node),
    )


@inline
def fit_box(table: OrientedBox, leaf: int, normal: Vec, before: Corners, after: Corners) -> None:
    """The box lies along a triangle's shorter side, which in a mesh of quads is no diagonal."""
    first, second = lane(after[1] - after[0], 0), lane(after[2] - after[1], 0)
    y = unit(cross(normal, where(dot(first, first) < dot(second, second), first, second)))
    x, z = cross(y, normal), normal
    if not dot(x, x) > 0.99:  # the leaf has collapsed
        x, y, z = vec(1, 0, 0), vec(0, 1, 0), vec(0, 0, 1)
    (centre0, half0), (centre1, half1) = _bounds((x, y, z), before), _bounds((x, y, z), after)
    put(table.x, leaf, x)
    put(table.y, leaf, y)
    put(table.z, leaf, z)
    put(table.centre0, leaf, centre0)
    put(table.centre1, leaf, centre1)
    put(table.half, leaf, maximum(half0, half1))


@inline
def _bounds(axes: tuple[Vec, Vec, Vec], corners: Corners) -> tuple[Vec, Vec]:
    a, b, c = _along(axes, corners[0]), _along(axes, corners[1]), _along(axes, corners[2])
    low, high = lowest(minimum(minimum(a, b), c)), highest(maximum(maximum(a, b), c))
    middle = (low + high) * 0.5
    return axes[0] * middle.x + axes[1] * middle.y + axes[2] * middle.z, high - middle


@inline
def _along(axes: tuple[Vecs, ...], vector: Vecs) -> Vecs:
    return vec(dot(axes[0], vector), dot(axes[1], vector), dot(axes[2], vector))


@inline
def box_outcodes(box: OrientedBox, start: Vecs, end: Vecs, reach: Vecs) -> Ints:
    """As bits, the faces that points stay outside, to end the step further out than `reach`."""
    first, last, far = _along(box[:3], start - box.centre0), _along(box[:3], end - box.centre1), box.half + reach
    x, y = _side(first.x, last.x, box.half.x, far.x), _side(first.y, last.y, box.half.y, far.y)
    return x | 4 * y | 16 * _side(first.z, last.z, box.half.z, far.z)


@inline
def _side(first: Floats, last: Floats, near: Floats, far: Floats) -> Ints:
    return where((first > near) & (last > far), 1, where((first < -near) & (last < -far), ints(2), 0))


@inline
def may_meet(one: OrientedBox, eight: OrientedBox, along: float, across: float) -> Mask:
    """Whether boxes may touch, or end the step within these reaches, along and across their normals."""
    x, y, z = absolute(_along(eight[:3], one.x)), absolute(_along(eight[:3], one.y)), absolute(_along(eight[:3], one.z))
    first, last = eight.centre0 - one.centre0, eight.centre1 - one.centre1
    mine = one.half + vec(dot(x, eight.half), dot(y, eight.half), dot(z, eight.half))
    theirs = eight.half + x * one.half.x + y * one.half.y + z * one.half.z
    my_reach, their_reach = vec(x.z, y.z, 1) * (along - across) + across, vec(z.x, z.y, 1) * (along - across) + across
    is_apart = _is_apart(_along(one[:3], first), _along(one[:3], last), mine, mine + my_reach)
    return ~(is_apart | _is_apart(_along(eight[:3], first), _along(eight[:3], last), theirs, theirs + their_reach))


@inline
def _is_apart(first: Vecs, last: Vecs, near: Vecs, far: Vecs) -> Mask:
    """Whether an offset stays beyond a bound, on one side, along some axis."""
    room = minimum(minimum(absolute(first) - near, absolute(last) - far), first * last)
    return maximum(maximum(room.x, room.y), room.z) > 0
