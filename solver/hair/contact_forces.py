"""The contact forces on rods: a stiff penalty on each contact plane, with Coulomb friction.

A table of planes has a row for each thing that hair can touch, and in that a record for each of the strands' records.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.collision.friction import friction_stiffness, tangential_slip
from solver.hair.matrices import Block, along
from solver.kernels.jit import inline
from solver.kernels.simd import Floats, Ints, Mask, Vecs, layout
from solver.kernels.simd.geometry import dot
from solver.kernels.simd.lanes import bits, maximum, minimum, where

MOST_FRICTION_LOAD = 0.004  # m, times a point's inertia: friction grows no further, so pinched hair can be drawn out
ESCAPE = 0.7  # m/s, at which a point that is too deep comes out

# `triangle` is -1 where there is no plane. At the step's end a point must be over `level` along `normal`, and the
# surface has moved by `motion`. `stiffness` is in multiples of the point's inertia, and `anchor` is what friction has
# given. A point keeps `clearance`, if it `collides`. Its `height` is its distance from a mesh, as far as that is known.
# A segment's plane acts on the point that is `share` of the way along it.
CONTACT_PLANE = layout(
    triangle="ints", force="floats", collides="floats", height="floats", clearance="floats", level="floats",
    normal="vecs", motion="vecs", anchor="vecs", active="floats", stiffness="floats", friction="floats", share="floats",
)  # fmt: skip


class Contacts(NamedTuple):
    """Two tables of planes: those of the points, and those of the segments that lead to them."""

    planes: np.ndarray
    segments: np.ndarray


NO_CONTACTS = Contacts(*np.zeros((2, 0, 0), CONTACT_PLANE))


@inline
def set_plane(plane: Any, normal: Vecs, foot: Vecs, motion: Vecs, height: Floats, duration: float) -> None:
    """`foot` is the surface under a point that is `height` over it, at the step's start."""
    plane.normal, plane.motion = normal, motion
    plane.level = dot(normal, foot + motion) + minimum(plane.clearance, height + ESCAPE * duration)


@inline
def set_lanes(
    plane: Any, lanes: Mask, triangle: Ints, surface: tuple[Vecs, Vecs, Vecs], height: Floats, duration: float
) -> None:
    """As `set_plane`, in some lanes only. `surface` is the normal, the foot and the motion."""
    (normal, foot, motion), level = surface, plane.level
    set_plane(plane, where(lanes, normal, plane.normal), foot, where(lanes, motion, plane.motion), height, duration)
    plane.level, plane.triangle = where(lanes, plane.level, level), where(lanes, triangle, plane.triangle)


@inline
def is_near(plane: Any) -> bool:
    return bits(plane.triangle >= 0) != 0


@inline
def activate(plane: Any, point: Vecs, inertia: Floats) -> bool:
    """Switch on the contacts that pressed last or are closed at this point, and return whether there are any."""
    active = (plane.triangle >= 0) & ((plane.force > 0) | (plane.level > dot(plane.normal, point)))
    plane.active = where(active, inertia * plane.stiffness, 0)
    return bits(active) != 0


@inline
def resistance(plane: Any, start: Vecs, point: Vecs, inertia: Floats) -> tuple[Block, Vecs, Vecs]:
    """The active contacts' stiffness, their force at this point, and what they pressed with last."""
    slip, load = tangential_slip(plane, point - start), where(plane.active > 0, plane.force, 0)
    tangential = friction_stiffness(plane, slip, minimum(load, inertia * MOST_FRICTION_LOAD))
    force = plane.normal * (plane.active * (plane.level - dot(plane.normal, point))) - slip * tangential
    return along(plane.normal, plane.active, tangential), force, plane.normal * load


@inline
def measure(plane: Any, point: Vecs) -> int:
    """Record each contact's force, and return as bits the lanes in which one has opened or closed."""
    depth = where(plane.triangle >= 0, plane.level - dot(plane.normal, point), -1)
    plane.force = plane.active * maximum(depth, 0)
    return bits((depth > 0) ^ (plane.active > 0))
