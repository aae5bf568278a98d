"""The pins that keep a garment from falling, for a job that `init` writes."""

from typing import Any

import numpy as np
from scipy.linalg import null_space

import rigs
from farm.cli.inspection.parts import TRUNK
from rigs.character.humanoid.roles import SIDES
from rigs.garment.even_mesh import sheet_to_remesh
from solver.geometry.measures import length, vertex_areas
from solver.geometry.topology import vertex_components

WAISTBAND = 0.012  # m on a person, that are pinned below the top edge
SHOULDERS = 0.74  # of a body's height, if it has no skeleton to say
SECTORS = 12  # around the body
MOST_DEPTH = 0.25  # of a piece's height: where its top edge is lower than this, that is a side or a hem
SLEEVE = 0.07  # of a body's height: the widest radius of a sleeve at the upper arm
MIN_PIECE = 0.1  # of the garment's area: a smaller piece is pinned whole, unless it is carried as trim


def pins_for(garment: rigs.GarmentMesh, body: rigs.Body) -> list[dict[str, Any]]:
    """Pin the top edge of each piece that does not rest on the shoulders, such as a skirt or a cape.

    A small piece that no cloth carries, such as a wristband, is pinned whole.
    """
    pieces, areas = vertex_components(garment.triangles), vertex_areas(garment.points, garment.triangles)
    pins, is_large = [], np.bincount(pieces, areas) >= MIN_PIECE * areas.sum()
    for piece in np.flatnonzero(is_large):
        points = garment.points[own := np.flatnonzero(pieces == piece)]
        tops, top = _tops_around(points, body), points[:, 1].max()
        if top > _shoulder_height(body) and (np.isfinite(tops).all() or _has_sleeves(points, body)):
            continue
        sag = top - tops[tops > top - MOST_DEPTH * np.ptp(points[:, 1])].min(initial=top)
        depth = float(f"{WAISTBAND * body.scale + sag * (sag > WAISTBAND * body.scale / 2):.2g}")
        if top == garment.points[:, 1].max():
            where: dict[str, Any] = {"top": depth}
        else:
            where = _vertices(garment, own[points[:, 1] >= top - depth])
        pins.append({"type": "pin", "where": where})
    if len(small := np.flatnonzero(~is_large[pieces])):
        sheet = sheet_to_remesh(garment, body, None, carry_trim=True)
        if len(loose := np.intersect1d(small, sheet.triangles) if sheet else small):
            pins.append({"type": "pin", "where": _vertices(garment, loose)})
    return pins


def _vertices(garment: rigs.GarmentMesh, welded: np.ndarray) -> dict[str, Any]:
    return {"vertices": np.flatnonzero(np.isin(garment.sim_index, welded)).tolist()}


def _tops_around(points: np.ndarray, body: rigs.Body) -> np.ndarray:
    """The greatest height of the points in each sector around the trunk, or -inf where there are none."""
    trunk = body.points[np.isin(body.vertex_regions, TRUNK)]
    trunk = trunk if len(trunk) else body.points
    x, _, z = (points - (trunk.min(axis=0) + trunk.max(axis=0)) / 2).T
    tops = np.full(SECTORS, -np.inf)
    np.maximum.at(tops, (np.arctan2(x, z) / (2 * np.pi) % 1 * SECTORS).astype(int) % SECTORS, points[:, 1])
    return tops


def _has_sleeves(points: np.ndarray, body: rigs.Body) -> bool:
    """Whether the points go round both upper arms, which holds up a jacket that is open in front."""
    if not (body.is_person and body.skin and body.humanoid):
        return False
    for shoulder, elbow, _ in (body.skin.skeleton.joints[body.humanoid.limb(side, "arm")] for side in SIDES):
        bone = elbow - shoulder
        along = (points - shoulder) @ bone / (bone @ bone)
        across = (points - shoulder - np.outer(along, bone))[(along > 0.25) & (along < 1)]
        x, y = (across[length(across) < SLEEVE * body.height] @ null_space(bone[None])).T
        angles = np.sort(np.arctan2(y, x))
        if not len(angles) or np.diff(angles, append=angles[0] + 2 * np.pi).max() > np.pi / 2:
            return False
    return True


def _shoulder_height(body: rigs.Body) -> float:
    if body.is_person and body.skin and body.humanoid:
        return float(body.skin.skeleton.joints[body.humanoid.joints["left_upper_arm"], 1])
    return body.points[:, 1].min() + SHOULDERS * body.height if "head" in body.region_names else np.inf
