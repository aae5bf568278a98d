"""Stability checks. Each watches the frames of one garment or groom go by, for one kind of failure."""

import math
from collections.abc import Sequence

import numpy as np

from farm.checks.check import Check, Trouble
from farm.checks.explode import Explode
from farm.checks.jitter import Jitter
from farm.checks.ooze import Ooze
from farm.checks.poke_through import PokeThrough
from farm.checks.pop import Pop
from farm.checks.scene import Frame, Scene
from farm.checks.slip import Slip
from farm.checks.snag import Snag
from farm.checks.stretch import Stretch
from farm.checks.tangle import Tangle

# Explode is not among them: it also watches the preroll, and the others may count on the frames that it lets by.
CHECKS: tuple[type[Check], ...] = (Snag, Stretch, Jitter, Pop, Ooze, PokeThrough, Tangle, Slip)
OF_HAIR: tuple[type[Check], ...] = (Stretch, Jitter, Pop, PokeThrough)


class Inspection:
    """Every check, on one sim."""

    def __init__(self, scene: Scene, more: Sequence[type[Check]] = ()) -> None:
        self._scene = scene
        self._explosions = [Explode(scene, subject) for subject in scene.subjects]
        self._checks = [
            check(scene, subject)
            for subject in scene.subjects
            for check in ((*CHECKS, *more) if subject in scene.garments else OF_HAIR)
            if subject.limits.get(check.kind) != math.inf
        ]

    def watch(self, frame: Frame) -> None:
        with np.errstate(all="ignore"):  # an explosion overflows
            for subject, explosion in zip(self._scene.subjects, self._explosions, strict=True):
                rows, scales = slice(*self._scene.first_vertices[subject.at : subject.at + 2]), frame.cues.scales
                subject.add(frame.number, frame.cloth[subject.at], frame.body, None if scales is None else scales[rows])
                explosion.watch(frame)
        if frame.is_shown and not self.exploded:
            for check in self._checks:
                check.watch(frame)

    @property
    def exploded(self) -> bool:
        return any(explosion.trouble for explosion in self._explosions)

    @property
    def checks(self) -> list[Check]:
        return [*self._checks, *self._explosions]

    @property
    def troubles(self) -> list[Trouble]:
        return [check.trouble for check in self.checks if check.trouble]
