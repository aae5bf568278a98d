"""Where a modeller has doubled a garment's cloth: a lining, a hem turned under, a collar folded down, a pocket.

Only one layer of such cloth is simulated. Distances are in `edge`, the edge length of the sim mesh.
"""

import numpy as np
from scipy.spatial import KDTree

from rigs.geometry.binding import closest_feet
from solver import Surface
from solver.geometry.measures import area_vectors, dot, length, mean_by, sum_by, unit, vertex_normals
from solver.geometry.topology import components, half_edges, triangle_components, twins

THICKEST = 2.5  # edges between the two skins of a thick cloth
BACK_TO_BACK = 0.8  # the least cosine between the normal of one skin and the reversed normal of the other
THICK_SHARE = 0.7  # of a piece's area, which has a second skin behind it if the piece is thick
SAMPLES = 300  # faces of a piece, which say whether it may be thick
UNLINED = 0.5  # of a patch of a thick piece: if more is far from the outer skin, it is single cloth and no rim
FLAP_REACH = 1.5  # edges from a flap to the cloth that it is folded onto
TRIM_REACH = 1.0  # edges from trim to its cloth
TRIM_SHARE = 0.15  # of the garment's area: the largest piece that may be trim
BURIED = 0.35  # edges under the skin, from which a face is hidden in the body
LEAST_CAPS = 0.015  # of a garment's area: less is only a collar that is sunk into the neck
OPEN_SEAM = 0.5  # of the length of a cap's seam: the most that its ends are apart
CUT_OFF = 0.1  # of a piece's area: less than this, that only a cap joined to it, goes with the cap


