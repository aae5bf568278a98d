"""The cloth stage: the solver's frames, preroll included, read from the store or simulated as they are asked for."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from farm.controls.director import Director
from farm.controls.staging import Staging
from farm.stages.body import BodyFrame, BodyMotion
from farm.stages.checkpoints import Checkpoints
from farm.stages.keyed import ClothStage
from farm.stages.layers import POINTS, InnerLayers, stored_frames
from farm.stages.outfit import Worn
from farm.stages.packing import packed, unpacked
from farm.stages.simulation import Simulation
from farm.stages.start import save_ending
from solver import Cues


class Simulated(NamedTuple):
    number: int  # in the shot
    body: BodyFrame
    cloth: list[np.ndarray]  # the points of each garment
    between: Sequence[list[np.ndarray]]  # the same, at even steps since the frame before
    cues: Cues


ClothFrames = Generator[Simulated, None, None]


class ClothMotion:
    def __init__(
        self,
        stage: ClothStage,
        motion: BodyMotion,
        outfit: Sequence[Worn],
        checkpoints: Checkpoints,
        *,
        keep: bool = False,
    ) -> None:
        self._keep = keep
        self._stage, self._motion, self._store, self._checkpoints = stage, motion, motion.store, checkpoints
        self._staging = Staging(motion, outfit, stage.files, is_partial=stage.is_partial)
        record = self._store.find(stage.kind, stage.key)
        self.reused = record is not None
        self.cpu_seconds: float = record["cpu_seconds"] if record else checkpoints.cpu_seconds

    def frames(self, beat: Callable[[int], None]) -> ClothFrames:
        """Fresh frames pass through their stored form too, so that reuse and resuming change no bit of a sim.

        A sim that stops early keeps none.
        """
        stage, staging, store = self._stage, self._staging, self._store
        director, points = Director(stage.controls, staging, stage.subframes), None
        simulation = None if self.reused else self._simulation()
        replayed = stored_frames(store, stage) if self.reused else self._checkpoints.frames()
        with ExitStack() as stack:
            draft = stack.enter_context(store.draft()) if self._keep and simulation else None
            file = draft and stack.enter_context((draft / POINTS).open("wb"))
            for number, body in self._motion.numbered():
                beat(number)
                started, cues = time.process_time(), director.cues(number, body, points)
                data = next(replayed, None)
                if simulation and data is not None:
                    simulation.skip(number, body)
                elif simulation:
                    data = packed(np.vstack(simulation.advance(number, body, cues)), body.points)
                    self._checkpoints.add(data, simulation.cloth.save)
                    self.cpu_seconds += time.process_time() - started
                assert data is not None
                if file:
                    file.write(data)
                *between, points = np.split(unpacked(data), stage.subframes)
                yield Simulated(number, body, staging.split(points), [*map(staging.split, between)], cues)
            if draft and file and simulation and points is not None:
                file.close()
                save_ending(draft, staging, simulation.last_bodies, points, simulation.cloth.velocities)
                for source in stage.inputs:
                    source.confirm_unchanged()
                record = {"vertices": {worn.name: len(worn.mesh.points) for worn in staging.outfit}}
                store.commit(stage.kind, stage.key, draft, {**record, "cpu_seconds": self.cpu_seconds})

    def _simulation(self) -> Simulation:
        state = self._checkpoints.state() if self._checkpoints.done else None
        return Simulation(self._stage, self._staging, InnerLayers(self._stage, self._staging), state)
