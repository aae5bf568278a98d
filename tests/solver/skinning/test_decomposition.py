from itertools import combinations

import numpy as np
import pytest

from solver.geometry.rotations import from_vector
from solver.skinning.clearance import skin_offsets
from solver.skinning.decomposition import FITTED_FRAMES, decompose
from solver.skinning.transforms import as_bones, as_paths, blend_matrix, recover_transforms, skinned
from solver.skinning.weights import Weights, improve_weights
from tests.farm.scenes import tube


def limb(frames=20, bones=4):
    """A tube, its triangles, its blend matrix on a row of bones, and their random transforms."""
    random = np.random.default_rng(1)
    rest, triangles = tube([0.1] * 25, np.linspace(0, 1, 25), around=12)
    place = (rest[:, 1] * bones - 0.5).clip(0, bones - 1 - 1e-9)
    influences, weights = place.astype(int)[:, None] + [0, 1], np.column_stack([1 - place % 1, place % 1])
    turns, shifts = (
        from_vector(random.normal(0, 0.3, (frames, bones, 3))),
        random.normal(0, 0.05, (frames, bones, 3, 1)),
    )
    return rest, triangles, blend_matrix(rest, influences, weights, bones), np.concatenate([turns, shifts + 5], axis=3)


def played(blend, transforms):
    return np.array([skinned(blend, each) for each in transforms])


def rms(rest, fit, frames):
    ours = played(blend_matrix(rest, *fit.skin, fit.transforms.shape[1]), fit.transforms)
    return np.sqrt(np.square(ours - frames).sum(axis=2).mean())


@pytest.mark.parametrize("frames", [20, FITTED_FRAMES + 30])
def test_a_skinned_mesh_is_decomposed_into_rigid_bones_and_convex_weights(frames):
    rest, triangles, blend, transforms = limb(frames)
    fit = decompose(rest, triangles, points := played(blend, transforms), 4)
    assert rms(rest, fit, points) < 0.002  # one bone leaves over 0.1
    turns = fit.transforms[..., :3]
    np.testing.assert_allclose(turns @ turns.mT, np.broadcast_to(np.eye(3), (frames, 4, 3, 3)), atol=1e-9)
    np.testing.assert_allclose(fit.skin.weights.sum(axis=1), 1)
    assert (fit.skin.weights.min(), np.linalg.det(turns).min() > 0) == (0, True)


def test_given_bones_take_weights_only_where_they_are_allowed_and_new_ones_only_in_their_part():
    rest, triangles, blend, transforms = limb()
    parts, points = (rest[:, 1] > 0.5).astype(int), played(blend, transforms)
    fit = decompose(rest, triangles, points, 5, parts=parts, given=transforms[:, :1], allowed=parts[:, None] == 0)
    np.testing.assert_allclose(fit.transforms[:, 0], transforms[:, 0])
    rows, slots = np.nonzero(fit.skin.weights)
    assert (np.r_[0, fit.parts][fit.skin.influences[rows, slots]] == parts[rows]).all()
    assert rms(rest, fit, points) < 0.003


def test_a_bone_is_scaled_only_as_far_as_it_may_be():
    rest, triangles, _, transforms = limb()
    rest *= [4, 1, 4]  # a thin bone is held nearer to its own thickness
    points = (rest * [1, 1.4, 0.8]) @ transforms[:, 0, :, :3].mT
    for most, scales in ((1, [1, 1, 1]), (1.1, [1, 1.1, 1 / 1.1]), (2, [1, 1.4, 0.8])):
        fit = decompose(rest, triangles, points, 1, most_scale=most)
        np.testing.assert_allclose(np.linalg.norm(fit.transforms[:, 0, :, :3], axis=1), [scales] * 20, atol=0.04)


@pytest.mark.parametrize("frames", [20, FITTED_FRAMES + 8])
def test_cloth_is_kept_off_the_skin(frames):
    """A sleeve slips about on an arm, with a bulge that one bone cannot follow, and so draws it into the arm."""
    arm, triangles = tube([0.1] * 25, np.linspace(0, 1, 25), around=24)
    turns = np.linspace(0, 6, frames)[:, None]
    facing = np.maximum(np.cos(np.arctan2(arm[:, 0], arm[:, 2]) - turns), 0)[..., None]
    rest = arm * [1.05, 1, 1.05]
    points = rest + 0.4 * facing**2 * arm * [1, 0, 1]
    depths = []
    for offsets in None, skin_offsets(np.tile(arm, (frames, 1, 1)), triangles, points):
        fit = decompose(rest, triangles, points, 1, offsets=offsets)
        depths.append(0.1 - np.hypot(*played(blend_matrix(rest, *fit.skin, 1), fit.transforms).T[::2]).min())
    assert depths[0] > 0.002 > 0 > depths[1]


def test_a_split_seam_stays_closed_and_a_loose_vertex_is_ignored():
    rest, triangles, blend, transforms = limb()
    points = played(blend, transforms) + np.random.default_rng(0).normal(0, 0.002, (20, len(rest), 3))
    rows = np.append(triangles.ravel(), 0)
    fit = decompose(rest[rows], np.arange(triangles.size).reshape(-1, 3), points[:, rows], 3)
    for values in fit.skin:
        np.testing.assert_array_equal(values[:-1], values[np.unique(rows, return_index=True)[1]][rows[:-1]])
    assert fit.skin.weights[-1].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("frames", [1, 5])
def test_a_triangle_that_stands_still_needs_fewer_bones_than_are_asked_for(frames):
    fit = decompose(rest := np.eye(3), np.array([[0, 1, 2]]), points := np.tile(rest, (frames, 1, 1)), 32)
    assert (rms(rest, fit, points) < 1e-6, len(fit.parts) <= 12) == (True, True)


def test_weights_are_nearly_the_best_of_all_choices_of_four_bones():
    random = np.random.default_rng(2)
    transforms, rest = limb(6, bones=7)[3] - [0, 0, 0, 5], random.normal(0, 0.2, (40, 3))
    alone = np.einsum("fbij,vj->vbfi", transforms, np.column_stack([rest, np.ones(40)]))
    points = np.einsum("vb,vbfi->fvi", random.dirichlet(np.ones(7) / 2, 40), alone) + random.normal(0, 0.01, (6, 40, 3))
    skin, paths = Weights.unset(40), as_paths(points)
    improve_weights(skin, rest, paths, as_bones(transforms), np.ones((40, 7), bool))
    misses, best = alone.reshape(40, 7, -1) - paths[:, None], np.full(40, np.inf)
    for chosen in (list(each) for count in range(1, 5) for each in combinations(range(7), count)):
        unscaled = np.linalg.inv(misses[:, chosen] @ misses[:, chosen].mT).sum(axis=2)
        best = np.minimum(best, np.where(unscaled.min(axis=1) >= 0, 1 / unscaled.sum(axis=1), np.inf))
    ours = np.square(blend_matrix(rest, *skin, 7) @ as_bones(transforms).reshape(28, -1) - paths).sum(axis=1)
    assert (np.median(ours / best), ours.sum() / best.sum()) == (pytest.approx(1, abs=1e-3), pytest.approx(1, abs=0.05))


def test_joints_are_recovered_from_the_points_that_they_skinned():
    _, _, blend, transforms = limb(70)
    np.testing.assert_allclose(recover_transforms(blend, played(blend, transforms)), transforms, atol=1e-6)
