from itertools import pairwise

import numpy as np
import pytest

import rigs
from farm.store.demo_assets import cached_demo_assets
from solver import BodySettings, BodyVolume, Surface
from solver.body.between_frames import uncrossed_between
from solver.body.flesh import tetrahedralise
from solver.geometry.measures import length
from tests.solver.shapes import capsule, together

TRUNK, LIMB = capsule(0.14, 0.4, edge=0.02), capsule(0.035, 0.4)


def swing(frame, depth=0.05):
    """A level limb whose tip sweeps past the trunk, `depth` inside it at the middle."""
    return together(TRUNK, (LIMB[0][:, [1, 2, 0]] + [0.375 - depth, 0, 0.05 * (frame - 10)], LIMB[1]))


def cleaned(frames, **settings):
    return np.array(list(BodyVolume(*swing(0), BodySettings(**settings)).clean(frames)))


def ever_crossed(surface, frames):
    """Whether the skin crosses itself on a frame, or on its straight way to the next."""
    times = np.linspace(0, 1, 13)
    return any(len(surface.crossings(a + (b - a) * time)) for a, b in pairwise(frames) for time in times)


@pytest.mark.parametrize("model", ["skin", "flesh"])
def test_a_body_with_no_overlaps_is_left_where_it_is(model):
    frames = np.array([swing(frame, depth=-0.08)[0] + 5000 for frame in range(12)])
    assert np.array_equal(cleaned(frames, model=model), frames)


@pytest.mark.parametrize("model", ["skin", "flesh"])
def test_a_limb_goes_round_the_trunk_uncrossed_and_without_a_pop(model):
    frames, surface = np.array([swing(frame)[0] for frame in range(30)]), Surface(*swing(0))
    result = cleaned(frames, model=model)
    assert len(surface.crossings(frames[10])) > 20
    assert not ever_crossed(surface, result)
    moved = length(result - frames)
    assert moved[:, : len(TRUNK[0])].max() < 0.015 and moved[-1].max() < 0.001
    assert np.quantile(length(np.diff(result, 2, axis=0)), 0.999) < 0.02


@pytest.mark.parametrize("gap", [0.006, 0.012])
def test_flesh_that_is_pressed_together_leaves_a_gap_and_holds_still(gap):
    points, triangles = capsule(0.1, 0.2)
    poses = [
        together((points, triangles), (points + np.array([x, 0, 0]), triangles)) for x in np.linspace(0.3, 0.19, 8)
    ]
    frames = [points for points, _ in poses] + [poses[-1][0]] * 40
    *_, before, last = BodyVolume(*poses[0], BodySettings(gap=gap)).clean(frames)
    first, second = last[: len(points)], last[len(points) :]
    triangle, weights = Surface(points, triangles).closest(first, second)
    assert 0.7 * gap < length(np.einsum("pc,pci->pi", weights, first[triangles[triangle]]) - second).min() < 1.5 * gap
    assert np.abs(last - before).max() < 1e-4


@pytest.mark.parametrize("looks_ahead", [True, False])
@pytest.mark.parametrize("meets_at", [0.25, 0.5, 0.75])
def test_a_limb_that_grazes_the_trunk_only_between_two_frames_is_kept_out(meets_at, looks_ahead):
    frames = [swing(10 + 8 * (frame - 2 - meets_at), depth=0.002)[0] for frame in range(6)]
    volume, surface = BodyVolume(*swing(0)), Surface(*swing(0))
    result = list(volume.clean(frames) if looks_ahead else map(volume.advance, frames))
    assert ever_crossed(surface, frames) and not any(len(surface.crossings(points)) for points in frames)
    assert not ever_crossed(surface, result)


def test_a_jump_that_no_dent_can_uncross_is_left_as_it_is():
    points, triangles = swing(10, depth=-0.08)
    frames = [points] * 2 + [np.vstack([TRUNK[0], points[len(TRUNK[0]) :] * [-1, 1, -1]])] * 2
    query_and_denting = (volume := BodyVolume(points, triangles))._query, volume._denting
    assert ever_crossed(Surface(points, triangles), frames)
    assert np.array_equal(uncrossed_between(frames[:3], 1, 0.008, *query_and_denting), frames[:3])


def test_a_restored_state_goes_on_to_the_same_bytes():
    frames = [swing(frame)[0] for frame in range(24)]
    first, second = BodyVolume(*swing(0)), BodyVolume(*swing(0))
    for frame in range(9):
        first.advance(frames[frame], frames[frame + 1 : frame + 7])
    second.restore(first.save())
    for frame in range(9, 16):
        assert np.array_equal(*(each.advance(frames[frame], frames[frame + 1 : frame + 7]) for each in (first, second)))


def test_tetrahedra_fill_the_body():
    volume = tetrahedralise(*TRUNK).volume.sum()
    assert volume == pytest.approx(np.pi * 0.14**2 * (0.4 + 4 / 3 * 0.14), rel=0.02)


def test_a_heavy_body_sits_without_crossing_itself():
    body = rigs.load_body(cached_demo_assets() / "bodies/heavy.glb")
    poses = [pose.points for pose in rigs.load_animation(cached_demo_assets() / "mocap/sit.bvh", body, fps=24).poses()]
    surface = Surface(body.points, body.triangles)
    assert max(len(surface.crossings(points)) for points in poses) > 20
    assert not ever_crossed(surface, BodyVolume(body.points, body.triangles).clean(poses))


@pytest.mark.parametrize("gap", [0.008, 0.024])
def test_a_shoulder_that_is_twisted_inside_out_is_uncrossed(shared_data, gap):
    body = rigs.load_body(shared_data / "bodies/heavy.glb")
    animation = rigs.load_animation(shared_data / "mocap/cmu/05_11.bvh", body, fps=24, max_frames=72)
    poses = np.array([pose.points for pose in animation.poses()])
    result = np.array(list(BodyVolume(body.points, body.triangles, BodySettings(gap=gap)).clean(poses)))
    assert not ever_crossed(Surface(body.points, body.triangles), result)
    assert np.quantile(length(np.diff(result, 2, axis=0)) - length(np.diff(poses, 2, axis=0)), 0.999) < 0.015


def test_a_pleat_whose_layers_face_the_same_way_is_uncrossed(shared_data):
    body = rigs.load_body(shared_data / "bodies/heavy.glb")
    poses = rigs.load_animation(shared_data / "mocap/cmu/16_08.bvh", body, fps=24).poses()
    result = BodyVolume(body.points, body.triangles).clean(pose.points for pose in poses)
    surface = Surface(body.points, body.triangles)
    assert not any(len(surface.crossings(points)) for points in result)


def test_twins_give_the_same_bytes_side_by_side():
    frames = [swing(frame)[0] for frame in range(16)]
    (first := BodyVolume(*swing(0))).advance(frames[10])
    forward, backward = zip(
        *zip(first.twin().clean(frames), first.twin().clean(frames[::-1]), strict=True), strict=True
    )
    assert np.array_equal(forward, cleaned(frames)) and np.array_equal(backward, cleaned(frames[::-1]))
