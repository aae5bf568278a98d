"""A camera as its file holds it, and what it sees on one frame."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rigs.errors import InputError, listing
from rigs.formats.contents.space import Space


class CameraView(NamedTuple):
    """A camera on one frame. It looks along its own -Z, with Y up.

    Its window is on the plane one unit in front of it; an orthographic camera's is a length.
    """

    pose: np.ndarray  # (3, 4), to the world
    window: np.ndarray  # the width and the height
    offset: np.ndarray  # of the window's centre
    is_orthographic: bool

    def local(self, points: np.ndarray) -> np.ndarray:
        """Its axes must be of unit length, as `load_camera` leaves them."""
        return (points - self.pose[:, 3]) @ self.pose[:, :3]

    def on_screen(self, points: np.ndarray) -> np.ndarray:
        """(..., 2), from -0.5 to 0.5 across the window. Points behind the camera are NaN."""
        local = self.local(points)
        depths = np.where(local[..., 2:] < 0, 1 if self.is_orthographic else -local[..., 2:], np.nan)
        return (local[..., :2] / depths - self.offset) / self.window

    def toward(self, points: np.ndarray) -> np.ndarray:
        """The way from each point back along its ray to the camera."""
        if self.is_orthographic:
            return -self.local(points)[..., 2:] * self.pose[:, 2]
        return self.pose[:, 3] - points


class CameraTrack(NamedTuple):
    """Its frames are at the rate that its reader was given, and its lengths in the file's units."""

    at: Callable[[float], CameraView]
    first: float
    last: float
    stated: Space | None


def choose_camera(path: Path, names: Sequence[str], wanted: str | None) -> int:
    """The index of the camera with this path or name, which may be that of any transform above it."""
    if not names:
        raise InputError.at(path, "it has no camera", "Export the shot's camera")
    found = [at for at, name in enumerate(names) if wanted in (None, name, *name.split("/"))]
    if len(found) != 1:
        called = f" called {wanted!r}" if wanted else ""
        remedy = f"Set the camera's `name` to one of {listing(names)}"
        raise InputError.at(path, f"it has {len(found) or 'no'} cameras{called}", remedy)
    return found[0]
