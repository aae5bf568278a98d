"""Slip: the garment leaves its place. What it hangs from is compared with where the skin would have carried it."""

import numpy as np

import solver
from farm.checks.check import Check, Reading
from farm.checks.scene import CheckedScene
from farm.checks.subject import Subject, worst_first
from farm.frame import Frame
from solver.geometry.measures import length
from solver.geometry.topology import vertex_components

DISTANCE = 0.10  # m, for the median vertex of the support
FALLEN = 1.7  # m, for a loose piece: a person's height, which is further than one that is held on can swing
HEADWEAR = 0.5  # of a garment's area, over the head and the neck
TOP = 0.03  # the share of an unpinned garment's vertices, from the top, that is its shoulders or waistband


class Slip(Check):
    kind = "slip"
    is_located_at_rest = True

    def __init__(self, scene: CheckedScene, subject: Subject) -> None:
        super().__init__(scene, subject)
        self._support = _support(subject, scene)
        self._watched = np.r_[self._support, _loose_pieces(subject, self._support)]
        self._binding = solver.SkinBinding(subject.points[self._watched], scene.body.points, scene.body.triangles)

    def default_limit(self) -> float:
        return DISTANCE * self.scene.size

    def read(self, frame: Frame) -> Reading:
        away = length(self.subject.points_on(frame)[self._watched] - self._binding.follow(frame.body))
        of_support, of_pieces = np.sort(away[: len(self._support)]), away[len(self._support) :]
        of_pieces[of_pieces < FALLEN * self.scene.size] = 0
        median = (of_support[len(of_support) // 2] + of_support[~(len(of_support) // 2)]) / 2  # numpy's is slow
        value = float(of_pieces.max(initial=median))
        return Reading(value, self._watched[worst_first(away, self.limit)] if value > self.limit else None)


def _loose_pieces(garment: Subject, support: np.ndarray) -> np.ndarray:
    """One vertex of each connected piece that has none of the `support`."""
    piece = vertex_components(garment.triangles)
    labels, firsts = np.unique(piece, return_index=True)
    return firsts[~np.isin(labels, piece[support])]


def _support(garment: Subject, scene: CheckedScene) -> np.ndarray:
    """A hood may fall back while its garment stays on the shoulders, so only a hat or a scarf hangs from higher up."""
    if len(garment.pinned):
        return np.asarray(garment.pinned)
    on_head = np.isin(np.array(scene.body.region_names)[scene.body.regions[garment.nearest_skin]], ("head", "neck"))
    height = np.where(on_head & (garment.areas[on_head].sum() < HEADWEAR), -np.inf, garment.points[:, 1])
    return np.flatnonzero(height >= np.quantile(height, 1 - TOP))
