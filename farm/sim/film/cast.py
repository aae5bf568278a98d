"""One sim in a film: its bodies, garments and hair, with the points that its caches have."""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

import rigs
from farm.frame import Frame
from farm.preview.colours import SKIN
from farm.preview.rasteriser import STRAND_WIDTH, Camera, MeshLayer, StrandLayer, SupersampledBuffer
from farm.sim.garment.render_mesh import refined
from farm.sim.hair_delivery import HairDelivery, triangles_of
from farm.sim.loading import LoadedSim
from farm.sim.outputs.cache_writers import ToWorld
from farm.sim.pipeline import frames_of
from rigs.garment.render_mesh import RenderMesh
from rigs.geometry.weld import weld

Colour = tuple[int, int, int]
FULLEST_FIRST = (".children", ".cards", ".tubes", "")  # of a groom's caches, the first that it has is drawn
MOST_AT_FULL_WIDTH = 1000  # strands; more are drawn thinner


class FilmedSim:
    def __init__(self, sim: LoadedSim, cloths: Iterator[Colour], hairs: Iterator[Colour], stack: ExitStack) -> None:
        """Each garment and groom takes the next of these colours. `frames` can be read as long as `stack` is open."""
        self._sim, self.frames = sim, (frame for frame in frames_of(sim, stack) if frame.is_shown)
        garments = sim.delivery.meshes if sim.outfit.garments else []
        self._finer = [refined(RenderMesh(each.source, np.asarray), each.garment.settings.render) for each in garments]
        self._hair = [(each, _fullest(each)) for each in sim.hair_deliveries]
        coloured = [(each.body.source, SKIN) for each in sim.motion.members]
        coloured += [(each.source, next(cloths)) for each in self._finer]
        coloured += [([*each.driven.values()][at].source, next(hairs)) for each, at in self._hair]
        self._layers = [_layer_of(source, colour, sim.motion.body.scale) for source, colour in coloured]

    def to_world(self, frame: Frame) -> ToWorld:
        return ToWorld(frame.placement, self._sim.motion.animation.origin, is_after_cut=False)

    def draw(self, frame: Frame, camera: Camera, buffer: SupersampledBuffer) -> None:
        for (layer, rows), points in zip(self._layers, self._points_on(frame), strict=True):
            layer.draw(self.to_world(frame)(points[rows]), camera, buffer.image, buffer.depth)

    def _points_on(self, frame: Frame) -> Iterator[np.ndarray]:
        sim = self._sim
        yield from (each.to_source(frame.pose, frame.body) for each in sim.motion.members)
        for at, finer in enumerate(self._finer):
            wearer = sim.delivery.meshes[at].garment.wearer
            yield wearer.shot_scale.through(finer.follow, sim.delivery.points_on(frame)[at])
        yield from (each.on(frame)[1][at] for each, at in self._hair)


def _fullest(hair: HairDelivery) -> int:
    return next([*hair.driven].index(suffix) for suffix in FULLEST_FIRST if suffix in hair.driven)


def _layer_of(
    source: rigs.SourceMesh, colour: Colour, scale: float
) -> tuple[MeshLayer | StrandLayer, np.ndarray | slice]:
    """A layer, and the points of the source that it draws. A mesh is welded, so that its UV seams shade smoothly."""
    if source.spline:
        width = STRAND_WIDTH * scale * min(np.sqrt(MOST_AT_FULL_WIDTH / len(source.counts)), 1)
        return StrandLayer(triangles_of(source)[:, :2], len(source.points), np.array(colour), width), slice(None)
    welded = weld(source.points, source.counts, source.corners)
    return MeshLayer(welded.triangles, len(welded.vertices), np.array(colour)), welded.vertices
