"""Names for less than an object: `Body@Red` is its faces of one material, and `Body#2` its second connected piece."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rigs.formats.contents.mesh import SourceMesh
from rigs.geometry.weld import weld
from solver.geometry.topology import components, half_edges


def with_subsets(mesh: SourceMesh, names: Sequence[str]) -> SourceMesh:
    """The mesh with a group for each of the names that has such a form."""
    found = {name: _subset(mesh, name) for name in names if name not in mesh.groups and name not in mesh.materials}
    return replace(mesh, groups={**mesh.groups, **{name: each for name, each in found.items() if len(each)}})


def pieces_of(mesh: SourceMesh, polygons: np.ndarray) -> list[np.ndarray]:
    """The polygons of each connected piece, in the order in which the file first has them."""
    polygons = np.sort(polygons)
    own = mesh.with_polygons(np.isin(np.arange(len(mesh.counts)), polygons))
    welded = weld(own.points / max(np.ptp(own.used_points, axis=0).max(), 1e-30), own.counts, own.corners)
    piece_of_vertex = np.append(components(len(welded.vertices), *half_edges(welded.triangles)), -1)
    labels = piece_of_vertex[welded.numbers[own.corners[np.cumsum(own.counts) - 1]]]
    order = np.argsort(labels, kind="stable")
    return sorted(np.split(polygons[order], np.flatnonzero(np.diff(labels[order])) + 1), key=lambda each: each[0])


def _subset(mesh: SourceMesh, name: str) -> np.ndarray:
    """The polygons that a name stands for, which may be none."""
    if (whole := mesh.groups.get(name, mesh.materials.get(name))) is not None:
        return whole
    none = np.empty(0, int)
    if (match := re.fullmatch(r"(.+)#(\d{1,9})", name)) and len(faces := _subset(mesh, match[1])):
        return dict(enumerate(pieces_of(mesh, faces), 1)).get(int(match[2]), none)
    group, _, material = name.rpartition("@")
    return np.intersect1d(mesh.groups.get(group, none), mesh.materials.get(material, none))
