"""Loads the body, garments and grooms of one sim, and sets up the stages that simulate them."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

from farm.checks.delivered import Delivered, RenderedSkin
from farm.checks.scene import CheckedScene
from farm.checks.subject import GarmentAtRest, GroomAtRest
from farm.frame import with_subframes
from farm.plan.stages import ClothStage, SimStage
from farm.sim.body import BodyMotion
from farm.sim.cloth import ClothMotion
from farm.sim.garment.delivery import Delivery
from farm.sim.garment.outfit_mesh import load_outfit
from farm.sim.groom_instance import GroomInstance
from farm.sim.hair import HairMotion
from farm.sim.hair_delivery import HairDelivery
from farm.sim.rendered_skin import rendered_skin
from farm.sim.shot_view import shot_view
from farm.sim.solver_motion import SolverMotion, ignored_vertices
from farm.store.records import StageRecord
from farm.store.result_store import Store


class LoadedSim:
    def __init__(self, stage: SimStage, store: Store, heartbeat: Callable[[int], None], stack: ExitStack) -> None:
        """Inner layers are simulated to their end here. The stages' checkpoints stay open as long as `stack` does."""
        self.stage, self.heartbeat = stage, heartbeat
        inner = [] if stage.only_checks else stage.cloth.layers[:-1]
        self._inner_seconds = sum(self._store_inner_layer(layer, store) for layer in inner)
        self._started = time.process_time()
        self.motion = motion = BodyMotion(stage.body, store, stage.checkpoint_seconds, stage.first_frame)
        self.outfit = outfit = load_outfit(stage, motion, stage.files | stage.fix_files, heartbeat)
        self.grooms = [GroomInstance(groom, motion) for groom in stage.grooms]
        self.cloth = None
        if stage.garments and not stage.only_checks:
            self.cloth = ClothMotion(stage.cloth, motion, outfit, keep=stage.keeps_cloth)
            stack.enter_context(self.cloth.checkpoints)
        self.hair = self.hair_motions(stage, motion, keep=stage.keeps_cloth)
        for hair in self.hair:
            stack.enter_context(hair.checkpoints)
        self.solved: list[SolverMotion] = [*filter(None, [self.cloth]), *self.hair]

    def hair_motions(self, stage: SimStage, motion: BodyMotion, *, keep: bool) -> list[HairMotion]:
        made: list[HairMotion] = []
        for own, groom in zip(stage.hair, self.grooms, strict=False):
            under = [each for each in made if any(each.stage is stage for stage in own.under)]
            made.append(HairMotion(own, motion, self.outfit, groom, under, keep=keep))
        return made

    @cached_property
    def delivery(self) -> Delivery:
        return Delivery(self.outfit, self.motion, self.stage.ignore, self._skin, self._kept)

    @cached_property
    def hair_deliveries(self) -> list[HairDelivery]:
        body, ignored = self.motion.body, ignored_vertices(self.stage.ignore, self.motion.body)
        return [HairDelivery(each, at, body, self.outfit, ignored, self._kept) for at, each in enumerate(self.grooms)]

    @property
    def reused(self) -> list[BodyMotion | SolverMotion]:
        stages: list[BodyMotion | SolverMotion] = [self.motion, *self.solved]
        return [each for each in stages if each.reused]

    @property
    def cpu_seconds(self) -> float:
        """What the sim would have cost so far in one go, with nothing reused or resumed."""
        resumed = max((each.checkpoints.cpu_seconds for each in self.solved), default=0)
        earlier = self._inner_seconds + resumed + sum(each.cpu_seconds for each in self.reused)
        return time.process_time() - self._started + earlier

    def checked_scene(self) -> CheckedScene:
        stage, body = self.stage, self.motion.body
        worn: dict[str, GarmentAtRest | GroomAtRest] = {
            each.name: GarmentAtRest(each.at_rest, each.file_vertices, each.settings.limits)
            for each in self.outfit.garments
        }
        for each in self.grooms:
            limits = each.settings.limits
            worn[each.name] = GroomAtRest(each.rest, each.segments, each.shown_as, each.file_vertices, limits)
        return CheckedScene(
            body,
            worn,
            fps=stage.body.fps,
            first_frame=stage.first_frame,
            ignored=ignored_vertices(stage.ignore, body),
            simulated=not stage.only_checks,
            delivered=self._delivered(),
        )

    @cached_property
    def _skin(self) -> RenderedSkin | None:
        return rendered_skin(self.motion, self.stage.ignore, self._kept)

    @property
    def _kept(self) -> int:
        """How many samples the checks and the caches ask for at once: a frame's, and the frame before."""
        return self.stage.output.subframes + 1

    def _delivered(self) -> Delivered:
        """What guides drive costs as much as its cache, so it is made and judged only if it is cached."""
        shot = shot_view(self.stage.camera, self.motion) if self.stage.camera else None
        if self.stage.only_checks:
            return Delivered(shot=shot)
        grooms = self.hair_deliveries if self.stage.output.caches else []
        hair = {each.instance.name: list(each.for_checks()) for each in grooms}
        return Delivered(self.delivery.judged() | hair, self._skin, self.delivery.crossed(), shot)

    def _store_inner_layer(self, layer: ClothStage, store: Store) -> float:
        """Simulate a layer unless it is stored already, and return the CPU seconds that it has cost."""
        if record := StageRecord.find(store, layer.kind, layer.key):
            return record.cpu_seconds
        motion = BodyMotion(layer.body, store, self.stage.checkpoint_seconds, layer.first_frame)
        outfit = load_outfit(layer, motion, layer.files, self.heartbeat)
        cloth = ClothMotion(layer, motion, outfit, keep=True)
        with cloth.checkpoints:
            deque(cloth.frames(with_subframes(motion.frames(self.heartbeat, layer.threads), layer.subframes)), maxlen=0)
            cloth.checkpoints.clear()
        return cloth.cpu_seconds
