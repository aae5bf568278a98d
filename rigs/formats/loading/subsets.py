"""Names for less than an object.

`Body@Red` is its faces of one material, `Body#2` its second connected piece, and `Body~2+5` two of its UV shells.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rigs.formats.contents.mesh import SourceMesh
from rigs.geometry.weld import Welded, weld
from solver.geometry.topology import components, half_edges, neighbouring_corners


def with_subsets(mesh: SourceMesh, names: Sequence[str]) -> SourceMesh:
    """The mesh with a group for each of the names that has such a form."""
    found = {name: _subset(mesh, name) for name in names if name not in mesh.groups and name not in mesh.materials}
    return replace(mesh, groups={**mesh.groups, **{name: each for name, each in found.items() if len(each)}})


def pieces_of(mesh: SourceMesh, polygons: np.ndarray) -> list[np.ndarray]:
    """The polygons of each connected piece, in the order in which the file first has them."""
    own, welded = _welded(mesh, polygons)
    piece_of_vertex = np.append(components(len(welded.vertices), *half_edges(welded.triangles)), -1)
    return _split(np.sort(polygons), piece_of_vertex[welded.numbers[own.corners[np.cumsum(own.counts) - 1]]])


def uv_shells_of(mesh: SourceMesh, polygons: np.ndarray) -> list[np.ndarray]:
    """The polygons of each UV shell, in the order in which the file first has them. A mesh with no UVs has none."""
    own, welded = _welded(mesh, polygons)
    if own.uvs is None:
        return []
    places, node = np.unique(np.c_[welded.numbers[own.corners], own.uvs.round(5)], axis=0, return_inverse=True)
    node = node.ravel()
    shell_of_node = components(len(places), node, node[neighbouring_corners(own.counts)[0]])
    return _split(np.sort(polygons), shell_of_node[node[np.cumsum(own.counts) - 1]])


def _welded(mesh: SourceMesh, polygons: np.ndarray) -> tuple[SourceMesh, Welded]:
    own = mesh.with_polygons(np.isin(np.arange(len(mesh.counts)), polygons))
    return own, weld(own.points / max(np.ptp(own.used_points, axis=0).max(), 1e-30), own.counts, own.corners)


def _split(polygons: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return sorted(np.split(polygons[order], np.flatnonzero(np.diff(labels[order])) + 1), key=lambda each: each[0])


def _subset(mesh: SourceMesh, name: str) -> np.ndarray:
    """The polygons that a name stands for, which may be none."""
    if (whole := mesh.groups.get(name, mesh.materials.get(name))) is not None:
        return whole
    none = np.empty(0, int)
    if (match := re.fullmatch(r"(.+)#(\d{1,9})", name)) and len(faces := _subset(mesh, match[1])):
        return dict(enumerate(pieces_of(mesh, faces), 1)).get(int(match[2]), none)
    if (match := re.fullmatch(r"(.+)~(\d{1,9}(?:\+\d{1,9})*)", name)) and len(faces := _subset(mesh, match[1])):
        shells, numbers = dict(enumerate(uv_shells_of(mesh, faces), 1)), set(map(int, match[2].split("+")))
        return np.sort(np.concatenate([shells[each] for each in numbers])) if numbers <= shells.keys() else none
    group, _, material = name.rpartition("@")
    return np.intersect1d(mesh.groups.get(group, none), mesh.materials.get(material, none))
