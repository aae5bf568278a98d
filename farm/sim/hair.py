"""The hair stage: drives the hair solver for one groom, over the body, the fixed cloth and the grooms before it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from farm.frame import Frame
from farm.job.controls import Controls
from farm.job.controls.control import Control
from farm.job.controls.fields import Pressure
from farm.job.keyframes import at
from farm.job.where import Where
from farm.plan.stages import HairStage
from farm.sim.body import BodyMotion
from farm.sim.garment.outfit_mesh import OutfitMesh
from farm.sim.groom_instance import GroomInstance
from farm.sim.scene import SimScene
from farm.sim.solver_motion import SolverMotion, ignored_vertices
from farm.sim.start import initial_state
from farm.store.input_file import InputFile
from solver import Cues, Fibre, Hair, HairSettings, SkinBinding

_GROOM_SETTINGS = ("mode", "frame", "sag", "offset", "hair_friction", "fullness", "bend_limit", "layering")
_SIM_SETTINGS = ("quality", "substeps", "gravity")


class HairMotion(SolverMotion):
    stage: HairStage
    solver: Hair

    def __init__(
        self,
        stage: HairStage,
        motion: BodyMotion,
        outfit: OutfitMesh,
        groom: GroomInstance,
        under: Sequence["HairMotion"],
        *,
        keep: bool,
    ) -> None:
        """The grooms `under` it must have had each frame before it does."""
        scene = HairScene(motion, groom, stage.cloth.files)
        super().__init__(stage, scene, scene.controls_among(stage.cloth.controls), keep)
        self._outfit, self._groom, self._under = outfit, groom, under
        self.points = groom.rest  # on the latest frame, without the shape keys that come after the sim
        self._cloth = [garment.at_rest.points for garment in outfit.garments]  # on the last frame that had not exploded

    def set_up(self) -> Hair:
        body, (fibre, settings) = self.scene.body, self._settings(-np.inf)
        return Hair(
            self.scene.rest.reshape(self._groom.shape),
            body.points,
            body.triangles,
            fps=self.scene.fps,
            fibre=fibre,
            settings=settings,
            cloth=[(garment.at_rest.points, garment.at_rest.triangles) for garment in self._outfit.garments],
            grooms=[each.scene.rest.reshape(each._groom.shape) for each in self._under],
            ignored=ignored_vertices(self.stage.cloth.ignore, body),
            scale=body.scale,
        )

    def follow(self, frame: Frame) -> None:
        if self._cloth and not frame.has_lost_cloth:
            self._cloth = self._outfit.split(frame.cloth)

    def restart(self, before: Frame, last: Frame) -> np.ndarray:
        hair, groom, others = self.solver, self._groom, [each.points for each in self._under]
        hair.styled = groom.styled(groom.shape_weights(last.number)) + groom.wearer.offset
        self.points, velocities = last.hair[0], (last.hair[0] - before.hair[0]) * self.scene.fps
        hair.restart(last.body, self.points, velocities, cloth=self._cloth, grooms=others, scalp=last.pose.points)
        return self.points

    def advance(self, frame: Frame, cues: Cues, is_first: bool) -> list[np.ndarray]:
        hair, groom, previous = self.solver, self._groom, self.last_frames[0]
        if groom.is_animated or not self.stage.cloth.controls.simulate:
            start, end = (groom.on_scalp(each.pose.points, each.number) for each in (previous, frame))
            return list(np.linspace(start, end, cues.subframes + 1)[1:])
        hair.fibre, hair.settings = self._settings(frame.number)
        weights = groom.shape_weights(frame.number)
        if is_first or weights != groom.shape_weights(previous.number):
            hair.styled = groom.styled(weights) + groom.wearer.offset
        if is_first:
            self._start(frame, cues)
        else:
            others = [each.points for each in self._under]
            hair.advance(frame.body, cues, cloth=self._cloth, grooms=others, scalp=frame.pose.points)
        points = hair.points
        between = [points] * (cues.subframes - 1) if is_first else hair.between
        return [each.reshape(-1, 3) for each in (*between, points)]

    def filled_in(self, sample: Frame, points: np.ndarray, cues: Cues) -> Frame:
        """A frame has the cues of the first stage that fills it in."""
        self.points = points
        points = self._groom.with_later_shapes(points, sample.pose.points, sample.time)
        return replace(sample, hair=(*sample.hair, points), cues=sample.cues if self._cloth or sample.hair else cues)

    def _start(self, first: Frame, cues: Cues) -> None:
        """Up to the first frame, garments and other grooms are bound to the skin as they lie on that frame."""
        initial, triangles = initial_state(self.stage, self.scene, first), self.scene.body.triangles
        bindings = [SkinBinding(points, first.body, triangles) for points in self._cloth]
        others = [SkinBinding(each.points, first.body, triangles) for each in self._under]

        def colliders(body: np.ndarray) -> dict[str, Any]:
            scalp = first.pose.points if body is first.body else None
            cloth, grooms = ([each.follow(body) for each in bound] for bound in (bindings, others))
            return {"cloth": cloth, "grooms": grooms, "scalp": scalp}

        self.solver.restart(initial.body, initial.points, initial.velocities, **colliders(initial.body))
        for body in initial.lead_in:
            self.solver.advance(body, cues, **colliders(body))

    def _settings(self, frame: float) -> tuple[Fibre, HairSettings]:
        own, sim = self._groom.section.at(frame), at(self.stage.cloth.settings, frame)
        values = {key: getattr(own, key) for key in _GROOM_SETTINGS} | {key: getattr(sim, key) for key in _SIM_SETTINGS}
        return Fibre(**vars(own.fibre)), HairSettings(**values)


class HairScene(SimScene):
    """What controls may ask about a groom. Its vertices are the points of the guides, and its rig is the scalp."""

    def __init__(self, motion: BodyMotion, groom: GroomInstance, files: Mapping[str, InputFile]) -> None:
        super().__init__(motion, OutfitMesh((), motion.body), files)
        self._groom = groom

    def controls_among(self, controls: Controls) -> Controls:
        """Those that apply to the groom. A control with a `where` is for cloth, unless that names the groom."""

        def kept(family: Mapping[str, Control]) -> dict[str, Control]:
            forces = {name: each for name, each in family.items() if each and not isinstance(each, Pressure)}
            return {name: each for name, each in forces.items() if self.applies(each.where)}

        tame = controls.tame if controls.tame and self.applies(controls.tame.where) else None
        own = {"tame": tame, "colliders": kept(controls.colliders), "fields": kept(controls.fields)}
        return controls.model_copy(update={**own, "grabs": {}, "pass_through": {}})

    @cached_property
    def rest(self) -> np.ndarray:
        return self._groom.rest

    def on_skin(self, body: np.ndarray) -> np.ndarray:
        return self._groom.on_scalp(body, self.first_frame)

    def vertex_counts(self) -> dict[str, int]:
        return {self._groom.name: len(self.rest)}

    def rows_of(self, name: str) -> list[slice]:
        return [slice(0, len(self.rest))] * (name in self._groom.names)

    def applies(self, where: Where | None) -> bool:
        return where is None or not self._groom.names.isdisjoint(where.garment or ())

    def _rigged(self, frame: Frame) -> np.ndarray:
        return self.on_skin(frame.pose.points)

    def _select(self, where: Where | None, crisp: bool) -> np.ndarray:
        return self._groom.selection(self._files).weights(where, crisp=crisp)
