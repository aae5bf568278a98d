"""Compiles the kernels of the checks ahead of the sims."""

import numpy as np

from farm.checks.area_quantile import area_quantile
from farm.checks.jitter import JitterMeter
from farm.checks.motion_history import MotionHistory
from farm.checks.ooze import SPANS, drift_of
from farm.checks.stretch import perimeters_of
from solver.collision.primitives import primitive_during
from solver.collision.probes import Probes
from solver.cues import Prop
from solver.geometry.discontinuities import FRAMES
from solver.kernels.jit import indices


def compile_kernels() -> None:
    points = np.eye(3)
    history = MotionHistory(np.array([[0, 1], [1, 2]]), np.ones(2), np.arange(3), 3)
    for _ in range(FRAMES):
        history.add(points, points)
    JitterMeter(history).measure()
    drift_of((points,) * (SPANS + 1), np.arange(SPANS + 1))
    area_quantile(history.rest_lengths, history.rest_lengths, 0.5)
    perimeters_of(points, triangle := indices(np.array([[0, 1, 2]])))
    (probes := Probes(triangle, points[:1])).pose(points)
    probes.inside(points, triangle)
    floor = Prop(name="floor", shape="plane", poses=(np.eye(3, 4), np.eye(3, 4)))
    probes.depths_in(primitive_during(floor, floor.poses, 0, 1))
