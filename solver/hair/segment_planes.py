"""The contact planes of segments, which keep a collar's rim, a wrinkle or a finger from coming between two points.

The points' heights over a mesh rule out most segments. Each of the rest is tested exactly, at the start of every step.
It gets a plane at the mesh's edge that it is about to come nearest to; or it is untangled, if it is through the mesh.
"""

from typing import Any

from solver.hair.contact_forces import Contacts, is_near, set_lanes
from solver.hair.segment_mesh import Segment, SegmentContact, SegmentMesh, nearest_edge, refit
from solver.hair.strands import Strands
from solver.hair.untangling import DRAW_BACK, SLIDE, draw_back, way_out
from solver.kernels.jit import inline, kernel
from solver.kernels.simd import Floats, Mask, Vecs
from solver.kernels.simd.geometry import clamp, dot, length
from solver.kernels.simd.lanes import bits, counting, first_bit, floats, ints, lane, maximum, minimum, vecs, where
from solver.kernels.simd.memory import view

SEGMENT_OFFSET = 2 / 3  # of its ends' clearance, so that on a smooth surface the ends carry a segment
SLACK = 0.0008  # m by which a segment may come nearer in a step than its velocity foretells
MOST_APPROACH = 0.05  # m in a step: it bounds the search for hair that has blown up
ALIKE = 0.7  # the cosine between two planes, over which the surface between them counts as smooth
DIP = 0.002  # m by which a solid must rise between a segment's ends, for the segment to be tested


@kernel
def find_for_segments(contacts: Contacts, strands: Strands, mesh: SegmentMesh, duration: float) -> None:
    """`contacts` has one mesh's records, in which the points' planes have been found."""
    (planes, segments), is_fitted = contacts, False
    for first in range(0, len(strands.nodes), strands.points):
        sides, over = floats(0), ints(0)  # for strands that are through cloth: where they belong, and its triangles
        sliding = 0  # as bits, the strands whose segment in the row before is being slid off a border
        drift = view(strands.nodes, first).velocity * duration
        for row in range(first + 1, first + strands.points):
            segment, slid, sliding = view(segments, row), sliding, 0
            segment.force, segment.triangle = where(segment.triangle >= 0, segment.force, 0), ints(-1)
            clearances, reaches, tested = _within_reach(contacts, strands, row, drift, mesh.is_closed, duration)
            if tested:
                segment.clearance = clearances
                if not is_fitted:
                    refit(mesh)
                is_fitted = True
            while tested:
                strand, tested = first_bit(tested), tested & (tested - 1)
                own, is_through = counting(0) == strand, lane(sides, strand) != 0
                this = _segment_of(contacts, strands, row, strand, lane(reaches, strand), duration)
                is_crossed, contact = nearest_edge(mesh, this)
                if is_crossed:
                    kind, contact, triangle, side = way_out(mesh, this, first + strands.points - row, is_through)
                    if kind == DRAW_BACK:
                        sides = where(own, floats(0.0 if is_through else side), sides)
                        over = where(own, ints(mesh.bvh.original[triangle]), over)
                    elif kind == SLIDE:
                        sliding |= 1 << strand
                        _release(view(planes, row - 1), own)
                        _release(view(planes, row), own)
                        if not slid >> strand & 1:
                            _release(view(segments, row - 1), own)
                elif is_through or slid >> strand & 1:
                    continue
                if contact.share >= 0:
                    _set_contact(segment, own, this, contact, duration)
            if bits(sides != 0):
                over = draw_back(view(planes, row), mesh.skin, view(strands.nodes, row).position, over, sides, duration)


@inline
def segment_clearances(a: Any, b: Any) -> Floats:
    """The clearances of the segments whose ends have these planes."""
    return maximum(minimum(a.clearance, b.clearance), 0) * SEGMENT_OFFSET


@inline
def _within_reach(
    contacts: Contacts, strands: Strands, row: int, drift: Vecs, is_closed: bool, duration: float
) -> tuple[Floats, Floats, int]:
    """The segments' clearances, how far around each to search, and as bits those that the mesh may reach."""
    a, b = view(contacts.planes, row - 1), view(contacts.planes, row)
    start, end = view(strands.nodes, row - 1), view(strands.nodes, row)
    edge, clearances = end.position - start.position, segment_clearances(a, b)
    approach = _approach(a, b, start.velocity * duration, end.velocity * duration, drift)
    reaches = clearances + SLACK + minimum(approach, MOST_APPROACH)
    is_tested = (b.collides != 0) & (a.height + b.height - length(edge) < 2 * reaches)
    if is_closed and bits(is_tested):
        # Along a segment, the distance from a convex surface is no less than where its tangents at the two ends meet.
        falls = where(a.triangle >= 0, -dot(a.normal, edge), length(edge))
        rises = where(b.triangle >= 0, dot(b.normal, edge), length(edge))
        least = a.height - falls * clamp((a.height - b.height + rises) / (falls + rises), 0, 1)
        is_tested &= (a.collides != 0) & (falls > 0) & (rises > 0)
        is_tested &= least < minimum(minimum(a.height, b.height) - DIP, reaches)
    return clearances, reaches, bits(is_tested)


@inline
def _approach(a: Any, b: Any, start_moves: Vecs, end_moves: Vecs, drift: Vecs) -> Floats:
    """How far segments may close on a mesh in this step. `a` and `b` are their ends' planes, and `drift` their roots'.

    Where the planes differ, a rim or a ridge may lie between them in any direction.
    """
    if not (is_near(a) or is_near(b)):
        return length(end_moves - drift)
    has_a, has_b = a.triangle >= 0, b.triangle >= 0
    start, end = where(has_a, a.motion, drift) - start_moves, where(has_b, b.motion, drift) - end_moves
    closing = maximum(maximum(dot(start, a.normal), dot(end, b.normal)), 0)
    return where(has_a & has_b & (dot(a.normal, b.normal) > ALIKE), closing, length(where(has_b | ~has_a, end, start)))


@inline
def _segment_of(contacts: Contacts, strands: Strands, row: int, strand: int, reach: float, duration: float) -> Segment:
    start, end = view(strands.nodes, row - 1), view(strands.nodes, row)
    return Segment(
        lane(start.position, strand),
        lane(end.position, strand) - lane(start.position, strand),
        (lane(start.velocity, strand) * duration, lane(end.velocity, strand) * duration),
        (lane(view(contacts.planes, row - 1).height, strand), lane(view(contacts.planes, row).height, strand)),
        lane(view(contacts.segments, row).clearance + SLACK, strand),
        reach,
    )


@inline
def _set_contact(plane: Any, own: Mask, segment: Segment, contact: SegmentContact, duration: float) -> None:
    foot = segment.start + segment.edge * contact.share - contact.normal * contact.height
    surface = vecs(contact.normal), vecs(foot), vecs(contact.motion)
    set_lanes(plane, own, ints(0), surface, floats(contact.height), duration)
    plane.share = where(own, floats(contact.share), plane.share)


@inline
def _release(plane: Any, own: Mask) -> None:
    """Move a plane out of the way, for this step."""
    plane.level, plane.force = where(own, plane.level - 1, plane.level), where(own, floats(0), plane.force)
