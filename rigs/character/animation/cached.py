"""A body played by a point cache."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from rigs.character.body import Body, Pose
from rigs.character.preroll.timing import LIMB_RUN_UP, Preroll, starts_smoothly
from rigs.character.shot_scale import UNSCALED, shot_scale_of
from rigs.errors import InputError
from rigs.formats.loading.caches import CacheFrames
from solver.geometry.measures import length, translated
from solver.geometry.rotations import UP, best_fit, heading, slerp

_SAME_POSE = 1e-4  # m


class CachedMotion:
    """A cache that is scaled or mirrored is worked on without that, and its poses are given it again."""

    def __init__(self, path: Path, cache: CacheFrames, body: Body, preroll: Preroll, handles: tuple[int, int]) -> None:
        self._path, self._body, self._preroll = path, body, preroll
        self._cache, self.lead = cache.widened(*handles)
        self.frames, self.available, self.warnings = len(cache), len(self._cache), cache.warnings
        self.first_frame = cache.first_frame
        self.origin, self.shot_scale = np.zeros(3), UNSCALED
        as_cached = next(self._checked(1))
        self.origin, self.shot_scale = as_cached[body.source.corners[0]] * (1 - UP), shot_scale_of(body, as_cached)
        if self.shot_scale != UNSCALED:
            self.warnings += (f"{path}: the character is {self.shot_scale}, and so is all that it wears",)
        opening = list(self._checked(4))
        opening = opening[: 2 if starts_smoothly(np.array(opening) / body.scale) else 1]
        self._first, self._velocity = opening[0], opening[-1] - opening[0]

        rest, first = body.points, body.pose_from_source(self._first).points
        self._check_match(rest, first)
        self._rest_centre, self._centre = rest.mean(axis=0), first.mean(axis=0)
        self._rotation = best_fit(rest - self._rest_centre, first - self._centre)
        if np.ptp(first - rest, axis=0).max() < _SAME_POSE:
            self._rotation = np.eye(3)
        self._travel = (body.pose_from_source(opening[-1]).points - first).mean(axis=0) * (1 - UP)
        facing, start = heading(self._rotation), self._centre - preroll.lags()[0] * self._travel
        self.placement = np.column_stack([facing, start - facing @ self._rest_centre])
        self._by_joints: list[Callable[[], np.ndarray]] = []
        if body.is_person and preroll.frames:
            self._blend_by_joints(opening)

    def preroll_poses(self) -> Iterator[Pose]:
        frames = (each() for each in self._by_joints) if self._by_joints else self._blended()
        return map(self._pose, frames)

    def _blend_by_joints(self, opening: list[np.ndarray]) -> None:
        """Preroll by joint rotations, so that limbs keep their length. The rest, such as a morph, is blended on top."""
        from rigs.character.preroll.joint_blend import SkinnedHumanoid  # it imports scipy, which is slow

        keys = (skinned := SkinnedHumanoid(self._body)).fit_keys([opening[0], opening[-1]])
        residual = self._first - next(skinned.poses(keys)).source_points()
        self.placement, preroll_keys = skinned.preroll_keys(keys, self._preroll)

        def blended(pose: Pose, share: float) -> np.ndarray:
            return pose.source_points() + share * residual

        steps = zip(skinned.poses(preroll_keys), self._preroll.shares()[1:], strict=True)
        self._by_joints = [partial(blended, *step) for step in steps]

    def _blended(self) -> Iterator[np.ndarray]:
        """Points are blended in the body's own frame while that frame turns, so that a turn does not shrink it."""
        preroll, rest = self._preroll, self._body.source.points - self._rest_centre
        for share, lag, limb_lag in np.column_stack([preroll.shares(), preroll.lags(), preroll.lags(LIMB_RUN_UP)])[1:]:
            target = (self._first - self._centre - limb_lag * (self._velocity - self._travel)) @ self._rotation
            rotation = slerp(self.placement[:, :3], self._rotation, share)
            yield (rest + share * (target - rest)) @ rotation.T + self._centre - lag * self._travel

    def play(self, frames: int) -> Iterator[Pose]:
        return map(self._pose, self._checked(frames))

    def _pose(self, source_points: np.ndarray) -> Pose:
        return self.shot_scale.pose(self._body.pose_from_source(source_points))

    def joint_that_jumps(self, frame: int, root: bool) -> None:
        return None

    def _checked(self, frames: int) -> Iterator[np.ndarray]:
        for frame, points in enumerate(islice(self._cache, frames), 1):
            if not np.isfinite(points).all():
                problem = f"vertex {np.isfinite(points).all(axis=1).argmin()} is not finite on frame {frame}"
                raise InputError.at(self._path, problem, "Fix the animation and export it again")
            yield self.shot_scale.undo(translated(points, -self.origin))

    def _check_match(self, rest: np.ndarray, first: np.ndarray) -> None:
        """Refuse a cache of another mesh: edges keep their lengths, roughly, in any pose of the same one."""
        a, b, _ = self._body.triangles.T
        ratio = np.median(length(first[a] - first[b]) / (length(rest[a] - rest[b]) + 1e-12))
        if not 0.5 < ratio < 2:
            problem = f"on frame 1 its edges are {ratio:.3g} times as long as those of {self._body.source.path}"
            raise InputError.at(self._path, problem, "Export both with the same vertex order, or set `clip.units`")
