"""A shot's camera from USD, Alembic or glTF: in metres with Y up, on the shot's frames, and at a resolution."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rigs.errors import InputError
from rigs.formats import CAMERA, reader_for
from rigs.formats.contents.camera import CameraTrack, CameraView
from rigs.formats.contents.space import UNITS, Space
from rigs.formats.contents.timing import overlap, whole_frames
from solver.geometry.measures import length

WIDTH = 1920  # pixels, unless a resolution is given; the height then follows the film back


@dataclass(frozen=True)
class ShotCamera:
    path: Path
    resolution: tuple[int, int]  # the window keeps its width, and takes this shape
    _track: CameraTrack
    _space: Space
    _start: float  # the track's frame on the shot's first

    def at(self, elapsed: float) -> CameraView:
        """So many frames after the shot's first. Beyond its own frames, the camera stands still."""
        track, (width, height) = self._track, self.resolution
        view = track.at(min(max(self._start + elapsed, track.first), track.last))
        _confirm(self.path, view)
        pose = self._space.to_world(view.pose.T)
        pose[:3] /= length(pose[:3])[:, None]
        scale = UNITS[self._space.units] if view.is_orthographic else 1
        window = scale * view.window[0] * np.array([1, height / width])
        return CameraView(pose.T, window, scale * view.offset, view.is_orthographic)


def load_camera(
    path: str | Path,
    *,
    fps: float,
    frames: tuple[float, float] | None = None,
    name: str | None = None,
    resolution: tuple[int, int] | None = None,
    units: str | None = None,
    up: str | None = None,
    usual: Space | None = None,
) -> ShotCamera:
    """The camera plays its `frames` with these numbers; if it has none of them, it plays from its first.

    Units and an up axis that are neither given nor stated by the file are those of `usual`, or metres and Y.
    """
    track = reader_for(path := Path(path), CAMERA, "a camera")(path, name, fps)
    space = track.stated or usual or Space()
    start = whole_frames(track.first, track.last)[0]
    if frames and overlap(frames, (track.first, track.last)):
        start = frames[0]
    _confirm(path, view := track.at(track.first))
    resolution = resolution or (WIDTH, max(round(WIDTH * view.window[1] / view.window[0]), 1))
    return ShotCamera(path, resolution, track, Space(units or space.units, up or space.up), start)


def _confirm(path: Path, view: CameraView) -> None:
    numbers = np.r_[view.pose.ravel(), view.window, view.offset]
    if not (np.isfinite(numbers).all() and view.window.min() > 0 and length(view.pose.T[:3]).min() > 0):
        raise InputError.at(path, "its camera has no finite lens and transform", "Export it again")
