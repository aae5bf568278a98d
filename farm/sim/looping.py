"""Makes two cycles of a sim into one that loops in place.

The loop starts as the second cycle, which goes on from the end of the first, and fades into the first. So its end leads
into its start as one simulated frame leads into the next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

import rigs
from farm.frame import Frame
from solver.geometry.measures import smoothstep


def as_a_loop(frames: Iterator[Frame], first: int, count: int, travel: np.ndarray) -> Iterator[Frame]:
    """A cycle has `count` frames. The first cycle is also yielded as a preroll, for the checks to go on from."""
    first_cycle: list[Frame] = []
    for frame in frames:
        index = frame.number - first
        if not all(np.isfinite(points).all() for points in (frame.cloth, *frame.hair)):
            yield replace(frame, number=first - 1, is_shown=False)
        elif frame.is_shown:
            frame = moved(frame, -travel / count, index + count)
            if index < count:
                first_cycle.append(frame)
                yield replace(frame, number=frame.number - count, is_shown=False)
            else:
                share = smoothstep((index - count) / (count - 1))
                yield _blended([first_cycle[index - count], frame], [share, 1 - share], 0 * travel, 0)


def moved(frame: Frame, step: np.ndarray, steps: int) -> Frame:
    return _blended([frame], [1], step, steps)


def _blended(frames: Sequence[Frame], shares: Sequence[float], step: np.ndarray, steps: int) -> Frame:
    """A weighted sum of frames, numbered as the first of them and moved by `steps` times `step`."""

    def blended(*samples: Frame) -> Frame:
        def mix(*values: np.ndarray) -> np.ndarray:
            return np.tensordot(shares, values, 1) + step * (steps - (1 - samples[0].fraction))

        poses = [each.pose for each in samples]
        return replace(
            samples[0],
            pose=rigs.Pose(
                mix(*(each.points for each in poses)), lambda: mix(*(each.source_points() for each in poses))
            ),
            body=mix(*(each.body for each in samples)),
            cloth=mix(*(each.cloth for each in samples)),
            hair=tuple(map(mix, *(each.hair for each in samples))),
        )

    return Frame.of_samples(map(blended, *(frame.samples for frame in frames)))
