"""How far it is round a garment, at a region of the body."""

import numpy as np

import rigs
from farm.checks.subject import Subject
from solver.geometry.measures import length
from solver.geometry.topology import vertex_components

TRUNK = ("pelvis", "belly", "chest", "neck", "head", "body")
DOWN_THE_LIMB = 0.7  # of the cloth over it, so that the cut is past the crotch or the armpit


def girth_of(garment: Subject, body: rigs.Body, region: str) -> float | None:
    """In m, at rest, through the cloth over that region. None if no ring of cloth goes round it there."""
    under = body.vertex_regions[garment.nearest_skin]
    if not len(cloth := garment.points[under == region]):
        return None
    skin, axis = body.points[body.vertex_regions == region], np.array([0.0, 1, 0])
    if region not in TRUNK:
        axis = np.linalg.svd(skin - skin.mean(axis=0), full_matrices=False)[2][0]
        axis *= np.sign((skin.mean(axis=0) - body.points.mean(axis=0)) @ axis)
    heights = garment.points @ axis - np.quantile(cloth @ axis, 0.5 if region in TRUNK else DOWN_THE_LIMB)
    is_cut = (is_above := heights[garment.triangles] > 0) != np.roll(is_above, -1, axis=1)
    if not len(triangles := garment.triangles[is_cut.any(axis=1)]):
        return None
    tails, heads = (each[is_cut].reshape(-1, 2) for each in (garment.triangles, np.roll(garment.triangles, -1, axis=1)))
    shares = (heights[tails] / (heights[tails] - heights[heads]))[..., None]
    ends = (1 - shares) * garment.points[tails] + shares * garment.points[heads]
    contours = vertex_components(triangles)[triangles[:, 0]]
    is_own = contours == np.bincount(contours, under[triangles[:, 0]] == region).argmax()
    edges = np.sort(np.column_stack([tails[is_own].ravel(), heads[is_own].ravel()]))
    is_closed = (np.unique(edges, axis=0, return_counts=True)[1] == 2).all()
    on_trunk = np.isin(under[triangles[is_own, 0]], TRUNK).mean()
    if not is_closed or (on_trunk > 0.5) != (region in TRUNK):
        return None
    return float(length(ends[is_own, 0] - ends[is_own, 1]).sum())
