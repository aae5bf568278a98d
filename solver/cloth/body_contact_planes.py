"""For each cloth vertex, the planes of skin that it may touch: the nearest, and the nearest that faces another way.

Two are enough to lie in an armpit or between the thighs. Vertices are taken in compact clusters of eight.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.collision.bvh import find_leaves, refit_above_leaves, set_box
from solver.collision.closest_point import blend
from solver.collision.collider import PIECES_APART, ColliderMesh
from solver.collision.mesh_walk import facing, walk
from solver.collision.triangle_bvh import corners_of, points_at
from solver.kernels.jit import inline, kernel
from solver.kernels.simd import WIDTH, Floats, Ints, Mask, Vecs, layout
from solver.kernels.simd.geometry import dot, length, unit
from solver.kernels.simd.lanes import (
    bits,
    floats,
    highest,
    ints,
    lowest,
    maximum,
    minimum,
    quad,
    sqrt,
    total,
    vec,
    where,
)
from solver.kernels.simd.memory import floats_at, gather, prefetch, put, vec_at, vecs_at, view
from solver.kernels.thread_pool import Span

REACH = 0.02  # m: skin further than this from a cluster's path is ignored
SECOND_REACH = 0.06
ANOTHER_PART = 0.15  # m at rest, over which skin is another limb's
ANOTHER_WAY, SAME_WAY = 0.4, 0.6  # the cosine between normals under which a limb's own skin counts, and another's
BEHIND, BURIED = 0.006, 0.025  # m that a vertex may be behind a second plane, and behind a separate piece's
PLATE = 0.9  # skin is a plate's two sides if the cosine between their normals is under minus this
HIDDEN = 0.004  # m: skin that is further under the nearest is round a corner from it

# `scale` is a vertex's size over a typical one's, and 0 in a spare lane. Cluster n has planes 2n and 2n + 1.
CLUSTERS = layout(vertex="ints", scale="floats", free="floats", friction="floats", sliding="floats")
# The skin's `nearest` vertex, and the skin under a vertex at the end of the step: `triangle` (-1 for none), its smooth
# `normal`, its `level` along that, and its `motion` in the step. `height` is the vertex's above it at the start.
# The other fields belong to `body_contact.py`.
PLANES = layout(
    nearest="ints", triangle="ints", normal="vecs", level="floats", motion="vecs", height="floats",
    clearance="floats", most="floats", friction="floats", trapped="floats",
    stiffness="floats", force="floats", anchor="vecs",
)  # fmt: skip


class Paths(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    drift: np.ndarray  # the motion that the whole body shares


@kernel
def refit_skin(skin: ColliderMesh, drift: np.ndarray) -> None:
    shared = vec(drift[0], drift[1], drift[2])
    for leaf in range(len(skin.found)):
        before, after = vecs_at(skin.start.points, leaf), vecs_at(skin.end.points, leaf) - shared
        low, high, reach = lowest(minimum(before, after)), highest(maximum(before, after)), REACH + skin.slack[leaf]
        set_box(skin.bvh.leaves, leaf, low - reach, high + reach)
        centre = total(before) * (1 / WIDTH)
        radius = highest(length(before - centre) + sqrt(floats_at(skin.discs, leaf)))
        put(skin.spheres, leaf, quad(centre.x, centre.y, centre.z, radius))
    refit_above_leaves(skin.bvh)


def find_planes(clusters: np.ndarray, planes: np.ndarray, skin: ColliderMesh, paths: Paths, span: Span) -> None:
    """Search where the step starts, since there each vertex is still on its own side of the skin."""
    own = skin._replace(found=skin.found.copy(), bvh=skin.bvh._replace(found=skin.bvh.found.copy()))  # for a thread
    _find_planes(clusters, planes, own, paths, span)


@kernel
def _find_planes(clusters: np.ndarray, planes: np.ndarray, skin: ColliderMesh, paths: Paths, span: Span) -> None:
    start, end, drift = paths
    shared = vec(drift[0], drift[1], drift[2])
    for index in range(span[0], span[1]):
        prefetch(planes, 2 * index + 2)
        prefetch(planes, 2 * index + 3)
        vertex, first, second = view(clusters, index).vertex, view(planes, 2 * index), view(planes, 2 * index + 1)
        before, after = gather(start, vertex), gather(end, vertex)
        low, high = lowest(minimum(before, after - shared)), highest(maximum(before, after - shared))
        found = find_leaves(skin.bvh, low, high, skin.found)
        if not found:
            first.triangle = second.triangle = ints(-1)
            first.force = second.force = floats(0)
            continue
        nearest = _nearest_vertex(skin, found, before, first.nearest)
        if bits(dot(gather(skin.start.normals, nearest), first.normal) < -PLATE):
            nearest = where(_is_far_side(skin, nearest, first, before), first.nearest, nearest)
        first.nearest = nearest
        _swap_histories(first, second, gather(skin.start.normals, nearest))
        other = _nearest_other(skin, found, before, nearest)
        for plane, skin_vertex in ((first, nearest), (second, other)):
            _start_plane(plane, skin, skin_vertex, before, after)
        if bits(other >= 0):
            at_rest, theirs = gather(skin.rest, nearest), gather(skin.rest, where(other >= 0, other, 0))
            _drop_if_hidden(first, second, at_rest, theirs)


@inline
def _beyond(squared: Floats, height: Floats, disc: Floats) -> Floats:
    distance = maximum(squared - disc, height * height) + squared * 0.1  # the last term breaks ties on flat skin
    return where(height < 0, 2 * distance, distance)  # or the far side of a thin plate could be the nearer


@inline
def _to_disc(skin: ColliderMesh, vertex: int, points: Vecs) -> tuple[Floats, Floats]:
    """The squared distance to the skin around a vertex, and the height above it.

    The vertex itself is no guide on a thin, coarse body: one on the far side may well be the nearer.
    """
    offset = points - vec_at(skin.start.points, vertex)
    height, squared = dot(offset, vec_at(skin.start.normals, vertex)), dot(offset, offset)
    return _beyond(squared, height, skin.discs[vertex]), height


@inline
def _may_beat(skin: ColliderMesh, leaf: int, points: Vecs, least: Floats) -> Mask:
    sphere = vec_at(skin.spheres, leaf)
    offset = points - sphere
    reach = sphere.w + sqrt(least)
    return dot(offset, offset) < reach * reach


@inline
def _nearest_vertex(skin: ColliderMesh, found: int, points: Vecs, likely: Ints) -> Ints:
    """The skin's nearest vertex to each point. A good guess in `likely` rules most leaves out."""
    nearest, offset = likely, points - gather(skin.start.points, likely)
    height, squared = dot(offset, gather(skin.start.normals, likely)), dot(offset, offset)
    least = _beyond(squared, height, gather(skin.discs, likely))
    for place in range(found):
        if bits(_may_beat(skin, skin.found[place], points, least)):
            best, closest = ints(0), floats(np.inf)
            for row in range(WIDTH):
                vertex = WIDTH * skin.found[place] + row
                distance = _to_disc(skin, vertex, points)[0]
                best, closest = where(distance < closest, ints(vertex), best), minimum(distance, closest)
            nearest, least = where(closest < least, best, nearest), minimum(closest, least)
    return nearest


