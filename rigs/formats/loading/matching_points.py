"""Find a mesh's vertices in a rigged file by where they are at rest. Exporters split, join and renumber vertices."""

from dataclasses import replace

import numpy as np

from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.recording import PointCache
from rigs.formats.contents.space import Space
from rigs.formats.loading.meshes import rows_of
from solver.geometry.measures import length

_SAME_PLACE = 1e-4  # of the mesh's size


def matched_at_rest(
    cache: PointCache, rest: SourceMesh, source: SourceMesh, by_order: np.ndarray | slice | None
) -> PointCache:
    """The cache in the order of `source`, if the rows `by_order` are not its vertices and others are."""
    from scipy.spatial import KDTree  # slow to import

    space, used = Space(cache.units or "m", cache.up or "y"), np.unique(source.corners)
    points, tolerance = space.to_world(rest.points), _SAME_PLACE * np.ptp(source.used_points, axis=0).max()
    if by_order is not None and length(points[by_order] - source.points)[used].max() <= tolerance:
        return cache
    is_shared = KDTree(source.used_points).query(points, distance_upper_bound=tolerance)[0] < np.inf
    objects = dict(rest.objects) or {"": len(points)}
    shares = {name: is_shared[rows_of(objects, [name])].sum() / max(count, 1) for name, count in objects.items()}
    for least in (0.9, 0):  # its own objects first, since it may touch others
        if len(rows := np.flatnonzero(rows_of(objects, [name for name in objects if shares[name] > least]))):
            distances, nearest = KDTree(points[rows]).query(source.points)
            if distances[used].max() <= tolerance:
                return _with_rows(cache, rows[nearest], space)
    return cache


def _with_rows(cache: PointCache, rows: np.ndarray, space: Space) -> PointCache:
    return replace(cache, objects={"": len(rows)}, at=lambda frame: cache.at(frame)[rows], **vars(space))
