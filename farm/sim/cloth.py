"""The cloth stage: drives the cloth solver through a sim's start, keyframed settings and inner layers."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count

import numpy as np

from farm.frame import Frame
from farm.job.keyframes import at, key_frames
from farm.plan.stages import ClothStage
from farm.sim.body import BodyMotion
from farm.sim.garment.outfit_mesh import OutfitMesh
from farm.sim.layers import HeldGarments, InnerLayers
from farm.sim.read_ahead import read_ahead
from farm.sim.scene import SimScene
from farm.sim.solver_motion import SolverMotion, ignored_vertices
from farm.sim.start import initial_state
from farm.store.records import FrameHealth
from solver import Cloth, Cues


class ClothMotion(SolverMotion):
    stage: ClothStage
    solver: Cloth
    inner: HeldGarments  # set by `set_up`

    def __init__(self, stage: ClothStage, motion: BodyMotion, outfit: OutfitMesh, *, keep: bool) -> None:
        scene = SimScene(motion, outfit, stage.files, is_partial=stage.is_partial)
        super().__init__(stage, scene, stage.controls, keep)
        fabrics = (each for garment in stage.garments for each in (garment.fabric, *garment.materials))
        self._keyed_fabrics = [each for each in fabrics if key_frames(each)]
        self._fabric_values = [at(each, -np.inf) for each in self._keyed_fabrics]

    def set_up(self) -> Cloth:
        stage, scene, body = self.stage, self.scene, self.scene.body
        self.inner = InnerLayers(stage, scene)
        return Cloth(
            [garment.for_solver for garment in scene.garments],
            body.points,
            body.triangles,
            fps=scene.fps,
            settings=at(stage.settings_for(body), scene.first_frame),
            threads=stage.threads,
            ignored=ignored_vertices(stage.ignore, body),
            scale=body.scale,
        )

    @contextmanager
    def frames_ahead(self, frames: Iterable[Frame]) -> Iterator[Iterator[Frame]]:
        """Its `frames`, solved on another thread if it has several. Any that are not taken leave no health behind."""
        taken = count()
        with closing(self.frames(frames)) as solved, read_ahead(solved, self.stage.threads) as ahead:
            yield (frame for frame, _ in zip(ahead, taken, strict=False))
        del self.health[next(taken) :]

    def follow(self, frame: Frame) -> None:
        self.inner.follow(frame)

    def restart(self, before: Frame, last: Frame) -> np.ndarray:
        self.solver.restart(last.body, last.cloth, (last.cloth - before.cloth) * self.scene.fps)
        return last.cloth

    def advance(self, frame: Frame, cues: Cues, is_first: bool) -> list[np.ndarray]:
        cloth, scene = self.solver, self.scene
        cloth.settings = at(self.stage.settings_for(scene.body), frame.number)
        if (values := [at(each, frame.number) for each in self._keyed_fabrics]) != self._fabric_values:
            cloth.set_fabrics([garment.materials.fabric_on(frame.number) for garment in scene.garments])
            self._fabric_values = values
        if not self.stage.controls.simulate:
            start, end = scene.rigged(self.last_frames[0]), scene.rigged(frame)
            return self.inner.restored(list(np.linspace(start, end, cues.subframes + 1)[1:]))
        if is_first:
            initial = initial_state(self.stage, scene, frame)
            cloth.restart(initial.body, initial.points, initial.velocities)
            for body in initial.lead_in:
                cloth.advance(body, cues)
        else:
            cloth.advance(frame.body, self.inner.held(cues))
        between = [cloth.points] * (cues.subframes - 1) if is_first else cloth.between
        return self.inner.restored([np.vstack(garments) for garments in (*between, cloth.points)])

    def solver_counts(self) -> FrameHealth:
        health = self.solver.take_health()
        return vars(health) | {"correction": round(health.correction, 5)}

    def filled_in(self, sample: Frame, points: np.ndarray, cues: Cues) -> Frame:
        return replace(sample, cloth=points, cues=cues)
