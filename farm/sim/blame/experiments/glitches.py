"""Animation: the clip's spikes are replaced by the pose between their neighbours, and its cuts are spread out."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.interpolate import CubicSpline

from farm.sim.blame.experiment import Experiment, of_settings
from farm.sim.blame.failure import Failure
from farm.sim.blame.resimulation import Change
from farm.store.records import Advice
from rigs import Pose

SPREAD = 0.125  # s on each side of a cut


def glitches_filtered(failure: Failure) -> Iterator[Experiment]:
    frames, spread = failure.frames, failure.scene.frames_in(SPREAD)
    glitches = [each for each in failure.glitches if not (each.kind == "spike" and failure.sim.stage.body.despike)]
    numbers, is_bad = np.array([frame.number for frame in frames]), np.zeros(len(frames), bool)
    for glitch in glitches:
        after = numbers - glitch.intervals[0][0]
        is_bad |= after == 0 if glitch.kind == "spike" else (after >= -spread) & (after < spread)
    if not is_bad.any() or len(good := np.flatnonzero(~is_bad)) < 2:
        return
    weights = CubicSpline(good, np.eye(len(good)), bc_type="natural")(np.arange(len(frames)).clip(good[0], good[-1]))
    sound = [frames[at].pose for at in good]
    poses = [_blend(sound, weights[at]) if is_bad[at] else frame.pose for at, frame in enumerate(frames)]
    worst = max(glitches, key=lambda glitch: glitch.value or 0)
    part = f"the joint {worst.joint}" if worst.joint else f"the {worst.region}"
    mend = f"Smooth {part} on frame {worst.worst_frame} of the animation"
    description = f"the {worst.kind} on frame {worst.worst_frame} filtered out"
    change = Change(frames=failure.with_poses(poses))
    if all(each.kind == "spike" for each in glitches):
        advice = f"{mend}, or have the sim filter out spikes."
        yield of_settings(description, change, worst, advice, "filter spikes", {"despike": True})
    else:
        advice = f"{mend}, or list that frame in `cuts` if the jump is meant."
        yield Experiment(description, change, worst, Advice(message=advice))


def _blend(poses: Sequence[Pose], weights: np.ndarray) -> Pose:
    points = np.tensordot(weights, [pose.points for pose in poses], 1)
    return Pose(points, lambda: np.tensordot(weights, [pose.source_points() for pose in poses], 1))
