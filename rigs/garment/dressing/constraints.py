"""The separations that an outfit must keep: from the skin, between its garments, and within each."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
from scipy.spatial import KDTree

from rigs.garment.dressing.outfit import WornMesh
from rigs.garment.dressing.overlap import OverlapQuery
from rigs.garment.dressing.separations import Separations, joined
from solver.cues import passing
from solver.geometry.measures import dot, length, unit

# These lengths are in gaps.
FACE_GAP = 0.6  # from the skin to the middle of an edge or a triangle
LAYER_GAP, OWN_GAP = 1.5, 0.75  # between two garments, and between two parts of one
FACING_DEPTH = 3.0  # cloth that is further behind cloth that faces it is on the far side of something
DEFLATION = 1.0  # in one round
NEAR = 3.0  # a separation with more room to spare is dropped

NEIGHBOURS = 12  # vertices that are tested against each triangle of their own garment
OVERHANG = 0.15  # of a triangle, by which a vertex may be beside it and still be kept from it
STALE = 0.25  # of a sample's height, or of a gap: after such a move, its closest point on the skin is found again


class SeparationSearch:
    def __init__(self, worn: WornMesh, overlaps: OverlapQuery, order: np.ndarray) -> None:
        """Where two garments are stacked, the vertex of greater `order` belongs outside."""
        self._worn, self._overlaps, self._order = worn, overlaps, order
        self._clearance = worn.gap * np.where(np.arange(worn.sampling.shape[0]) < len(worn.points), 1, FACE_GAP)
        self._searched = worn.sampling @ worn.points
        self._over = worn.skin.under(self._searched)
        self._points, self._margins = worn.points, np.zeros(len(worn.triangles))
        self._neighbours = np.zeros((len(worn.triangles), min(NEIGHBOURS, len(worn.points))), int)

    def find(self, points: np.ndarray, tangled: np.ndarray) -> Separations:
        """`tangled` vertices may be on the wrong side of their own garment, so they are not kept there."""
        from_skin, worn = self._from_skin(points), self._worn
        from_cloth = joined([*self._between_garments(points), self._within(points, tangled)])
        may_cross = passing(worn.through_cloth, from_cloth.vertices[:, :1], from_cloth.vertices[:, 1:])
        found = joined([from_skin, from_cloth.where(~may_cross)])
        return found.where((found.shortfall > -NEAR * worn.gap) & worn.can_move(found.vertices))

    def deflating(self, vertices: np.ndarray) -> Separations:
        """These vertices are drawn in along their normals, as far as the skin lets them, in the pose of `find`."""
        room = np.minimum(self._over.height[vertices] - self._worn.gap, DEFLATION * self._worn.gap)
        corners, weights = self._worn.samples
        return Separations(corners[vertices], weights[vertices], -self._overlaps.normals[vertices], room)

    def _from_skin(self, points: np.ndarray) -> Separations:
        worn, over = self._worn, self._over
        samples = worn.sampling @ points
        stale = length(samples - self._searched) > STALE * np.maximum(worn.gap, over.height)
        self._searched[stale] = samples[stale]
        for column, fresh in zip(over, worn.skin.under(samples[stale]), strict=True):
            column[stale] = fresh
        height = over.height + dot(samples - self._searched, over.away)
        return Separations(*worn.samples, over.away, self._clearance - height).where(
            ~worn.may_enter(worn.samples[0], over.vertex)
        )

    def _between_garments(self, points: np.ndarray) -> Iterator[Separations]:
        gap = self._worn.gap
        self._overlaps.pose(points, self._over.foot)
        for pair in permutations(self._overlaps.garments, 2):
            found = self._overlaps.between(*pair)
            side = np.where(found.is_stacked & np.less(*self._order[found.vertices[:, :2].T]), -1, 1)
            shortfall = LAYER_GAP * gap - side * found.height
            separations = Separations(found.vertices, found.weights, side[:, None] * found.normal, shortfall)
            yield separations.where(found.is_stacked | (found.is_facing & (found.height > -FACING_DEPTH * gap)))

    def _neighbours_on(self, points: np.ndarray) -> np.ndarray:
        """The vertices nearest to each triangle, of its own garment.

        They are kept until any vertex may have come halfway to the triangle from beyond the furthest of them.
        """
        self._margins -= 2 * length(points - self._points).max()
        self._points, stale = points, self._margins <= 0
        apart = np.column_stack([points, self._worn.garment * np.ptp(points)])
        centres = apart.take(self._worn.triangles[stale].T, axis=0).mean(axis=0)
        distances, self._neighbours[stale] = KDTree(apart).query(centres, self._neighbours.shape[1])
        self._margins[stale] = distances[:, -1] / 2
        return self._neighbours

    def _within(self, points: np.ndarray, tangled: np.ndarray) -> Separations:
        """Each vertex keeps to the side of its own garment's triangles that it is on."""
        worn, corners = self._worn, points.take(self._worn.triangles, axis=0)
        nearest = self._neighbours_on(points)
        twice_area = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normal, opposite = unit(twice_area), np.roll(corners, -2, axis=1) - np.roll(corners, -1, axis=1)
        gradients = np.cross(normal[:, None], opposite) / np.maximum(length(twice_area), 1e-18)[:, None, None]
        offsets = points.take(nearest, axis=0) - corners.mean(axis=1, keepdims=True)
        weights, height = 1 / 3 + offsets @ gradients.mT, (offsets @ normal[:, :, None])[..., 0]
        is_over = np.all([(weights[..., k] > -OVERHANG) & (nearest != worn.triangles[:, k, None]) for k in range(3)], 0)
        triangle, which = np.nonzero(is_over & (length(normal) > 0)[:, None])
        vertices, height = (
            np.column_stack([nearest[triangle, which], worn.triangles[triangle]]),
            height[triangle, which],
        )
        weights = np.column_stack([np.ones(len(height)), -weights[triangle, which]])
        longest = length(opposite).max(axis=1)[triangle]
        shortfall = np.minimum(OWN_GAP * worn.gap, longest / 4) - np.abs(height)
        found = Separations(vertices, weights, np.sign(height)[:, None] * normal[triangle], shortfall)
        return found.where(~(tangled[vertices[:, 0]] & tangled[vertices[:, 1:]].any(axis=1)))
