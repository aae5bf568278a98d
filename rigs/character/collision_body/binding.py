"""Bind a new surface to the mesh that it was made from, so that it follows any pose of that mesh."""

import numpy as np
from scipy import sparse

from rigs.character.collision_body.mesh import Wrap
from rigs.formats.contents.skeleton import Skin
from rigs.geometry.binding import Feet
from solver.geometry import measures, topology
from solver.geometry.graph import mesh_adjacency

_WEIGHT_JUMP = 0.35  # the share of the skin weights that may change along an edge, before they are diffused
_DIFFUSIONS = 5


def bind(
    surface: tuple[np.ndarray, np.ndarray], points: np.ndarray, triangles: np.ndarray, feet: Feet, skin: Skin | None
) -> tuple[Wrap, sparse.csr_array]:
    """The wrap deformer, and the matrix that gives the surface's skin weights from the mesh's.

    Each vertex rides on its foot. Where a foot is far off, or its neighbours' feet move otherwise, as across the joint
    of two rigid pieces, the motion is filled in by diffusion (Abdrashitov and others 2023).
    """
    (bound, faces), corners = surface, triangles[feet.triangle]
    count, (tails, heads) = len(bound), topology.half_edges(faces)
    at_feet = sparse.csr_array((feet.weights.ravel(), corners.ravel(), 3 * np.arange(count + 1)), (count, len(points)))
    if skin:
        weights = at_feet @ skin.matrix()
        jumps = abs(weights[tails] - weights[heads]).sum(axis=1) > 2 * _WEIGHT_JUMP
    else:
        piece = topology.triangle_components(triangles)[feet.triangle]
        jumps = piece[tails] != piece[heads]
    is_far = measures.length(at_feet @ points - bound) > 0.5 * np.median(measures.length(bound[tails] - bound[heads]))
    is_loose = is_far | (np.bincount(tails[jumps], minlength=count) > 0)

    mixing = identity = sparse.eye_array(count, format="csr")
    ring = mesh_adjacency(faces, count) + identity
    step = sparse.diags_array(is_loose / ring.sum(axis=1)) @ ring + sparse.diags_array(1.0 - is_loose)
    for _ in range(_DIFFUSIONS):
        mixing = step @ mixing
    return Wrap.between(bound, points, corners, feet.weights, mixing.tocsr()), (mixing @ at_feet).tocsr()
