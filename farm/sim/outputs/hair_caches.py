"""One groom's caches: its file's own points, and the children, cards, tubes, bones and field that are made of it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import rigs
from farm.errors import FarmError
from farm.frame import Frame
from farm.job.grooms import BonesSection, InstancesSection
from farm.job.keyframes import at
from farm.sim.hair_delivery import HairDelivery
from farm.sim.outputs.cache_writers import CacheWriters, MeshCache, ToWorld
from rigs.formats.contents.instancing import PatchInstances
from rigs.groom.cards import Cards
from rigs.groom.children import Children
from rigs.groom.groom import Groom
from rigs.groom.patches import patches_over
from solver.geometry.sampling import farthest_points

if TYPE_CHECKING:
    from rigs.groom.bones import Bones


class _Output(NamedTuple):
    geometry: Groom | Children
    cache: MeshCache
    cards: Cards | None


class HairCaches:
    def __init__(self, delivery: HairDelivery, writers: CacheWriters) -> None:
        self._delivery, self._instance, self._writers, self._frames = delivery, delivery.instance, writers, 0
        instance, own, driven = delivery.instance, delivery.instance.section, delivery.driven
        self._outputs = [
            _Output(
                geometry,
                writers.open(instance.name + suffix, geometry.source, instance.wearer, ["usd"] * bool(own.instances)),
                None if geometry.source.spline or suffix == ".tubes" else Cards(geometry.source),
            )
            for suffix, geometry in driven.items()
        ]
        self._patch = instance.name + list(driven)[-1]
        self._bones = own.bones and self._chains(own.bones)
        self._cards = None if delivery.cards is None else list(driven).index(delivery.cards)
        self._patches = own.instances and self._scattered(own.instances)

    def write(self, sample: Frame, frame: float, to_world: ToWorld) -> None:
        instance, rotation = self._instance, to_world.placement.rotation
        posed, points = self._delivery.on(sample)
        camera = instance.section.cards and at(instance.section.cards.camera, frame)
        for (geometry, cache, cards), own in zip(self._outputs, points, strict=True):
            shading = None
            if cards and isinstance(geometry, Groom):
                along = geometry.along(posed.guides) @ rotation.T
                shading = cards.shading(to_world(own), along, np.array(camera) if camera else None)
            cache.write(own, to_world, shading)
        if frame == round(frame):
            self._frames += 1
            if self._bones:
                skinned = None if self._cards is None else to_world(points[self._cards])
                self._bones.add(posed, rotation, to_world(np.zeros(3)), skinned)

    def finish(self) -> None:
        instance, writers = self._instance, self._writers
        if self._bones:
            from rigs.formats.gltf.bones import write_gltf_bones
            from rigs.formats.usd.bones import write_usd_bones

            name, space = f"{instance.name}.bones", writers.space_of(instance.groom.source, instance.wearer)
            paths = writers.register(name, {"glb": ".glb", "usd": ".usdc"}, space)
            source = None if self._cards is None else self._outputs[self._cards].geometry.source
            baked = self._bones.baked(writers.layout(name), source)
            writers.warnings |= dict.fromkeys(write_gltf_bones(paths["glb"], baked))
            write_usd_bones(paths["usd"], baked, space)
        if self._patches:
            from rigs.formats.usd.authoring import CacheReference
            from rigs.formats.usd.patches import write_patches

            file, space = writers.files[self._patch]["usd"], rigs.Space(**writers.spaces[self._patch])
            patch = CacheReference(self._patch, f"./{file}", space)
            path = writers.register(name := f"{instance.name}.field", {"usd": ".usda"}, rigs.Space())["usd"]
            write_patches(path, patch, self._patches, writers.layout(name), self._frames)

    def _chains(self, bones: BonesSection) -> "Bones":
        """Guides are numbered as the strands that are simulated are, in the file's order."""
        from rigs.groom.bones import Bones

        guides = self._instance.groom.guides
        if isinstance(bones.guides, int):
            chosen = np.sort(farthest_points(guides[:, [0, -1]].reshape(-1, 6), bones.guides))
        elif (chosen := np.unique(bones.guides))[-1] >= len(guides):
            raise FarmError(
                f"grooms.{self._instance.name}.bones.guides: has {chosen[-1]}; choose from 0 to {len(guides) - 1}"
            )
        return Bones(self._instance.groom, chosen, bones.count)

    def _scattered(self, own: InstancesSection) -> PatchInstances:
        middle = self._instance.groom.guides[:, 0].mean(axis=0)
        return patches_over(
            self._instance.path(own.over), middle, own.count, turn=own.turn, stagger=own.stagger, seed=own.seed
        )
