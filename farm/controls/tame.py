"""Taming: a share of the root's motion is taken out of what the cloth feels."""

from typing import TYPE_CHECKING

import numpy as np

from farm.controls.control import Control
from farm.job.where import Share
from rigs.motion.rotations import moved, slerp

if TYPE_CHECKING:
    from farm.controls.moment import Moment


class Tame(Control):
    translation: Share = 0.0
    rotation: Share = 0.0
    acceleration: Share = 0.0  # of what is left of the translation; the cloth still feels the air go by

    def direct(self, moment: "Moment") -> None:
        start, end = moment.poses_of("root")
        step, seconds = end[:, 3] - start[:, 3], moment.seconds
        turn = slerp(np.eye(3), end[:, :3] @ start[:, :3].T, self.rotation)
        motion = np.column_stack([turn, start[:, 3] + self.translation * step - turn @ start[:, 3]])
        jolt, last = (step - moment.previous("step", step)) / seconds**2, moment.previous("motion", motion)
        if self.acceleration:
            moment.add("acceleration", self.acceleration * (1 - self.translation) * jolt, self.where)
        if not (self.translation or self.rotation):
            return
        if self.where is None:
            moment.carry = motion
        else:  # only all of the cloth can be carried, so a part gets the forces and the air of the moving frame instead
            ahead = moved(moment.cloth, motion) - moment.cloth
            behind = moment.cloth - (moment.cloth - last[:, 3]) @ last[:, :3]
            moment.add("acceleration", (ahead - behind) / seconds**2, self.where)
            moment.add("wind", ahead / seconds, self.where)
