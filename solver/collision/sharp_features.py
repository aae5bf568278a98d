"""What could come through between the cloth's vertices: a collider's tips, and its ridges in short segments."""

from typing import NamedTuple

import numpy as np

from solver.collision.collider import ColliderPose
from solver.collision.surface import Surface
from solver.geometry import measures
from solver.geometry.measures import area_vectors, length
from solver.geometry.simd_normals import fast_vertex_normals
from solver.geometry.spatial_order import spatial_order
from solver.geometry.topology import side_pairs, sides
from solver.kernels.jit import kernel, zeros
from solver.kernels.simd import layout, packed
from solver.kernels.simd.geometry import lerp, unit
from solver.kernels.simd.memory import gather, view

RISE = (
    0.001  # m: an edge is a ridge if it could rise this far through a cloth triangle whose corners touch the collider
)
SEGMENT, MOST_SEGMENTS = 0.03, 50_000  # m, unless a collider's ridges would then have more
SAME_PLACE = 0.002  # m: a rounded edge is many ridges side by side, of which one is enough
THICK, THIN = 0.006, 0.001  # m that cloth can be behind a feature, and be taken to have let it through

# A feature runs between the fractions `tail` and `head` of the edge from vertex a to vertex b. At a tip they are equal.
# `depth` is `THICK` where the collider is that thick, and 0 in a spare lane. Its ends follow, at the step's start (0)
# and end (1).
FEATURES = layout(
    a="ints", b="ints", tail="floats", head="floats", depth="floats",
    tail0="vecs", tail1="vecs", head0="vecs", head1="vecs", normal="vecs",
)  # fmt: skip


class Ridge(NamedTuple):
    """An edge is a ridge if it stands `rise` metres above a `chord` whose ends touch the collider on each side."""

    chord: float
    rise: float


def sharp_features(rest: np.ndarray, triangles: np.ndarray, least: Ridge) -> np.ndarray:
    """A table of `FEATURES`."""
    ridges = _ridges(rest, triangles, least)
    if not len(ridges):
        return zeros(0, FEATURES)
    tips, lengths = np.unique(ridges), length(rest[ridges[:, 0]] - rest[ridges[:, 1]])
    counts = np.ceil(lengths / max(SEGMENT, lengths.sum() / MOST_SEGMENTS)).astype(int) * (lengths > SAME_PLACE)
    ridge = np.repeat(np.arange(len(ridges)), counts)
    number = np.arange(len(ridge)) - (np.cumsum(counts) - counts)[ridge]
    a, b = np.vstack([ridges[ridge], np.column_stack([tips, tips])]).T
    tail, head = (np.concatenate([(number + end) / counts[ridge], np.zeros(len(tips))]) for end in (0, 1))

    def middles(values: np.ndarray) -> np.ndarray:
        return values[a] + (values[b] - values[a]) * (tail + head)[:, None] / 2

    points, normals = middles(rest), measures.unit(middles(fast_vertex_normals(rest, triangles)))
    cells = np.column_stack([(points - points.min(axis=0)) // SAME_PLACE, a == b]).astype(int)
    kept = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_index=True)[1]
    kept = kept[spatial_order(points[kept])]
    depth = np.where(Surface(rest, triangles).contains(rest, (points - THICK * normals)[kept]), THICK, THIN)
    return packed(FEATURES, blank=("depth",), a=a[kept], b=b[kept], tail=tail[kept], head=head[kept], depth=depth)


def _ridges(points: np.ndarray, triangles: np.ndarray, least: Ridge) -> np.ndarray:
    """A chord cuts under a curve by its square over eight times the radius, which is an edge's width over its angle."""
    first, second = side_pairs(triangles).T
    edges, areas = sides(triangles)[first], area_vectors(points, triangles)
    along, left, right = points[edges[:, 1]] - points[edges[:, 0]], areas[first // 3], areas[second // 3]
    angles = np.arctan2((np.cross(left, right) * measures.unit(along)).sum(axis=1), (left * right).sum(axis=1))
    widths = np.minimum((length(left) + length(right)) / (length(along) + 1e-12), least.chord / 2)
    return edges[least.chord**2 * angles > 8 * least.rise * (widths + 1e-6)]


@kernel
def place_features(table: np.ndarray, start: ColliderPose, end: ColliderPose) -> None:
    for pack in range(len(table)):
        features = view(table, pack)
        a, b = gather(start.points, features.a), gather(start.points, features.b)
        features.tail0, features.head0 = lerp(a, b, features.tail), lerp(a, b, features.head)
        a, b = gather(end.points, features.a), gather(end.points, features.b)
        features.tail1, features.head1 = lerp(a, b, features.tail), lerp(a, b, features.head)
        a, b = gather(end.normals, features.a), gather(end.normals, features.b)
        features.normal = unit(lerp(a, b, (features.tail + features.head) * 0.5))
