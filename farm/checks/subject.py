"""One garment or groom as the checks see it: at rest, and in its last few frames."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

import solver
from farm.checks.motion_history import MotionHistory
from farm.frame import Frame
from farm.job.keyframes import Curve
from solver.cloth.material_space import edge_spans, weave_of
from solver.geometry.measures import area_vectors, length, vertex_areas
from solver.geometry.topology import sides, unique_edges

SLIVER = 0.005  # m; a shorter edge is measured as if it were this long
MOST_LISTED = 100  # vertices that a report lists for one finding or remark


class StretchLimits(NamedTuple):
    """How far a fabric may stretch, as an edge's length over its rest length."""

    overall: float  # for all but the worst hundredth of the garment's area
    anywhere: float  # for any one edge


# By the stiffness of the softer of warp and weft, in N/m; in between, linear in its logarithm.
BY_STIFFNESS = {10.0: StretchLimits(2.0, 3.0), 60.0: StretchLimits(1.6, 2.5), 2000.0: StretchLimits(1.12, 1.6)}
HAIR_LIMITS = StretchLimits(1.05, 1.5)


def stretch_limits_of(fabric: solver.Fabric) -> StretchLimits:
    stiffness, known = np.log(min(fabric.warp, fabric.weft)), np.log(list(BY_STIFFNESS))
    columns = zip(*BY_STIFFNESS.values(), strict=True)
    return StretchLimits(*(float(np.interp(stiffness, known, limits)) for limits in columns))


class GarmentAtRest(NamedTuple):
    """A garment as the checks are given it."""

    garment: solver.Garment
    file_vertices: np.ndarray  # each vertex's number in the garment's file
    limits: Mapping[str, float | Curve]  # that the job sets, by kind


class GroomAtRest(NamedTuple):
    """A groom as the checks are given it."""

    points: np.ndarray  # of its guides, one after another
    segments: np.ndarray  # as triangles with no area
    styled: Callable[[float], np.ndarray]  # (guides, points, 3): with a frame's shape keys
    file_vertices: np.ndarray
    limits: Mapping[str, float | Curve]


