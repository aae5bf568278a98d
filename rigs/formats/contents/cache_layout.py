"""What a cache's writer is given: its name and timing, and each sample's shading.

A writer's module has `Writer(path, source, layout)`, with `write(points)` and `close()`. One that sets
`has_velocities` gets `write(points, velocities, shading)`. All are in the units and axes of `source.space`.
One that writes the mesh's look has `warnings` about what it had to leave out.
"""

from typing import NamedTuple

import numpy as np

from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.space import UNITS

DEFAULT_WIDTH = 0.001  # m, of curves whose file gives none


class Shading(NamedTuple):
    """What a renderer needs of hair cards on one sample, beside their points and normals."""

    tangents: np.ndarray  # toward the tips; a writer makes them square to its normals
    order: np.ndarray | None  # the numbers of the faces, card by card from the back to the front


class CacheLayout(NamedTuple):
    name: str
    fps: float
    first_frame: int
    subframes: int  # samples in each frame

    def frame(self, sample: int) -> float:
        return self.first_frame + sample / self.subframes


def widths_in_file(source: SourceMesh) -> np.ndarray:
    """The widths of curves at each of their corners, in the file's units."""
    widths = np.full(len(source.points), DEFAULT_WIDTH) if source.widths is None else source.widths
    return (widths[source.corners] / UNITS[source.space.units]).astype(np.float32)
