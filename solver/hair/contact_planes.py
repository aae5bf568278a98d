"""The planes at which the points of hair may touch skin, cloth and mesh props.

A point follows the triangle under it from step to step, and other nearby surface is found through a seed grid. Either
way may lead to the far side of a thin part, so a point that is suddenly inside is looked up exactly. Cloth has no
inside: a point keeps to the side that it is on.
"""

from typing import NamedTuple

import numpy as np

from solver.collision.closest_point import blend
from solver.collision.collider import ColliderMesh, MeshCollider
from solver.collision.mesh_walk import facing, padding_at, walk
from solver.collision.surface import Surface
from solver.collision.triangle_bvh import corners_of, points_at
from solver.hair.contact_forces import Contacts, set_plane
from solver.hair.seed_grid import CELL, SeedGrid, fill_grid, seed_near, seeds_of
from solver.hair.segment_mesh import segment_mesh
from solver.hair.segment_planes import find_for_segments
from solver.hair.strands import Strands
from solver.kernels.jit import inline, kernel
from solver.kernels.simd import WIDTH, Ints, Mask, Vecs
from solver.kernels.simd.geometry import clamp, dot, length, unit
from solver.kernels.simd.lanes import bits, floats, highest, ints, lowest, maximum, minimum, vec, vecs, where
from solver.kernels.simd.memory import gather, put, vec_at, view

REACH = 0.035  # m, within which a point follows a triangle
SUDDEN = 0.002  # m under the skin, without having pressed on it
PADDED = 0.01  # m: spikes that would come through between points this far from them are padded


class _PlaneSearch(NamedTuple):
    skin: ColliderMesh
    grid: SeedGrid
    is_closed: bool


class HairCollider:
    """A mesh that hair collides with, wound outward: a closed one, or cloth."""

    def __init__(self, rest: np.ndarray, triangles: np.ndarray, ignored: np.ndarray, *, is_closed: bool = True) -> None:
        self.collider = MeshCollider(rest, triangles, ignored, PADDED)
        self.collider.begin_frame(rest, rest)
        points, normals = (each[:, :3] for each in self.collider.first)
        self._seeds = seeds_of(points, normals)
        self._solid = Surface(points, self.collider.skin.triangles) if is_closed else None
        self._for_segments = segment_mesh(self.collider.skin, points.astype(float), is_closed=is_closed)

    def travel(self, box: np.ndarray, drift: np.ndarray) -> float:
        """How far the mesh moves in the frame, where it is near a box, beyond a shared drift."""
        return _travel(self.collider.first.points, self.collider.last.points, self._seeds, box, drift)

    def find(self, contacts: Contacts, strands: Strands, grid: SeedGrid, duration: float) -> None:
        """`contacts` has this mesh's records."""
        self.find_for_points(contacts.planes, strands, grid, duration)
        find_for_segments(contacts, strands, self._for_segments, duration)

    def find_for_points(self, planes: np.ndarray, strands: Strands, grid: SeedGrid, duration: float) -> None:
        fill_grid(grid, self.collider.skin.start.points, self._seeds)
        unsure = np.empty(len(planes), np.uint8)
        _find(planes, strands, _PlaneSearch(self.collider.skin, grid, bool(self._solid)), duration, unsure)
        if self._solid and unsure.any():
            rows, lanes = np.divmod(np.flatnonzero(np.unpackbits(unsure, bitorder="little")), WIDTH)
            points, skin = strands.nodes["position"][rows, :, lanes], self.collider.skin.start.points[:, :3]
            if (out := ~self._solid.contains(skin, points)).any():
                planes["triangle"][rows[out], lanes[out]] = self._solid.closest(skin, points[out])[0]
                planes["level"][rows[out], lanes[out]] -= 1  # out of the way, for this step


