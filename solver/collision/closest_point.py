"""Closest points on triangles."""

import numpy as np

from solver.collision.bvh import find_nodes
from solver.collision.triangle_bvh import TriangleBvh, points_at
from solver.kernels.jit import inline, single
from solver.kernels.simd import WIDTH, Floats, Vec, Vecs
from solver.kernels.simd.geometry import clamp, dot
from solver.kernels.simd.lanes import bits, first_bit, lane, lowest, maximum, sqrt, vec, where
from solver.kernels.simd.memory import view


@inline
def plane_coordinates(offset: Vecs, first: Vecs, second: Vecs) -> tuple[Floats, Floats]:
    """The v and w for which `first * v + second * w` is closest to `offset`."""
    ff, fs, ss = dot(first, first), dot(first, second), dot(second, second)
    of, os = dot(offset, first), dot(offset, second)
    scale = single(1) / (ff * ss - fs * fs + single(1e-26))
    return (ss * of - fs * os) * scale, (ff * os - fs * of) * scale


@inline
def on_segment(offset: Vecs, along: Vecs) -> tuple[Floats, Floats]:
    share = clamp(dot(offset, along) / (dot(along, along) + 1e-20), 0, 1)
    miss = offset - along * share
    return share, dot(miss, miss)


@inline
def closest_weights(point: Vec, a: Vecs, b: Vecs, c: Vecs) -> Vecs:
    """The barycentric weights of the closest point on each of eight triangles."""
    v, w = plane_coordinates(point - a, b - a, c - a)
    on_ab, to_ab = on_segment(point - a, b - a)
    on_bc, to_bc = on_segment(point - b, c - b)
    on_ca, to_ca = on_segment(point - c, a - c)
    border = where(to_bc < to_ca, vec(0, 1 - on_bc, on_bc), vec(on_ca, 0, 1 - on_ca))
    border = where((to_ab < to_bc) & (to_ab < to_ca), vec(1 - on_ab, on_ab, 0), border)
    return where((v > 0) & (w > 0) & (v + w < 1), vec(1 - v - w, v, w), border)


@inline
def blend(corners: tuple[Vecs, Vecs, Vecs], weights: Vecs) -> Vecs:
    return corners[0] * weights.x + corners[1] * weights.y + corners[2] * weights.z


@inline
def least_lane(values: Floats) -> int:
    return first_bit(bits(values == lowest(values)) | 1 << (WIDTH - 1))


@inline
def closest_triangle(bvh: TriangleBvh, points: np.ndarray, probe: Vec) -> tuple[int, Vec, float]:
    """The triangle nearest to a probe, the weights of the closest point on it, and the distance to that."""
    best, best_weights, least = 0, vec(1, 0, 0), single(np.inf)
    radius = 0.01
    while radius < 1e6:
        for place in range(find_nodes(bvh.boxes, probe - radius, probe + radius)):
            node = bvh.boxes.found[place]
            boxes = view(bvh.boxes.leaves.siblings, node)
            outside = maximum(boxes.low - probe, 0) + maximum(probe - boxes.high, 0)
            near = bits(dot(outside, outside) <= min(least, single(radius * radius)))
            while near:
                index = WIDTH * node + first_bit(near)
                near &= near - 1
                leaf = view(bvh.leaves, index)
                corners = points_at(points, (leaf.a, leaf.b, leaf.c))
                weights = closest_weights(probe, corners[0], corners[1], corners[2])
                miss = probe - blend(corners, weights)
                row = least_lane(dot(miss, miss))
                squared = lane(dot(miss, miss), row)
                if squared < least:
                    best, best_weights, least = WIDTH * index + row, lane(weights, row), squared
        if sqrt(least) <= radius:
            break
        radius *= 2
    return best, best_weights, sqrt(least)
