"""Poke-through: cloth inside the cleaned body that it collides with."""

import numpy as np

import solver
from farm.checks.scene import Check, Frame, Scene

DEPTH = 0.002  # m under the skin from which a vertex counts
SHARE = 0.25  # % of the garment's vertices


class PokeThrough(Check):
    kind = "poke_through"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._skin = solver.Surface(scene.body.points, scene.body.triangles)

    def watch(self, frame: Frame) -> None:
        for at, _ in self.unflagged():
            depth, nearest = self._skin.depths(frame.body, frame.cloth[at])
            under = depth > DEPTH * self.scene.size
            if (share := 100 * np.count_nonzero(under) / len(under)) > SHARE:
                region = np.bincount(self.scene.body.regions[nearest[under]]).argmax()
                self.flag(at, frame.number, self.scene.body.region_names[region], share, SHARE)
