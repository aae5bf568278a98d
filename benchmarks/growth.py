"""Time and memory as one garment is meshed ever more finely, and what a second thread gains."""

import time
import tracemalloc

import numpy as np

import rigs
from benchmarks.scenes import cleaned_body, remeshed
from benchmarks.tables import table
from solver import Cloth, Garment

SIZES = (5_000, 16_000, 50_000)


def report(frames: int) -> str:
    body, cleaned = cleaned_body("slim", "walk", frames)
    rows: list[list[str | float]] = []
    smallest = None
    for size in SIZES:
        garment = remeshed("slim", "skirt", "cotton", size)
        (alone, bytes_alone), (shared, bytes_shared) = (
            _simulate(garment, body, cleaned, threads) for threads in (1, 2)
        )
        tracemalloc.start()
        _simulate(garment, body, cleaned[:16], 1)
        memory = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        smallest = smallest or (alone, memory)
        same = "yes" if bytes_alone == bytes_shared else "NO"
        rows.append(
            [
                len(garment.points),
                alone,
                alone / smallest[0],
                memory,
                memory / smallest[1],
                f"{alone / shared:.2f}",
                same,
            ]
        )
    return table(["Vertices", "ms a frame", "Growth", "Peak MB", "Growth", "Speed on two threads", "Same bytes"], rows)


def _simulate(garment: Garment, body: rigs.Body, poses: list[np.ndarray], threads: int) -> tuple[float, bytes]:
    """Milliseconds a frame on the clock, set-up included, and the last frame."""
    started = time.perf_counter()
    cloth = Cloth([garment], body.points, body.triangles, fps=24, threads=threads)
    cloth.restart(poses[0])
    for points in poses[1:]:
        cloth.advance(points)
    return 1000 * (time.perf_counter() - started) / len(poses), cloth.points[0].tobytes()
