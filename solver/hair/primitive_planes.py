"""The planes at which the points and the segments of rods may touch a plane, a rounded box or an ellipsoid."""

from typing import Any

from solver.collision.primitives import Primitive, distance_to, to_local, to_world
from solver.hair.contact_forces import Contacts, set_plane
from solver.hair.segment_planes import segment_clearances
from solver.hair.strands import Strands
from solver.kernels.jit import inline, kernel
from solver.kernels.simd import Mask, Vecs
from solver.kernels.simd.geometry import dot, lerp
from solver.kernels.simd.lanes import bits, floats, ints, vecs, where
from solver.kernels.simd.memory import vec_at, view

REACH = 0.07  # m, within which hair gets a plane
BISECTIONS = 6


@kernel
def find_primitive(contacts: Contacts, strands: Strands, primitive: Primitive, duration: float) -> None:
    """A primitive is convex, so a segment is nearest to it where their distance stops falling."""
    size, start, way_at_start = vec_at(primitive.size, 0), vecs(0), vecs(0)
    for row in range(len(strands.nodes)):
        plane, segment = view(contacts.planes, row), view(contacts.segments, row)
        end = to_local(primitive.start, view(strands.nodes, row).position)
        way = _set_plane(plane, plane.collides != 0, primitive, end, duration)
        dips = (plane.collides != 0) & (dot(way_at_start, end - start) < 0) & (dot(way, end - start) > 0)
        if bits(dips):
            share, step = floats(0.5), 0.25
            for _ in range(BISECTIONS):
                slope = dot(distance_to(primitive.kind, size, lerp(start, end, share))[1], end - start)
                share, step = where(slope < 0, share + step, share - step), step / 2
            segment.share, segment.clearance = share, segment_clearances(view(contacts.planes, row - 1), plane)
            _set_plane(segment, dips, primitive, lerp(start, end, share), duration)
        else:
            segment.triangle = ints(-1)
        start, way_at_start = end, way


@inline
def _set_plane(plane: Any, collides: Mask, primitive: Primitive, local: Vecs, duration: float) -> Vecs:
    """Returns the way from the primitive to the points, in its own axes."""
    height, way = distance_to(primitive.kind, vec_at(primitive.size, 0), local)
    near = collides & (height < REACH)
    plane.force = where(near & (plane.triangle >= 0), plane.force, 0)
    plane.triangle = where(near, ints(0), -1)
    if bits(near):
        surface = local - way * height
        foot = to_world(primitive.start, surface) + vec_at(primitive.start, 3)
        motion = to_world(primitive.end, surface) + vec_at(primitive.end, 3) - foot
        set_plane(plane, to_world(primitive.end, way), foot, motion, height, duration)
    return way
