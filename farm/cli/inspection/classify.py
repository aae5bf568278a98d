"""Guess whether a mesh is a body, and which parts of a dressed character's file are its garments and its hair."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rigs
from farm.cli.inspection.outfit import as_one_outfit
from farm.cli.inspection.parts import Part, PartMeasurer, separate_parts, short_name
from farm.cli.inspection.roles import Guess, guess_object
from farm.cli.inspection.subsets import has_skin, hemmed_within, subsets_within
from rigs.character.collision_body.left_out import without_held, without_outlines
from rigs.character.collision_body.regions import regions_from_shape, regions_from_skin
from rigs.character.humanoid.matching import match_skin
from rigs.character.humanoid.roles import REGIONS
from rigs.formats.loading.units import body_space
from rigs.geometry.weld import weld
from solver.geometry.measures import area_vectors, cone_volumes, length
from solver.geometry.topology import twins

OPEN = 0.004  # the share of its edges that are borders, from which a mesh is taken for cloth
THINNEST = 0.015  # a closed mesh's mean thickness over its size, below which it is thick cloth; a person has 0.04
MAX_OBJECTS = 200  # a file with more is a set, and is not searched for garments
# In heights of the character, of what is left for the body: a head and two hands have more.
MIN_SKIN_AREA, MIN_SKIN_SPAN = 0.05, 0.4
_EXTREMITIES = {"head", "left_hand", "right_hand", "left_foot", "right_foot"}


class DressedParts(NamedTuple):
    """Parts of one file, by names that `parts` accepts. With no garments or hair, it is not a dressed character."""

    body: tuple[str, ...] = ()  # a garment that lacks skin is here too, to stand in for it
    garments: tuple[tuple[str, ...], ...] = ()  # the cloth of each, and then its trim
    hair: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    is_doubtful: bool = False  # all that it wears was found within the body's objects, and no name says it is cloth

    @property
    def is_dressed(self) -> bool:
        return bool(self.garments or self.hair)

    @property
    def worn(self) -> list[str]:
        return [part for garment in self.garments for part in garment]


def is_a_body(mesh: rigs.SourceMesh) -> bool:
    """A mesh is a body if it is a nearly closed solid, or is skinned or shaped as a whole person."""
    if mesh.skin:
        skin, humanoid, _ = match_skin(mesh.path, mesh.skin, mesh.points, ())
        # A joint that the matching added, such as a wrist where fingers hang from a forearm, moves no vertex.
        added = {
            role for role, at in humanoid.joints.items() if skin.skeleton.names[at] not in mesh.skin.skeleton.names
        }
        if not humanoid.missing and set(np.array(REGIONS)[regions_from_skin(skin, humanoid)]) | added >= _EXTREMITIES:
            return True
    welded = weld(points := mesh.points / max(np.ptp(mesh.points, axis=0).max(), 1e-9), mesh.counts, mesh.corners)
    if len(welded.triangles) and np.mean(twins(welded.triangles)[1] == 1) < OPEN:
        own = points[welded.vertices], welded.triangles
        if 2 * abs(cone_volumes(*own).sum()) > THINNEST * length(area_vectors(*own)).sum():
            return True
    try:
        space = body_space(mesh.path, mesh.used_points, None, None, mesh.stated)[0]
    except rigs.InputError:
        return False
    return bool(
        len(welded.triangles)
        and regions_from_shape(space.to_world(mesh.points[welded.vertices]), welded.triangles).any()
    )


def dressed_parts(whole: rigs.SourceMesh) -> DressedParts:
    """Held props and outline shells are in none of the lists, as a body leaves them out."""
    if len(whole.groups) > MAX_OBJECTS:
        return DressedParts()
    try:
        mesh, humanoid = whole.in_space(body_space(whole.path, whole.used_points, None, None, whole.stated)[0]), None
    except rigs.InputError:
        return DressedParts()
    if mesh.skin:
        skin, humanoid, _ = match_skin(mesh.path, mesh.skin, mesh.points, ())
        mesh = without_held(replace(mesh, skin=skin), humanoid)
    if not 0 < len(objects := separate_parts(mesh := without_outlines(mesh))) <= MAX_OBJECTS:
        return DressedParts()
    measurer, in_file = PartMeasurer(mesh, objects.values(), humanoid), {**whole.materials, **whole.groups}
    may_split = is_a_body(whole)  # or an outfit's inner piece would be taken for its wearer
    guesses, subsets, searched = dict[Part, Guess](), dict[Part, Guess](), list[str]()
    for name, polygons in objects.items():
        if measurer.area_of(polygons):
            part = measurer.part(short_name(name, mesh), name.rsplit("/", 1)[-1], polygons)
            guesses[part] = guess_object(part, has_skin=has_skin(mesh, polygons))
            # Pieces are numbered in the file, so an object that has lost its outline is not searched.
            if may_split and guesses[part].may_hold_cloth and len(polygons) == len(in_file[name]):
                subsets.update(subsets_within(mesh, measurer, name, polygons))
                searched.append(name)
    if not any(guess.role == "garment" for guess in (guesses | subsets).values()):
        subsets.update(each for name in searched for each in hemmed_within(mesh, measurer, name, objects[name]))
    guesses = as_one_outfit(guesses | subsets)
    kept = [part for part, guess in guesses.items() if guess.role == "body" and part not in subsets]
    heights = np.concatenate([[0.5], *(part.samples[:, 1] for part in kept)])
    if sum(part.area for part in kept) < MIN_SKIN_AREA or np.ptp(heights) < MIN_SKIN_SPAN:  # an outfit alone
        return DressedParts()
    return _listed(mesh.path, {part.name: guess for part, guess in guesses.items()}, {part.name for part in kept})


def _listed(path: Path, guesses: dict[str, Guess], kept: set[str]) -> DressedParts:
    """`kept` are the objects of the body."""
    garments = tuple(
        (name, *(trim for trim, other in guesses.items() if other.carrier == name))
        for name, each in guesses.items()
        if each.role == "garment"
    )
    hair = tuple(name for name, each in guesses.items() if each.role == "hair")
    body = tuple(name for name, each in guesses.items() if name in kept or each.lacks_skin)
    warnings = tuple(f"{path}: {name!r} {each.reason}" for name, each in guesses.items() if each.reason)
    if not (garments or hair):
        return DressedParts(warnings=warnings)
    return DressedParts(body, garments, hair, warnings, not hair and guesses[garments[0][0]].doubt > 0)
