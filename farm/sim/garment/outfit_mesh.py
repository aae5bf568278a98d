"""All the garments of a sim as one mesh, with the bindings that its controls and fixes share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from scipy.spatial import KDTree

import rigs
import solver
from farm.plan.stages import ClothStage, SimStage
from farm.sim.body import BodyMotion
from farm.sim.dressing import dress
from farm.sim.garment.instance import GarmentInstance
from farm.sim.garment.tailoring import tailored
from farm.store.input_file import InputFile
from rigs.garment.cloth_rig import ClothRig
from solver.cloth.material_space import weave_of
from solver.collision.orientation import outward
from solver.geometry.smoothing import MeshSmoother


class OutfitMesh:
    def __init__(self, garments: Sequence[GarmentInstance], body: rigs.Body) -> None:
        self.garments, self._body = garments, body
        self.starts = np.cumsum([0, *(len(each.at_rest.points) for each in garments)])

    @cached_property
    def rest(self) -> np.ndarray:
        return np.vstack([each.at_rest.points for each in self.garments])

    @cached_property
    def as_made(self) -> np.ndarray:
        """Each garment's points on the body that it was made for."""
        return np.vstack([each.wearer.placed(each.mesh.as_made) for each in self.garments])

    @cached_property
    def triangles(self) -> np.ndarray:
        return np.vstack([each.mesh.triangles + start for each, start in zip(self.garments, self.starts, strict=False)])

    @cached_property
    def outward(self) -> np.ndarray:
        """At each vertex: 1 if its garment's normals mostly face away from the body, and else -1."""
        sides = [outward(each.at_rest.points, each.mesh.triangles, self._body.points) for each in self.garments]
        return np.repeat(sides, np.diff(self.starts))

    @cached_property
    def weave(self) -> np.ndarray:
        return np.vstack([weave_of(each.at_rest) for each in self.garments])

    @cached_property
    def binding(self) -> solver.SkinBinding:
        return solver.SkinBinding(self.rest, self._body.points, self._body.triangles)

    @cached_property
    def mush(self) -> MeshSmoother:
        return MeshSmoother(self.rest, self.triangles)

    @cached_property
    def rig(self) -> ClothRig:
        return ClothRig(self.rest, self._body, self.binding, self.mush)

    @cached_property
    def fronts(self) -> list[solver.Links]:
        """The links that hold shut the fronts that were modelled so."""
        scale = self._body.scale
        return [
            links._replace(vertices=links.vertices + start, corners=links.corners + start, most=scale * links.most)
            for garment, start in zip(self.garments, self.starts, strict=False)
            if (links := garment.tailored.fronts)
        ]

    def split(self, points: np.ndarray) -> list[np.ndarray]:
        """Views of each garment's rows."""
        return np.split(points, self.starts[1:-1])

    def named(self, name: str) -> Iterator[tuple[GarmentInstance, slice]]:
        """The garments of this name, of which each wearer may have one, with their rows."""
        for index, garment in enumerate(self.garments):
            if name in garment.names:
                yield garment, slice(*self.starts[index : index + 2])

    def closest(self, points: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Corners and weights of the closest points at rest: on the masked faces, or the vertices if they make none."""
        if len(faces := self.triangles[mask[self.triangles].all(axis=1)]) and len(points):
            nearest, weights = solver.Surface(self.rest, faces).closest(self.rest, points)
            return faces[nearest], weights
        nearest = np.flatnonzero(mask)[KDTree(self.rest[mask]).query(points)[1]]
        return np.repeat(nearest[:, None], 3, axis=1), np.tile([1.0, 0, 0], (len(points), 1))


def load_outfit(
    stage: ClothStage | SimStage,
    motion: BodyMotion,
    files: Mapping[str, InputFile],
    heartbeat: Callable[[int], None],
) -> OutfitMesh:
    """`files` are those that a `where` may name besides the garments' own."""
    garments = stage.garments
    files = {**files, **{name: file for garment in garments for name, file in garment.files.items()}}
    made = [tailored(each.tailoring, motion.store, partial(heartbeat, motion.preroll_start)) for each in garments]
    instances = [
        GarmentInstance(each, motion.members[each.wearer], own, files) for each, own in zip(garments, made, strict=True)
    ]
    dress(instances, stage, motion.store, partial(heartbeat, motion.preroll_start))
    return OutfitMesh(instances, motion.body)
