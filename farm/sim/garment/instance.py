"""One garment on its wearer, with its fabric and constraints."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

import solver
from farm.job.controls.constraints import Alteration, Constraint, Pin
from farm.job.controls.control import Control
from farm.job.controls.handling import PassThrough
from farm.job.where import Where
from farm.plan.stages import GarmentInput
from farm.sim.garment.given_meshes import GivenMeshes
from farm.sim.garment.materials import Materials
from farm.sim.garment.pins import GarmentPins
from farm.sim.garment.tailoring import Tailored
from farm.sim.selection import Original, Selection
from farm.store.input_file import InputFile
from rigs.character.merging import MergedCharacter


class GarmentInstance:
    def __init__(
        self, settings: GarmentInput, wearer: MergedCharacter, made: Tailored, files: Mapping[str, InputFile]
    ) -> None:
        self.settings, self.wearer, self.tailored, self.mesh = settings, wearer, made, made.mesh
        self.name = settings.name
        self.names = {self.name, self.name.removeprefix(wearer.prefix)}  # with and without its wearer's
        original = Original(made.modelled, made.cut) if made.modelled else None
        self.selection = Selection(made.mesh, wearer.body, files, original)
        self.given = GivenMeshes(settings, made, wearer.shot_scale)
        self.materials = Materials(settings, self.selection)
        self.pins = GarmentPins(settings, self.selection, self.is_named_in, made.attached)
        self.dressed_points, self._flat = made.mesh.points, made.mesh.flat

    def dress(self, points: np.ndarray) -> None:
        """Take these points as the rest shape."""
        self.dressed_points, self._flat = points, self.mesh.flat_for(points)

    @cached_property
    def at_rest(self) -> solver.Garment:
        """As the checks judge it: pinned only where it always fully is, and with its fabric at its softest."""
        mesh, file, scale = self.mesh, self.settings.bends_from, self.wearer.shot_scale
        bends = self.given.shape(file.path, mesh.points.mean(axis=0)) if file else None
        return solver.Garment(
            points=self.wearer.placed(self.dressed_points),
            triangles=mesh.triangles,
            fabric=self.materials.softest_fabric(),
            flat=None if self._flat is None else scale.factor * self._flat,
            bent_as=None if bends is None else bends.sim_points(scale.apply(bends.contents)),
            uvs=mesh.uvs,
            pinned=self.pins.always,
        )

    @property
    def for_solver(self) -> solver.Garment:
        return replace(self.at_rest, fabric=self.materials.fabric_on(-np.inf), pinned=self.pins.ever)

    @cached_property
    def file_vertices(self) -> np.ndarray:
        """For each sim vertex, its number in the garment's file, or that of the nearest vertex there."""
        if not (modelled := self.tailored.modelled):
            return self.mesh.first_in_source
        return modelled.first_in_source[KDTree(modelled.points).query(self.tailored.cut)[1]]

    @cached_property
    def controls(self) -> dict[str, Control]:
        """Its alterations and its constraints other than pins, by their keys in the job, limited to this garment."""
        controls: dict[str, Control] = {}
        for key, kind in (("constraints", Constraint | PassThrough), ("alterations", Alteration)):
            for number, each in enumerate(each for each in self.settings.constraints if isinstance(each, kind)):
                where = (each.where or Where(garment=(self.name,))).model_copy(update={"garment": (self.name,)})
                if not isinstance(each, Pin):
                    controls[f"garments.{self.name}.{key}[{number}]"] = each.model_copy(update={"where": where})
        return controls

    def is_named_in(self, where: Where | None) -> bool:
        """A `where` that names no garment is about all of them."""
        return not (where and where.garment) or not self.names.isdisjoint(where.garment or ())
