"""Clothes that are part of the skin's own surface, told from it by their hems.

A hem, a cuff or a collar is a step in the surface, and modellers cut the UVs along it. Other UV seams run over smooth
skin or cloth.
"""

from collections.abc import Iterator

import numpy as np

import rigs
from rigs.formats.loading.subsets import uv_shells_of
from rigs.garment.doubled import fold_cosines
from rigs.geometry.weld import weld
from solver.geometry.measures import length
from solver.geometry.topology import components, half_edges, twins

STEP = 0.7  # the cosine between the normals on the two sides of an edge, below which it is a step
HEM = 0.75  # of the seam between two shells: if more of it is a step, it is a hem


def between_hems(mesh: rigs.SourceMesh, polygons: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each set of UV shells that only hems part from the others: their numbers, from 1, and their polygons."""
    if len(shells := uv_shells_of(mesh, polygons)) < 2:
        return
    shell_of = np.full(len(mesh.counts), -1)
    shell_of[np.concatenate(shells)] = np.repeat(np.arange(len(shells)), list(map(len, shells)))
    own = mesh.with_polygons(shell_of >= 0)
    welded = weld(own.points, own.counts, own.corners)
    points, triangles = own.points[welded.vertices], welded.triangles
    shell = shell_of[shell_of >= 0].repeat(own.counts)[welded.corners[:, 0]].repeat(3)
    twin, (tails, heads) = twins(triangles)[0], half_edges(triangles)
    edges = np.flatnonzero((twin >= 0) & (shell < shell[twin]))
    pairs, seam = np.unique(shell[edges] * len(shells) + shell[twin[edges]], return_inverse=True)
    lengths, is_step = length(points[tails[edges]] - points[heads[edges]]), fold_cosines(points, triangles) < STEP
    is_hem = np.bincount(seam, lengths * is_step[edges]) > HEM * np.bincount(seam, lengths)
    ends = np.array(np.divmod(pairs, len(shells)))
    sets = components(len(shells), *ends[:, ~is_hem])
    for each in np.unique(sets[ends[:, sets[ends[0]] != sets[ends[1]]]]):
        yield np.flatnonzero(sets == each) + 1, polygons[sets[shell_of[polygons]] == each]
