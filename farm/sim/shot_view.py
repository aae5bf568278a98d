"""A shot's camera and the rest of its cast, in the space of one of its sims."""

from collections import deque
from itertools import islice

import numpy as np

from farm.checks.delivered import ShotView
from farm.frame import Frame
from farm.plan.stages import BodyStage, CameraInput
from farm.sim.body import BodyMotion
from rigs.formats.contents.camera import CameraView
from rigs.formats.loading.camera import ShotCamera, load_camera
from solver.cues import MeshProp


def shot_camera(given: CameraInput, motion: BodyMotion) -> ShotCamera:
    """The camera goes by the numbers of the frames that the body plays, or else by the shot's."""
    animation, own = motion.animation, given.section
    first = motion.first_frame if animation.first_frame is None else animation.first_frame
    is_numbered = animation.first_frame is not None or first != 1 or motion.stage.frames
    return load_camera(
        given.file.path,
        fps=motion.stage.fps,
        frames=(first, first + animation.frames - 1) if is_numbered else None,
        name=own.name,
        resolution=own.resolution,
        units=own.units,
        up=own.up,
        usual=motion.body.source.space,
    )


def shot_view(given: CameraInput, motion: BodyMotion) -> ShotView:
    camera, animation = shot_camera(given, motion), motion.animation
    others = [_OtherCharacter(name, stage, motion) for name, stage in given.others]

    def view_on(frame: Frame) -> CameraView:
        view = camera.at(frame.number - motion.first_frame)
        position = frame.placement.undo(view.pose[:, 3] - animation.origin)
        return view._replace(pose=np.column_stack([frame.placement.rotation.T @ view.pose[:, :3], position]))

    return ShotView(view_on, camera.resolution, lambda frame: [each.on(frame) for each in others])


class _OtherCharacter:
    """Its collision body as it is animated. After its last frame, it stands still."""

    def __init__(self, name: str, stage: BodyStage, beside: BodyMotion) -> None:
        self._name, self._beside = f"cast.{name}", beside
        self._motion = BodyMotion(stage, beside.store, first_frame=beside.first_frame)
        self._recent: deque[np.ndarray] = deque(maxlen=8)  # a check may lag
        self._rewind()

    def on(self, frame: Frame) -> MeshProp:
        animation, body = self._motion.animation, self._motion.body
        wanted = min(max(frame.number - self._beside.first_frame, 0), animation.frames - 1)
        if wanted < self._read - len(self._recent):
            self._rewind()
        for pose in islice(self._poses, max(wanted + 1 - self._read, 0)):
            self._recent.append(pose.points)
            self._read += 1
        shift = animation.origin - self._beside.animation.origin
        points = frame.placement.undo(self._recent[wanted - self._read] + shift)
        return MeshProp(name=self._name, rest=body.points, triangles=body.triangles, points=(points, points))

    def _rewind(self) -> None:
        animation = self._motion.animation
        self._poses, self._read = islice(animation.poses(), animation.preroll_frames, None), 0
        self._recent.clear()