class Subject:
    """Areas are shares of the whole garment's, or of the length of all the hair."""

    points: np.ndarray
    triangles: np.ndarray
    pinned: np.ndarray
    stretch_limits: StretchLimits
    edges: np.ndarray
    areas: np.ndarray
    edge_areas: np.ndarray
    triangle_areas: np.ndarray
    stretch: np.ndarray  # of each edge, on the last frame
    rest_lengths: np.ndarray  # of each edge, on the last frame

    def __init__(
        self, index: int, name: str, given: GarmentAtRest | GroomAtRest, rest_skin: KDTree, rest_lengths: np.ndarray
    ) -> None:
        self.index, self.name, self.file_vertices, self.limits = index, name, given.file_vertices, given.limits
        self.nearest_skin = rest_skin.query(self.points)[1]  # the body's vertex under each, at rest
        self.rest_lengths, self._body_vertices = rest_lengths, rest_skin.n
        self.marked: dict[str, np.ndarray] = {}  # by kind, the vertices that a check last found, over its limit or not
        self.forget_motion()

    def forget_motion(self) -> None:
        self.history = MotionHistory(self.edges, self.rest_lengths, self.nearest_skin, self._body_vertices)
        self.rest_lengths = self.history.rest_lengths

    def points_on(self, frame: Frame) -> np.ndarray:
        raise NotImplementedError

    def add(self, frame: Frame) -> None:
        self.history.add(self.points_on(frame), frame.body)
        (self.lengths,) = self.history.lengths.last(1)

    def ends_over(self, values: np.ndarray, limit: float) -> np.ndarray:
        """The vertices of the edges whose value is over a limit, the worst first."""
        ends = self.edges[worst_first(values, limit)].ravel()
        return ends[np.sort(np.unique(ends, return_index=True)[1])]

    def listed(self, vertices: np.ndarray) -> list[int]:
        """Vertices by their numbers in the file, for the report. Of many, an evenly spaced choice."""
        return self.file_vertices[vertices[:: 1 + (len(vertices) - 1) // MOST_LISTED or 1]].tolist()


class ClothSubject(Subject):
    def __init__(
        self, index: int, name: str, given: GarmentAtRest, rest_skin: KDTree, first_row: int, size: float
    ) -> None:
        self._garment = garment = given.garment
        self.rows = slice(first_row, first_row + len(garment.points))  # in a frame's `cloth`
        points, triangles = self.points, self.triangles = garment.points, garment.triangles
        self.pinned, self.stretch_limits = garment.pinned, stretch_limits_of(garment.fabric)
        self.edges = unique_edges(sides(triangles))[0]
        self.areas = _shares(vertex_areas(points, triangles))
        self.triangle_areas = _shares(length(area_vectors(points, triangles)))
        # An edge between two pins is as long as the skin makes it.
        free = ~np.isin(self.edges, garment.pinned).all(axis=1)
        self.edge_areas = _shares(self.areas[self.edges].sum(axis=1) * free)
        spans = points[self.edges[:, 0]] - points[self.edges[:, 1]] if garment.flat is None else self._spans
        super().__init__(index, name, given, rest_skin, np.maximum(length(spans), SLIVER * size))
        self._per_length = free / self.rest_lengths

    def points_on(self, frame: Frame) -> np.ndarray:
        return frame.cloth[self.rows]

    def add(self, frame: Frame) -> None:
        super().add(frame)
        self.stretch = self.lengths * self._per_length
        if frame.cues.scales is not None:  # controls have changed the rest lengths
            scales = frame.cues.scales[self.rows][self.edges].mean(axis=1)
            self.stretch *= np.float32(length(self._spans) / length(self._spans * scales))

    @cached_property
    def _spans(self) -> np.ndarray:
        return edge_spans(weave_of(self._garment), self.triangles)


class HairSubject(Subject):
    def __init__(
        self, index: int, name: str, given: GroomAtRest, rest_skin: KDTree, groom: int, inside: np.ndarray
    ) -> None:
        """`groom` is its index in a frame's `hair`, and `inside` are its points under the skin at rest."""
        self.points, self.triangles, self._groom = given.points, given.segments, groom
        self._styled, self._shape = given.styled, given.points
        self.edges, self.stretch_limits, count = given.segments[:, :2], HAIR_LIMITS, given.styled(0).shape[1]
        self.pinned = np.arange(0, len(self.points), count)
        lengths = length(self.points[self.edges[:, 1]] - self.points[self.edges[:, 0]])
        self.edge_areas = self.triangle_areas = _shares(lengths)
        self.areas = _shares(np.bincount(self.edges.ravel(), lengths.repeat(2)))
        under = np.isin(np.arange(len(self.points)), [*inside, *self.pinned]).reshape(-1, count)
        self.in_scalp = np.logical_and.accumulate(under, axis=1).ravel()  # roots, and what follows them under the skin
        super().__init__(index, name, given, rest_skin, lengths)

    def points_on(self, frame: Frame) -> np.ndarray:
        return frame.hair[self._groom]

    def add(self, frame: Frame) -> None:
        super().add(frame)
        if (shape := self._styled(frame.number)) is not self._shape:
            self._shape, self.rest_lengths[:] = shape, length(np.diff(shape, axis=1)).ravel()
        self.stretch = self.lengths / np.maximum(self.rest_lengths, np.float32(SLIVER / 10))


def worst_first(values: np.ndarray, limit: float) -> np.ndarray:
    """The positions of the values that are over a limit, or not numbers."""
    over = np.flatnonzero(~(values <= limit))
    return over[np.argsort(-values[over], kind="stable")]


def _shares(areas: np.ndarray) -> np.ndarray:
    return (areas / max(areas.sum(), 1e-30)).astype(np.float32)
