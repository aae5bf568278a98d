"""A collider as the segments of hair are tested against it, one segment at a time."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from solver.collision.bvh import find_leaves, refit_above_leaves, set_box
from solver.collision.closest_point import least_lane
from solver.collision.collider import ColliderMesh
from solver.collision.ray_cast import hit_shares
from solver.collision.triangle_bvh import TriangleBvh, points_at, triangle_bvh
from solver.geometry import measures
from solver.geometry.graph import adjacency
from solver.geometry.topology import border_vertices, sides, unique_edges
from solver.kernels.jit import inline, single
from solver.kernels.simd import Floats, Vec, Vecs
from solver.kernels.simd.geometry import clamp, cross, dot, length, lerp, unit
from solver.kernels.simd.lanes import all_below, bits, highest, lane, lowest, maximum, minimum, vec, vecs, where
from solver.kernels.simd.memory import view

LEVEL = 0.0003  # m: an edge that rises less than this between a segment's ends is left to the planes of those ends


class SegmentMesh(NamedTuple):
    skin: ColliderMesh
    bvh: TriangleBvh
    is_closed: bool
    border_distances: np.ndarray  # m along the mesh from each vertex, up to 1


class Segment(NamedTuple):
    """At the start of a step."""

    start: Vec
    edge: Vec
    displacements: tuple[Vec, Vec]  # of its ends in this step, if they coast
    heights: tuple[float, float]  # of its ends, over the mesh
    gap: float  # m from the mesh at the step's end, within which it needs a plane
    reach: float  # m around it, within which the mesh may come that near


class SegmentContact(NamedTuple):
    share: float  # of the way along the segment; -1 for no contact
    normal: Vec
    height: float
    motion: Vec  # of the mesh there, in this step


def segment_mesh(skin: ColliderMesh, rest: np.ndarray, *, is_closed: bool) -> SegmentMesh:
    distances = np.ones(len(rest))
    if not is_closed and len(border := border_vertices(skin.triangles)):
        edges = unique_edges(sides(skin.triangles))[0]
        graph = adjacency(edges, len(rest), measures.length(rest[edges[:, 0]] - rest[edges[:, 1]]) + 1e-9)
        distances = np.minimum(dijkstra(graph, indices=border, min_only=True), 1)
    return SegmentMesh(skin, triangle_bvh(rest, skin.triangles), is_closed, distances.astype(np.float32))


@inline
def no_contact() -> SegmentContact:
    return SegmentContact(single(-1), vec(0, 0, 0), single(0), vec(0, 0, 0))


@inline
def refit(mesh: SegmentMesh) -> None:
    """Fit the boxes and the triangles' planes to the start of the step. The BVH's spheres and cones are not needed."""
    for index in range(len(mesh.bvh.leaves)):
        leaf = view(mesh.bvh.leaves, index)
        a, b, c = points_at(mesh.skin.start.points, (leaf.a, leaf.b, leaf.c))
        leaf.low, leaf.high = minimum(minimum(a, b), c) - 1e-6, maximum(maximum(a, b), c) + 1e-6
        leaf.normal, leaf.centre = unit(cross(b - a, c - a)), (a + b + c) * (1 / 3)
        set_box(mesh.bvh.boxes.leaves, index, lowest(leaf.low), highest(leaf.high))
    refit_above_leaves(mesh.bvh.boxes)


@inline
def nearest_edge(mesh: SegmentMesh, segment: Segment) -> tuple[bool, SegmentContact]:
    """Whether a segment is through the mesh; and if not, its contact with the edge that will leave it least room."""
    start, edge, bvh, skin = segment.start, segment.edge, mesh.bvh, mesh.skin
    low, high = minimum(start, start + edge) - segment.reach, maximum(start, start + edge) + segment.reach
    best, least = no_contact(), segment.gap
    for place in range(find_leaves(bvh.boxes, low, high, bvh.found)):
        leaf = view(bvh.leaves, bvh.found[place])
        near, far = dot(start - leaf.centre, leaf.normal), dot(start + edge - leaf.centre, leaf.normal)
        is_near = (minimum(near, far) < segment.reach) & (maximum(near, far) > -segment.reach)
        is_near &= all_below(leaf.low, high) & all_below(low, leaf.high)
        if not bits(is_near):
            continue
        corners = points_at(skin.start.points, (leaf.a, leaf.b, leaf.c))
        if bits(is_near & (near * far <= 0)) and bits(hit_shares(start, edge, corners) <= 1):
            return True, no_contact()
        a, b, c = corners
        on_ab, on_bc, on_ca = _rising(segment, a, b), _rising(segment, b, c), _rising(segment, c, a)
        if not bits(minimum(minimum(on_ab[2], on_bc[2]), on_ca[2]) < segment.reach):
            continue
        ends = points_at(skin.end.points, (leaf.a, leaf.b, leaf.c))
        for (shares, others, heights), tail, head in ((on_ab, 0, 1), (on_bc, 1, 2), (on_ca, 2, 0)):
            feet = lerp(corners[tail], corners[head], others)
            normals, motions = (
                (start + edge * shares - feet) * (1 / heights),
                lerp(ends[tail], ends[head], others) - feet,
            )
            moved = lerp(vecs(segment.displacements[0]), vecs(segment.displacements[1]), shares)
            gaps = heights - maximum(dot(motions - moved, normals), 0)
            at = least_lane(gaps)
            if lane(gaps, at) < least:
                least = lane(gaps, at)
                best = SegmentContact(lane(shares, at), lane(normals, at), lane(heights, at), lane(motions, at))
    return False, best


@inline
def _rising(segment: Segment, tails: Vecs, heads: Vecs) -> tuple[Floats, Floats, Floats]:
    """How far along a segment and along each of eight edges the two are closest, and their distance there.

    That is infinite unless the edge is within reach, and rises between the segment's ends.
    """
    offset, first, second = segment.start - tails, segment.edge, heads - tails
    ff, fs, ss = dot(first, first), dot(first, second), dot(second, second) + 1e-20
    of, os = dot(offset, first), dot(offset, second)
    others = clamp((fs * clamp((fs * os - ss * of) / (ff * ss - fs * fs + 1e-26), 0, 1) + os) / ss, 0, 1)
    shares = (fs * others - of) * (single(1) / ff)
    heights = length(offset + first * shares - second * others) + 1e-9
    limit = minimum(lerp(segment.heights[0], segment.heights[1], shares) - LEVEL, segment.reach)
    return shares, others, where((shares > 0) & (shares < 1) & (heights < limit), heights, np.inf)
