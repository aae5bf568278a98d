"""Orthographic pictures of meshes, with no GPU: a depth buffer, and shading at the vertices."""

from typing import NamedTuple

import numpy as np

from solver.kernel import indices, inline, kernel, single, zeros
from solver.mesh import vertex_normals
from solver.simd import Vec, as_vectors, dot, put, vec, vec_at

LINING = 0.62  # the brightness of a back face


class Camera(NamedTuple):
    centre: np.ndarray
    axes: np.ndarray  # rows: to the right, up, and toward the viewer
    metres: float  # from the picture's top to its bottom


class Layer:
    """A mesh to draw in any pose. `colours` are sRGB from 0 to 255, for each vertex or for all."""

    def __init__(self, triangles: np.ndarray, vertices: int, colours: np.ndarray) -> None:
        self.triangles = indices(triangles)
        self.colours = as_vectors(np.broadcast_to(colours, (vertices, 3)))
        self._normals, self._front, self._back = zeros((3, *self.colours.shape))

    def draw(self, points: np.ndarray, camera: Camera, image: np.ndarray, depth: np.ndarray) -> None:
        """Into a (height, width, 4) uint8 image, where it is nearer than the float32 `depth`."""
        height, width = depth.shape
        to_screen = single(camera.axes * [[1], [-1], [1]] * height / camera.metres)
        screen = as_vectors((points - single(camera.centre)) @ to_screen.T + single([width / 2, height / 2, 0]))
        vertex_normals(screen, self.triangles, self._normals)
        _light(self._normals, self.colours, self._front, self._back)
        _fill(screen, self.triangles, self._front, self._back, image, depth)


@inline
def _brightness(normal: Vec) -> float:
    """A key light that rakes from the upper left brings out folds; a fill from the right keeps them out of black."""
    key, fill = dot(normal, vec(-0.58, -0.5, 0.64)), dot(normal, vec(0.7, 0.1, 0.7))
    return single(0.3) + single(0.66) * max(key, single(0)) + single(0.2) * max(fill, single(0))


@kernel
def _light(normals: np.ndarray, colours: np.ndarray, front: np.ndarray, back: np.ndarray) -> None:
    """The screen's y runs down, which turns the normals round."""
    for vertex in range(len(normals)):
        normal, colour = vec_at(normals, vertex), vec_at(colours, vertex)
        put(front, vertex, colour * _brightness(-normal))
        put(back, vertex, colour * (LINING * _brightness(normal)))


@kernel
def _fill(
    screen: np.ndarray, triangles: np.ndarray, front: np.ndarray, back: np.ndarray, image: np.ndarray, depth: np.ndarray
) -> None:
    right, bottom = single(depth.shape[1] - 1), single(depth.shape[0] - 1)
    for triangle in range(len(triangles)):
        i, j, k = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        a, b, c = vec_at(screen, i), vec_at(screen, j), vec_at(screen, k)
        area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)
        x0, x1 = np.ceil(max(min(a.x, b.x, c.x), single(0))), min(max(a.x, b.x, c.x), right)
        y0, y1 = np.ceil(max(min(a.y, b.y, c.y), single(0))), min(max(a.y, b.y, c.y), bottom)
        if not (x0 <= x1 and y0 <= y1 and abs(area) > 1e-9):
            continue
        shades = front if area < 0 else back
        first, second, third, scale = vec_at(shades, i), vec_at(shades, j), vec_at(shades, k), single(1) / area
        for row in range(int(y0), int(y1) + 1):
            for column in range(int(x0), int(x1) + 1):
                x, y = single(column), single(row)
                u = ((b.x - x) * (c.y - y) - (b.y - y) * (c.x - x)) * scale
                v = ((c.x - x) * (a.y - y) - (c.y - y) * (a.x - x)) * scale
                w = single(1) - u - v
                z = u * a.z + v * b.z + w * c.z
                if min(u, v, w) > -1e-4 and z > depth[row, column]:
                    colour, depth[row, column] = first * u + second * v + third * w, z
                    image[row, column, 0] = min(colour.x, 255)
                    image[row, column, 1] = min(colour.y, 255)
                    image[row, column, 2] = min(colour.z, 255)
