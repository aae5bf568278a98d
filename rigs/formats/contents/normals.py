"""Normals that follow a deforming mesh, and keep its hard edges and the normals that an artist has edited."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from rigs.formats.contents.distinct_rows import distinct_rows
from rigs.formats.contents.look import AuthoredNormals
from solver.geometry.topology import neighbouring_corners

_SAME_PLACE, _SAME_NORMAL = 1e-6, 1e-3  # of the mesh's size, and of a unit vector
_SMOOTH_COSINE = 0.7  # coincident vertices with no authored normal share one, if theirs are this near to their mean


class Normals(NamedTuple):
    values: np.ndarray
    indices: np.ndarray | None  # of each corner's value; None if there is a value for each vertex


class NormalDeformer:
    """Corners that lie together and have the same authored normal share a normal; `index` gives each corner's.

    An authored normal keeps its direction in a frame that is made of the area-weighted normal of those corners'
    polygons and one of their edges. Where none is authored, the mesh is smooth.
    """

    def __init__(
        self, points: np.ndarray, counts: np.ndarray, corners: np.ndarray, authored: AuthoredNormals | None
    ) -> None:
        polygon, starts = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - counts
        # A polygon's area vector is half the sum of the cross products of the diagonals of a fan of quads.
        fan = np.flatnonzero((within := np.arange(len(corners)) - starts[polygon]) % 2 * (within < counts[polygon] - 1))
        first, last = starts[polygon[fan]], (starts + counts - 1)[polygon[fan]]
        quads = np.array([first, fan, fan + 1, np.minimum(fan + 2, last)])[: counts.max()]
        self._quads = corners[quads]
        quads_at = _incidence(np.arange(len(corners)), polygon) @ _incidence(polygon[fan], np.arange(len(fan)))

        places = distinct_rows(points, _SAME_PLACE * max(np.ptp(points, axis=0).max(), 1e-30))[1]
        given = np.zeros((len(corners), 3)) if authored is None else _unit(authored.normals.T).T
        has_own = given.any(axis=1)
        keys = np.column_stack([places[corners], given / _SAME_NORMAL])
        if not has_own.all() and places.max() + 1 < len(points):
            areas = quads_at @ _areas(points.T, self._quads).T
            own, shared = (_unit((_incidence(at, None) @ areas).T)[:, at] for at in (corners, places[corners]))
            is_apart = ((own * shared).sum(axis=0) < _SMOOTH_COSINE) & ~has_own
            keys[is_apart, 0] = len(points) + corners[is_apart]
        self.index = distinct_rows(keys, 1)[1]
        self._sums = _incidence(self.index, None) @ quads_at
        self._components = None
        if authored and has_own.any():
            after = neighbouring_corners(counts)[0]
            order = np.argsort(np.square(authored.points[after] - authored.points).sum(axis=1), kind="stable")
            lead = np.zeros(self.index.max() + 1, int)  # for each normal, the corner with the longest edge
            lead[self.index[order]] = order
            self._edges = corners[[lead, after[lead]]]
            normals = self._smooth(authored.points.T, quads)
            frames = _frames(normals, (authored.points[after[lead]] - authored.points[lead]).T)
            components = np.array([(axis * given[lead].T).sum(axis=0) for axis in frames], np.float32)
            components[0, ~components.any(axis=0)] = 1
            self._components = components

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(normals, 3) unit vectors."""
        rows = np.ascontiguousarray(points.T)
        rows = (rows - rows[:, :1]).astype(np.float32)
        normals = self._smooth(rows, self._quads)
        if self._components is not None:
            frames = _frames(normals, rows.take(self._edges[1], axis=1) - rows.take(self._edges[0], axis=1))
            normals = _unit(np.einsum("ain,an->in", frames, self._components))
        normals[1] += np.einsum("in,in->n", normals, normals) == 0  # of polygons with no area
        return np.stack([*normals], axis=1)

    def _smooth(self, rows: np.ndarray, quads: np.ndarray) -> np.ndarray:
        return _unit(np.array([self._sums @ each for each in _areas(rows, quads)]))


# Vectors are (3, n) below, which makes numpy several times faster than (n, 3) does.


def _areas(rows: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """A triangle is a quad whose last two corners are one. If all are triangles, `quads` has only three rows."""
    a, b, c, *d = (rows.take(each, axis=1, mode="clip") for each in quads)
    return _cross(np.subtract(c, a, out=a), np.subtract(d[0] if d else c, b, out=b))


def _frames(normals: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    across = _unit(_cross(normals, edges))
    return normals, across, _cross(normals, across)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    product = np.empty(a.shape, a.dtype)
    for row, i, j in zip(product, (1, 2, 0), (2, 0, 1), strict=True):
        np.multiply(a[i], b[j], out=row)
        row -= a[j] * b[i]
    return product


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.einsum("in,in->n", vectors, vectors)), 1e-30)


def _incidence(rows: np.ndarray, columns: np.ndarray | None) -> sparse.csr_array:
    columns = np.arange(len(rows)) if columns is None else columns
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)))