@inline
def _is_far_side(skin: ColliderMesh, vertex: Ints, plane: Any, points: Vecs) -> Mask:
    """Whether a vertex is the back of the thin plate that a point was on, and is still in front of.

    Where a plate is coarse, that vertex can be much nearer than any on the point's own side.
    """
    own, normal = gather(skin.start.points, plane.nearest), gather(skin.start.normals, plane.nearest)
    is_back = (dot(gather(skin.start.normals, vertex), normal) < -PLATE) & (plane.triangle >= 0)
    is_back &= ~_further(gather(skin.rest, vertex), gather(skin.rest, plane.nearest), ANOTHER_PART)
    offset = points - gather(skin.start.points, vertex)
    return is_back & (dot(points - own, normal) > 0) & (dot(offset, normal) > dot(points - own, normal))


@inline
def _nearest_other(skin: ColliderMesh, found: int, points: Vecs, nearest: Ints) -> Ints:
    other, least = ints(-1), floats(SECOND_REACH**2)
    way, at_rest = gather(skin.start.normals, nearest), gather(skin.rest, nearest)
    horizon = dot(way, gather(skin.start.points, nearest)) - HIDDEN
    for place in range(found):
        first = WIDTH * skin.found[place]
        separate = _further(at_rest, vec_at(skin.rest, first), PIECES_APART / 2)
        limit = where(_further(at_rest, vec_at(skin.rest, first), ANOTHER_PART), SAME_WAY, ANOTHER_WAY)
        behind = where(separate, BURIED, BEHIND)
        other_way = dot(way, vec_at(skin.start.normals, first)) < limit + 0.4
        if not bits(other_way) or not bits(other_way & _may_beat(skin, skin.found[place], points, least)):
            continue
        for vertex in range(first, first + WIDTH):
            distance, height = _to_disc(skin, vertex, points)
            better = (distance < least) & (dot(vec_at(skin.start.normals, vertex), way) < limit) & (height > -behind)
            better &= separate | (dot(way, vec_at(skin.start.points, vertex)) > horizon)
            other, least = where(better, ints(vertex), other), where(better, distance, least)
    return other


