"""Snag: cloth that is caught and pulled, so that an edge is far longer than its fabric allows."""

import numpy as np

from farm.checks.scene import Check, Frame, Scene
from solver import Fabric

# An edge's length over its rest length, by the fabric's stiffness in N/m; in between, linear in the logarithm.
LIMITS = {10.0: 3.0, 60.0: 2.5, 2000.0: 1.6}


def stretch_limit(fabric: Fabric) -> float:
    return float(np.interp(np.log(min(fabric.warp, fabric.weft)), np.log(list(LIMITS)), list(LIMITS.values())))


class Snag(Check):
    kind = "snag"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._limits = [stretch_limit(subject.garment.fabric) for subject in scene.subjects]
        self._weights = []
        for subject in scene.subjects:
            # An edge between two pins is as long as the skin makes it.
            held = np.isin(subject.tails, subject.garment.pinned) & np.isin(subject.heads, subject.garment.pinned)
            self._weights.append(~held / subject.rest_lengths)

    def watch(self, frame: Frame) -> None:
        for at, subject in self.unflagged():
            stretch = frame.edge_lengths[at] * self._weights[at]
            if (worst := stretch.max()) > self._limits[at]:
                # Of the worst edge's ends, the caught one is pulled away from its other neighbours too.
                ends = subject.tails[stretch.argmax()], subject.heads[stretch.argmax()]
                caught = max(ends, key=lambda end: stretch[(subject.tails == end) | (subject.heads == end)].mean())
                region = self.scene.region_near(frame.body, frame.cloth[at][caught])
                self.flag(at, frame.number, region, worst, self._limits[at])