@kernel
def bound(strands: Strands, drift: np.ndarray, box: np.ndarray) -> float:
    """Put the hair's low and high corners in a box, and return its greatest speed relative to a drift."""
    low, high, fastest = vecs(np.inf), vecs(-np.inf), floats(0)
    for row in range(len(strands.nodes)):
        node = view(strands.nodes, row)
        low, high = minimum(node.position, low), maximum(node.position, high)
        relative = node.velocity - vec(drift[0], drift[1], drift[2])
        fastest = maximum(dot(relative, relative), fastest)
    put(box, 0, lowest(low))
    put(box, 1, highest(high))
    return np.sqrt(highest(fastest))


@kernel
def _travel(first: np.ndarray, last: np.ndarray, seeds: np.ndarray, box: np.ndarray, drift: np.ndarray) -> float:
    furthest, shared = 0.0, vec(drift[0], drift[1], drift[2])
    for seed in seeds:
        start = vec_at(first, seed)
        way = length(vec_at(last, seed) - start - shared)
        if way > furthest and length(start - clamp(start, vec_at(box, 0), vec_at(box, 1))) < way + REACH:
            furthest = way
    return furthest


@inline
def _foot(skin: ColliderMesh, triangle: Ints, points: Vecs, walking: Mask) -> tuple[Ints, Vecs, Vecs]:
    triangle, weights = walk(skin, skin.start.points, triangle, points, walking)
    return triangle, weights, blend(points_at(skin.start.points, corners_of(skin.triangles, triangle)), weights)


@kernel
def _find(planes: np.ndarray, strands: Strands, search: _PlaneSearch, duration: float, unsure: np.ndarray) -> None:
    """Search where the step starts, since there each point is still on its own side. `unsure` gets lanes, as bits."""
    skin, grid, is_closed = search
    for row in range(len(planes)):
        plane, points = view(planes, row), view(strands.nodes, row).position
        collides = plane.collides != 0
        seed = seed_near(grid, points)
        known, seeded = collides & (plane.triangle >= 0), collides & (seed >= 0)
        if not bits(known | seeded):
            plane.triangle, plane.height, unsure[row] = ints(-1), plane.collides * REACH, 0
            continue
        seed = where(seeded, seed, 0)
        offered = gather(skin.triangle_at, seed)
        triangle, weights, foot = _foot(skin, where(known, plane.triangle, offered), points, known | seeded)
        seed_point, distance = gather(skin.start.points, seed), length(points - foot)
        normal = unit(blend(points_at(skin.end.normals, corners_of(skin.triangles, triangle)), weights))
        elsewhere = (length(seed_point - foot) > 2 * CELL) | (dot(gather(skin.end.normals, seed), normal) < 0.3)
        competing = known & seeded & elsewhere & (length(points - seed_point) < distance + CELL)
        if bits(competing):
            other, other_weights, other_foot = _foot(skin, offered, points, competing)
            nearer = competing & (length(points - other_foot) < distance)
            triangle, weights = where(nearer, other, triangle), where(nearer, other_weights, weights)
            foot, distance = where(nearer, other_foot, foot), where(nearer, length(points - other_foot), distance)
            normal = unit(blend(points_at(skin.end.normals, corners_of(skin.triangles, triangle)), weights))
        corners = corners_of(skin.triangles, triangle)
        motion = blend(points_at(skin.end.points, corners), weights) - foot
        if not is_closed:
            normal = where(dot(points - foot, normal) < 0, -normal, normal)
        normal = facing(normal, points - foot)
        plane.force = where(known, plane.force, 0)
        unsure[row] = bits((known | seeded) & (dot(points - foot, normal) < -SUDDEN) & (plane.force == 0))
        foot += normal * padding_at(skin, corners, weights)
        height = dot(points - foot, normal)
        set_plane(plane, normal, foot, motion, height, duration)
        plane.triangle = where((known | seeded) & ((distance < REACH) | (height < 0)), triangle, -1)
        plane.height = where(plane.triangle >= 0, distance, plane.collides * REACH)
