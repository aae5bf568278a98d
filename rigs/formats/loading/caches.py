"""Read a point cache in any format, in the vertex order of the mesh's own file."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from rigs import formats
from rigs.errors import InputError, listing
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.recording import PointCache, Recording
from rigs.formats.contents.space import UNITS, UP_AXES, Space, check_names
from rigs.formats.contents.timing import FrameRange, frames_in, overlap, step_between, whole_frames
from rigs.formats.loading.matching_points import matched_at_rest
from rigs.formats.loading.meshes import read_mesh, rows_of
from rigs.formats.loading.playback import Playback
from solver.geometry.measures import length
from solver.geometry.rotations import best_fit

_DEFAULT_PLAYBACK = Playback()


class CacheFrames:
    """A sized iterable of (n, 3) frames in metres with Y up. It holds one frame at a time, and can be read again."""

    def __init__(
        self, path: Path, cache: PointCache, source: SourceMesh, fps: float | None, playback: Playback
    ) -> None:
        self._cache, self._rows = cache, _rows(path, cache, source)
        self._path, self._step = path, (step := step_between(playback.fps or cache.fps, fps))
        self._range = cache.first, cache.last
        if cache.may_be_subframes and abs(step - round(step)) < 1e-6 and playback.first is playback.last is None:
            self._range = whole_frames(*self._range, step)
        self._first, last = playback.span(path, *self._range, step if cache.numbered else None, cache.reach)
        self._frames = frames_in(path, last - self._first, step)
        self._reach, self._range = cache.reach or self._range, (self._first, last)
        self.first_frame: float | None = self._first / step if cache.numbered else None  # by its number in the file
        self.space, self.warnings = _cache_space(path, cache, source, playback, partial(self._at, 0))

    def __len__(self) -> int:
        return self._frames

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.at, range(self._frames))

    def at(self, frame: float) -> np.ndarray:
        """The points at any frame, counted from 0. Before its start and after its end, the cache holds still."""
        return self.space.to_world(self._at(frame))

    def widened(self, before: int, after: int) -> tuple[Self, int]:
        """With up to so many more frames at each end, where the file has them; and how many it has gained before."""
        wider, (low, high), step = copy.copy(self), self._reach, self._step
        before = min(before, frames_in(self._path, self._first - low, step) - 1)
        wider._first = self._first - before * step
        wider._range = wider._first, min(self._range[1] + after * step, high)
        wider._frames = frames_in(self._path, wider._range[1] - wider._first, step)
        return wider, before

    def waiting_in(self, shot: FrameRange, body_first: float | None) -> Self:
        """The cache as a prop plays it: in step with the shot on the frames that it has, and still on the others.

        If the shot has none of them but the body's file does, from `body_first` on, it is renumbered as the body is.
        """
        if (first := self.first_frame) is None:
            return self
        held = copy.copy(self)
        held._range = low, high = self._cache.reach or self._range
        if self._first == shot[0]:
            return held
        own, length = (low / self._step, high / self._step), shot[1] - shot[0]
        meeting = (at for at in (shot[0], body_first) if at is not None and overlap(own, (at, at + length)))
        start = next(meeting, None)
        if start is None and (first <= 1 or shot[0] <= 1):  # every program's default, which says nothing of time
            return self
        if start is None:
            ranges = f"has frames {own[0]:g} to {own[1]:g}, and the shot {shot[0]:g} to {shot[1]:g}"
            held.warnings += (f"{self._path}: {ranges}, so it holds still throughout",)
        held._first = (shot[0] if start is None else start) * self._step
        return held

    def _at(self, frame: float) -> np.ndarray:
        return self._cache.at(min(max(self._first + frame * self._step, self._range[0]), self._range[1]))[self._rows]


def read_recording(path: Path, take: str | None = None) -> Recording:
    recording: Recording = formats.reader_for(path, formats.ANIMATION, "animation")(path, take)
    if take and not recording.takes:
        raise InputError.at(path, f"it has no take called {take!r}, nor any other", "Name the file alone")
    return recording


def read_cache(
    path: str | Path, source: SourceMesh, *, fps: float | None = None, playback: Playback = _DEFAULT_PLAYBACK
) -> CacheFrames:
    """The frames of a cache of `source`, at `fps` if it states a rate. Points that are not finite pass through."""
    recording = read_recording(path := Path(path), playback.take)
    if recording.points is None:
        raise InputError.at(path, "it holds a skeleton's motion, and no moving points", "Export a point cache")
    cache = recording.points
    if recording.rest and recording.rest.skin and not source.spline:
        cache = matched_at_rest(cache, recording.rest, source, rows_for(cache, source))
    frames = CacheFrames(path, cache, source, fps, playback)
    frames.warnings += recording.warnings
    return frames


def rows_for(cache: PointCache, source: SourceMesh) -> np.ndarray | slice | None:
    """Which of a cache's points are the mesh's: all, the objects of the same names, or the only one of its size."""
    objects, vertices = dict(cache.objects), len(source.points)
    names = {name.rpartition("/")[2] for name in source.objects}
    of_its_size = [name for name, count in objects.items() if count == vertices]
    if cache.vertices == vertices:
        return slice(None)
    for kept in (
        [name for name in objects if name in source.objects],
        [name for name in objects if not names.isdisjoint(name.split("/"))],
        of_its_size,
    ):
        if sum(objects[name] for name in kept) == vertices:
            return rows_of(objects, kept)
    return None


def _rows(path: Path, cache: PointCache, source: SourceMesh) -> np.ndarray | slice:
    has_as_many = source.spline and cache.vertices == len(source.corners)
    if has_as_many and formats.can_read(path, formats.CURVES) and any(cache.objects):
        rows = np.zeros(len(source.points), int)  # USD and Alembic have each curve's points in a row
        rows[source.corners] = np.arange(len(source.corners))
        return rows
    if (found := rows_for(cache, source)) is None:
        each = f" ({listing(f'{name}: {count}' for name, count in cache.objects.items())})" * (len(cache.objects) > 1)
        problem = f"the cache has {cache.vertices} vertices{each}, but {source.path} has {len(source.points)}"
        raise InputError.at(path, problem, "Export the cache and the mesh from the same object")
    return found


def _cache_space(
    path: Path, cache: PointCache, source: SourceMesh, playback: Playback, first_frame: Callable[[], np.ndarray]
) -> tuple[Space, tuple[str, ...]]:
    """The job's units and up axis for a cache, or a guess from its mesh, with a warning if that is unexpected."""
    check_names(path, playback.units, playback.up)
    expected = Space(cache.units or source.space.units, cache.up or cache.usual_up or source.space.up)
    expected, is_known = source.space if path == source.path else expected, cache.up or path == source.path
    units = playback.units or _guess_units(first_frame(), source, expected.units)
    space = Space(units, playback.up or (expected.up if is_known else _guess_up(first_frame(), source, expected.up)))
    if space == Space(playback.units or expected.units, playback.up or expected.up):
        return space, ()
    remedy = "set `clip.units` and `clip.up` to be sure"
    return space, (f"{path}: read as `{space}`, guessed from {source.path.name}; {remedy}",)


