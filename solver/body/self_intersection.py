"""The self-intersection query: where a pose of the skin crosses itself, and the contacts that keep it apart."""

import numpy as np

from solver.body.contacts import CONTACT, INSIDE, MARGIN, OUTSIDE, WIDEST, find_nearest, no_nearest, write_contacts
from solver.body.overlaps import mark_overlaps
from solver.body.surface import BodySurface
from solver.collision.crossings import CROSSING, find_crossings
from solver.collision.overlapping_triangles import MOST_PAIRS_EACH, OverlappingTriangles
from solver.geometry.simd_normals import fill_normals
from solver.kernels.growable_buffer import GrowableBuffer
from solver.kernels.jit import single, zeros
from solver.kernels.simd import as_vectors

FOLDED = -0.4  # triangles that share a vertex are tested only if the cosine between their normals is under this
ALIKE = 1.4  # the distance between unit normals, about a right angle, under which skin faces the same way
TIMES = [step / 12 for step in range(1, 13)]  # of the way from one frame to the next, at which the skin is tested


class SelfIntersectionQuery:
    """`detect` updates the posed surface, its BVH and `crossings`. `contacts` then builds on those."""

    def __init__(self, surface: BodySurface, exempt: np.ndarray) -> None:
        self._surface, self._exempt = surface, exempt
        self._bvh, self._posed = surface.bvh, surface.posed
        self._vertices = vertices = len(exempt)
        self._overlapping = OverlappingTriangles(self._bvh)
        self._found = GrowableBuffer(CROSSING, limit=MOST_PAIRS_EACH * len(self._bvh.triangles))
        self._nearest, self._contacts = no_nearest(vertices), zeros(2 * vertices, CONTACT)
        self._seen, self._stack = zeros(vertices, bool), zeros(vertices, np.int32)

    def pose(self, points: np.ndarray) -> None:
        self._posed.points[: self._vertices] = points
        fill_normals(self._posed.points, self._bvh.triangles, self._posed.normals)

    def detect(self, points: np.ndarray, *, thorough: bool) -> bool:
        """Whether the skin crosses itself with its vertices at these points.

        Unless it is `thorough`, it misses skin that crosses while it faces the same way, which bounds no overlap.
        """
        self.pose(points)
        now = self._posed.points
        pairs = self._overlapping.find(now, now, adjacent=FOLDED, alike=0 if thorough else ALIKE)
        self.crossings = self._crossings_among(pairs, now)
        mark_overlaps(self._surface, self.crossings, self._seen, self._stack)
        return len(self.crossings) > 0

    def worst_between(self, start: np.ndarray, end: np.ndarray) -> tuple[float, np.ndarray] | None:
        """Where the skin crosses itself most on its straight way between two poses: how far along, and the vertices."""
        first, last = (as_vectors(pose - pose[::64].mean(axis=0)) for pose in (start, end))
        pairs, motion = self._overlapping.find(first, last), last - first
        found = [self._crossings_among(pairs, first + motion * single(time))["front"] for time in TIMES]
        worst = int(np.argmax([*map(len, found)]))
        return (TIMES[worst], found[worst]) if len(found[worst]) else None

    def contacts(self, gap: float, widening: np.ndarray, squeezed: np.ndarray) -> np.ndarray:
        """The contacts, valid until the next call. `widening` adds to the gap; `squeezed` skin also collides inside."""
        surface, posed, nearest = self._surface, self._posed, self._nearest
        gaps = np.column_stack([np.full(self._vertices, gap, np.float32), single(gap) * widening])
        reach = np.minimum(gaps[:, 0] + gaps[:, 1], single(WIDEST * gap)) + single(MARGIN)
        posed.touching[:], count = False, 0
        for side, wanted in ((OUTSIDE, ~self._exempt), (INSIDE, squeezed)):
            if wanted.any():
                nearest.wanted[:] = wanted
                find_nearest(surface, side, reach, nearest)
                count += write_contacts(surface, side, nearest, gaps, self._contacts[count:])
        return self._contacts[:count]

    def _crossings_among(self, pairs: np.ndarray, points: np.ndarray) -> np.ndarray:
        found = self._found.fill(find_crossings, self._bvh, points, pairs)
        if not len(found):
            return found
        return found[~(self._exempt[found["front"]] & self._exempt[self._bvh.triangles[found["pierced"], 0]])]
