"""Smooth skinning decomposition, after Le and Deng (2012 and 2014).

Weights and transforms are improved in turn. It departs from the papers in these ways:

- Bones are added one at a time, each where the error is greatest, and then the least useful are moved if that
  helps. This is done on a sample of the vertices, so only the last rounds grow with the mesh.
- Bones may be allowed to scale along their own axes.
- Bones whose motion is given, such as a body's joints, take weights too.
- The weights are fitted to transforms that are extrapolated along their last change, which speeds the alternation.
- Smoothness is asked of the error across each edge, and not of the weights, so folds stay and steps do not appear.
- Cloth is kept off the skin.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.spatial import KDTree

from solver.geometry.graph import adjacency
from solver.geometry.measures import length
from solver.geometry.topology import sides, unique_edges
from solver.skinning.clearance import Clearance
from solver.skinning.transforms import (
    BATCH,
    as_bones,
    as_paths,
    as_transforms,
    blend_matrix,
    improve_transforms,
    rigid_fits,
)
from solver.skinning.weights import Weights, improve_weights

FITTED_FRAMES = 192  # at most, spread evenly, that the weights are fitted to
_SAMPLE_PER_BONE, _LEAST_SAMPLE = 64, 1000  # vertices
_PATCH = 10  # vertices of the sample, at most, that a new bone is first fitted to
_SWEEPS = 8
_MOMENTUM = 0.85
_SMOOTHING = 0.5  # the share of its neighbours' mean error that a vertex aims to have too
_REACH = 0.05  # of the size of the meshes: across a longer edge, a step in the error does not show
_MOVES, _ROUNDS_PER_MOVE, _LAST_ROUNDS, _ROUNDS_PER_BATCH = 8, 4, 36, 12


class Decomposition(NamedTuple):
    skin: Weights  # of all the vertices; one that is in no triangle has the first bone
    transforms: np.ndarray  # (frames, bones, 3, 4) from the rest pose: the given bones, and then the new ones
    parts: np.ndarray  # that each new bone belongs to


def decompose(
    rest: np.ndarray,
    triangles: np.ndarray,
    frames: np.ndarray,
    count: int,
    *,
    most_scale: float = 1,
    parts: np.ndarray | None = None,
    given: np.ndarray | None = None,
    allowed: np.ndarray | None = None,
    offsets: np.ndarray | None = None,
) -> Decomposition:
    """Fit up to `count` new bones, and four weights a vertex, to (frames, vertices, 3) points.

    The new bones are rigid, unless `most_scale` lets them grow and shrink by that factor along their own axes.
    Each moves only the vertices of one of the `parts`. `given` are the (frames, bones, 3, 4) transforms of other bones,
    and `allowed` is a mask of those that each vertex may take. With the points' `offsets` from a body, the fit keeps
    off that. Vertices that lie and move together get the same weights, so that seams stay closed.
    """
    parts = np.zeros(len(rest), int) if parts is None else parts
    given = np.empty((len(frames), 0, 3, 4)) if given is None else given
    allowed = np.ones((len(rest), given.shape[1]), bool) if allowed is None else allowed
    keys = np.linspace(0, len(frames) - 1, min(len(frames), FITTED_FRAMES)).round().astype(int)
    kept, numbers = _distinct(np.column_stack([parts, rest, frames[0], frames[-1]]), triangles)
    centres = frames[:, kept[:: 1 + len(kept) // 64]].mean(axis=1, dtype=float)[:, None]  # so that squares stay small
    local = given.copy()
    local[..., 3] -= centres
    offsets = np.broadcast_to(np.float32(0), frames.shape) if offsets is None else offsets

    def on(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, Clearance]:
        """The paths, the given bones and the clearance on these frames."""
        at = rows[:, None], kept
        return as_paths(frames[at] - centres[rows]), as_bones(local[rows]), Clearance(offsets[at])

    paths, bones, clearance = on(keys)
    whole = _Fit(rest[kept], paths, parts[kept], allowed[kept], bones, np.empty(0, int), most_scale)
    if count:
        whole.start_from(_grown(whole, count))
    whole.reweigh(whole.bones)
    smoothing = _smoothing(whole.rest, numbers[triangles])
    whole.improve(_LAST_ROUNDS if count else 3, partial(_targets, paths, smoothing, clearance))
    for bone in np.flatnonzero(~whole.has_weights())[::-1]:
        whole.remove(bone)

    if len(keys) == len(frames):
        transforms = as_transforms(whole.bones)
    else:
        batches = np.split(np.arange(len(frames)), range(BATCH, len(frames), BATCH))
        transforms = np.concatenate([whole.transforms_for(*on(rows), smoothing) for rows in batches])
    transforms[..., 3] += centres
    unused = np.zeros((1, 4), int), np.eye(1, 4)
    skin = Weights(*(np.vstack(pair)[numbers] for pair in zip(whole.skin, unused, strict=True)))
    return Decomposition(skin, transforms, whole.owners)


def _distinct(rows: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each set of used vertices with equal rows, and each vertex's number among those, or -1."""
    used, numbers = np.unique(triangles), np.full(len(rows), -1)
    _, first, numbers[used] = np.unique(rows[used], axis=0, return_index=True, return_inverse=True)
    return used[first], numbers