def _guess_units(points: np.ndarray, source: SourceMesh, expected: str) -> str:
    """The unit in which the edges are as long as the mesh's: they keep their lengths, roughly, in any pose."""
    starts = (np.cumsum(source.counts) - source.counts)[source.counts > 1][:: len(source.counts) // 500 + 1]
    a, b = source.corners[starts], source.corners[starts + 1]
    with np.errstate(all="ignore"):
        metres = np.median(length(source.points[a] - source.points[b])) / np.median(length(points[a] - points[b]))
    return next((name for name, size in UNITS.items() if 0.8 < metres / size < 1.25), expected)


def _guess_up(points: np.ndarray, source: SourceMesh, expected: str) -> str:
    """The other axis than `expected`, if the mesh is upright along it and would otherwise be on no floor.

    Unless that is the axis of the mesh's own file, it must be tall and stand on its usual floor too.
    """
    other, rest = "yz".replace(expected, ""), source.points
    own, alt = "xyz".index(expected), "xyz".index(other)
    if not (np.abs(points) < 1e30).all():
        return expected
    turn = best_fit(rest - rest.mean(axis=0), points - points.mean(axis=0))
    low, extent, (width, height, depth) = points.min(axis=0), np.ptp(points, axis=0), np.ptp(rest, axis=0)
    if turn[alt, 1] < 0.7 or abs(low[own]) < 0.03 * extent[alt]:
        return expected
    stands = abs(low[alt] * height - rest[:, 1].min() * extent[alt]) < 0.06 * height * extent[alt]
    return other if other == source.space.up or (stands and height > 2 * min(width, depth)) else expected


def read_shape(path: Path, source: SourceMesh, near: np.ndarray) -> np.ndarray:
    """Another pose of a mesh. Its edges give its unit, and its up axis is the one that puts it `near` a point."""
    shape = read_mesh(path, "a shape")
    rows = _rows(path, PointCache(shape.objects or {"": len(shape.points)}, 0, 0, lambda _: shape.points), source)
    units = _guess_units(points := shape.points[rows], source, (shape.stated or source.space).units)
    return min((Space(units, up).to_world(points) for up in UP_AXES), key=lambda each: length(each.mean(axis=0) - near))
