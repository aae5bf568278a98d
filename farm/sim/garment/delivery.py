"""The meshes that are delivered for a sim's garments: carried by the sim meshes, and cleaned."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

import rigs
from farm.checks.delivered import Affected, DeliveredMesh, RenderedSkin
from farm.frame import Frame
from farm.sim.body import BodyMotion
from farm.sim.garment.cached_crossings import CachedCrossings
from farm.sim.garment.instance import GarmentInstance
from farm.sim.garment.outfit_mesh import OutfitMesh
from farm.sim.garment.render_mesh import carried_mesh_of, refined
from rigs.character.visible_skin import VisibleSkin
from rigs.garment.cached_faces import CachedFaces, CachedMesh, FaceFaults
from rigs.garment.collapsed_faces import CollapsedFaces
from rigs.garment.even_mesh import EDGE
from rigs.garment.render_cleanup import RenderCleanup
from rigs.garment.render_mesh import RenderMesh
from rigs.garment.tucked import OnSkin, on_skin
from rigs.geometry.weld import triangulate
from solver import Passage

NOTABLE = 0.01  # of a garment's area
_AS_MODELLED = (  # for each of `FaceFaults`: the fault, the check that leaves it out, and the remedy
    (
        "inside the body",
        "poke_through",
        "move those faces out in the file, or take what covers them out of the character's `parts`",
    ),
    ("through cloth", "tangle", "move those faces apart in the file, or delete the hidden ones"),
)


class Carried(NamedTuple):
    garment: GarmentInstance
    rows: slice  # of the outfit's sim points
    source: rigs.SourceMesh
    follow: Callable[[np.ndarray], np.ndarray]
    on_skin: OnSkin | None  # its vertices that stay where the wearer's own skinning has them

    @property
    def welded(self) -> rigs.GarmentMesh | None:
        """Its faces, if they are the garment's own."""
        made = self.garment.tailored
        return next((each for each in (made.mesh, made.modelled) if each and each.source is self.source), None)

    @property
    def is_remeshed(self) -> bool:
        """Whether it is the file's mesh, on a sim mesh that no key of the job asked for. Only such a one is cleaned."""
        return bool(self.garment.tailored.feet) and self.welded is self.garment.tailored.modelled


