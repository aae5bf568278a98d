"""Find garments within an object of a character's file: its loose pieces, and the patches of its materials."""

from collections.abc import Iterator

import numpy as np

import rigs
from farm.cli.inspection.parts import Part, PartMeasurer
from farm.cli.inspection.roles import MIN_AREA, Guess, guess_subset, is_skin_material
from rigs.formats.loading.meshes import matching
from rigs.formats.loading.subsets import pieces_of


def has_skin(mesh: rigs.SourceMesh, polygons: np.ndarray) -> bool:
    """Whether any of the polygons has a material that is named as skin."""
    return any(is_skin_material(name) and np.isin(faces, polygons).any() for name, faces in mesh.materials.items())


def garments_within(
    mesh: rigs.SourceMesh, measurer: PartMeasurer, name: str, polygons: np.ndarray
) -> Iterator[tuple[Part, Guess]]:
    """`name` is the file's for the polygons. No two of the garments share a polygon."""
    is_taken, is_beside_skin = np.zeros(len(mesh.counts), bool), has_skin(mesh, polygons)
    for whole, faces in {name: polygons, **_by_material(mesh, name, polygons)}.items():
        if measurer.area_of(faces) < MIN_AREA:
            continue
        for number, own in enumerate(pieces := pieces_of(mesh, faces), 1):
            if (
                len(own) == len(polygons)
                or measurer.area_of(own) < MIN_AREA
                or is_taken[own].any()
                or has_skin(mesh, own)
            ):
                continue
            is_patch = whole != name
            labels = "" if is_patch else name.rsplit("/", 1)[-1]
            part = measurer.part(f"{whole}#{number}" if pieces[1:] else whole, labels, own)
            if guess := guess_subset(part, is_patch=is_patch, is_beside_skin=is_beside_skin):
                is_taken[own] = True
                yield part, guess


def _by_material(mesh: rigs.SourceMesh, name: str, polygons: np.ndarray) -> dict[str, np.ndarray]:
    """An object's polygons of each of its several materials, by the shortest name that `parts` accepts."""
    found = {}
    for material, faces in mesh.materials.items():
        if 0 < len(own := np.intersect1d(faces, polygons)) < len(polygons):
            is_only_here = len(own) == len(faces) and not matching(material, mesh.groups)
            found[material if is_only_here else f"{name}@{material}"] = own
    return found
