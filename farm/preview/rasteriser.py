"""Pictures of meshes and hair, with no GPU: a depth buffer, near-plane clipping, and shading at the vertices.

In view space x runs right, y down and z toward the viewer. On the screen, pixels' centres have whole coordinates, and z
grows toward the viewer. In perspective it is the reciprocal of the distance, which is linear across a triangle.
"""

import math
from typing import NamedTuple

import numpy as np

from solver.geometry.measures import translated
from solver.geometry.simd_normals import fill_normals
from solver.kernels.jit import indices, inline, kernel, single, zeros
from solver.kernels.simd import Vec, as_vectors
from solver.kernels.simd.geometry import cross, dot, lerp, unit
from solver.kernels.simd.lanes import vec
from solver.kernels.simd.memory import put, vec_at

LINING = 0.62  # the brightness of a back face
STRAND_WIDTH, THINNEST = 0.003, 1.0  # the width of a strand: m, and pixels
_OPAQUE = 0xFF000000


class _Projection(NamedTuple):
    scale: float  # pixels to a metre; in perspective, at a distance of 1 m
    x: float  # the pixel on the camera's axis
    y: float
    near: float
    is_perspective: bool


class Camera(NamedTuple):
    centre: np.ndarray
    axes: np.ndarray  # rows: to the right, up, and toward the viewer
    metres: float  # from the picture's top to its bottom; in perspective, at a distance of 1 m
    is_perspective: bool = False
    shift: tuple[float, float] = (0, 0)  # of the picture's middle from the camera's axis, in the same measure
    near: float = -math.inf  # m in front of its centre at which it starts to see; over 0 in perspective

    def in_view(self, points: np.ndarray) -> np.ndarray:
        return as_vectors(translated(points, -self.centre, np.float32) @ single(self.axes * [[1], [-1], [1]]).T)

    def projection(self, height: int, width: int) -> _Projection:
        scale = height / self.metres
        x, y = (width - 1) / 2 - scale * self.shift[0], (height - 1) / 2 + scale * self.shift[1]
        return _Projection(single(scale), single(x), single(y), single(self.near), bool(self.is_perspective))


class MeshLayer:
    """A mesh to draw in any pose. `colours` are sRGB from 0 to 255, for each vertex or for all."""

    def __init__(self, triangles: np.ndarray, vertices: int, colours: np.ndarray) -> None:
        self.triangles = indices(triangles)
        self.colours = as_vectors(np.broadcast_to(colours, (vertices, 3)))
        self._normals, self._front, self._back = zeros((3, *self.colours.shape))

    def draw(self, points: np.ndarray, camera: Camera, image: np.ndarray, depth: np.ndarray) -> None:
        """Draw into a (height, width, 4) uint8 image, where it is nearer than the float32 `depth`."""
        view = camera.in_view(points)
        fill_normals(view, self.triangles, self._normals)
        _light(self._normals, self.colours, self._front, self._back)
        _fill(view, self.triangles, self._front, self._back, camera.projection(*depth.shape), _pixels(image), depth)


class StrandLayer:
    """Strands to draw in any pose, whose segments are `edges`. Each has its own shade, to tell it from the others."""

    def __init__(self, edges: np.ndarray, vertices: int, colours: np.ndarray, width: float = STRAND_WIDTH) -> None:
        strands = np.cumsum(np.bincount(edges[:, 1], minlength=vertices) == 0)
        self._edges, self._width = indices(edges), float(width)
        self._colours = as_vectors(colours * (0.7 + 0.45 * (strands * 0.618 % 1))[:, None])

    def draw(self, points: np.ndarray, camera: Camera, image: np.ndarray, depth: np.ndarray) -> None:
        projection = camera.projection(*depth.shape)
        _stroke(camera.in_view(points), self._edges, self._colours, self._width, projection, _pixels(image), depth)


class SupersampledBuffer:
    """An `image` and its `depth` to draw into, with 2 x 2 samples for each pixel of a picture."""

    def __init__(self, width: int, height: int, backdrop: tuple[int, int, int]) -> None:
        self.image = np.full((2 * height, 2 * width, 4), (*backdrop, 255), np.uint8)
        self.depth = np.full((2 * height, 2 * width), -np.inf, np.float32)
        self._backdrop, self._shape = _pixels(self.image)[0, 0], (height, width, 4)

    def resolve(self) -> np.ndarray:
        """Return the antialiased RGBA picture, and clear the buffer for the next one."""
        _resolve(_pixels(self.image), self.depth, self._backdrop, _pixels(picture := np.empty(self._shape, np.uint8)))
        return picture


