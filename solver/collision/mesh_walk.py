"""Walking over a collider from nearby triangles to those under eight probes."""

import numpy as np

from solver.collision.closest_point import blend, closest_weights, plane_coordinates
from solver.collision.collider import ColliderMesh
from solver.collision.triangle_bvh import corners_of, points_at
from solver.kernels.jit import inline
from solver.kernels.simd import Floats, Ints, Mask, Vecs
from solver.kernels.simd.geometry import dot, length, unit
from solver.kernels.simd.lanes import absolute, bits, floats, maximum, minimum, vec, where
from solver.kernels.simd.memory import gather

MOST_HOPS = 12


@inline
def walk(skin: ColliderMesh, points: np.ndarray, triangle: Ints, probe: Vecs, walking: Mask) -> tuple[Ints, Vecs]:
    """Step towards the probe until it is over a triangle, or no neighbour is closer. Returns the closest point.

    A walk that gave up sooner beside a sharp edge would end on a point that depends on where it began. The contact
    plane would then jump from step to step, and keep cloth twitching.
    """
    previous = closest = triangle
    least, hops = floats(np.inf), 0
    while True:
        corners = a, b, c = points_at(points, corners_of(skin.triangles, triangle))
        v, w = plane_coordinates(probe - a, b - a, c - a)
        u = 1 - v - w
        is_beside = minimum(u, minimum(v, w)) < -0.03
        if not bits(is_beside):
            return triangle, vec(u, v, w)
        weights = closest_weights(probe, a, b, c)
        miss = probe - blend(corners, weights)
        closest = where(dot(miss, miss) < least, triangle, closest)
        least = minimum(dot(miss, miss) * 0.9999, least)

        # Leave by a side that holds the closest point. Where that is a corner, this goes once round it.
        onward, furthest = triangle, floats(np.inf)
        for side, weight, coordinate in ((0, weights.z, w), (1, weights.x, u), (2, weights.y, v)):
            beyond = gather(skin.across, 3 * triangle + side)
            is_way = (weight == 0) & (beyond != previous) & (coordinate < furthest)
            onward, furthest = where(is_way, beyond, onward), where(is_way, coordinate, furthest)
        walking &= is_beside & (onward != triangle) & (onward != closest)
        if hops == MOST_HOPS or not bits(walking):
            return triangle, weights
        previous, triangle = triangle, where(walking, onward, triangle)
        hops += 1


@inline
def facing(normal: Vecs, offset: Vecs) -> Vecs:
    """The normal of the plane for a probe at this offset from a point of the skin.

    A probe may be beside that point, not over it: past a sharp edge, or where a walk was cut short. The plane then
    turns to face it, or else the skin would reach out into empty space.
    """
    height = dot(offset, normal)
    aside = offset - normal * height
    excess = maximum(1 - (0.7 * absolute(height) + 0.002) / (length(aside) + 1e-9), 0)
    return unit(normal * (maximum(height, 0) + 0.002) + aside * (2 * excess))


@inline
def padding_at(skin: ColliderMesh, corners: tuple[Ints, Ints, Ints], weights: Vecs) -> Floats:
    a, b, c = corners
    return dot(vec(gather(skin.padding, a), gather(skin.padding, b), gather(skin.padding, c)), weights)