def _smoothing(rest: np.ndarray, triangles: np.ndarray) -> csr_array:
    """The matrix that gives, from the errors of all vertices, the error that each should aim for."""
    edges = unique_edges(sides(triangles))[0]
    reach = _REACH * np.ptp(rest, axis=0).max() + 1e-12
    nearness = 1 / (1 + (length(rest[edges[:, 0]] - rest[edges[:, 1]]) / reach) ** 2)
    return diags_array(_SMOOTHING / np.bincount(edges.ravel())) @ adjacency(edges, len(rest), nearness)


def _targets(paths: np.ndarray, smoothing: csr_array, clearance: Clearance, fitted: np.ndarray) -> np.ndarray:
    """What the next round is fitted to, in place of the paths themselves."""
    targets = smoothing @ (errors := fitted - paths)
    targets += paths
    clearance.lift(targets, errors)
    return targets


class _Fit:
    """The state of a fit. The `bones` that are given come first, and `owners` has the part of each of the others."""

    def __init__(
        self,
        rest: np.ndarray,
        paths: np.ndarray,
        parts: np.ndarray,
        allowed: np.ndarray,
        bones: np.ndarray,
        owners: np.ndarray,
        most_scale: float,
    ) -> None:
        self.rest, self.paths, self.parts, self.allowed = rest, paths, parts, allowed
        self.bones, self.owners, self.first, self.most_scale = bones, owners, allowed.shape[1], most_scale
        self.skin, self.errors = Weights.unset(len(rest)), np.zeros(len(rest))

    def of(self, rows: np.ndarray) -> "_Fit":
        """A copy with only these vertices."""
        own = self.rest[rows], self.paths[rows], self.parts[rows], self.allowed[rows]
        fit = _Fit(*own, self.bones.copy(), self.owners, self.most_scale)
        fit.skin, fit.errors = Weights(*(each[rows] for each in self.skin)), self.errors[rows]
        return fit

    def start_from(self, sample: "_Fit") -> None:
        """Take a sample's bones. Each vertex starts with those of the nearest in the sample that it may take."""
        self.bones, self.owners = sample.bones, sample.owners
        influences, weights = (each[KDTree(sample.rest).query(self.rest)[1]] for each in sample.skin)
        self.skin = Weights(influences, weights * np.take_along_axis(self._choices(), influences, axis=1))

    def blend(self) -> csr_array:
        return blend_matrix(self.rest, *self.skin, len(self.bones))

    def has_weights(self) -> np.ndarray:
        """For each new bone."""
        return np.bincount(self.skin.influences.ravel(), self.skin.weights.ravel(), len(self.bones))[self.first :] > 0

    def reweigh(self, bones: np.ndarray, targets: np.ndarray | None = None) -> None:
        paths = self.paths if targets is None else targets
        self.errors = improve_weights(self.skin, self.rest, paths, bones, self._choices())

    def improve(self, rounds: int, targets_for: Callable[[np.ndarray], np.ndarray] | None = None) -> None:
        for left in reversed(range(rounds)):
            blend, before = self.blend(), self.bones.copy()
            targets = targets_for(blend @ before.reshape(blend.shape[1], -1)) if targets_for else self.paths
            improve_transforms(self.bones, blend, targets, self.first, _SWEEPS, self.most_scale)
            self.reweigh(self.bones + (_MOMENTUM if left else 0) * (self.bones - before), targets)

    def transforms_for(
        self, paths: np.ndarray, given: np.ndarray, clearance: Clearance, smoothing: csr_array
    ) -> np.ndarray:
        """The (frames, bones, 3, 4) transforms on other frames, with the weights as they are."""
        bones = rigid_fits(blend := self.blend(), paths)
        bones[: self.first] = given
        improve_transforms(bones, blend, paths, self.first, 10 * _SWEEPS, self.most_scale)
        for _ in range(_ROUNDS_PER_BATCH):
            targets = _targets(paths, smoothing, clearance, blend @ bones.reshape(blend.shape[1], -1))
            improve_transforms(bones, blend, targets, self.first, _SWEEPS, self.most_scale)
        return as_transforms(bones)

    def add(self, patch: np.ndarray) -> None:
        """Add a bone that moves as these vertices of one part do."""
        alone = blend_matrix(self.rest[patch], np.zeros((len(patch), 1), int), np.ones((len(patch), 1)), 1)
        self.bones = np.concatenate([self.bones, rigid_fits(alone, self.paths[patch])])
        self.owners = np.append(self.owners, self.parts[patch[0]])

    def remove(self, new_bone: int) -> None:
        influences, bone = self.skin.influences, self.first + new_bone
        self.skin.weights[influences == bone] = 0
        influences[influences >= max(bone, 1)] -= 1
        self.bones, self.owners = np.delete(self.bones, bone, axis=0), np.delete(self.owners, new_bone)

    def least_useful(self) -> list[int]:
        """The new bones, from the one that would be missed least. A part's only bone is left out."""
        shared = [bone for bone, part in enumerate(self.owners) if (self.owners == part).sum() > 1]
        return sorted(shared, key=self._loss_without)

    def _loss_without(self, new_bone: int) -> float:
        """How much the error would grow, if the other bones stayed as they are."""
        rows = np.flatnonzero(((self.skin.influences == self.first + new_bone) & (self.skin.weights > 0)).any(axis=1))
        if not len(rows):
            return 0
        (fit := self.of(rows)).remove(new_bone)
        fit.reweigh(fit.bones)
        return float(fit.errors.sum() - self.errors[rows].sum())

    def _choices(self) -> np.ndarray:
        return np.hstack([self.allowed, self.parts[:, None] == self.owners])


