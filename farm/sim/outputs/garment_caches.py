"""The caches of a sim's garments: their delivered meshes, subdivided and thickened."""

import numpy as np

from farm.frame import Frame
from farm.sim.garment.delivery import Delivery
from farm.sim.garment.render_mesh import refined
from farm.sim.outputs.cache_writers import CacheWriters, ToWorld
from rigs.garment.render_mesh import RenderMesh


class GarmentCaches:
    def __init__(self, delivery: Delivery, writers: CacheWriters) -> None:
        self._delivery, self._caches = delivery, []
        for each in delivery.meshes:
            garment = each.garment
            finer = refined(RenderMesh(each.source, np.asarray), garment.settings.render)
            self._caches.append((writers.open(garment.name, finer.source, garment.wearer), finer, garment.wearer))

    def write(self, sample: Frame, to_world: ToWorld) -> None:
        for (cache, finer, wearer), points in zip(self._caches, self._delivery.points_on(sample), strict=True):
            cache.write(wearer.shot_scale.through(finer.follow, points), to_world)
