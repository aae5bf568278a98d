"""Moving a still mesh's faces out of a closed skin and out of each other, in small steps.

Faces are pushed out of the skin at probes on them. Faces that cross move so as to shorten the curve along which they
do (Volino and Magnenat-Thalmann 2006). The first round takes the faces that have a fault, and each later one those
round a vertex that moved.
"""

from typing import NamedTuple

import numpy as np

from solver.collision.bvh import find_leaves, overlapping, refit_above_leaves
from solver.collision.closest_point import blend, closest_triangle
from solver.collision.probes import Probes
from solver.collision.surface import Surface
from solver.collision.triangle_bvh import TriangleBvh, corners_at, refit_leaves
from solver.collision.winding_number import winding_number
from solver.kernels.jit import indices, inline, kernel, single, zeros
from solver.kernels.simd import WIDTH, Vec, as_vectors
from solver.kernels.simd.geometry import clamp, cross, dot, unit
from solver.kernels.simd.lanes import first_bit, lane, sqrt, vec
from solver.kernels.simd.memory import add_to, put, vec_at, view

STEEPEST = 5.0  # the gradient of one edge is unbounded where it grazes a triangle, and is limited to this
OVERSHOOT = 0.3  # steps past the skin, so that a probe that was pushed out stays out


class Limits(NamedTuple):
    """Lengths are in metres."""

    rounds: int
    step: float  # by which crossed faces move in a round
    deepest: float  # a probe that is further in the skin is not pushed
    slack: float  # the depth that a probe may keep in the last rounds, where there is no room for both cloth and gap


class Filter(NamedTuple):
    """Sets of groups, as the bits of int64s. A face may go through what is in a group that it `passes`."""

    passes: np.ndarray  # of each face
    groups: np.ndarray  # of each face
    skin_groups: np.ndarray  # of each vertex of the skin


class _Mesh(NamedTuple):
    """Faces are in the BVH's order."""

    bvh: TriangleBvh
    is_free: np.ndarray  # of each vertex
    face_starts: np.ndarray  # of each vertex, in `faces`
    faces: np.ndarray
    probe_starts: np.ndarray  # of each face, in `probes`
    probes: np.ndarray  # barycentric weights


class _Scene(NamedTuple):
    skin: TriangleBvh
    skin_points: np.ndarray
    filter: Filter  # with its faces in the BVH's order


class _Scratch(NamedTuple):
    descents: np.ndarray  # of each vertex
    pushes: np.ndarray  # each times its vote
    votes: np.ndarray
    active: np.ndarray  # the faces to test in this round
    listed: np.ndarray  # for each face, the last round that it was listed for, counted from 1
    refitted: np.ndarray  # for each leaf, the last round after which it was


