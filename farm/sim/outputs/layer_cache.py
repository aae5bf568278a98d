"""A sim's layer of overs on the USD stages that its meshes came from."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from itertools import count

import numpy as np

import rigs
from farm.frame import Frame
from farm.job.output import LAYER
from farm.sim.loading import LoadedSim
from farm.sim.outputs.cache_writers import LAYER_CACHE, CacheWriters, ToWorld
from rigs.character.merging import MergedCharacter
from rigs.formats.contents.timing import step_between
from rigs.formats.usd.layer import LayerWriter
from rigs.formats.usd.layer_targets import LayerMesh, targets_of
from rigs.formats.usd.stage import frame_rate


class LayerCache:
    def __init__(self, sim: LoadedSim, writers: CacheWriters, stack: ExitStack) -> None:
        """If none of the sim's meshes is from a USD file, it writes nothing."""
        stage, motion = sim.stage, sim.motion
        actors = zip(motion.members, stage.body.actors, strict=True)
        animations = {member.prefix: actor.animation.path for member, actor in actors}
        meshes = [LayerMesh("", each.body.source, animations[each.prefix], is_body=True) for each in motion.members]
        self._worn: list[Callable[[Frame], np.ndarray]] = []

        def add(name: str, source: rigs.SourceMesh, wearer: MergedCharacter, on: Callable[[Frame], np.ndarray]) -> None:
            meshes.append(LayerMesh(name, source, animations[wearer.prefix]))
            self._worn.append(on)

        for at, each in enumerate(sim.delivery.meshes if sim.outfit.garments else ()):
            add(each.garment.name, each.source, each.garment.wearer, partial(_garment_points, sim, at))
        for hair in sim.hair_deliveries:
            for at, (suffix, geometry) in enumerate(hair.driven.items()):
                if geometry.source.objects or len(hair.driven) == 1:
                    add(hair.instance.name + suffix, geometry.source, hair.instance.wearer, partial(hair.points_on, at))
        is_moved = any(actor.place or actor.playback.in_place for actor in stage.body.actors)
        self._targets, warnings = targets_of(meshes, with_bodies=stage.output.body or is_moved)
        writers.warnings |= dict.fromkeys(warnings)
        if not self._targets:
            return

        first, layout = self._targets[0], writers.layout(LAYER_CACHE)
        if step_between(rate := frame_rate(first.source.stage), layout.fps) == 1:  # 23.976 is played as 24
            layout = layout._replace(fps=rate)
        if first.source.path in animations.values() and (number := motion.animation.first_frame) is not None:
            layout = layout._replace(first_frame=layout.first_frame + round(number) - stage.first_frame)
        path = writers.register(LAYER_CACHE, {LAYER: ".usdc"}, first.space)[LAYER]
        points = np.vstack([meshes[each.pieces[0].mesh].source.points[each.pieces[0].rows] for each in self._targets])
        stacked = rigs.SourceMesh(path, points, np.empty(0, int), np.empty(0, int))
        writer = LayerWriter(path, [each.prim for each in self._targets], first.space, layout)
        self._writer = stack.enter_context(rigs.CacheWriter(writer, stacked, layout.fps * layout.subframes))
        self._seconds = (layout.frame(sample) / layout.fps for sample in count())

    def write(self, sample: Frame, bodies: Sequence[Callable[[], np.ndarray]], to_world: ToWorld) -> None:
        """Each of `bodies` gives a character's cleaned points."""
        if self._targets:
            meshes: list[Callable[[], np.ndarray]] = [*bodies, *(partial(each, sample) for each in self._worn)]
            points_of, seconds = cache(lambda mesh: to_world(meshes[mesh]())), next(self._seconds)
            points = np.vstack([each.points(points_of, seconds) for each in self._targets])
            self._writer.write(points, after_cut=to_world.is_after_cut)


def _garment_points(sim: LoadedSim, at: int, sample: Frame) -> np.ndarray:
    return sim.delivery.points_on(sample)[at]
