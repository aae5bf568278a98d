"""Points that ride on a body's skin."""

import numpy as np

from solver.collision.surface import Surface
from solver.kernel import indices
from solver.mesh import area_vectors, directions, normals_at_vertices


class SkinBinding:
    """Ties each point to the closest place on the skin, at a fixed height along the skin's smooth normal."""

    def __init__(self, points: np.ndarray, body_points: np.ndarray, body_triangles: np.ndarray) -> None:
        points, body_points = np.asarray(points, float), np.asarray(body_points, float)
        triangles = np.asarray(body_triangles)
        # A triangle with no area has no plane to tie anything to.
        triangles = triangles[np.abs(area_vectors(body_points, triangles)).max(axis=1) > 1e-12]
        found, self._weights = Surface(body_points, triangles).closest(body_points, points)
        self._corners = triangles[found]
        self._around = indices(triangles[np.isin(triangles, self._corners).any(axis=1)])
        self.nearest: np.ndarray = self._corners[np.arange(len(points)), self._weights.argmax(axis=1)]
        foot, axes = self._frames(body_points)
        self._offsets = np.einsum("pai,pi->pa", axes, points - foot)

    def follow(self, body_points: np.ndarray) -> np.ndarray:
        """Where the points are when the body has this pose."""
        foot, axes = self._frames(np.asarray(body_points, float))
        return foot + np.einsum("pai,pa->pi", axes, self._offsets)

    def _frames(self, body_points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's place on the skin, and three axes there: the normal and two tangents."""
        normals = normals_at_vertices(body_points, self._around)
        corners = body_points[self._corners]
        face = directions(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        smooth = np.einsum("pc,pci->pi", self._weights, normals[self._corners])
        normal = directions(smooth + 1e-3 * face)  # the face decides where the vertices' normals cancel
        tangent = directions(np.cross(normal, corners[:, 1] - corners[:, 0]))
        axes = np.stack([normal, tangent, np.cross(normal, tangent)], axis=1)
        return np.einsum("pc,pci->pi", self._weights, corners), axes
