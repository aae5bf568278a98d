"""Garments, loaded and fitted with their fabric and constraints."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

import rigs
import solver
from farm.errors import FarmError
from farm.job.keyframes import at, key_frames
from farm.job.where import Where
from farm.keys import InputFile
from farm.stages.choosing import Canvas
from farm.stages.keyed import GarmentInput
from rigs.ensemble import Member

MOST_LOOKS = 200  # frames on which a keyframed `where` is asked which vertices it will pin


@dataclass(frozen=True, eq=False)
class Worn:
    settings: GarmentInput
    wearer: Member
    canvas: Canvas

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def names(self) -> set[str]:
        """With and without its wearer's."""
        return {self.name, self.name.removeprefix(self.wearer.prefix)}

    @property
    def mesh(self) -> rigs.GarmentMesh:
        return self.canvas.mesh

    @cached_property
    def garment(self) -> solver.Garment:
        """As the checks take it: pinned where it always firmly is, and of its fabric at its softest."""
        fabrics = [at(self.settings.fabric, frame) for frame in key_frames(self.settings.fabric) or [0]]
        return solver.Garment(
            points=self.mesh.points + self.wearer.offset,
            triangles=self.mesh.triangles,
            fabric=min(fabrics, key=lambda fabric: min(fabric.warp, fabric.weft)),
            uvs=self.mesh.uvs,
            pinned=np.flatnonzero(self._pins_over_time[0] == 1),
        )

    @property
    def for_solver(self) -> solver.Garment:
        return replace(self.garment, pinned=np.flatnonzero(self._pins_over_time[1]))

    @cached_property
    def has_plain_pins(self) -> bool:
        return len(self.garment.pinned) == np.count_nonzero(self._pins_over_time[1])

    @cached_property
    def file_vertices(self) -> np.ndarray:
        """For each sim vertex, the first of the file's that was welded into it."""
        sim_vertex, file_vertex = np.unique(self.mesh.sim_index, return_index=True)
        return file_vertex[sim_vertex >= 0]

    def is_named_in(self, where: Where | None) -> bool:
        return not (where and where.garment) or not self.names.isdisjoint(where.garment or ())

    def pin_strengths(self, frame: float) -> np.ndarray:
        strengths = np.zeros(len(self.mesh.points))
        for pin in (each.at(frame) for each in self.settings.constraints):
            strengths = np.maximum(strengths, pin.enabled * pin.strength * self._chosen(pin.where))
        return strengths

    @cached_property
    def _chosen(self) -> Callable[[Where], np.ndarray]:
        return lru_cache(maxsize=16)(partial(self.canvas.weights, crisp=True))

    @cached_property
    def _pins_over_time(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most."""
        for number, pin in enumerate(self.settings.constraints):
            try:
                frames = key_frames(pin.where) or [0]
                if not (self.is_named_in(pin.where) and any(self._chosen(pin.where.at(each)).any() for each in frames)):
                    raise FarmError("a `where` chooses no vertex that a face uses; widen it")
            except FarmError as problem:
                raise FarmError(
                    f"{self.mesh.source.path}: garments.{self.name}.constraints[{number}]: {problem}"
                ) from None
        keys = key_frames(self.settings.constraints) or [0]
        frames = [*keys, *np.linspace(keys[0], keys[-1], min(int(keys[-1] - keys[0]), MOST_LOOKS))]
        strengths = [self.pin_strengths(frame) for frame in frames]
        return np.min(strengths, axis=0), np.max(strengths, axis=0)


def dress(garments: Sequence[GarmentInput], members: Sequence[Member], files: Mapping[str, InputFile]) -> list[Worn]:
    """`files` are any more that a `where` may name."""
    outfit = []
    for garment in garments:
        wearer = members[garment.wearer]
        mesh = rigs.load_garment(**garment.mesh.arguments, body=wearer.body)
        outfit.append(Worn(garment, wearer, Canvas(mesh, wearer.body, {**files, **garment.files})))
    return outfit
