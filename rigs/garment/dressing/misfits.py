"""Garments that no fitting can put on: those far too small, and those that a part of the body goes through."""

from typing import NamedTuple

import numpy as np

from rigs.garment.dressing.outfit import WornMesh
from solver.geometry.measures import dot, length, vertex_areas

DEEP = 4.0  # gaps, which is more than half the thickness of a hand
MOST_BURIED, MOST_TORN = 1 / 3, 0.01  # of a garment's area
OPPOSITE = -0.5  # the cosine between two ways out of the body that are on either side of a limb
TORN = 2.0  # times an edge's length before the fitting


class Misfit(NamedTuple):
    garment: int
    vertices: np.ndarray  # where it is wrong
    share: float  # of its area, in those


def buried(worn: WornMesh) -> Misfit | None:
    """The first garment of which a large part is deep in the body."""
    deep = (worn.depths(worn.points)[: len(worn.points)] > DEEP * worn.gap) & ~worn.is_fixed
    return _first_over(worn, deep, MOST_BURIED)


def pierced(worn: WornMesh, fitted: np.ndarray) -> Misfit | None:
    """The first garment that cuts through the middle of a limb, and that the fitting could only tear around it."""
    samples, corners = worn.sampling @ worn.points, worn.samples[0]
    deep = (worn.depths(worn.points) > DEEP * worn.gap) & worn.can_move(corners)
    ways_out = worn.skin.under(samples[deep]).away[:, None], worn.skin.under(worn.points).away[corners[deep]]
    is_cut = np.isin(worn.garment, worn.garment[corners[deep][dot(*ways_out) < OPPOSITE]])
    before, after = (length(np.subtract(*each[worn.edges.T])) for each in (worn.points, fitted))
    torn = np.isin(np.arange(len(fitted)), worn.edges[after > np.maximum(TORN * before, DEEP * worn.gap)])
    return _first_over(worn, is_cut & (torn | worn.inside(fitted, DEEP)), MOST_TORN)


def _first_over(worn: WornMesh, is_wrong: np.ndarray, most: float) -> Misfit | None:
    areas = vertex_areas(worn.points, worn.triangles)
    shares = np.bincount(worn.garment, areas * is_wrong) / np.bincount(worn.garment, areas)
    for garment in np.flatnonzero(shares > most).tolist():
        return Misfit(garment, np.flatnonzero(is_wrong & (worn.garment == garment)), float(shares[garment]))
    return None
