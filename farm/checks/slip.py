"""Slip: the garment leaves its place. What it hangs from is compared with where the skin would have carried it."""

import numpy as np

import solver
from farm.checks.scene import Check, Frame, Scene, lengths

DISTANCE = 0.10  # m, for the median vertex of the support
TOP = 0.03  # the share of an unpinned garment's vertices, from the top, that is its shoulders or waistband


class Slip(Check):
    kind = "slip"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._supports = [_support(subject.garment) for subject in scene.subjects]
        self._bindings = [
            solver.SkinBinding(subject.garment.points[support], scene.body.points, scene.body.triangles)
            for subject, support in zip(scene.subjects, self._supports, strict=True)
        ]

    def watch(self, frame: Frame) -> None:
        limit = DISTANCE * self.scene.size
        for at, _ in self.unflagged():
            away = lengths(frame.cloth[at][self._supports[at]] - self._bindings[at].follow(frame.body))
            if (usual := float(np.median(away))) > limit:
                self.flag(at, frame.number, self.scene.region(self._bindings[at].nearest[away.argmax()]), usual, limit)


def _support(garment: solver.Garment) -> np.ndarray:
    if len(garment.pinned):
        return np.asarray(garment.pinned)
    height = garment.points[:, 1]
    return np.flatnonzero(height >= np.quantile(height, 1 - TOP))
