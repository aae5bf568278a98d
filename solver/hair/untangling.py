"""The way out for a segment of hair that is through a mesh, as a pinch can leave it.

One that cuts a ridge is lifted off it. One that comes out through cloth near a border, as under a collar's rim, is slid
off that border. After any other crossing of cloth, the points are drawn back to their root's side, as far as the next
crossing or the tip.
"""

from typing import Any, NamedTuple

from solver.collision.closest_point import blend
from solver.collision.collider import ColliderMesh
from solver.collision.mesh_walk import walk
from solver.collision.ray_cast import first_hit
from solver.collision.triangle_bvh import corners_at, corners_of, normal_of, points_at
from solver.hair.contact_forces import set_lanes
from solver.hair.segment_mesh import Segment, SegmentContact, SegmentMesh, no_contact
from solver.kernels.jit import inline, single
from solver.kernels.simd import Floats, Ints, Vec, Vecs
from solver.kernels.simd.geometry import cross, dot, length, unit
from solver.kernels.simd.memory import vec_at

LONGEST_SLIDE = 0.04  # m
STAY, LIFT, SLIDE, DRAW_BACK = range(4)


class WayOut(NamedTuple):
    kind: int
    contact: SegmentContact  # that lifts or slides the segment
    triangle: int  # of the BVH, through which the points are drawn back
    side: float  # of that triangle, on which the segment starts: 1 for the outer


@inline
def way_out(mesh: SegmentMesh, segment: Segment, remaining: int, starts_through: bool) -> WayOut:
    """`remaining` counts the segments from this one to the tip. The next crossing ends the points' drawing back."""
    start, edge, bvh, points = segment.start, segment.edge, mesh.bvh, mesh.skin.start.points
    (first, share), (last, back) = first_hit(bvh, points, start, edge), first_hit(bvh, points, start + edge, -edge)
    if min(first, last) < 0:
        return WayOut(STAY, no_contact(), 0, 0.0)
    normal, other, (i, j, k) = normal_of(bvh, first), normal_of(bvh, last), corners_at(bvh.triangles, first)
    side, motion = 1.0 if dot(normal, edge) < 0 else -1.0, vec_at(mesh.skin.end.points, i) - vec_at(points, i)
    if dot(normal, edge) * dot(other, edge) < 0:
        if starts_through or (mesh.is_closed and side < 0):
            return WayOut(STAY, no_contact(), 0, 0.0)
        middle, way = single((share + 1 - back) / 2), _across(edge, (normal + other) * side)
        return WayOut(LIFT, SegmentContact(middle, way, single(0), motion), 0, 0.0)
    if mesh.is_closed:  # an end is inside, and has a plane of its own
        return WayOut(STAY, no_contact(), 0, 0.0)
    a, b, c, distances = vec_at(points, i), vec_at(points, j), vec_at(points, k), mesh.border_distances
    distance = min(distances[i], distances[j], distances[k])
    if not starts_through and side < 0 and distance < min(LONGEST_SLIDE, length(edge) * (remaining - share)):
        to_border = cross((c - b) * distances[i] + (a - c) * distances[j] + (b - a) * distances[k], normal)
        return WayOut(SLIDE, SegmentContact(share, _across(edge, to_border), -distance, motion), 0, 0.0)
    return WayOut(DRAW_BACK, no_contact(), first, side)


@inline
def draw_back(plane: Any, skin: ColliderMesh, points: Vecs, over: Ints, sides: Floats, duration: float) -> Ints:
    """Put the planes of the points that have `sides` on those sides of the cloth.

    The search starts from the triangles `over` the points before, and returns those over these points.
    """
    over, weights = walk(skin, skin.start.points, over, points, sides != 0)
    corners = corners_of(skin.triangles, over)
    foot, ahead = (
        blend(points_at(skin.start.points, corners), weights),
        blend(points_at(skin.end.points, corners), weights),
    )
    normal = unit(blend(points_at(skin.end.normals, corners), weights)) * sides
    height = dot(points - foot, normal)
    is_under = (sides != 0) & (-height > 0.5 * length(points - foot))
    set_lanes(plane, is_under, over, (normal, foot, ahead - foot), height, duration)
    return over


@inline
def _across(edge: Vec, way: Vec) -> Vec:
    return unit(way - unit(edge) * dot(way, unit(edge)))
