"""The table of checks, and all of them running on one sim."""

import math
from collections.abc import Sequence

import numpy as np

from farm.checks.check import Check, Defect, Reading
from farm.checks.explode import Explode
from farm.checks.jitter import Jitter
from farm.checks.ooze import Ooze
from farm.checks.poke_through import PokeThrough
from farm.checks.pop import Pop
from farm.checks.scene import CheckedScene
from farm.checks.slip import Slip
from farm.checks.snag import Snag
from farm.checks.stretch import Stretch
from farm.checks.subject import Subject, worst_first
from farm.checks.tangle import Tangle
from farm.checks.visibility import Visibility
from farm.frame import Frame
from farm.store.plugins import CheckEntryPoint

# Explode is not among them: it also watches the preroll, and the others get only the frames that it has passed.
CHECKS: tuple[type[Check], ...] = (Snag, Stretch, Jitter, Pop, Ooze, PokeThrough, Tangle, Slip)
HAIR_CHECKS: tuple[type[Check], ...] = (Stretch, Jitter, Pop, PokeThrough, Tangle)


class CheckSet:
    def __init__(self, scene: CheckedScene, plugins: Sequence[type[Check]] = ()) -> None:
        self._explosions = [Explode(scene, subject) for subject in scene.subjects]
        self._checks = [
            check(scene, subject)
            for subject in scene.subjects
            for check in ((*CHECKS, *plugins) if subject in scene.garments else HAIR_CHECKS)
            if subject.limits.get(check.kind) != math.inf and check.applies(scene, subject)
        ]
        self.all: list[Check] = [*self._checks, *self._explosions]
        self._visibility = Visibility(scene) if scene.delivered.shot else None

    def watch(self, frame: Frame) -> None:
        with np.errstate(all="ignore"):  # an explosion overflows
            for explosion in self._explosions:
                explosion.subject.add(frame)
                explosion.watch(frame)
        if frame.is_shown and not self.exploded:
            for check in self._checks:
                check.watch(frame)
            if self._visibility:
                self._count_pixels(self._visibility, frame)

    def _count_pixels(self, visibility: Visibility, frame: Frame) -> None:
        visibility.watch(frame)
        for check in self._checks:
            if (defect := check.defect) and defect.last == check.numbers[-1]:
                defect.pixels = max(defect.pixels or 0, visibility.pixels(defect))

    @property
    def exploded(self) -> bool:
        return any(explosion.defect for explosion in self._explosions)

    @property
    def defects(self) -> list[Defect]:
        return [check.defect for check in self.all if check.defect]


def adapted(installed: CheckEntryPoint) -> type[Check]:
    """A plug-in's check, with the interface of the built-in ones."""
    plugin = installed.load()

    class Adapted(Check):
        kind = installed.kind

        def __init__(self, scene: CheckedScene, subject: Subject) -> None:
            super().__init__(scene, subject)
            self._plugin = plugin(subject.name, subject.points.copy(), subject.triangles.copy(), scene.fps)

        def default_limit(self) -> float:
            return plugin.limit

        def read(self, frame: Frame) -> Reading:
            cloth = self.subject.points_on(frame)
            measured = np.asarray(self._plugin.measure(cloth.copy(), frame.body.copy()), float)
            values = np.broadcast_to(measured, len(cloth))
            return Reading(float(values.max()), worst_first(values, self.limit))

    return Adapted
