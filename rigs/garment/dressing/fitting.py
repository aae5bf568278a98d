"""Fitting an outfit together: small smooth moves, until no cloth is in the body, out of order or crossed."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian

from rigs.garment.dressing.constraints import SeparationSearch
from rigs.garment.dressing.order import defies_order, ranks_of
from rigs.garment.dressing.outfit import WornMesh
from rigs.garment.dressing.overlap import OverlapQuery
from rigs.garment.dressing.relaxing import relaxed
from rigs.garment.dressing.separations import Separations, joined, smoothest_move
from solver.geometry.graph import mesh_adjacency
from solver.geometry.measures import length, mean_by

# These lengths are in gaps.
SHALLOW = 0.75  # an outfit with nothing deeper in the body, and no other fault, is left as it is
LONGEST_MOVE = 1.0  # that a separation asks for in one round; longer moves take cloth through itself
TOLERANCE = 0.5  # by which a separation may fall short
SPREAD = 10.0  # over which a move fades

UNMET = 0.002  # of the separations: in a crease there is not room for all
YIELDING = 0.3  # the stiffness of the garments under the outermost, which has 1
PATIENCE = 6  # rounds that a crossing lasts before it is smoothed
SMOOTHING_STEPS, MOST_RINGS, MOST_ROUNDS = 2, 3, 80


def is_clean(worn: WornMesh) -> bool:
    return not (np.any(worn.crossed(worn.points)) or worn.inside(worn.points, SHALLOW).any() or defies_order(worn))


def fitted(worn: WornMesh, heartbeat: Callable[[], None]) -> np.ndarray:
    """The outfit's points with every separation met; or, failing that, those of the round with the fewest faults.

    Separations alone do not undo a pleat through itself, or a sleeve through the side of an armhole. So where a
    crossing lasts, the cloth is smoothed, and the garments under the outermost are deflated. What is left then is
    simulated.
    """
    overlaps, links = OverlapQuery(worn), mesh_adjacency(worn.triangles, len(worn.points)).astype(float)
    order = worn.order * len(overlaps.garments) + ranks_of(worn, overlaps)[worn.garment]
    is_inner = worn.garment != worn.garment[order.argmax()]
    search, stiffness = SeparationSearch(worn, overlaps, order), _stiffness(worn, links, is_inner)
    points, age, best, fewest = worn.points, np.zeros(len(worn.points)), worn.points, np.inf
    for done in range(MOST_ROUNDS):
        heartbeat()
        own, between = worn.crossed(points)
        if done and (faults := (own | between | worn.inside(points, 0)).sum()) <= fewest:
            best, fewest = points, faults
        age = np.where(links @ (own | between) > 0, age + 1, age / 2)
        lasting = _lasting(own | between, age, links) & ~worn.is_fixed
        points = _smoothed(points, lasting, links)
        separations = search.find(points, tangled=links @ own > 0)
        if points is best and not fewest and _are_met(separations, worn.gap):
            break
        separations = joined([separations, search.deflating(np.flatnonzero(lasting & is_inner))])
        asked = separations._replace(shortfall=np.minimum(separations.shortfall, LONGEST_MOVE * worn.gap))
        points = points + smoothest_move(stiffness, asked, ~worn.is_fixed)
    return relaxed(worn, best, order, heartbeat) if np.any(worn.crossed(best)) else best


def _are_met(separations: Separations, gap: float) -> bool:
    return bool((separations.shortfall > TOLERANCE * gap).sum() <= UNMET * len(separations.shortfall))


def _smoothed(points: np.ndarray, mask: np.ndarray, links: sparse.csr_array) -> np.ndarray:
    """A border moves into its cloth, and so draws back from what it crosses."""
    for _ in range(SMOOTHING_STEPS if mask.any() else 0):
        points = np.where(mask[:, None], (points + links @ points / links.sum(axis=1)[:, None]) / 2, points)
    return points


def _lasting(crossed: np.ndarray, age: np.ndarray, links: sparse.csr_array) -> np.ndarray:
    """The vertices around crossings that the separations do not undo, with more rings the longer they have lasted."""
    lasting = crossed & (age > PATIENCE)
    for ring in range(1, MOST_RINGS + 1):
        lasting |= links @ (lasting & (links @ (age > PATIENCE * (ring + 1)) > 0)) > 0
    return lasting


def _stiffness(worn: WornMesh, links: sparse.csr_array, is_inner: np.ndarray) -> sparse.csr_array:
    """A screened Laplacian, under which cloth moves with its neighbours and so keeps its folds."""
    spans = length(np.subtract(*worn.points[worn.edges.T]))
    screening = mean_by(worn.edges.ravel(), spans.repeat(2)[:, None], len(is_inner))[:, 0] / (SPREAD * worn.gap)
    firmness = np.where(is_inner, YIELDING, 1)
    scalar = sparse.diags_array(firmness) @ (laplacian(links) + sparse.diags_array(screening**2))
    return sparse.csr_array(sparse.kron(scalar, sparse.eye_array(3)))
