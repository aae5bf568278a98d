"""The files, garments and grooms of a job, as its stages take them. Each file is read once."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from farm.errors import FarmError
from farm.job.controls.constraints import Pin
from farm.job.fabric import Material, presets
from farm.job.garments import GarmentSection, MeshSection, SimOverrides
from farm.job.keyframes import Curve, at
from farm.job.paths import file_and_take
from farm.job.reader import JobFile
from farm.job.section import FileName, parts_in
from farm.job.sim_settings import ChecksSection, SimSettings, merged
from farm.plan.body_units import units_by_garments
from farm.plan.resolve import cards_as_cloth, collision_of, digested_fabric_of, fabric_of, limits_of
from farm.plan.sim_specs import SimSpec
from farm.plan.stages import GarmentInput, GarmentStage, GroomInput, MeshInput
from farm.store.file_digests import FileDigests
from farm.store.input_file import InputFile
from farm.store.plugins import BUILT_IN_CHECKS

_UNJUDGED = {kind: math.inf for kind in BUILT_IN_CHECKS if kind != "explode"}  # for cloth that is not simulated


class Inputs:
    def __init__(self) -> None:
        self.digests = FileDigests()
        self._files: dict[tuple[Path, str | None], InputFile] = {}
        self._bodies: dict[tuple[int, str], MeshInput] = {}  # by the job as a wedge has it, and the character

    def file(self, path: Path, take: str | None = None) -> InputFile:
        if (path, take) not in self._files:
            self._files[path, take] = InputFile.read(path, self.digests, take)
        return self._files[path, take]

    def named(self, source: JobFile, name: str, place: tuple[str, ...]) -> InputFile:
        """A file whose name may end in one of its takes."""
        return self.file(*file_and_take(source.file(name, place)))

    def named_in(self, source: JobFile, sections: Any, place: tuple[str, ...]) -> dict[str, InputFile]:
        return {str(name): self.named(source, name, place) for name in parts_in(sections, FileName)}

    def body(self, source: JobFile, name: str) -> MeshInput:
        if (known := (id(source), name)) not in self._bodies:
            character = source.job.characters[name]
            path = source.file(character.body, ("characters", name, "body"))
            options = {"joints": tuple(character.joints.items()), "collision": collision_of(character.collision)}
            mesh = self._mesh(character, path, **options)
            units = units_by_garments(source, name, mesh.file)
            self._bodies[known] = replace(mesh, garments_units=units, worn=_worn_parts(source, path))
        return self._bodies[known]

    def outfit(self, spec: SimSpec, settings: SimSettings) -> list[GarmentInput | GroomInput]:
        """All that a sim's characters wear; or, for one with a `check`, only what that lists."""
        job, outfit = spec.source.job, list[GarmentInput | GroomInput]()
        for wearer, (who, _, role, extras) in enumerate(spec.parts):
            for name in dict.fromkeys([*job.characters[who].wears, *extras]):
                if role and role.check and name not in role.check:
                    continue
                if name in job.garments:
                    outfit.append(self._garment(job.garments[name], ("garments", name), spec, wearer, settings))
                else:
                    outfit.append(self._groom(name, spec, wearer, settings))
        return outfit

    def _groom(self, name: str, spec: SimSpec, wearer: int, settings: SimSettings) -> GarmentInput | GroomInput:
        source, (who, _, role, _), place = spec.source, spec.parts[wearer], ("grooms", name)
        sections, own = _sections(spec, wearer), source.job.grooms[name]
        groom = own.changed(*(each.grooms[name] for each in sections if name in each.grooms))
        for keys, problem in groom.faults():
            raise FarmError(f"{source.document.name}: {'.'.join((*spec.place, *place, *keys))}: {problem}")
        label = f"{who}." * (len(spec.parts) > 1) + name
        if groom.mode == "cloth":
            garment = self._garment(cards_as_cloth(groom, label), place, spec, wearer, settings)
            return replace(garment, tailoring=replace(garment.tailoring, is_cards=True))
        checks = [source.job.checks, own.checks]
        for each in sections:
            checks += [each.checks, each.grooms.get(name, each).checks]
        external_cache = self.named(source, role.check[name], place) if role and role.check else None
        return GroomInput(
            name=label,
            section=groom,
            files=self.named_in(source, groom, place),
            wearer=wearer,
            external_cache=external_cache,
            limits=_limits(checks, settings),
            makes_ribbons=bool(groom.cards and groom.cards.model_fields_set & {"width", "tip"}),
            idle_keys=tuple(groom.idle_keys()),
        )

    def _garment(
        self, garment: GarmentSection, place: tuple[str, str], spec: SimSpec, wearer: int, settings: SimSettings
    ) -> GarmentInput:
        source, (who, _, role, _), is_shared, name = spec.source, spec.parts[wearer], len(spec.parts) > 1, place[1]
        own, checks = garment, [source.job.checks, garment.checks]
        for section in _sections(spec, wearer):
            checks.append(section.checks)
            if changes := section.garments.get(name):
                lists = {key: getattr(changes, key) for key in changes.model_fields_set}
                own = own.model_copy(update=lists | {"fabric": own.fabric.changed(changes.fabric)})
                checks.append(changes.checks)

        def file(text: str | None) -> InputFile | None:
            return self.named(source, text, place) if text else None

        label, finished = f"{who}." * is_shared + name, file(role.finished.get(name) if role else None)
        layer = next((number for number, names in enumerate(settings.layers) if name in names or label in names), 0)
        shrunk = [Material.model_construct(shrink=own.fabric.shrink)] * bool(own.fabric.shrink)
        return GarmentInput(
            name=label,
            tailoring=self._tailoring(source, garment, place, who),
            fabric=fabric_of(own.fabric),
            digested_fabric=digested_fabric_of(own.fabric),
            materials=(materials := (*shrunk, *own.materials)),
            presets=tuple(presets()[each.preset] if "preset" in each.model_fields_set else {} for each in materials),
            constraints=tuple(filter(None, (*own.constraints, *own.alterations))),
            bends_from=file(garment.bends_from),
            files=self.named_in(source, (own.materials, own.constraints, own.alterations), place),
            wearer=wearer,
            layer=-1 if finished else layer,
            finished=finished,
            external_cache=file(role.check.get(name) if role else None),
            limits=_limits(checks, settings),
            render=garment.render,
            render_mesh=file(garment.render.mesh),
        )

    def _tailoring(self, source: JobFile, garment: GarmentSection, place: tuple[str, str], wearer: str) -> GarmentStage:
        """Uses the garment's own fabric and pins, so that a shot which changes those does not tailor it again."""
        name, pins = place[1], tuple(each for each in garment.constraints if isinstance(each, Pin))
        body, made_for = (self.body(source, each) for each in (wearer, garment.made_for or wearer))
        if _surface(body) == _surface(made_for):
            made_for = body
        simulated: dict[str, Any] = {"fabric": at(fabric_of(garment.fabric), -math.inf), "pins": pins, "name": name}
        simulated["files"] = self.named_in(source, (garment.pattern, garment.tessellate, pins), place)
        options = {"weld": garment.weld, "carry_trim": garment.trim == "carry", "move": garment.move}
        mesh = self._mesh(garment, source.file(garment.mesh, (*place, "mesh")), **options) if garment.mesh else None
        stage = GarmentStage(made_for, mesh)
        if garment.pattern or garment.tessellate:
            stage = GarmentStage(made_for, mesh, garment.tessellate, garment.pattern, **simulated)
        return stage if body == made_for else GarmentStage(body, before=stage, **simulated)

    def _mesh(self, section: MeshSection, path: Path, **options: Any) -> MeshInput:
        return MeshInput(self.file(path), section.units, section.up, (("parts", section.parts), *options.items()))


