"""What a cache's writer is told.

A writer's module has `Writer(path, source, layout)`, with `write(points)` and `close()`. One that sets
`has_velocities` gets `write(points, velocities)`. Both are in the units and axes of `source.space`.
"""

from typing import NamedTuple


class Layout(NamedTuple):
    name: str
    fps: float
    first_frame: int
    subframes: int  # samples in each frame

    def frame(self, sample: int) -> float:
        return self.first_frame + sample / self.subframes