class FaceClearance:
    def __init__(
        self, surface: Surface, is_free: np.ndarray, probe_faces: np.ndarray, probe_weights: np.ndarray
    ) -> None:
        """Only the vertices that are `is_free` move."""
        bvh = surface.bvh
        self._surface, self._places = surface, np.argsort(bvh.original)
        corners, probed = bvh.triangles.ravel(), self._places[probe_faces]
        self._probes, self._probed = Probes(bvh.triangles[probed], probe_weights), probed
        self._mesh = _Mesh(
            bvh,
            np.array(is_free, bool),
            _starts(corners, len(is_free)),
            indices(np.argsort(corners, kind="stable") // 3),
            _starts(probed, len(bvh.triangles)),
            as_vectors(probe_weights[np.argsort(probed, kind="stable")], len(probed)),
        )

    def moves(
        self, points: np.ndarray, skin: Surface, skin_points: np.ndarray, filter_: Filter, limits: Limits
    ) -> np.ndarray:
        """How far each vertex has to go. The skin is closed."""
        crossed = indices(self._places[np.unique(self._surface.crossings(points))])
        self._probes.pose(points)
        faulty = np.union1d(crossed, self._probed[self._probes.inside(skin_points, skin.bvh.triangles)])
        if not len(faulty):
            return np.zeros_like(points)
        skin_points, origin = skin.pose(skin_points)
        start = self._surface.pose(points, origin)[0]
        (moved := zeros(start.shape))[:] = start
        by_vertex = zeros(start.shape), zeros(start.shape), zeros(len(start))
        active, listed, refitted = zeros((3, len(self._places)), np.int32)
        active[: len(faulty)], listed[crossed] = faulty, 1
        scratch = _Scratch(*by_vertex, active, listed, refitted)
        order = self._surface.bvh.original
        scene = _Scene(skin.bvh, skin_points, Filter(filter_.passes[order], filter_.groups[order], filter_.skin_groups))
        _clear(self._mesh, moved, len(faulty), scene, Limits(limits.rounds, *map(single, limits[1:])), scratch)
        return (moved - start)[: len(points), :3].astype(float)


def _starts(owners: np.ndarray, count: int) -> np.ndarray:
    return indices(np.r_[0, np.cumsum(np.bincount(owners, minlength=count))])


@kernel
def _clear(mesh: _Mesh, points: np.ndarray, count: int, scene: _Scene, limits: Limits, scratch: _Scratch) -> None:
    """So many faces are `active` for the first round."""
    active = scratch.active
    for number in range(1, limits.rounds + 1):
        slack = limits.slack * single(min(2 * number / limits.rounds, 1))
        for face in active[:count]:
            _push_out(mesh, points, face, scene, limits, slack, scratch)
            if scratch.listed[face] == number:
                _uncross(mesh, points, face, scene.filter, number, scratch)
        count = _move(mesh, points, limits.step, number + 1, scratch)
        if count == 0:
            break
        for face in active[:count]:
            leaf = face // WIDTH
            if scratch.refitted[leaf] != number:
                scratch.refitted[leaf] = number
                refit_leaves(mesh.bvh, points, 1e-6, (leaf, leaf + 1))
        refit_above_leaves(mesh.bvh.boxes)


@inline
def _push_out(
    mesh: _Mesh, points: np.ndarray, face: int, scene: _Scene, limits: Limits, slack: float, scratch: _Scratch
) -> None:
    """Where several probes pull on a vertex, the longest pushes count most."""
    corners = corners_at(mesh.bvh.triangles, face)
    for probe in range(mesh.probe_starts[face], mesh.probe_starts[face + 1]):
        weights = vec_at(mesh.probes, probe)
        place = blend(_points_of(points, corners), weights)
        if winding_number(scene.skin, scene.skin_points, place) <= 0:
            continue
        triangle, foot, depth = closest_triangle(scene.skin, scene.skin_points, place)
        under = corners_at(scene.skin.triangles, triangle)
        if depth <= slack or scene.filter.passes[face] & scene.filter.skin_groups[under[0]]:
            continue
        reach = (depth - slack + single(OVERSHOOT) * limits.step) * clamp(2 - 2 * depth / limits.deepest, 0, 1)
        push = (blend(_points_of(scene.skin_points, under), foot) - place) * (reach / depth / dot(weights, weights))
        for corner in range(3):
            move = push * mesh.probes[probe, corner]
            add_to(scratch.pushes, corners[corner], move * dot(move, move))
            scratch.votes[corners[corner]] += dot(move, move)


@inline
def _uncross(mesh: _Mesh, points: np.ndarray, face: int, filter_: Filter, number: int, scratch: _Scratch) -> None:
    """A pair of faces that are both listed for this round is taken once."""
    bvh, own = mesh.bvh, corners_at(mesh.bvh.triangles, face)
    leaf = view(bvh.leaves, face // WIDTH)
    low, high = lane(leaf.low, face), lane(leaf.high, face)
    for found in bvh.found[: find_leaves(bvh.boxes, low, high, bvh.found)]:
        hits = overlapping(bvh.leaves, found, low, high)
        while hits:
            other = WIDTH * found + first_bit(hits)
            hits &= hits - 1
            if other >= len(bvh.triangles) or (other <= face and scratch.listed[other] == number):
                continue
            theirs = corners_at(bvh.triangles, other)
            is_adjacent = theirs[0] in own or theirs[1] in own or theirs[2] in own
            may_cross = filter_.passes[face] & filter_.groups[other] | filter_.passes[other] & filter_.groups[face]
            if not is_adjacent and may_cross == 0:
                _add_descents(points, own, theirs, scratch.descents)
                _add_descents(points, theirs, own, scratch.descents)


@inline
def _add_descents(
    points: np.ndarray, own: tuple[int, int, int], pierced: tuple[int, int, int], descents: np.ndarray
) -> None:
    """For each side of one triangle that goes through another, the direction that shortens their crossing."""
    at, (a, b, c) = _points_of(points, own), _points_of(points, pierced)
    normal = cross(b - a, c - a)
    heights = dot(at[0] - a, normal), dot(at[1] - a, normal), dot(at[2] - a, normal)
    for side in range(3):
        after = (side + 1) % 3
        if (heights[side] > 0) == (heights[after] > 0):
            continue
        share, edge = heights[side] / (heights[side] - heights[after]), at[after] - at[side]
        hit, facing = at[side] + edge * share, normal / dot(normal, normal)
        u, v = dot(cross(b - hit, c - hit), facing), dot(cross(c - hit, a - hit), facing)
        if not (u >= 0 and v >= 0 and u + v <= 1):
            continue
        own_normal = unit(cross(at[1] - at[0], at[2] - at[0]))
        along = unit(cross(unit(normal), own_normal))
        if dot(along, cross(own_normal, edge)) < 0:  # it runs from the edge into its own triangle
            along = along * -1
        descent = along - normal * (dot(edge, along) / (heights[after] - heights[side]))
        descent = descent / sqrt(single(1) + dot(descent, descent) / single(STEEPEST**2))
        add_to(descents, own[side], descent * (1 - share))
        add_to(descents, own[after], descent * share)
        add_to(descents, pierced[0], descent * -u)
        add_to(descents, pierced[1], descent * -v)
        add_to(descents, pierced[2], descent * (u + v - 1))


@inline
def _move(mesh: _Mesh, points: np.ndarray, step: float, number: int, scratch: _Scratch) -> int:
    """Move the vertices, list the faces round them for the round of this number, and return how many those are."""
    count = 0
    for vertex in range(len(mesh.is_free)):
        descent, votes = vec_at(scratch.descents, vertex), scratch.votes[vertex]
        if not (mesh.is_free[vertex] and (votes > 0 or dot(descent, descent) > 0)):
            continue
        add_to(points, vertex, descent * (step / sqrt(dot(descent, descent) + single(0.25))))
        add_to(points, vertex, vec_at(scratch.pushes, vertex) / (votes + single(1e-30)))
        put(scratch.descents, vertex, vec(0, 0, 0))
        put(scratch.pushes, vertex, vec(0, 0, 0))
        scratch.votes[vertex] = 0
        for face in mesh.faces[mesh.face_starts[vertex] : mesh.face_starts[vertex + 1]]:
            if scratch.listed[face] != number:
                scratch.listed[face], scratch.active[count] = number, face
                count += 1
    return count


@inline
def _points_of(points: np.ndarray, corners: tuple[int, int, int]) -> tuple[Vec, Vec, Vec]:
    return vec_at(points, corners[0]), vec_at(points, corners[1]), vec_at(points, corners[2])