def _pixels(image: np.ndarray) -> np.ndarray:
    return image.view(np.uint32).reshape(image.shape[:2])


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


@inline
def _is_in_front(view: np.ndarray, vertex: int, projection: _Projection) -> bool:
    return -vec_at(view, vertex).z >= projection.near


@inline
def _projected(view: np.ndarray, vertex: int, other: int, projection: _Projection) -> tuple[Vec, float]:
    """A vertex on the screen. One behind the near plane is moved onto it, by the returned share of its edge."""
    point, share = vec_at(view, vertex), single(0)
    if not _is_in_front(view, vertex, projection):
        end = vec_at(view, other)
        share = (projection.near + point.z) / (point.z - end.z)
        point = lerp(point, end, share)
    z = single(1) / max(-point.z, projection.near) if projection.is_perspective else point.z
    scale = projection.scale * z if projection.is_perspective else projection.scale
    return vec(projection.x + scale * point.x, projection.y + scale * point.y, z), share


@kernel
def _fill(
    view: np.ndarray,
    triangles: np.ndarray,
    front: np.ndarray,
    back: np.ndarray,
    projection: _Projection,
    pixels: np.ndarray,
    depth: np.ndarray,
) -> None:
    """The near plane leaves a triangle of a face with one corner in front of it, and two of one with two."""
    for triangle in range(len(triangles)):
        i, j, k = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        has_i, has_j = _is_in_front(view, i, projection), _is_in_front(view, j, projection)
        has_k = _is_in_front(view, k, projection)
        if not (has_i or has_j or has_k):
            continue
        while not has_i or (has_k and not has_j):  # so that the corners in front come first
            i, j, k, has_i, has_j, has_k = k, i, j, has_k, has_i, has_j
        corner = vec_at(view, i)
        normal = cross(vec_at(view, j) - corner, vec_at(view, k) - corner)
        shades = front if (dot(normal, corner) if projection.is_perspective else -normal.z) > 0 else back
        for piece in range(2 if has_j and not has_k else 1):
            b_from, b_to = (k, j) if piece else (j, i)
            c_to = j if has_j and not piece else i
            a, _ = _projected(view, i, i, projection)
            b, b_share = _projected(view, b_from, b_to, projection)
            c, c_share = _projected(view, k, c_to, projection)
            second = lerp(vec_at(shades, b_from), vec_at(shades, b_to), b_share)
            third = lerp(vec_at(shades, k), vec_at(shades, c_to), c_share)
            _scan(a, b, c, vec_at(shades, i), second, third, pixels, depth)


@inline
def _scan(a: Vec, b: Vec, c: Vec, first: Vec, second: Vec, third: Vec, pixels: np.ndarray, depth: np.ndarray) -> None:
    """Fill a triangle row by row. A pixel on its top or left edge is its own, so that neighbours leave no gap.

    The edges are followed in double precision, since a clipped corner may be millions of pixels away.
    """
    if b.y < a.y:
        a, b, first, second = b, a, second, first
    if c.y < b.y:
        b, c, second, third = c, b, third, second
    if b.y < a.y:
        a, b, first, second = b, a, second, first
    rows, columns = depth.shape
    ax, ay, bx, by = np.float64(a.x), np.float64(a.y), np.float64(b.x), np.float64(b.y)
    area = (bx - ax) * (c.y - ay) - (by - ay) * (c.x - ax)
    top, bottom = np.ceil(max(ay, 0)), np.ceil(min(c.y, rows))
    if not (top < bottom and 1e-9 < abs(area) < np.inf and max(a.x, b.x, c.x) > 0 and min(a.x, b.x, c.x) < columns):
        return
    long_slope, upper_slope, lower_slope = (c.x - ax) / (c.y - ay), (bx - ax) / (by - ay), (c.x - bx) / (c.y - by)
    b_by_x, b_by_y, c_by_x, c_by_y = (c.y - ay) / area, (ax - c.x) / area, (ay - by) / area, (bx - ax) / area
    b_z, c_z = np.float64(b.z) - a.z, np.float64(c.z) - a.z
    z_step, colour_step = single(b_z * b_by_x + c_z * c_by_x), (second - first) * b_by_x + (third - first) * c_by_x
    for row in range(int(top), int(bottom)):
        long = ax + (row - ay) * long_slope
        short = ax + (row - ay) * upper_slope if row < by else bx + (row - by) * lower_slope
        left, right = np.ceil(max(min(long, short), 0)), np.ceil(min(max(long, short), columns))
        if left < right:
            u, v = (left - ax) * b_by_x + (row - ay) * b_by_y, (left - ax) * c_by_x + (row - ay) * c_by_y
            z, colour = single(a.z + u * b_z + v * c_z), first + (second - first) * u + (third - first) * v
            span = slice(int(left), int(right))
            _fill_span(z, z_step, colour, colour_step, pixels[row, span], depth[row, span])


