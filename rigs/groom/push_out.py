"""Keeps what guides drive, such as children and cards, out of the body and on its guides' side of the cloth.

Each frame is done by itself, so the result does not depend on which frames are cached. Points at a root, or on a part
of a guide that was styled under the scalp, may stay there.
"""

import numpy as np

from rigs.groom.groom import Groom
from solver.collision.hole_caps import leave_out
from solver.collision.ray_cast import RayCaster
from solver.collision.surface import Surface
from solver.cues import Pair
from solver.geometry.measures import area_vectors, dot, interpolated, length, unit
from solver.hair.depenetration import from_the_root
from solver.hair.guides import GuideCoordinates

GAP = 0.002  # m, on a person: the most that a point is lifted beyond a surface
LOOK_AHEAD = 2.0  # times its distance from its guide, within which cloth lifts a point, so that it does so by degrees
SLIDES = 2
ROOTED = 0.25  # of a segment from a root, within which a point may lie under the scalp


class PushOut:
    def __init__(self, groom: Groom, body: Pair, cloth: Pair | None, ignored: np.ndarray) -> None:
        """Each mesh is its rest points and its triangles. Hair passes through the body's `ignored` vertices."""
        self._closing, self._triangles = leave_out(len(body[0]), body[1], ignored)
        self._skin, self._gap = Surface(self._closing @ body[0], self._triangles), GAP * groom.body.scale
        self._cloth, own = RayCaster(*cloth) if cloth else None, groom.body
        inside = Surface(own.points, own.triangles).contains(own.points, groom.guides.reshape(-1, 3))
        self._is_buried = from_the_root(inside.reshape(groom.guides.shape[:2])).ravel()

    def applied(
        self, points: np.ndarray, places: GuideCoordinates, guides: np.ndarray, body: np.ndarray, cloth: np.ndarray
    ) -> np.ndarray:
        """The points, which ride at these places on the guides. Where hair is pinched, the skin wins."""
        points, skin = points.copy(), self._closing @ body
        if self._cloth:
            self._off_the_cloth(self._cloth, points, places.on(guides), cloth)
        inside = self._skin.contains(skin, points) & ~self._is_buried[places.rows + (places.shares > ROOTED)]
        triangles, weights = self._skin.closest(skin, points[inside])
        feet = interpolated(weights, skin[self._triangles[triangles]])
        ways = feet - points[inside] + unit(area_vectors(skin, self._triangles[triangles])) * self._gap / 20
        points[inside] = feet + unit(ways) * np.minimum(length(ways), self._gap)[:, None]
        return points

    def _off_the_cloth(self, caster: RayCaster, points: np.ndarray, on_guides: np.ndarray, cloth: np.ndarray) -> None:
        """A point that its guide cannot see is lifted off the face in the way. In a fold, it is then drawn in."""
        rows, starts, ways = np.arange(len(points)), on_guides, points - on_guides
        for slides_left in range(SLIDES, -1, -1):
            ahead = LOOK_AHEAD if slides_left == SLIDES else 1
            shares, normals = caster.cast(cloth, starts, starts + ahead * ways)
            if not (met := np.isfinite(shares)).any():
                return
            rows, starts, ways, shares, normals = rows[met], starts[met], ways[met], ahead * shares[met], normals[met]
            if slides_left:
                normals = normals * -np.sign(dot(normals, ways))[:, None]
                falls = -dot(normals, ways)
                gaps = np.minimum(self._gap, falls * shares * (1 - 1 / LOOK_AHEAD))
                ways = ways + normals * np.maximum(gaps + falls * (1 - shares), 0)[:, None]
            else:
                ways = ways * np.maximum(shares - self._gap / length(ways), shares / 2)[:, None]
            points[rows] = starts + ways
