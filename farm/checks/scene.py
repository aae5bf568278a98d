"""What the checks look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

import rigs
import solver
from farm.checks.skin import Skin
from farm.job.keyframes import Curve
from solver.cues import NO_CUES
from solver.measures.trail import Trail
from solver.mesh import area_vectors, norms, sides, unique_edges, vertex_areas
from solver.weave import edge_spans, weave_of

ADULT = 1.7  # m; lengths in limits are for a character of this size, and scale with it
FILM = 24.0  # frames a second
SLIVER = 0.005  # m; a shorter edge is measured as if it were this long


class Costume(NamedTuple):
    """A garment as the checks are given it."""

    garment: solver.Garment
    file_vertices: np.ndarray  # each vertex's number in the garment's file
    limits: Mapping[str, float | Curve]  # that the job sets, by kind


class Subject:
    """A garment at rest, and its last few frames. Areas are shares of the whole garment's."""

    def __init__(self, at: int, name: str, costume: Costume, rest_skin: KDTree, size: float) -> None:
        self.at, self.name = at, name
        self.garment, self.file_vertices, self.limits = costume
        points, triangles = self.garment.points, self.garment.triangles
        self.edges = unique_edges(sides(triangles))[0]
        self.homes = rest_skin.query(points)[1]
        self.areas = _shares(vertex_areas(points, triangles))
        self.triangle_areas = _shares(norms(area_vectors(points, triangles)))
        # An edge between two pins is as long as the skin makes it.
        self._free = ~np.isin(self.edges, self.garment.pinned).all(axis=1)
        self.edge_areas = _shares(self.areas[self.edges].sum(axis=1) * self._free)
        spans = points[self.edges[:, 0]] - points[self.edges[:, 1]] if self.garment.flat is None else self._spans
        rest_lengths = np.maximum(norms(spans), SLIVER * size)
        self.trail = Trail(self.edges, rest_lengths, self.homes, rest_skin.n)
        self._per_length = self._free / self.trail.rest_lengths

    def add(self, points: np.ndarray, body: np.ndarray, scales: np.ndarray | None = None) -> None:
        """`scales` are those of its rest lengths, along weft and warp."""
        self.trail.add(points, body)
        (self.lengths,) = self.trail.lengths(1)
        self.stretch = self.lengths * self._per_length
        if scales is not None:
            self.stretch *= np.float32(norms(self._spans) / norms(self._spans * scales[self.edges].mean(axis=1)))

    @cached_property
    def _spans(self) -> np.ndarray:
        return edge_spans(weave_of(self.garment), self.garment.triangles)

    def ends_over(self, values: np.ndarray, limit: float) -> np.ndarray:
        """The vertices of the edges whose value is over a limit, the worst first."""
        ends = self.edges[worst_first(values, limit)].ravel()
        return ends[np.sort(np.unique(ends, return_index=True)[1])]


class Scene:
    """What stays the same through a sim."""

    def __init__(
        self,
        body: rigs.Body,
        costumes: Mapping[str, Costume],
        *,
        fps: float,
        first_frame: int = 1,
        ignored: Sequence[int] | np.ndarray = (),
        simulated: bool = True,
    ) -> None:
        """Cloth that was not `simulated` here never met the cleaned body."""
        self.body, self.fps, self.first_frame, self.simulated = body, fps, first_frame, simulated
        garments = [costume.garment for costume in costumes.values()]
        # A prop may be lower than the cloth on it is long.
        self.size = float(max(body.height, *(np.ptp(garment.points, axis=0).max() for garment in garments))) / ADULT
        self.skin = Skin(body.points, body.triangles, np.asarray(ignored, int), self.size)
        rest_skin = KDTree(body.points)
        self.subjects = [Subject(at, *named, rest_skin, self.size) for at, named in enumerate(costumes.items())]
        self.first_vertices = starts = np.cumsum([0, *(len(garment.points) for garment in garments)])
        self.triangles = triangles = np.vstack([garment.triangles + starts[at] for at, garment in enumerate(garments)])
        self.first_triangles = np.cumsum([0, *(len(garment.triangles) for garment in garments)])
        self.cloth = solver.Surface(np.vstack([garment.points for garment in garments]), triangles)

    @property
    def coarseness(self) -> float:
        """How much more honest motion gets into the differences between frames than at film's rate."""
        return max(FILM / self.fps, 1) ** 2

    def frames_in(self, seconds: float) -> int:
        return max(round(seconds * self.fps), 1)

    def region_of(self, body_vertices: np.ndarray) -> str:
        """The region that most of these are in."""
        return self.body.region_names[np.bincount(self.body.regions[body_vertices]).argmax()]

    def at_rest(self) -> "Frame":
        cloth = [subject.garment.points for subject in self.subjects]
        return Frame(self, self.first_frame, self.body.points, self.body.points, cloth)