def _grown(whole: _Fit, count: int) -> _Fit:
    """A fit of `count` new bones to a sample of the vertices."""
    shuffled = np.random.default_rng(0).permutation(len(whole.rest))
    firsts = shuffled[np.unique(whole.parts[shuffled], return_index=True)[1]]  # so that no small part is missed
    fit = whole.of(np.union1d(firsts, shuffled[: max(_SAMPLE_PER_BONE * count, _LEAST_SAMPLE)]))
    places = np.column_stack([fit.rest, 2 * np.ptp(fit.rest) * fit.parts])
    patches = KDTree(places).query(places, range(1, min(_PATCH, 3 + len(places) // (4 * count), len(places)) + 1))[1]
    patches = np.where(fit.parts[patches] == fit.parts[:, None], patches, np.arange(len(places))[:, None])

    def add_where_worst(fit: _Fit) -> None:
        fit.add(patches[fit.errors[patches].sum(axis=1).argmax()])
        fit.reweigh(fit.bones)

    for part in np.unique(fit.parts[~fit.allowed.any(axis=1)]):
        fit.add(np.flatnonzero(fit.parts == part))
    fit.reweigh(fit.bones)
    while len(fit.owners) < count:
        add_where_worst(fit)
        fit.improve(1)
    fit.improve(_ROUNDS_PER_MOVE)
    spare = fit.least_useful()
    for _ in range(_MOVES):
        if not spare:
            break
        (moved := fit.of(np.arange(len(places)))).remove(spare.pop(0))
        add_where_worst(moved)
        moved.improve(_ROUNDS_PER_MOVE)
        if moved.errors.sum() < fit.errors.sum():
            fit, spare = moved, moved.least_useful()
    return fit