def _worn_parts(source: JobFile, body: Path) -> tuple[str, ...]:
    """The parts that any of the job's garments and grooms take from a body's file, so that all outfits share a body."""
    taken = [(("garments", name), each.mesh, each.parts) for name, each in source.job.garments.items()]
    taken += [(("grooms", name), each.file, each.parts) for name, each in source.job.grooms.items()]
    worn: set[str] = set()
    for place, file, parts in taken:
        with suppress(FarmError):  # a missing file is an error of the sims that wear it
            if file and parts and source.file(file, place).resolve() == body.resolve():
                worn.update(parts)
    return tuple(sorted(worn))


def _sections(spec: SimSpec, wearer: int) -> list[SimOverrides]:
    """The sections that override the job's settings for what one character wears."""
    role = spec.parts[wearer].role
    return [*spec.sections, *([role] if role and len(spec.parts) > 1 else ())]


def _limits(checks: Sequence[ChecksSection], settings: SimSettings) -> dict[str, float | Curve]:
    return merged(*(limits_of(each) for each in checks), {} if settings.simulate else _UNJUDGED)


def _surface(body: MeshInput) -> tuple[object, ...]:
    """What two characters must have in common for a garment that fits one to fit the other."""
    return tuple(body.arguments[key] for key in ("path", "units", "up", "parts"))