@dataclass(frozen=True, eq=False)
class Frame:
    """Points are float64, and relative to one origin through the whole sim."""

    scene: Scene
    number: int
    animated: np.ndarray
    body: np.ndarray  # cleaned
    cloth: Sequence[np.ndarray]
    cues: solver.Cues = NO_CUES
    hidden: bool = False
    _sunk: dict[int, np.ndarray] = field(default_factory=dict)
    _exposed: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def is_shown(self) -> bool:
        return self.number >= self.scene.first_frame and not self.hidden

    @property
    def is_stirred(self) -> bool:
        """Whether something besides the body moves the cloth."""
        ends = (prop.poses if isinstance(prop, solver.Prop) else prop.points for prop in self.cues.props)
        holds = (hold.places for hold in self.cues.holds if hold.normals is None)
        moves = (np.abs(each[-1] - each[0]).max(initial=0) > 1e-4 for each in (*ends, *holds))
        return bool(self.cues.fields) or any(moves)

    def crossed(self, subject: Subject) -> np.ndarray:
        """The garment's triangles that pass through any cloth."""
        first, end = self.scene.first_triangles[subject.at : subject.at + 2]
        return self._crossed[(self._crossed >= first) & (self._crossed < end)] - first

    def sunk(self, subject: Subject) -> np.ndarray:
        """The garment's vertices inside the body that it collides with, the deepest first.

        Which body another program's cloth met is unknown, so that counts only where it is inside both.
        """
        if subject.at not in self._sunk:
            skin, points = self.scene.skin, self.cloth[subject.at]
            suspects = np.arange(len(points)) if self.scene.simulated else self.exposed(subject)
            sunk = suspects[skin.sunk(self.body, points if self.scene.simulated else points[suspects])]
            for cloth, through in self.cues.through_body if len(sunk) else ():
                own = cloth[self.scene.first_vertices[subject.at] + sunk]
                sunk = sunk[~(own & through[self.skin_tree.query(points[sunk])[1]])]
            self._sunk[subject.at] = sunk
        return self._sunk[subject.at]

    def exposed(self, subject: Subject) -> np.ndarray:
        """The garment's vertices that the animated body shows through, the deepest first."""
        if subject.at not in self._exposed:
            self._exposed[subject.at] = self.scene.skin.exposed(self.animated, self.cloth[subject.at])
        return self._exposed[subject.at]

    @cached_property
    def displacement(self) -> np.ndarray:
        """How far the body volume has moved each of the body's vertices."""
        return norms(self.body - self.animated)

    @cached_property
    def skin_tree(self) -> KDTree:
        return KDTree(self.body)

    @cached_property
    def _crossed(self) -> np.ndarray:
        pairs = self.scene.cloth.crossings(np.vstack(self.cloth))
        for passage in self.cues.through_cloth:
            one, other = (mask[self.scene.triangles[pairs]].any(axis=2) for mask in passage)
            pairs = pairs[~(one & other[:, ::-1]).any(axis=1)]
        return np.unique(pairs)


def worst_first(values: np.ndarray, limit: float) -> np.ndarray:
    """The positions of the values that are over a limit, or not numbers."""
    over = np.flatnonzero(~(values <= limit))
    return over[np.argsort(-values[over], kind="stable")]


def _shares(areas: np.ndarray) -> np.ndarray:
    return (areas / max(areas.sum(), 1e-30)).astype(np.float32)
