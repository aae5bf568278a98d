"""The meshes that are delivered for a groom: its file's own points, and the children, cards and tubes made of it."""

from collections.abc import Iterator
from functools import cached_property, lru_cache, partial

import numpy as np

import rigs
from farm.checks.delivered import DeliveredMesh
from farm.frame import Frame
from farm.sim.garment.outfit_mesh import OutfitMesh
from farm.sim.groom_instance import GroomInstance
from rigs.geometry.weld import triangulate
from rigs.groom.children import Children
from rigs.groom.groom import Groom, GroomPose
from rigs.groom.guide_meshes import ribbons, tubes
from rigs.groom.push_out import PushOut
from rigs.groom.settings import ChildSettings


class HairDelivery:
    def __init__(
        self, instance: GroomInstance, index: int, body: rigs.Body, outfit: OutfitMesh, ignored: np.ndarray, kept: int
    ) -> None:
        """`index` is the groom's in a frame's `hair`. Checks and caches share the points of the last `kept` samples."""
        self.instance, self._index, self._body, self._outfit, self._ignored = instance, index, body, outfit, ignored
        self.on = lru_cache(kept)(self._on)
        own, groom = instance.section, instance.groom
        self.driven: dict[str, Groom | Children] = {"": groom}  # by the suffix of its cache's name
        if own.children:
            self.driven[".children"] = Children(groom, ChildSettings(**own.children.model_dump()))
        if own.cards and own.cards.mesh and own.cards.mesh != own.file:
            self.driven[".cards"] = groom.driving(instance.read(own.cards.mesh, as_cards=True))
        elif own.cards and (groom.source.spline or instance.settings.makes_ribbons):
            self.driven[".cards"] = ribbons(groom, own.cards.width, own.cards.tip)
        if own.tubes:
            self.driven[".tubes"] = tubes(groom, own.tubes.sides, own.tubes.radius, own.tubes.tip)

    @property
    def cards(self) -> str | None:
        """The suffix in `driven` of its cards, if it has any."""
        return ".cards" if ".cards" in self.driven else None if self.instance.groom.source.spline else ""

    def for_checks(self) -> Iterator[DeliveredMesh]:
        """The file's own curves are left out, since they are the guides at another resolution."""
        skin, guides = self._body.points, self.instance.rest
        cloth = self._outfit.rest if self._outfit.garments else np.empty((0, 3))
        for at, (suffix, geometry) in enumerate(self.driven.items()):
            if suffix or not geometry.source.spline:
                drivers = np.zeros(len(geometry.source.points), int)
                drivers[geometry.rows] = geometry.on_guides.rows
                rest = self._followed(geometry, self._posed(guides, skin), skin, cloth)
                yield DeliveredMesh(rest, triangles_of(geometry.source), partial(self.points_on, at), drivers)

    def _on(self, sample: Frame) -> tuple[GroomPose, list[np.ndarray]]:
        """The groom's pose, and the points of each of `driven`."""
        posed = self._posed(sample.hair[self._index], sample.pose.points)
        return posed, [self._followed(each, posed, sample.body, sample.cloth) for each in self.driven.values()]

    def points_on(self, at: int, sample: Frame) -> np.ndarray:
        return self.on(sample)[1][at]

    def _posed(self, guides: np.ndarray, skin: np.ndarray) -> GroomPose:
        return self.instance.groom.posed(guides.reshape(self.instance.shape), skin[self.instance.wearer.rows])

    def _followed(
        self, geometry: Groom | Children, posed: GroomPose, body: np.ndarray, cloth: np.ndarray
    ) -> np.ndarray:
        """The groom's own curves are not pushed out, since the solver has collided them."""
        points, rows = geometry.to_source(posed), geometry.rows
        if geometry is not self.instance.groom or not geometry.source.spline:
            points[rows] = self._push_out.applied(points[rows], geometry.on_guides, posed.guides, body, cloth)
        return points

    @cached_property
    def _push_out(self) -> PushOut:
        body, outfit = self._body, self._outfit
        cloth = (outfit.rest, outfit.triangles) if outfit.garments else None
        return PushOut(self.instance.groom, (body.points, body.triangles), cloth, self._ignored)


def triangles_of(source: rigs.SourceMesh) -> np.ndarray:
    """A curve's segments are triangles whose last two corners are the same."""
    if not source.spline:
        return source.corners[triangulate(source.points, source.counts, source.corners)]
    starts = np.delete(np.arange(len(source.corners)), np.cumsum(source.counts) - 1)
    return source.corners[np.column_stack([starts, starts + 1, starts + 1])]
