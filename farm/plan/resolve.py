"""Turns the job's sections, which say what the user wrote, into the settings of `solver` and `rigs`."""

import math
from dataclasses import replace
from typing import Any

import rigs
from farm.job.collision import CollisionSection
from farm.job.controls import OFF
from farm.job.controls.constraints import Follow, Pin
from farm.job.controls.handling import PassThrough
from farm.job.fabric import FabricSection, presets
from farm.job.garments import GarmentSection
from farm.job.grooms import CardsSection, GroomSection
from farm.job.keyframes import Curve
from farm.job.output import LAYER, OutputSection
from farm.job.sim_settings import ChecksSection, SimSettings, SolverSection
from farm.job.where import Where
from rigs.character.collision_body.settings import CollisionBodySettings, CustomRegion
from solver import BodySettings, ClothSettings, Fabric

# A card stands for a layer of hair, which the others shelter from the air. A groom's own `fabric` changes this.
CARD = FabricSection(density=0.5, stretch=2000, shear=600, bend=5e-4, drag=0.15, bend_damping=0.02)

# Where a preset has been calibrated anew, digests go on reading its first values, since the user changed nothing.
DIGESTED_PRESETS = {"cotton": {"bend": 1.2e-5}, "wool": {"bend": 1.2e-5}}


def cloth_settings_of(solver: SolverSection) -> ClothSettings:
    """The values may still be keyframed."""
    return ClothSettings(**{name: value for name, value in solver if name not in ("body", "ignore", "threads")})


def body_settings_of(solver: SolverSection) -> BodySettings:
    return BodySettings(**solver.body.model_dump())


def fabric_of(section: FabricSection) -> Fabric:
    """`shrink` is left out: it changes the garment's size, and not its fabric."""
    values = presets()[section.preset] | section.values()
    return Fabric(**{name: value for name, value in values.items() if name != "shrink"})


def digested_fabric_of(section: FabricSection) -> Fabric:
    first = DIGESTED_PRESETS.get(section.preset, {})
    return replace(fabric_of(section), **{name: first[name] for name in first.keys() - section.values().keys()})


def playback_of(settings: SimSettings) -> rigs.Playback:
    frames, others = settings.clip.frames, settings.clip.model_dump(exclude={"frames"})
    first = frames.first if frames and "first" in frames.model_fields_set else None
    return rigs.Playback(
        first=first, last=frames.last if frames else None, joints=tuple(settings.joints.items()), **others
    )


def collision_of(section: CollisionSection) -> CollisionBodySettings:
    regions = []
    for name, tag in section.regions.items():
        sphere = (tag.sphere.centre, tag.sphere.radius) if tag.sphere else None
        regions.append(CustomRegion(name, tag.group, sphere, (tag.box.min, tag.box.max) if tag.box else None))
    return CollisionBodySettings(tuple(regions), section.cull, section.fuse, section.subdivide)


def limits_of(checks: ChecksSection) -> dict[str, float | Curve]:
    """The limits that the section sets, with infinity for `off`."""

    def number(limit: Any) -> Any:
        if isinstance(limit, Curve):
            return math.inf if set(limit.values) == {OFF} else replace(limit, values=tuple(map(number, limit.values)))
        return math.inf if limit == OFF else limit

    return {kind: number(limit) for kind, limit in checks if limit is not None}


def cards_as_cloth(groom: GroomSection, name: str) -> GarmentSection:
    """Each card is pinned at its root. They were modelled through one another, and stay free to cross."""
    own = {key: getattr(groom, key) for key in ("units", "up", "parts", "move", "checks")}
    style = Follow(type="follow", where=Where(map="style")).model_copy(update={"strength": groom.hold})  # may be keyed
    constraints = Pin(type="pin", where=Where(map="roots")), style, PassThrough(cloth=Where(garment=(name,)))
    fabric = CARD.changed(groom.fabric)
    return GarmentSection.model_construct(mesh=groom.file, constraints=constraints, fabric=fabric, **own)


def simulated_part_of(groom: GroomSection) -> GroomSection:
    """Without the keys that only act on the solver's result, so that changing them needs no new sim."""
    shapes = {name: each for name, each in groom.shapes.items() if each.apply == "target"}
    cards = CardsSection.model_construct(mesh=groom.file) if groom.file and not groom.curves else None
    made = dict.fromkeys(("children", "tubes", "bones", "instances"))
    return groom.model_copy(update={**made, "cards": cards, "shapes": shapes, "checks": ChecksSection()})


def crowd_output_of(output: OutputSection) -> OutputSection:
    """A crowd's stage needs every mesh in USD, and in one space."""
    caches = tuple(sorted({*output.caches, "usd"} - {LAYER}))
    return output.model_copy(update={"caches": caches, "body": True, "units": "m", "up": "y"})


def cache_space_of(output: OutputSection, mesh: rigs.Space, body: rigs.Space) -> rigs.Space:
    units, up = {"body": body.units, "mesh": mesh.units}, {"body": body.up, "mesh": mesh.up}
    return rigs.Space(units.get(output.units, output.units), up.get(output.up, output.up))
