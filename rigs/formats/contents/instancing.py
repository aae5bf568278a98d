"""Instances of a mesh, and the limits that stop a small file from expanding into too many."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rigs.formats.contents.look import Look
from rigs.formats.contents.mesh import SourceMesh
from rigs.limits import check_limit


class MeshSize(NamedTuple):
    origin: Hashable  # the same for all instances of data that the file stores once
    vertices: int
    corners: int
    copies: int = 1


def check_sizes(path: Path, meshes: Iterable[MeshSize]) -> None:
    """Refuse a file that is over the limits. Call it before any of the meshes is built."""
    seen: set[Hashable] = set()
    instances = vertices = corners = repeated = 0
    for count, mesh in enumerate(meshes, 1):
        vertices, corners = vertices + mesh.copies * mesh.vertices, corners + mesh.copies * mesh.corners
        repeated += (mesh.copies - (mesh.origin not in seen)) * (mesh.vertices + mesh.corners)
        instances += mesh.copies
        seen.add(mesh.origin)
        check_limit(path, "meshes", count)
        check_limit(path, "instances", instances)
        check_limit(path, "vertices", vertices)
        check_limit(path, "corners of polygons", corners)
        check_limit(path, "vertices and corners in copies of meshes", repeated)


def instance_points(points: np.ndarray, transforms: np.ndarray) -> np.ndarray:
    """The points under each of the (k, 4, 4) transforms, copy after copy."""
    return (points @ transforms[:, :3, :3].mT + transforms[:, None, :3, 3]).reshape(-1, 3)


def instance_mesh(mesh: SourceMesh, transforms: np.ndarray) -> SourceMesh:
    """A copy for each of the (k, 4, 4) transforms. Widths take the geometric mean of a transform's scales."""
    count, scales = len(transforms), np.cbrt(np.abs(np.linalg.det(transforms[:, :3, :3])))
    widths = None if mesh.widths is None else np.outer(scales, mesh.widths).ravel()
    if count == 1:
        return replace(mesh, points=instance_points(mesh.points, transforms), widths=widths)
    values = sum(each.size for arrays in (mesh.maps, mesh.groups) for each in arrays.values())
    check_limit(mesh.path, "values in maps or skin weights", count * values)
    rows = np.tile(np.arange(len(mesh.points)), count)

    def renumbered(numbers: np.ndarray, step: int) -> np.ndarray:
        return (step * np.arange(count)[:, None] + numbers).ravel()

    def of_all_copies(sets: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: renumbered(polygons, len(mesh.counts)) for name, polygons in sets.items()}

    def repeated(look: Look) -> Look:
        objects = tuple(replace(each, vertices=count * each.vertices) for each in look.objects)
        polygons, corners = (np.tile(np.arange(len(each)), count) for each in (mesh.counts, mesh.corners))
        return replace(look.taken(polygons, corners), objects=objects)

    return replace(
        mesh,
        points=instance_points(mesh.points, transforms),
        counts=np.tile(mesh.counts, count),
        corners=renumbered(mesh.corners, len(mesh.points)),
        uvs=None if mesh.uvs is None else np.tile(mesh.uvs, (count, 1)),
        skin=mesh.skin and mesh.skin.select(rows),
        groups=of_all_copies(mesh.groups),
        materials=of_all_copies(mesh.materials),
        maps={name: values[rows] for name, values in mesh.maps.items()},
        widths=widths,
        look=mesh.look_after(repeated),
    )


class PatchInstances(NamedTuple):
    """The instances of one simulated patch of grass, in metres with Y up."""

    places: np.ndarray
    turns: np.ndarray  # quaternions
    leads: np.ndarray  # the frames by which each is ahead of the sim