@inline
def _fill_span(z: float, z_step: float, colour: Vec, step: Vec, pixels: np.ndarray, depth: np.ndarray) -> None:
    """It is written in plain numbers, for the compiler to vectorise."""
    for column in range(len(depth)):
        along = single(np.int32(column))
        if z + along * z_step > depth[column]:
            depth[column] = z + along * z_step
            pixels[column] = _packed(colour.x + along * step.x, colour.y + along * step.y, colour.z + along * step.z)


@inline
def _packed(red: float, green: float, blue: float) -> np.integer:
    return _byte(red) | _byte(green) << 8 | _byte(blue) << 16 | _OPAQUE


@inline
def _byte(value: float) -> np.int32:
    return np.int32(min(max(value, single(0)), single(255)))


@kernel
def _stroke(
    view: np.ndarray,
    edges: np.ndarray,
    colours: np.ndarray,
    width: float,
    projection: _Projection,
    pixels: np.ndarray,
    depth: np.ndarray,
) -> None:
    """A fibre is brightest where it lies across the light, and gleams in a band (Kajiya and Kay)."""
    for edge in range(len(edges)):
        i, j = edges[edge, 0], edges[edge, 1]
        if not (_is_in_front(view, i, projection) or _is_in_front(view, j, projection)):
            continue
        across = 1 - dot(unit(vec_at(view, j) - vec_at(view, i)), vec(-0.32, -0.28, 0.9)) ** 2
        colour = vec_at(colours, j) * (0.45 + 0.4 * across + 0.35 * across**24)
        a, b = _projected(view, i, j, projection)[0], _projected(view, j, i, projection)[0]
        is_upright = abs(b.y - a.y) > abs(b.x - a.x)
        if is_upright:  # x is then along the segment, and y across it
            a, b = vec(a.y, a.x, a.z), vec(b.y, b.x, b.z)
        length, breadth = depth.shape if is_upright else depth.shape[::-1]
        start, end = np.ceil(max(min(a.x, b.x), 0)), np.ceil(min(max(a.x, b.x), length))
        if not start < end:
            continue
        slope, pixel = (b - a) * (single(1) / (b.x - a.x)), _packed(colour.x, colour.y, colour.z)
        reach = width * projection.scale * np.sqrt(1 + slope.y**2) / 2
        for along in range(int(start), int(end)):
            point = a + slope * (along - a.x)
            half = max(reach * point.z if projection.is_perspective else reach, THINNEST / 2)
            low, high = np.ceil(max(point.y - half, 0)), np.ceil(min(point.y + half, breadth))
            for side in range(int(low), int(high)) if low < high else range(0):
                place = (along, side) if is_upright else (side, along)
                if point.z > depth[place]:
                    depth[place], pixels[place] = point.z, pixel


@kernel
def _resolve(samples: np.ndarray, depth: np.ndarray, backdrop: int, pixels: np.ndarray) -> None:
    """Two channels of a pixel are summed at once, each in its own half of a word."""
    halves, rounding = 0x00FF00FF, 0x00020002
    for row in range(len(pixels)):
        upper, lower = samples[2 * row], samples[2 * row + 1]
        for column in range(pixels.shape[1]):
            a, b, c, d = upper[2 * column], upper[2 * column + 1], lower[2 * column], lower[2 * column + 1]
            even = (a & halves) + (b & halves) + (c & halves) + (d & halves) + rounding
            odd = (a >> 8 & halves) + (b >> 8 & halves) + (c >> 8 & halves) + (d >> 8 & halves) + rounding
            pixels[row, column] = (even >> 2 & halves) | (odd >> 2 & halves) << 8
        for cleared in range(2 * row, 2 * row + 2):
            for column in range(samples.shape[1]):
                samples[cleared, column], depth[cleared, column] = backdrop, -np.inf


def compile_kernels() -> None:
    triangle, black, buffer = np.array([[0, 1, 2]]), np.zeros(3), SupersampledBuffer(2, 2, (0, 0, 0))
    for layer in (MeshLayer(triangle, 3, black), StrandLayer(triangle[:, :2], 3, black)):
        layer.draw(np.eye(3), Camera(np.zeros(3), np.eye(3), 1.0), buffer.image, buffer.depth)
    buffer.resolve()
