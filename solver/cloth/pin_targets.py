"""Where pins draw their vertices: to places that follow the skin, as far as the cloth between them reaches.

Skin stretches far more than cloth does, and two pins side by side may be over an arm and a back. Such pins slide over
the skin towards each other, or they would tear the cloth that hangs from them.
"""

import numpy as np

from solver.collision.surface_binding import SkinBinding
from solver.geometry import measures
from solver.kernels.jit import indices, kernel, single
from solver.kernels.simd import as_vectors
from solver.kernels.simd.geometry import dot, length, unit
from solver.kernels.simd.memory import add_to, vec_at

MOST_STRETCH = 1.06  # of an edge between two pins
TOLERANCE = 0.02  # of its length, by which it may be longer still
CLEARANCE = 0.005  # m: a pin that slides comes no nearer to its skin than this, or than it was
MOST_SWEEPS = 100


class PinTargets:
    def __init__(
        self, rest: np.ndarray, pinned: np.ndarray, edges: np.ndarray, body: tuple[np.ndarray, np.ndarray]
    ) -> None:
        """`pinned` and `edges` are rows of `rest`, and `body` is the skin's points at rest and its triangles."""
        self._binding, pin = SkinBinding(rest[pinned], *body), np.full(len(rest), -1)
        pin[pinned] = np.arange(len(pinned))
        edges = edges[(pin[edges] >= 0).all(axis=1)]
        self._edges = indices(pin[edges])
        self._longest = (MOST_STRETCH * measures.length(rest[edges[:, 0]] - rest[edges[:, 1]])).astype(np.float32)

    def follow(self, body_points: np.ndarray) -> np.ndarray:
        places, feet = self._binding.places_and_feet(body_points)
        bound, feet = (as_vectors(each - places[0]) for each in (places, feet))
        slid = as_vectors(places - places[0])
        _slide(self._edges, self._longest, bound, feet, slid)
        return places + (slid - bound)[: len(places), :3]


@kernel
def _slide(edges: np.ndarray, longest: np.ndarray, bound: np.ndarray, feet: np.ndarray, slid: np.ndarray) -> None:
    """Gauss-Seidel on the edges that are too long. Each pin stays over the plane of the skin that it is bound to."""
    for _ in range(MOST_SWEEPS):
        is_met = True
        for edge in range(len(edges)):
            span = vec_at(slid, edges[edge, 1]) - vec_at(slid, edges[edge, 0])
            if not length(span) > longest[edge]:
                continue
            is_met &= length(span) < longest[edge] * (1 + TOLERANCE)
            half = span * (single(0.5) - single(0.5) * longest[edge] / length(span))
            for end in range(2):
                pin = edges[edge, end]
                add_to(slid, pin, half * single(1 - 2 * end))
                offset = vec_at(bound, pin) - vec_at(feet, pin)
                height = dot(vec_at(slid, pin) - vec_at(feet, pin), unit(offset))
                add_to(slid, pin, unit(offset) * max(min(length(offset), single(CLEARANCE)) - height, single(0)))
        if is_met:
            break
