"""Shortening a coarse garment whose border was modelled sunk into its wearer, as the top of a cape is into the neck.

Pushed out to the closest skin, so much cloth would be crumpled into the crease that it went in by.
"""

import numpy as np

from rigs.garment.dressing.skin import RestSkin
from rigs.geometry.binding import spread_over
from solver.geometry.measures import length
from solver.geometry.topology import border_vertices, components, sides

SUNK = 2.0  # edges under the skin; dressing pushes out a border that is shallower
GRAZING = 1.0  # edges under the skin, up to which the cloth that a border slides back to counts as outside
STEP, STEPS = 0.03, 30  # the share of a side by which it is shortened at a time, and how many times at most


def with_border_drawn_out(points: np.ndarray, triangles: np.ndarray, skin: RestSkin, edge: float) -> np.ndarray:
    """The points, with those of a sunken border slid back along the cloth until their faces are out of the body."""
    pairs, depths = sides(triangles), skin.depths(points)
    tails, heads = np.vstack([pairs, pairs[:, ::-1]]).T
    is_border = np.isin(np.arange(len(points)), border_vertices(triangles))
    is_out = depths <= np.where(is_border, 0, GRAZING * edge)
    exits = np.flatnonzero(is_out[heads])
    exits = exits[np.argsort(-length(points[heads[exits]] - points[tails[exits]]), kind="stable")]
    target = np.arange(len(points))  # each vertex's nearest neighbour outside the body, or itself
    target[tails[exits]] = heads[exits]

    is_inside = is_border & ~is_out & is_out[target]
    if not (is_deep := is_inside & (depths > SUNK * edge)).any():
        return points
    stretch = components(len(points), *pairs[is_inside[pairs].all(axis=1)].T)
    is_sunk = np.isin(stretch, stretch[is_deep])
    slides = is_sunk.copy()
    slides[heads[is_sunk[tails] & is_border[heads]]] = True  # a corner may be outside while its faces are not
    slides[target[is_sunk]] = False

    faces, steps = triangles[slides[triangles].any(axis=1)], STEP * slides[:, None] * (points[target] - points)
    spread, moved = spread_over(points, faces, edge), points.copy()
    for _ in range(STEPS):
        corners = np.unique(faces[spread.triangle[skin.depths(spread.of(moved, faces)) > depths[target[slides]].max()]])
        moved[corners] += steps[corners]
    return moved