class Delivery:
    def __init__(
        self, outfit: OutfitMesh, motion: BodyMotion, ignore: Sequence[str], skin: RenderedSkin | None, kept: int
    ) -> None:
        """Checks and caches share the points of the last `kept` samples."""
        self.meshes = [each for index in range(len(outfit.garments)) if (each := _carried(outfit, index))]
        self._cleanup, self._on = None, lru_cache(kept)(self._points_on)
        self._starts = np.cumsum([0, *(len(each.source.points) for each in self.meshes)])
        if not any(each.is_remeshed for each in self.meshes):
            return
        if skin and skin.is_union:
            self._skin, self._skin_on = skin.solid, skin.points_on
        else:
            self._skin, self._skin_on = VisibleSkin(motion.body, (), motion.body.in_regions(ignore)), attrgetter("body")
        rests = self._followed(outfit.rest, self._skin.rest)
        cached = [
            CachedMesh(rest, each.welded, each.is_remeshed) for rest, each in zip(rests, self.meshes, strict=True)
        ]
        self._faces = faces = CachedFaces(cached, motion.body, self._skin)
        self._corners = np.concatenate([each.rows.start + _sim_vertices(each) for each in self.meshes])[faces.triangles]
        self._regions = motion.body.vertex_regions[
            KDTree(motion.body.points).query(np.vstack(rests)[faces.triangles[:, 0]])[1]
        ]
        modelled = faces.as_modelled(
            np.vstack([each.garment.wearer.placed(each.source.points) for each in self.meshes]),
            np.array([each.garment.mesh.before_refit is not None for each in self.meshes]),
        )
        is_tucked = modelled.inside & np.array([each.on_skin is not None for each in self.meshes])[faces.mesh_of]
        self._rest, self._is_free = np.vstack(rests), np.concatenate([*map(_is_free, self.meshes)])
        self._cleanup = RenderCleanup(faces, self._rest, self._is_free, is_tucked)
        self._collapsed = CollapsedFaces(faces, self._rest, self._is_free)
        unmended = self._cleanup.unmended
        self._excused = FaceFaults(modelled.inside & (unmended.inside | is_tucked), modelled.crossed & unmended.crossed)

    def points_on(self, frame: Frame) -> list[np.ndarray]:
        """Those of each of `meshes`."""
        return [self._on(frame)[start:end] for start, end in pairwise(self._starts)]

    def judged(self) -> dict[str, list[DeliveredMesh]]:
        """By garment, the meshes that differ from their sim meshes, subdivided but not thickened."""
        judged = {}
        for index, each in enumerate(self.meshes):
            render = each.garment.settings.render
            if render and render.subdivide:
                finer = refined(RenderMesh(each.source, np.asarray), render.model_copy(update={"thickness": 0}))
                judged[each.garment.name] = [self._plain(index, finer)]
            elif each.is_remeshed:
                judged[each.garment.name] = [self._remeshed(index)]
            elif each.welded is not each.garment.mesh:
                judged[each.garment.name] = [self._plain(index, RenderMesh(each.source, np.asarray))]
        return judged

    def crossed(self) -> dict[str, Callable[[Frame], Affected]]:
        """By remeshed garment, the measure of its faces that cross."""
        if not self._cleanup:
            return {}
        crossings, meshes = CachedCrossings(self._faces, self._on, self._corners, self._excused.crossed), self.meshes
        return {it.garment.name: partial(crossings.of, at, it.rows) for at, it in enumerate(meshes) if it.is_remeshed}

    def warnings(self) -> Iterator[str]:
        """About each garment of which the checks leave out a large part."""
        for index, mesh in enumerate(self.meshes if self._cleanup else ()):
            areas = self._faces.areas * (self._faces.mesh_of == index)
            for excused, (fault, check, remedy) in zip(self._excused, _AS_MODELLED, strict=True):
                if mesh.is_remeshed and (share := areas @ excused) > NOTABLE * areas.sum():
                    region = max(np.unique(self._regions), key=lambda name: areas @ (excused & (self._regions == name)))
                    yield (
                        f"{mesh.source.path}: {share / areas.sum():.0%} of {mesh.garment.name} was modelled {fault}, "
                        f"most of all at the {region}. It stays so, and `{check}` does not count it; "
                        f"if it shows, {remedy}"
                    )

    def _remeshed(self, index: int) -> DeliveredMesh:
        rows, is_own = slice(*self._starts[index : index + 2]), self._faces.mesh_of == index
        triangles = self._faces.triangles[is_own]
        return DeliveredMesh(
            self._rest[rows],
            triangles - rows.start,
            lambda frame: self._on(frame)[rows],
            _sim_vertices(self.meshes[index]),
            is_tucked=self._excused.inside[is_own],
            is_skinned=~self._is_free[triangles].any(axis=1),
        )

    def _plain(self, index: int, mesh: RenderMesh) -> DeliveredMesh:
        carried, rows, source = self.meshes[index], slice(*self._starts[index : index + 2]), mesh.source
        follow, sim = partial(carried.garment.wearer.shot_scale.through, mesh.follow), carried.garment.at_rest.points
        rest = follow(self._rest[rows] if self._cleanup else carried.follow(sim))
        triangles = source.corners[triangulate(source.points, source.counts, source.corners)]
        points_on = lru_cache(2)(lambda frame: follow(self._on(frame)[rows]))
        return DeliveredMesh(rest, triangles, points_on, KDTree(sim).query(rest)[1])

    def _points_on(self, frame: Frame) -> np.ndarray:
        if not self._cleanup:
            return np.vstack([each.follow(frame.cloth[each.rows]) for each in self.meshes])
        skin = self._skin_on(frame)
        through_body = [Passage(self._faces_in(cloth), through) for cloth, through in frame.cues.through_body]
        through_cloth = [Passage(*map(self._faces_in, passage)) for passage in frame.cues.through_cloth]
        carried = np.vstack(self._followed(frame.cloth, skin))
        if not frame.cues.props and frame.cues.scales is None:  # else there may be no room, or cloth may shrink
            carried = self._collapsed.spread(carried, skin)
        return self._cleanup.cleaned(carried, skin, through_body, through_cloth)

    def _faces_in(self, sim_mask: np.ndarray) -> np.ndarray:
        return sim_mask[self._corners].sum(axis=1) > 0

    def _followed(self, cloth: np.ndarray, skin: np.ndarray) -> list[np.ndarray]:
        meshes = [each.follow(cloth[each.rows]) for each in self.meshes]
        for each, points in zip(self.meshes, meshes, strict=True):
            if each.on_skin:
                vertices, shares = each.on_skin
                points += shares[:, None] * (skin[each.garment.wearer.source_rows][vertices] - points)
        return meshes


def _carried(outfit: OutfitMesh, index: int) -> Carried | None:
    garment = outfit.garments[index]
    if not (mesh := carried_mesh_of(garment.settings, made := garment.tailored)):
        return None
    follow = partial(garment.wearer.shot_scale.through, mesh.follow)
    carried = Carried(garment, slice(*outfit.starts[index : index + 2]), mesh.source, follow, None)
    if made.attached is None or not (made.feet and carried.is_remeshed and garment.wearer.body.is_union):
        return carried
    shares = made.feet.of(np.isin(np.arange(len(made.cut)), made.attached)[:, None] * 1.0, made.mesh.triangles)[:, 0]
    body = garment.wearer.body
    return carried._replace(on_skin=on_skin(mesh.source, shares, body, EDGE * body.scale))


def _is_free(mesh: Carried) -> np.ndarray:
    return mesh.on_skin.shares < 0.99 if mesh.on_skin else np.full(len(mesh.source.points), mesh.is_remeshed)


def _sim_vertices(mesh: Carried) -> np.ndarray:
    """The vertex of the sim mesh that is nearest to each."""
    rest = mesh.garment.at_rest.points
    if mesh.is_remeshed and (feet := mesh.garment.tailored.feet):
        return mesh.garment.mesh.triangles[feet.triangle, feet.weights.argmax(axis=1)]
    return KDTree(rest).query(mesh.follow(rest))[1]
