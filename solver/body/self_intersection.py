"""The self-intersection query: where a pose of the skin crosses itself, and the contacts that keep it apart."""

import numpy as np

from solver.body.contacts import CONTACT, INSIDE, OUTSIDE, WantedGaps, find_contacts, no_nearest
from solver.body.overlaps import mark_overlaps
from solver.body.surface import BodySurface
from solver.collision.crossings import CROSSING, find_crossings
from solver.collision.overlapping_triangles import MOST_PAIRS_EACH, OverlappingTriangles
from solver.collision.triangle_bvh import TriangleBvh
from solver.geometry.measures import translated
from solver.geometry.simd_normals import fill_normals
from solver.kernels.growable_buffer import GrowableBuffer
from solver.kernels.jit import kernel, single, zeros
from solver.kernels.simd import as_vectors
from solver.kernels.simd.geometry import lerp
from solver.kernels.simd.memory import floats_at, put

FOLDED = -0.4  # triangles that share a vertex are tested only if the cosine between their normals is under this
ALIKE = 1.4  # the distance between unit normals, about a right angle, under which skin faces the same way
ALIKE_BETWEEN = 0.8  # the same between frames, where no later search makes up for a miss
TIMES = 12  # at which the skin is tested on its way from one frame to the next, evenly up to that frame


class SelfIntersectionQuery:
    """`detect` updates the posed surface, its BVH and `crossings`. `contacts` then builds on those."""

    def __init__(self, surface: BodySurface, exempt: np.ndarray) -> None:
        self._surface, self._exempt = surface, exempt
        self._bvh, self._posed = surface.bvh, surface.posed
        self._vertices = vertices = len(exempt)
        self._overlapping = OverlappingTriangles(self._bvh)
        self._found = GrowableBuffer(CROSSING, limit=MOST_PAIRS_EACH * len(self._bvh.triangles))
        self._nearest, self._contacts = no_nearest(vertices), zeros(2 * vertices, CONTACT)
        self._between, self._any_crossing = zeros(self._posed.points.shape), zeros(1, CROSSING)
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
        first, last = (as_vectors(translated(pose, -pose[0])) for pose in (start, end))
        pairs, worst = self._overlapping.find(first, last, alike=ALIKE_BETWEEN), None
        crossed = _crossed_times(self._bvh, (first, last), pairs, self._between, self._any_crossing)
        for time in (step / TIMES for step in range(1, TIMES + 1) if crossed >> step & 1):
            found = self._crossings_among(pairs, first + (last - first) * single(time))
            if len(found) > (len(worst[1]) if worst else 0):
                worst = time, found["front"]
        return worst

    def contacts(self, gap: float, widening: np.ndarray, displacement: np.ndarray) -> np.ndarray:
        """The contacts, valid until the next call. `widening` is in gaps, and `displacement` is from the animation."""
        wanted = WantedGaps(single(gap), widening, displacement, self._exempt)
        self._posed.touching[:], count = False, 0
        for side in (OUTSIDE, INSIDE):
            count += find_contacts(self._surface, side, wanted, self._nearest, self._contacts[count:])
        return self._contacts[:count]

    def _crossings_among(self, pairs: np.ndarray, points: np.ndarray) -> np.ndarray:
        found = self._found.fill(find_crossings, self._bvh, points, pairs)
        if not len(found):
            return found
        return found[~(self._exempt[found["front"]] & self._exempt[self._bvh.triangles[found["pierced"], 0]])]


@kernel
def _crossed_times(
    bvh: TriangleBvh, ends: tuple[np.ndarray, np.ndarray], pairs: np.ndarray, points: np.ndarray, crossing: np.ndarray
) -> int:
    """As bits, the steps between two poses after which any of these pairs cross. The last two arrays are scratch."""
    crossed = 0
    for step in range(1, TIMES + 1):
        for two in range(len(points) // 2):
            put(points, two, lerp(floats_at(ends[0], two), floats_at(ends[1], two), single(step / TIMES)))
        crossed |= (find_crossings(bvh, points, pairs, crossing) > 0) << step
    return crossed
