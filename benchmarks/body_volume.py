"""The body volume alone, on both bodies over every clip, at the gaps of one, two and three layers."""

import time
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path

import numpy as np

import rigs
from benchmarks.tables import table
from farm.store.demo_assets import cached_demo_assets
from solver import BodySettings, BodyVolume, Surface
from solver.geometry.measures import length

TIMES = (0.2, 0.4, 0.6, 0.8)  # of the way from one frame to the next; the body volume tests none of these
HEADING = ["`body.gap`, mm", "Frames", "Crossed", "Crossed before the next", "Worst pop, mm", "CPU ms a frame"]


def report(data: Path | None, clips: list[str], frames: int) -> str:
    assets = data or cached_demo_assets()
    paths = [path for path in sorted(assets.glob("mocap/**/*.bvh")) if any(fnmatch(path.stem, each) for each in clips)]
    measured: dict[float, list[list[float]]] = {layers * BodySettings.gap: [] for layers in (1, 2, 3)}
    for name in ("slim", "heavy"):
        body = rigs.load_body(assets / f"bodies/{name}.glb")
        for path in paths:
            animation = rigs.load_animation(path, body, fps=24, max_frames=frames)
            poses = np.array([pose.points for pose in animation.poses()])
            for gap, sims in measured.items():
                sims.append(_measured(body, poses, gap))
    return table(HEADING, [_row(gap, np.array(sims)) for gap, sims in measured.items()])


def _measured(body: rigs.Body, poses: np.ndarray, gap: float) -> list[float]:
    volume, surface = (
        BodyVolume(body.points, body.triangles, BodySettings(gap=gap)),
        Surface(body.points, body.triangles),
    )
    started = time.process_time()
    cleaned = np.array(list(volume.clean(poses)))
    seconds = time.process_time() - started
    crossed = sum(len(surface.crossings(points)) > 0 for points in cleaned)
    between = sum(any(len(surface.crossings(a + (b - a) * share)) for share in TIMES) for a, b in pairwise(cleaned))
    pop = np.quantile(length(np.diff(cleaned, 2, axis=0)) - length(np.diff(poses, 2, axis=0)), 0.999)
    return [len(poses), crossed, between, seconds, float(pop)]


def _row(gap: float, sims: np.ndarray) -> list[str | float]:
    frames, crossed, between, seconds, _ = sims.sum(axis=0)
    counts = (f"{count:,.0f}" for count in (1000 * gap, frames, crossed, between))
    return [*counts, 1000 * sims[:, -1].max(), 1000 * seconds / frames]
