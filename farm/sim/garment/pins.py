"""Which vertices a garment's pins hold, and how firmly on each frame."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from farm.errors import FarmError
from farm.job.controls.constraints import Pin
from farm.job.keyframes import key_frames
from farm.job.where import Where
from farm.plan.stages import GarmentInput
from farm.sim.faults import errors_at
from farm.sim.selection import Selection

MOST_SAMPLES = 200  # frames between keyframes on which a keyframed `where` is evaluated, to find all that it pins


class GarmentPins:
    def __init__(
        self,
        settings: GarmentInput,
        selection: Selection,
        names_garment: Callable[[Where], bool],
        attached: np.ndarray | None,
    ) -> None:
        """The `attached` vertices are pinned whatever the job says."""
        pins = {number: each for number, each in enumerate(settings.constraints) if isinstance(each, Pin)}
        self._pins, self._least = list(pins.values()), np.zeros(len(selection.mesh.points))
        self._least[[] if attached is None else attached] = 1
        self._weights = lru_cache(maxsize=16)(partial(selection.weights, crisp=True))
        for number, pin in pins.items():
            selections = (self._weights(pin.where.at(frame)) for frame in key_frames(pin.where) or [0])
            with errors_at(f"{selection.mesh.source.path}: garments.{settings.name}.constraints[{number}]"):
                if not (names_garment(pin.where) and any(each.any() for each in selections)):
                    raise FarmError("a `where` chooses no vertex that a face uses; widen it")
        keys = key_frames(self._pins) or [0]
        frames = [*keys, *np.linspace(keys[0], keys[-1], min(int(keys[-1] - keys[0]), MOST_SAMPLES))]
        strengths = [self.strengths_on(frame) for frame in frames]
        self.always = np.flatnonzero(np.min(strengths, axis=0) == 1)  # the vertices that are fully pinned throughout
        self.ever = np.flatnonzero(np.max(strengths, axis=0))
        self.are_plain = len(self.always) == len(self.ever)  # so that the solver needs no strengths

    def strengths_on(self, frame: float) -> np.ndarray:
        strengths = self._least
        for pin in (each.at(frame) for each in self._pins):
            strengths = np.maximum(strengths, pin.enabled * pin.strength * self._weights(pin.where))
        return strengths