@inline
def _further(at_rest: Vecs, other: Vecs, distance: float) -> Mask:
    return dot(at_rest - other, at_rest - other) > distance**2


@inline
def _drop_if_hidden(first: Any, second: Any, at_rest: Vecs, theirs: Vecs) -> None:
    """Skin behind the nearest is the far side of the same flesh, unless it is a separate piece's that overlaps."""
    cosine, separate = dot(first.normal, second.normal), _further(at_rest, theirs, PIECES_APART / 2)
    is_plate = (cosine < -PLATE) & ~_further(at_rest, theirs, ANOTHER_PART)
    hidden = (second.height < -BEHIND) | (first.height - second.height * cosine < where(is_plate, 0, -HIDDEN / 2))
    second.triangle = where(hidden & ~(separate & (first.height < BEHIND)), -1, second.triangle)


@inline
def _swap_histories(first: Any, second: Any, nearest_normal: Vecs) -> None:
    """Where the other side of a gap has become the nearer, the two contacts' histories change places."""
    turned = (second.triangle >= 0) & (dot(second.normal, nearest_normal) > dot(first.normal, nearest_normal))
    if bits(turned):
        first.force, second.force = where(turned, second.force, first.force), where(turned, first.force, second.force)
        near, far = first.anchor, second.anchor
        first.anchor, second.anchor = where(turned, far, near), where(turned, near, far)


@inline
def _start_plane(plane: Any, skin: ColliderMesh, skin_vertex: Ints, before: Vecs, after: Vecs) -> None:
    exists = skin_vertex >= 0
    if not bits(exists):
        plane.triangle, plane.force = skin_vertex, floats(0)
        return
    vertex = where(exists, skin_vertex, 0)
    normal, point = gather(skin.end.normals, vertex), gather(skin.end.points, vertex)
    triangle = gather(skin.triangle_at, vertex)
    close = exists & (dot(normal, after - point) < REACH)
    if bits(close):
        known = where(plane.triangle >= 0, plane.triangle, 0)
        a, b, c = corners_of(skin.triangles, known)
        triangle = where((a == vertex) | (b == vertex) | (c == vertex), known, triangle)
        triangle, weights = walk(skin, skin.start.points, triangle, before, close)
        plane.height = _place(plane, skin, triangle, weights, before, True)
    else:
        plane.normal, plane.level, plane.height = normal, dot(normal, point), floats(REACH)
    plane.triangle = where(exists, triangle, -1)


@kernel
def follow_planes(clusters: np.ndarray, planes: np.ndarray, skin: ColliderMesh, end: np.ndarray, span: Span) -> None:
    """Slide each close plane to the skin under where its vertex now is."""
    for index in range(2 * span[0], 2 * span[1]):
        plane = view(planes, index)
        exists = plane.triangle >= 0
        if not bits(exists):
            continue
        after = gather(end, view(clusters, index >> 1).vertex)
        close = exists & (dot(plane.normal, after) - plane.level < 0.6 * REACH)
        if bits(close):
            triangle, weights = walk(skin, skin.end.points, where(exists, plane.triangle, 0), after, close)
            _place(plane, skin, triangle, weights, after, False)
            plane.triangle = where(exists, triangle, -1)


@inline
def _place(plane: Any, skin: ColliderMesh, triangle: Ints, weights: Vecs, probe: Vecs, at_start: bool) -> Floats:
    """Put a plane on the point of the skin under a probe, and return the probe's height."""
    corners = corners_of(skin.triangles, triangle)
    before = blend(points_at(skin.start.points, corners), weights)
    after = blend(points_at(skin.end.points, corners), weights)
    normal, offset = unit(blend(points_at(skin.end.normals, corners), weights)), probe - (before if at_start else after)
    plane.normal = facing(normal, offset)
    # The height is the true distance. Along the smooth normal it would jump where that turns quickly, at a sharp edge.
    along = dot(offset, plane.normal)
    height = where(along > 0, length(offset), along)
    plane.level = dot(plane.normal, after) + along - height
    plane.motion = after - before
    return height
