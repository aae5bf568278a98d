"""A skinned body played by a clip."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from rigs import formats
from rigs.body import Body, Pose
from rigs.errors import InputError
from rigs.geometry.measures import length
from rigs.motion.detour import go_round
from rigs.motion.preroll import LIMB_RUN_UP, Preroll, starts_smoothly
from rigs.motion.retarget import Keys, Retargeter
from rigs.motion.rotations import UP, from_vector, heading, slerp, to_vector
from rigs.motion.skinning import Skinner

_BATCH = 64  # frames retargeted at once
_MOST_WIND_UP = 0.6  # radians that a joint is turned back to take its run-up


class SkeletalMotion:
    def __init__(self, path: Path, body: Body, fps: float, preroll: Preroll) -> None:
        if body.skin is None:
            problem = f"a clip needs a skinned body, and {body.source.path} has no skeleton"
            raise InputError.at(path, problem, "Use a skinned .glb body, or animate this one with a .pc2 cache")
        clip = formats.reader_for(path, formats.CLIP_READERS, "a clip")(path)
        self._body, self._fps, self._skinner = body, fps, Skinner(body.points, body.skin)
        self._rig = rig = Retargeter(clip, body.skin.skeleton, body.source.path)
        self.frames = int(rig.seconds * fps + 1e-6) + 1
        self.origin = rig.origin
        self.warnings: tuple[str, ...] = clip.warnings

        smooth = starts_smoothly(rig.posture(rig.keys(np.arange(min(4, self.frames)) / fps)).positions)
        lead = _lead_in(rig, rig.keys(np.array([0, smooth]) / fps), preroll)
        lead = go_round(lead, preroll.shares(), rig, self._skinner, body)
        self._lead = rig.skeleton.matrices(rig.posture(lead))
        self.placement = self._lead[0, rig.person.joints["pelvis"]]

    def lead_in(self) -> Iterator[Pose]:
        return map(self._pose, self._lead[1:])

    def play(self, frames: int) -> Iterator[Pose]:
        for first in range(0, frames, _BATCH):
            keys = self._rig.keys(np.arange(first, min(first + _BATCH, frames)) / self._fps)
            yield from map(self._pose, self._rig.skeleton.matrices(self._rig.posture(keys)))

    def joint_that_jumps(self, frame: int, root: bool) -> str:
        return self._rig.joint_that_jumps(np.arange(frame - 1, frame + 2) / self._fps, root)

    def _pose(self, matrices: np.ndarray) -> Pose:
        return Pose(self._skinner(matrices), partial(self._skin_source, matrices))

    def _skin_source(self, matrices: np.ndarray) -> np.ndarray:
        return self._source_skinner(matrices)

    @cached_property
    def _source_skinner(self) -> Skinner:
        assert self._body.source.skin is not None
        return Skinner(self._body.source.points, self._body.source.skin)


def _lead_in(rig: Retargeter, opening: Keys, preroll: Preroll) -> Keys:
    """The rest pose, placed under the clip, then the preroll. `opening` is the clip's first two frames."""
    shares, limb_lags = preroll.shares(), preroll.lags(LIMB_RUN_UP)
    first, spin = opening.local[0], to_vector(opening.local[0].mT @ opening.local[1])
    wind_up = limb_lags[:, None, None] * spin
    wind_up *= np.minimum(1, np.maximum(_MOST_WIND_UP, length(spin)) / (length(wind_up) + 1e-12))[..., None]
    target = first @ from_vector(-wind_up)

    rest, roots = np.tile(np.eye(3), (len(first), 1, 1)), rig.skeleton.parents < 0
    rest[roots] = heading(target[0, roots][0])
    velocity = opening.hips[1] - opening.hips[0]
    hips = opening.hips[0] - np.outer(preroll.lags(), velocity * (1 - UP)) - np.outer(limb_lags, velocity * UP)

    # The rest pose stands at the height of the clip's lower foot.
    feet, thighs = rig.person.pair("foot"), rig.person.pair("thigh")
    standing = rig.skeleton.joints[thighs, 1].mean() - rig.skeleton.joints[feet, 1].min()
    rise = rig.posture(opening).positions[0, feet, 1].min() + standing - hips[0, 1]
    return Keys(slerp(rest, target, shares[:, None]), hips + np.outer(1 - shares, rise * UP))
