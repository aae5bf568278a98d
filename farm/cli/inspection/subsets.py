"""Find garments within an object of a character's file: its loose pieces, and patches of a material or between hems."""

from collections.abc import Iterator

import numpy as np

import rigs
from farm.cli.inspection.hems import between_hems
from farm.cli.inspection.parts import Part, PartMeasurer
from farm.cli.inspection.roles import (
    MIN_AREA,
    MIN_TRIM,
    Guess,
    guess_hemmed,
    guess_subset,
    is_skin_material,
    may_be_trim,
)
from rigs.formats.loading.meshes import matching
from rigs.formats.loading.subsets import pieces_of


def has_skin(mesh: rigs.SourceMesh, polygons: np.ndarray) -> bool:
    """Whether any of the polygons has a material that is named as skin."""
    return any(is_skin_material(name) and np.isin(faces, polygons).any() for name, faces in mesh.materials.items())


def subsets_within(
    mesh: rigs.SourceMesh, measurer: PartMeasurer, name: str, polygons: np.ndarray
) -> Iterator[tuple[Part, Guess]]:
    """The garments, and the loose pieces that may be trim. No two share a polygon. `name` is the file's own."""
    is_taken, is_beside_skin = np.zeros(len(mesh.counts), bool), has_skin(mesh, polygons)
    for whole, faces in {name: polygons, **_by_material(mesh, name, polygons)}.items():
        is_patch = whole != name
        labels, least = ("", MIN_AREA) if is_patch else (name.rsplit("/", 1)[-1], MIN_TRIM)
        for number, own in enumerate(pieces := pieces_of(mesh, faces), 1):
            if len(own) == len(polygons) or measurer.area_of(own) < least or is_taken[own].any() or has_skin(mesh, own):
                continue
            part = measurer.part(f"{whole}#{number}" if pieces[1:] else whole, labels, own)
            guess = guess_subset(part, is_patch=is_patch, is_beside_skin=is_beside_skin)
            if guess.role == "garment" or (not is_patch and may_be_trim(part)):
                is_taken[own] = True
                yield part, guess


def hemmed_within(
    mesh: rigs.SourceMesh, measurer: PartMeasurer, name: str, polygons: np.ndarray
) -> Iterator[tuple[Part, Guess]]:
    """The garments that only their hems part from the rest of an object. `name` is the file's own."""
    for shells, own in between_hems(mesh, polygons):
        if measurer.area_of(own) >= MIN_AREA:
            part = measurer.part(f"{name}~{'+'.join(map(str, shells))}", "", own)
            if (guess := guess_hemmed(part)).role == "garment":
                yield part, guess


def _by_material(mesh: rigs.SourceMesh, name: str, polygons: np.ndarray) -> dict[str, np.ndarray]:
    """An object's polygons of each of its several materials, by the shortest name that `parts` accepts."""
    found = {}
    for material, faces in mesh.materials.items():
        if 0 < len(own := np.intersect1d(faces, polygons)) < len(polygons):
            is_only_here = len(own) == len(faces) and not matching(material, mesh.groups)
            found[material if is_only_here else f"{name}@{material}"] = own
    return found
