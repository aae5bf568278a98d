"""Reading a shape or a cache of a garment, made on its cached mesh, its file's mesh or its sim mesh."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

import rigs
from farm.plan.stages import GarmentInput
from farm.sim.garment.render_mesh import carried_mesh_of, file_mesh_of, refined
from farm.sim.garment.tailoring import Tailored
from rigs.character.shot_scale import ShotScale
from rigs.formats.loading.caches import read_shape
from rigs.garment.render_mesh import RenderMesh
from rigs.garment.unbinding import InverseBinding

_Read = TypeVar("_Read")


class Given(NamedTuple, Generic[_Read]):
    contents: _Read
    sim_points: Callable[..., np.ndarray]  # from the points of the mesh that it was made on, as `InverseBinding` has it


class GivenMeshes:
    def __init__(self, settings: GarmentInput, made: Tailored, scale: ShotScale) -> None:
        self._settings, self._made, self._scale = settings, made, scale

    def read(self, reader: Callable[[rigs.SourceMesh], _Read]) -> Given[_Read]:
        """Read a file as the first mesh that it fits. If it fits none, the error is about the cached mesh."""
        mesh, errors = self._made.mesh, []
        for render in self._meshes():
            try:
                contents = reader(self._at_rest(render))
            except rigs.InputError as error:
                errors.append(error)
                continue
            if render.source is mesh.source:
                return Given(contents, lambda shape, near=None: shape[mesh.first_in_source])
            in_shot = RenderMesh(render.source, partial(self._scale.through, render.follow))
            return Given(contents, InverseBinding(in_shot, self._scale.apply(mesh.points), mesh.triangles).sim_points)
        raise errors[0]

    def shape(self, path: Path, centre: np.ndarray) -> Given[np.ndarray]:
        """A pose of the garment whose middle is near `centre`."""
        return self.read(lambda source: read_shape(path, source, centre))

    def cached_mesh(self) -> rigs.SourceMesh | None:
        """The mesh of its caches, on its wearer's rest pose; None if it has no caches."""
        carried = carried_mesh_of(self._settings, self._made)
        return self._at_rest(refined(carried, self._settings.render)) if carried else None

    def _at_rest(self, render: RenderMesh) -> rigs.SourceMesh:
        """A garment that was made for another body is elsewhere in its file."""
        mesh = self._made.mesh
        return render.source if mesh.before_refit is None else replace(render.source, points=render.follow(mesh.points))

    def _meshes(self) -> Iterator[RenderMesh]:
        made = self._made
        if carried := carried_mesh_of(self._settings, made):
            yield refined(carried, self._settings.render)
        yield file_mesh_of(made)
        yield RenderMesh(made.mesh.source, made.mesh.to_source)