def fold_cosines(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """For each half-edge, the cosine between the normals on its two sides; 1 on a border."""
    twin, normals = twins(triangles)[0], unit(area_vectors(points, triangles))
    return np.where(twin < 0, 1, dot(normals.repeat(3, axis=0), normals[twin // 3]))


def facing_out(points: np.ndarray, triangles: np.ndarray, skin: np.ndarray, skin_triangles: np.ndarray) -> np.ndarray:
    """The cosine between each triangle's normal and that of the skin near it."""
    near = KDTree(skin).query(points[triangles].mean(axis=1), range(1, min(len(skin), 6) + 1))[1]
    return dot(unit(area_vectors(points, triangles)), unit(vertex_normals(skin, skin_triangles)[near].sum(axis=1)))


def middle_of_thick(
    points: np.ndarray, triangles: np.ndarray, facing: np.ndarray, edge: float
) -> tuple[np.ndarray, np.ndarray]:
    """The points with each outer skin moved halfway to its lining, and a mask of the linings' and rims' triangles."""
    vectors, centres = area_vectors(points, triangles), points[triangles].mean(axis=1)
    areas, normals, piece = length(vectors), unit(vectors), triangle_components(triangles)
    # A search that finds no second skin is slow, so each piece is tried on a sample first.
    whole = np.bincount(piece, areas)
    chances = np.minimum(SAMPLES * areas / np.maximum(whole[piece], 1e-30), 1)
    is_sampled = np.random.default_rng(0).random(len(piece)) < chances
    has_skin = _skin_behind(points, triangles, piece, is_sampled, edge)[2]
    may_be_thick = np.bincount(piece, areas * has_skin / np.maximum(chances, 1e-30)) > THICK_SHARE / 2 * whole
    behind, across, is_skin = _skin_behind(points, triangles, piece, may_be_thick[piece], edge)
    is_thick = (np.bincount(piece, areas * is_skin) > THICK_SHARE * whole)[piece]
    if not is_thick.any():
        return points, is_thick
    thickness = _weighted_medians(length(across), areas * is_skin, piece)
    is_skin &= length(across) < 3 * thickness + 0.1 * edge
    is_smooth = fold_cosines(points, triangles) > 0.3
    skin = _patches(triangles, is_skin, is_smooth)
    score = np.bincount(skin, areas * facing, len(skin)) / np.maximum(np.bincount(skin, areas, len(skin)), 1e-30)
    is_outer = is_thick & is_skin & ((score[skin] > score[skin[behind]]) | (skin == skin[behind]) & (facing > 0))
    if not is_outer.any():
        return points, is_outer
    # Cloth that has no lining, such as a lined jacket's sleeves, faces out and reaches further than a rim does.
    outer = closest_feet(points, triangles[is_outer], centres)
    is_far = (facing > 0.5) & (length(outer.of(points, triangles[is_outer]) - centres) > THICKEST * edge)
    single = _patches(triangles, is_thick & ~is_skin, is_smooth)
    is_unlined = ~is_skin & (np.bincount(single, areas * is_far) > UNLINED * np.bincount(single, areas))[single]
    is_inner = is_thick & ~is_outer & ~is_unlined
    rest = _patches(triangles, is_inner)  # the lining with its rim, and flaws in the outer skin
    is_dropped = is_inner & (np.bincount(rest, areas)[rest] > 0.05 * whole[piece])
    depths = mean_by(triangles[is_outer].ravel(), dot(across, normals)[is_outer].repeat(3)[:, None], len(points))
    return points + depths / 2 * vertex_normals(points, triangles[~is_dropped]), is_dropped


def flaps(points: np.ndarray, triangles: np.ndarray, facing: np.ndarray, edge: float) -> np.ndarray:
    """A mask of the triangles between a border and a fold, which lie back to front against the rest of their piece."""
    vectors, piece = area_vectors(points, triangles), triangle_components(triangles)
    areas, centres = length(vectors), points[triangles].mean(axis=1)
    facing = facing * np.where(np.bincount(piece, areas * facing) < 0, -1, 1)[piece]
    if not (is_back := facing < -0.2).any() or not (is_front := facing > 0.2).any():
        return np.zeros(len(triangles), bool)
    under = closest_feet(points, triangles[is_front], centres[is_back])
    is_against = np.zeros(len(triangles), bool)
    is_against[is_back] = (length(under.of(points, triangles[is_front]) - centres[is_back]) < FLAP_REACH * edge) & (
        dot(unit(vectors[is_back]), unit(vectors[is_front][under.triangle])) < -0.3
    )
    patch, on_border = _patches(triangles, is_back), (twins(triangles)[1] == 1).reshape(-1, 3).any(axis=1)
    is_flap = np.bincount(patch, areas * is_against) > 0.6 * np.bincount(patch, areas)
    return (is_flap & (np.bincount(patch, on_border) > 0))[patch]


def caps(
    points: np.ndarray, triangles: np.ndarray, skin: np.ndarray, skin_triangles: np.ndarray, edge: float
) -> np.ndarray:
    """A mask of the faces that close a hem, a cuff or a neck, through the body."""
    depths = Surface(skin, skin_triangles).depths(skin, points[triangles].mean(axis=1))[0]
    areas, is_buried = length(area_vectors(points, triangles)), depths > BURIED * edge
    is_across = np.abs(facing_out(points, triangles, skin, skin_triangles)) < 0.6
    patch = _patches(triangles, is_across | is_buried)
    total, buried, across = (np.bincount(patch, areas * mask) for mask in (1, is_buried, is_across))
    is_cap = ((buried > 0.15 * total) & (across > 0.5 * total))[patch] & _is_ringed(points, triangles, patch)
    if areas[is_cap].sum() < LEAST_CAPS * areas.sum():
        return np.zeros(len(triangles), bool)
    piece, rest = triangle_components(triangles), _patches(triangles, ~is_cap)
    return is_cap | (np.bincount(rest, areas)[rest] < CUT_OFF * np.bincount(piece, areas)[piece])


def trim(points: np.ndarray, triangles: np.ndarray, edge: float) -> np.ndarray:
    """A mask of the triangles of small pieces that lie against larger ones, or that are too small to simulate."""
    areas, piece = length(area_vectors(points, triangles)), triangle_components(triangles)
    sizes = np.bincount(piece, areas)[piece]
    is_small = (sizes < TRIM_SHARE * areas.sum()) & (sizes < sizes.max() / 2)
    if not is_small.any():
        return is_small
    centres, cloth = points[triangles[is_small]].mean(axis=1), triangles[~is_small]
    is_near = np.zeros(len(triangles), bool)
    is_near[is_small] = length(closest_feet(points, cloth, centres).of(points, cloth) - centres) < TRIM_REACH * edge
    return is_small & ((np.bincount(piece, areas * is_near)[piece] > 0.7 * sizes) | (sizes < 4 * edge**2))


def _skin_behind(
    points: np.ndarray, triangles: np.ndarray, piece: np.ndarray, mask: np.ndarray, edge: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each masked triangle: the triangle behind it, the vector to that, and whether it is a second skin."""
    behind, across = np.arange(len(triangles)), np.zeros((len(triangles), 3))
    normals, corners = unit(area_vectors(points, triangles)), points[triangles].reshape(-1, 3)
    if mask.any():
        # With normals as further coordinates, the closest place to a face turned over is on the skin behind it.
        weight, apart = 2 * THICKEST * edge, np.arange(len(corners)).reshape(-1, 3)
        lifted, centres = np.hstack([corners, weight * normals.repeat(3, axis=0)]), corners[apart[mask]].mean(axis=1)
        reach = np.hypot(THICKEST * edge, weight * np.sqrt(2 - 2 * BACK_TO_BACK))
        feet = closest_feet(lifted, apart, np.hstack([centres, -weight * normals[mask]]), reach)
        behind[mask], across[mask] = feet.triangle, feet.of(corners, apart) - centres
    is_skin = (length(across) < THICKEST * edge) & (dot(normals, normals[behind]) < -BACK_TO_BACK)
    return behind, across, is_skin & (piece == piece[behind])


def _is_ringed(points: np.ndarray, triangles: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """For each triangle, whether its patch is joined to other cloth all round. A cape's top is joined on one side."""
    twin, own, (tails, heads) = twins(triangles)[0], patch.repeat(3), half_edges(triangles)
    seam = (points[heads] - points[tails]) * ((twin >= 0) & (own != own[twin]))[:, None]
    return (length(sum_by(own, seam, len(patch))) <= OPEN_SEAM * np.bincount(own, length(seam), len(patch)))[patch]


def _patches(triangles: np.ndarray, mask: np.ndarray, may_cross: np.ndarray | bool = True) -> np.ndarray:
    """A label for each connected patch of the masked triangles. Each of the others has a label of its own."""
    twin = twins(triangles)[0]
    links = np.flatnonzero((twin >= 0) & mask.repeat(3) & mask[twin // 3] & may_cross)
    return components(len(triangles), links // 3, twin[links] // 3)


def _weighted_medians(values: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each value, the weighted median of those that have its label."""
    order, totals = np.lexsort([values, labels]), np.bincount(labels, weights)
    middles = np.searchsorted(np.cumsum(weights[order]), np.cumsum(totals) - totals / 2)
    return values[order[np.minimum(middles, len(order) - 1)]][labels]
