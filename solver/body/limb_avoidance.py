"""Limb avoidance: a limb that is about to intersect the body is steered round it, as a whole and ahead of time.

With skin contacts alone, a hand would dent the hip, drag the cloth along the dent, and pop out at its end. So the
spheres that fill the body are first kept apart over the next few frames, by the displacement d that minimises

    the sum over flesh and frames of  |d| + LEVERAGE/2 |grad d|² + SMOOTHNESS/2 |d''|²,  plus a penalty on overlaps.

The first term, being linear, leaves all but the limb exactly where it was animated.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from solver.collision.sphere_proxy import SphereProxy, posed_spheres
from solver.geometry import measures
from solver.geometry.graph import Graph, graph_of
from solver.geometry.vertex_weights import apply_weights, vertex_weights
from solver.kernels.growable_buffer import GrowableBuffer, next_row
from solver.kernels.jit import inline, kernel, single, zeros
from solver.kernels.simd import WIDTH, Floats, Mask, Vecs, layout, packs
from solver.kernels.simd.geometry import clamp, dot, length, lerp
from solver.kernels.simd.lanes import bits, counting, first_bit, floats, highest, lane, maximum, sqrt, vec, vecs, where
from solver.kernels.simd.memory import floats_at, put, vec_at, vecs_at, view

AHEAD = 0.25  # s of animation that is looked at
LEVERAGE = 0.4  # m: a hand pushed aside by d takes sqrt(2 * LEVERAGE * d) of the arm along
SMOOTHNESS = 200.0  # frames⁴ per metre, at 24 frames a second
SOFTNESS = 0.002  # m of overlap that bear the weight of a sphere
ROUNDING = 0.001  # m: the first term is rounded off within this
OVERLAP, CLEARANCE = 0.8, 0.03  # two spheres may overlap by this fraction of the smaller radius, less this many metres
JOINT, JOINT_OVERLAP = 3.5, 0.25  # and more at a joint, where their path in the body is under JOINT radii
MARGIN = 0.015  # m: pairs further apart than this are not watched
ITERATIONS, MOST_ITERATIONS = 20, 40  # a frame, at 24 frames a second; at a higher rate the energy is stiffer
PAST = 2  # frames before the present one that its acceleration depends on

# Two spheres that may meet on their way into eight frames: their places in a `LookAhead`, and the least distances.
SPHERE_PAIR = layout(apart="floats", first="int", second="int", stiffness="float")


class Limbs(NamedTuple):
    """The constants of the energy, for each sphere."""

    mass: np.ndarray
    links: Graph
    stiffness: np.ndarray  # of each link
    allowed: np.ndarray  # (spheres, spheres): the overlap that is left to the skin
    smoothness: float


class LookAhead(NamedTuple):
    """The past frames, the present one and those ahead, which kernels take eight at a time.

    Each array is four rows: x, y, z and a number. Sphere `s` on frame `f` has the place `s * stride + f` in each.
    """

    frames: int
    stride: int
    spheres: np.ndarray  # centres and radii, as animated
    moved: np.ndarray
    before: np.ndarray  # `moved` in the last iteration
    gradient: np.ndarray  # with the diagonal of its derivative
    lagging: np.ndarray  # more of the gradient, which belongs to the frame before


class AvoidanceState(NamedTuple):
    """What limb avoidance carries from one frame to the next."""

    spheres: np.ndarray  # (frames, spheres, 4): the last two, and those that were looked ahead to
    moved: np.ndarray


class LimbAvoidance:
    def __init__(self, spheres: SphereProxy, fps: float) -> None:
        self.frames_ahead = max(round(AHEAD * fps), 1)
        self._spheres, self._limbs = spheres, _limbs(spheres, SMOOTHNESS * (fps / 24) ** 4)
        self._shares = vertex_weights(spheres.shares)
        self._iterations = int(np.clip(ITERATIONS * fps / 24, ITERATIONS, MOST_ITERATIONS))
        self._scratch = _scratch_for(len(spheres.radii), self.frames_ahead)

    def twin(self) -> Self:
        """Another for the same body, with scratch space of its own."""
        twin = copy.copy(self)
        twin._scratch = _scratch_for(len(self._spheres.radii), self.frames_ahead)
        return twin

    def displace(
        self, poses: Sequence[np.ndarray], avoidance: AvoidanceState | None
    ) -> tuple[np.ndarray, AvoidanceState | None]:
        """(vertices, 4): the displacement of the skin on the first of these poses; and the state for the next frame."""
        displacement = zeros((len(poses[0]), 4))
        if not len(self._spheres.radii):  # a body that is too plain for any spheres has no limbs
            return displacement, None
        if avoidance is None:
            first = np.array([posed_spheres(self._spheres, poses[0])] * PAST)
            avoidance = AvoidanceState(first, np.zeros_like(first))
        new = [posed_spheres(self._spheres, points) for points in poses[len(avoidance.spheres) - PAST :]]
        spheres = np.array([*avoidance.spheres, *new])
        moved = self._solved(spheres, avoidance.moved[np.minimum(np.arange(len(spheres)), len(avoidance.moved) - 1)])
        squares = measures.dot(moved[PAST], moved[PAST])[:, None]
        apply_weights(self._shares, moved[PAST] * (squares / (squares + single(ROUNDING**2))), displacement)
        return displacement, AvoidanceState(spheres[1:], moved[1:])

    def _solved(self, spheres: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """The displacements, from a first guess. All three arrays are (frames, spheres, 4)."""
        frames, count = spheres.shape[:2]
        stride = WIDTH * packs(frames - PAST) + 2 * PAST
        arrays = zeros((5, 4, count, stride))
        arrays[0, ..., :frames], arrays[1:3, ..., :frames] = spheres.T, moved.T
        window = LookAhead(frames, stride, *arrays.reshape(5, 4, -1))
        pairs, bounds = self._scratch
        _descend(self._limbs, window, pairs.fill(_find_pairs, self._limbs, window, bounds), self._iterations)
        return arrays[1, ..., :frames].T.copy()


def _scratch_for(spheres: int, frames_ahead: int) -> tuple[GrowableBuffer, tuple[np.ndarray, np.ndarray]]:
    pairs = GrowableBuffer(SPHERE_PAIR, limit=spheres**2 * packs(frames_ahead + PAST))
    return pairs, (zeros((spheres, 4)), zeros(spheres))


def _limbs(spheres: SphereProxy, smoothness: float) -> Limbs:
    radii, distance = spheres.radii, measures.length(spheres.centres[:, None] - spheres.centres)
    shared = (spheres.shares.T @ sparse.diags_array(spheres.volumes) @ spheres.shares).toarray()  # moved by both
    mass = shared.sum(axis=1) + 1e-9
    linked = (shared > 0.02 * np.minimum.outer(mass, mass)) & (distance > 0)
    spread = (shared * linked * distance**2).sum(axis=1) / mass + 1e-6
    links = sparse.csr_array(4 * LEVERAGE * shared * linked / np.add.outer(spread, spread))

    together = np.add.outer(radii, radii)
    paths, longest = sparse.csr_array(distance * linked), JOINT * together.max(initial=0)
    through = csgraph.dijkstra(paths, limit=longest) if len(radii) else distance
    allowed = OVERLAP * np.minimum.outer(radii, radii) - CLEARANCE
    allowed += JOINT_OVERLAP * np.maximum(JOINT * together - through, 0)
    allowed = np.where(distance < together - allowed + MARGIN, np.inf, allowed)  # they overlap at rest
    allowed[np.triu_indices(len(allowed))] = np.inf
    return Limbs(single(mass), graph_of(links), single(links.data), single(allowed), smoothness)


@inline
def _numbers(array: np.ndarray, row: int, place: int) -> Floats:
    return floats_at(array[row, place:], 0)


@inline
def _vectors(array: np.ndarray, place: int) -> Vecs:
    return vec(_numbers(array, 0, place), _numbers(array, 1, place), _numbers(array, 2, place))


@inline
def _store(array: np.ndarray, place: int, vectors: Vecs, numbers: Floats) -> None:
    put(array[0, place:], 0, vectors.x)
    put(array[1, place:], 0, vectors.y)
    put(array[2, place:], 0, vectors.z)
    put(array[3, place:], 0, numbers)


@inline
def _add(array: np.ndarray, place: int, vectors: Vecs, numbers: Floats) -> None:
    _store(array, place, _vectors(array, place) + vectors, _numbers(array, 3, place) + numbers)


@inline
def _exist(window: LookAhead, frame: int) -> Mask:
    return counting(frame) < window.frames


@inline
def _centres(window: LookAhead, place: int) -> Vecs:
    return _vectors(window.spheres, place) + _vectors(window.moved, place)


@inline
def _closest_approach(window: LookAhead, first: int, second: int) -> tuple[Vecs, Floats]:
    """The shortest that the offset between two spheres gets on its way from the frame before, and when that is."""
    start = _centres(window, first - 1) - _centres(window, second - 1)
    end = _centres(window, first) - _centres(window, second)
    share = clamp(dot(start, start - end) / (dot(end - start, end - start) + single(1e-10)), 0, 1)
    return lerp(start, end, share), share


@kernel
def _find_pairs(limbs: Limbs, window: LookAhead, bounds: tuple[np.ndarray, np.ndarray], pairs: np.ndarray) -> int:
    """`bounds` is scratch space for a ball round each sphere's whole path."""
    (middles, reaches), count, found = bounds, len(limbs.mass), 0
    for sphere in range(count):
        middle, reach = lane(_centres(window, sphere * window.stride + window.frames // 2), 0), floats(0)
        for frame in range(PAST, window.frames, WIDTH):
            place = sphere * window.stride + frame
            travel = maximum(length(_centres(window, place - 1) - middle), length(_centres(window, place) - middle))
            reach = maximum(reach, where(_exist(window, frame), travel + _numbers(window.spheres, 3, place), 0))
        put(middles, sphere, middle)
        reaches[sphere] = highest(reach)
    for pack in range(count // WIDTH):
        for sphere in range(WIDTH * pack + 1, count):
            apart = (
                floats_at(reaches, pack) + reaches[sphere] - floats_at(limbs.allowed, sphere * count // WIDTH + pack)
            )
            near = bits(length(vecs_at(middles, pack) - vec_at(middles, sphere)) < apart + MARGIN)
            while near:
                found = _add_pair(limbs, window, sphere, WIDTH * pack + first_bit(near), pairs, found)
                near &= near - 1
    return found


@inline
def _add_pair(limbs: Limbs, window: LookAhead, sphere: int, other: int, pairs: np.ndarray, found: int) -> int:
    for frame in range(PAST, window.frames, WIDTH):
        first, second = sphere * window.stride + frame, other * window.stride + frame
        apart = _numbers(window.spheres, 3, first) + _numbers(window.spheres, 3, second) - limbs.allowed[sphere, other]
        apart = where(_exist(window, frame) & (apart > 0), apart, -1)
        if bits(length(_closest_approach(window, first, second)[0]) < apart + MARGIN):
            pair = next_row(pairs, found)
            pair.first, pair.second, pair.apart = first, second, apart
            pair.stiffness = min(limbs.mass[sphere], limbs.mass[other]) / SOFTNESS
            found += 1
    return found


@kernel
def _descend(limbs: Limbs, window: LookAhead, pairs: np.ndarray, iterations: int) -> None:
    """Gradient descent, scaled by a bound on the curvature at each sphere, with Nesterov's momentum."""
    for iteration in range(iterations):
        _set_limbs(limbs, window)
        _add_overlaps(window, pairs)
        momentum, largest = single(iteration / (iteration + 3) if iteration < iterations - 1 else 0), floats(0)
        for sphere in range(len(limbs.mass)):
            for frame in range(PAST, window.frames, WIDTH):
                place = sphere * window.stride + frame
                gradient = _vectors(window.gradient, place) + _vectors(window.lagging, place + 1)
                curvature = _numbers(window.gradient, 3, place) + _numbers(window.lagging, 3, place + 1)
                step = gradient * where(_exist(window, frame), 1 / curvature, 0)
                moved = _vectors(window.moved, place) - step
                _store(window.moved, place, moved + (moved - _vectors(window.before, place)) * momentum, floats(0))
                _store(window.before, place, moved, floats(0))
                _store(window.lagging, place, vecs(0), floats(0))
                largest = maximum(largest, dot(step, step))
        if highest(largest) < 1e-10:
            break


@inline
def _acceleration(window: LookAhead, place: int) -> Vecs:
    return _vectors(window.moved, place) - _vectors(window.moved, place - 1) * 2 + _vectors(window.moved, place - 2)


@inline
def _set_limbs(limbs: Limbs, window: LookAhead) -> None:
    """Set the gradient to that of all terms but the overlaps."""
    for sphere in range(len(limbs.mass)):
        for frame in range(PAST, window.frames, WIDTH):
            place = sphere * window.stride + frame
            moved, around, linked = _vectors(window.moved, place), vecs(0), single(0)
            for link in range(limbs.links.start[sphere], limbs.links.start[sphere + 1]):
                other = limbs.links.neighbour[link] * window.stride + frame
                around += _vectors(window.moved, other) * limbs.stiffness[link]
                linked += limbs.stiffness[link]
            own = limbs.mass[sphere] / sqrt(dot(moved, moved) + single(ROUNDING**2))
            weight = single(limbs.smoothness) * limbs.mass[sphere]
            next_, last = where(_exist(window, frame + 1), weight, 0), where(_exist(window, frame + 2), weight, 0)
            smoothing = _acceleration(window, place) * weight - _acceleration(window, place + 1) * (2 * next_)
            smoothing += _acceleration(window, place + 2) * last
            curvature = own + 1.5 * linked + 4 * (weight + 2 * next_ + last)
            _store(window.gradient, place, moved * (own + linked) - around + smoothing, curvature)


@inline
def _add_overlaps(window: LookAhead, pairs: np.ndarray) -> None:
    for index in range(len(pairs)):
        pair = view(pairs, index)
        offset, share = _closest_approach(window, pair.first, pair.second)
        distance = sqrt(dot(offset, offset) + single(1e-12))
        depth = pair.apart - distance
        push, stiffness = offset * (maximum(depth, 0) / distance), where(depth > -0.002, pair.stiffness, 0)
        for array, weight in ((window.gradient, stiffness * share), (window.lagging, stiffness * (1 - share))):
            _add(array, pair.first, push * -weight, 2 * weight)
            _add(array, pair.second, push * weight, 2 * weight)
