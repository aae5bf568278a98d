"""Turns a sim's controls into the solver's cues, a frame at a time.

Its state is not saved in checkpoints: a sim that resumes plays its stored frames through it again.
"""

from typing import Any

import numpy as np

from farm.frame import Frame
from farm.job.controls import OFF, Controls
from farm.job.controls.control import Control
from farm.sim.controls import colliders, constraints, fields, handling
from farm.sim.controls.frame_context import FrameContext
from farm.sim.controls.operator import Operator, operators_in
from farm.sim.faults import errors_at
from farm.sim.scene import SimScene
from solver import Cues

OPERATORS = operators_in(colliders, constraints, fields, handling)
OPERATORS |= dict.fromkeys(colliders.PRIMITIVES, colliders.ColliderOperator)


class ControlEvaluator:
    def __init__(self, controls: Controls, scene: SimScene, subframes: int) -> None:
        self._controls, self._scene, self._subframes = controls, scene, subframes
        self._previous: Frame | None = None
        self._operators: dict[str, Operator[Any]] = {}
        self._constraints = {name: each for garment in scene.garments for name, each in garment.controls.items()}
        for name, control in (controls.model_copy(update={"floor": OFF}).by_name() | self._constraints).items():
            with errors_at(name):
                scene.confirm(control)

    def keep_grabs_of(self, other: "ControlEvaluator") -> None:
        """Hold the cloth that the grabs of an earlier pass took hold of, even if this one starts after they did."""
        for name, earlier in other._operators.items():
            if isinstance(earlier, handling.GrabOperator):
                self._operators[name] = grab = handling.GrabOperator(name, earlier.spec, self._scene)
                grab.grabbed = earlier.grabbed

    def cues(self, frame: Frame, points: np.ndarray | None) -> Cues:
        """The cues that lead to this frame. `points` are the simulated ones of the frame before, if there was one."""
        scene, number, now = self._scene, frame.number, self._controls.at(frame.number)
        specs = {name: each.at(number) for name, each in (now.by_name() | self._constraints).items()}
        self._operators = {name: self._operator(name, spec) for name, spec in specs.items() if spec.enabled}
        if points is None:
            points = scene.on_skin(frame.body) if self._operators else scene.rest
        context, self._previous = FrameContext(scene, self._previous or frame, frame, points, now.time_scale), frame
        for name, operator in self._operators.items():
            with errors_at(name), np.errstate(all="ignore"):  # the cloth may have exploded
                operator.apply(context)
        context.links += scene.outfit.fronts
        if any(garment.materials.shrinks for garment in scene.garments):
            shrinks = np.concatenate([garment.materials.shrink_on(number) for garment in scene.garments])
            context.scale_rest_lengths(1 - context.ease_in * shrinks[:, None])
        are_plain = all(garment.pins.are_plain for garment in scene.garments)
        pins = None if are_plain else np.concatenate([garment.pins.strengths_on(number) for garment in scene.garments])
        return context.cues(pins, self._subframes)

    def _operator(self, name: str, spec: Control) -> Operator[Any]:
        operator = self._operators.get(name) or OPERATORS[type(spec)](name, spec, self._scene)
        operator.spec = spec
        return operator
