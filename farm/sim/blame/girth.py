"""How far it is round a garment, at a region of the body."""

import numpy as np

import rigs
from farm.checks.subject import Subject
from solver.geometry.measures import length
from solver.geometry.topology import vertex_components

TRUNK = ("pelvis", "belly", "chest", "neck", "head", "body")


def girth_of(garment: Subject, body: rigs.Body, region: str) -> float | None:
    """In m, at rest, through the middle of the cloth over that region. Round a limb, it is of one sleeve or leg."""
    under = body.vertex_regions[garment.nearest_skin]
    if not len(cloth := garment.points[under == region]):
        return None
    skin, axis = body.points[body.vertex_regions == region], np.array([0.0, 1, 0])
    if region not in TRUNK:
        axis = np.linalg.svd(skin - skin.mean(axis=0), full_matrices=False)[2][0]
    heights = (garment.points - cloth.mean(axis=0)) @ axis
    is_cut = (is_above := heights[garment.triangles] > 0) != np.roll(is_above, -1, axis=1)
    if not len(triangles := garment.triangles[is_cut.any(axis=1)]):
        return None
    tails, heads = (each[is_cut].reshape(-1, 2) for each in (garment.triangles, np.roll(garment.triangles, -1, axis=1)))
    shares = (heights[tails] / (heights[tails] - heights[heads]))[..., None]
    ends = (1 - shares) * garment.points[tails] + shares * garment.points[heads]
    contours = vertex_components(triangles)[triangles[:, 0]]
    own = np.bincount(contours, under[triangles[:, 0]] == region).argmax()
    return float(length(ends[:, 0] - ends[:, 1])[contours == own].sum())
