"""The searches, against brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from solver import SkinBinding, Surface
from solver.geometry.measures import length
from tests.solver.shapes import box, capsule

seeded = settings(max_examples=12, derandomize=True, deadline=None)
seeds = st.integers(0, 2**32 - 1)


def crumpled(points, seed, depth):
    random = np.random.default_rng(seed)
    return points + depth * np.sin(points @ random.normal(0, 25, (3, 4)) + random.uniform(0, 6, 4)) @ random.normal(
        size=(4, 3)
    )


@seeded
@given(seeds)
def test_depths_in_a_box(seed):
    points, triangles = box([0.2, 0.3, 0.4])
    probes = np.random.default_rng(seed).uniform(-0.4, 0.3, (300, 3))
    true = np.maximum(([0.1, 0.15, 0.2] - np.abs(probes - [0, -0.15, 0])).min(axis=1), 0)
    assert Surface(points, triangles).depths(points, probes)[0] == pytest.approx(true, abs=1e-6)


def test_rays_through_vertices_and_edges_count_once():
    points, triangles = capsule(0.1, 0.2, edge=0.04)
    probes = points[np.abs(points[:, 2]) > 0.03] * [1, 1, 0]
    assert Surface(points, triangles).contains(points, probes).all()
    assert not Surface(points, triangles).contains(points, probes - [0, 0, 1]).any()


@seeded
@given(seeds)
def test_the_closest_point_is_no_further_than_any_sample(seed):
    rest, triangles = capsule(0.05, 0.1, edge=0.03)
    points, random = crumpled(rest, seed, 0.005), np.random.default_rng(seed)
    probes, samples = random.normal(0, 0.1, (40, 3)), random.dirichlet([0.4] * 3, 400) @ points[triangles]
    triangle, weights = Surface(rest, triangles).closest(points, probes)
    distance = length(np.einsum("pc,pci->pi", weights, points[triangles[triangle]]) - probes)
    sampled = length(samples.reshape(-1, 3) - probes[:, None]).min(axis=1)
    assert (distance <= sampled + 1e-6).all() and (distance > sampled - 0.002).all()


def test_a_binding_follows_a_rigid_motion():
    body, triangles = capsule(0.1, 0.2)
    points = np.random.default_rng(0).normal(0, 0.2, (50, 3))
    turn = np.array([[0, 0.6, 0.8], [0, 0.8, -0.6], [-1, 0, 0]])
    followed = SkinBinding(points, body, triangles).follow(body @ turn + 5000)
    assert followed == pytest.approx(points @ turn + 5000, abs=1e-5)
