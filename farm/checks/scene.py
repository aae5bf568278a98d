"""The body, garments and grooms that the checks watch, and where they intersect on a frame."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np
from scipy.spatial import KDTree

import rigs
import solver
from farm.checks.closed_mesh import ClosedMesh
from farm.checks.delivered import UNAFFECTED, Affected, Delivered, DeliveredMesh
from farm.checks.in_props import InProps
from farm.checks.penetration import PenetrationQuery
from farm.checks.subject import ClothSubject, GarmentAtRest, GroomAtRest, HairSubject, Subject
from farm.frame import Frame
from rigs.character.glitches.filtering import FILM_FPS
from rigs.character.scale import ADULT
from solver.collision.probes import Probes
from solver.cues import passing


class CheckedScene:
    def __init__(
        self,
        body: rigs.Body,
        worn: Mapping[str, GarmentAtRest | GroomAtRest],
        *,
        fps: float,
        first_frame: int = 1,
        ignored: Sequence[int] | np.ndarray = (),
        simulated: bool = True,
        delivered: Delivered | None = None,
    ) -> None:
        """Garments come before grooms. Cloth that was not `simulated` here never met the cleaned body."""
        self.body, self.fps, self.first_frame, self.simulated = body, fps, first_frame, simulated
        self.delivered, self.is_ignored = delivered or Delivered(), np.isin(np.arange(len(body.points)), ignored)
        rests = [each.garment.points if isinstance(each, GarmentAtRest) else each.points for each in worn.values()]
        # Lengths in limits are for an adult, and are multiplied by this.
        # A prop may be lower than the cloth on it is long.
        self.size = float(max(body.height, *(np.ptp(points, axis=0).max() for points in rests))) / ADULT
        self.penetration = PenetrationQuery(body.points, body.triangles, np.asarray(ignored, int), self.size)
        self.collision_body = ClosedMesh(self.penetration.whole)
        rest_skin, starts = KDTree(body.points), np.cumsum([0, *map(len, rests)])
        self.garments: list[ClothSubject] = []
        self.grooms: list[HairSubject] = []
        for index, (name, each) in enumerate(worn.items()):
            if isinstance(each, GarmentAtRest):
                self.garments.append(ClothSubject(index, name, each, rest_skin, int(starts[index]), self.size))
            else:
                inside = self.penetration.inside(body.points, each.points, depth=0)
                self.grooms.append(HairSubject(index, name, each, rest_skin, len(self.grooms), inside))
        self.subjects: list[Subject] = [*self.garments, *self.grooms]
        self._first_triangles = np.cumsum([0, *(len(each.triangles) for each in self.garments)])
        # Several checks and remarks ask about the current frame.
        self.exposed = lru_cache(len(worn))(self._exposed)
        self._at_vertices = cache(Probes.at_vertices)
        self._all_crossed = lru_cache(1)(self._crossed_triangles)

    @property
    def coarseness(self) -> float:
        """How many times larger the second differences of smooth motion are than at film's frame rate."""
        return max(FILM_FPS / self.fps, 1) ** 2

    def frames_in(self, seconds: float) -> int:
        return max(round(seconds * self.fps), 1)

    def region_of(self, body_vertices: np.ndarray) -> str:
        """The region that most of these are in."""
        return self.body.region_names[np.bincount(self.body.regions[body_vertices]).argmax()]

    def region_near(self, frame: Frame, subject: Subject, vertices: np.ndarray) -> str:
        return self.region_of(frame.body_tree.query(subject.points_on(frame)[vertices])[1])

    def at_rest(self) -> Frame:
        points, hair = self.body.points, tuple(each.points for each in self.grooms)
        pose = rigs.Pose(points, lambda: self.body.source.points)
        return Frame(self.first_frame, pose, points, self.cloth_at_rest, hair)

    def meshes_of(self, subject: Subject) -> list[DeliveredMesh]:
        """A garment's render mesh, or else its sim mesh; a groom's guides, and all that is made of them."""
        own = DeliveredMesh(subject.points, subject.triangles, subject.points_on, np.arange(len(subject.points)))
        given = list(self.delivered.meshes.get(subject.name, ()))
        return [own, *given] if isinstance(subject, HairSubject) else given or [own]

    def tangled(self, frame: Frame, subject: Subject) -> Affected:
        """What crosses any cloth, of a remeshed garment's cached faces, or else of the sim mesh."""
        if measure := self.delivered.crossed.get(subject.name):
            return measure(frame)
        if not len(crossed := self.crossed(frame, subject)):
            return UNAFFECTED
        return Affected(100 * float(subject.triangle_areas[crossed].sum()), np.unique(subject.triangles[crossed]))

    def crossed(self, frame: Frame, subject: Subject) -> np.ndarray:
        """The triangles of a garment's sim mesh that intersect any cloth."""
        if isinstance(subject, HairSubject):
            return np.empty(0, int)
        crossed, (first, end) = self._all_crossed(frame), self._first_triangles[subject.index : subject.index + 2]
        return crossed[(crossed >= first) & (crossed < end)] - first

    def penetrating(self, frame: Frame, subject: Subject) -> np.ndarray:
        """The vertices inside the body that they collide with, the deepest first.

        Which body another program's cloth met is unknown, so that counts only where it is inside both.
        """
        points = subject.points_on(frame)
        suspects = np.arange(len(points)) if self.simulated else self.exposed(frame, subject)
        inside = suspects[self.penetration.inside(frame.body, points if self.simulated else points[suspects])]
        if isinstance(subject, HairSubject):
            return inside[~subject.in_scalp[inside]]
        assert isinstance(subject, ClothSubject)
        for cloth, through in frame.cues.through_body if len(inside) else ():
            inside = inside[~(cloth[subject.rows][inside] & through[frame.body_tree.query(points[inside])[1]])]
        return inside

    def _exposed(self, frame: Frame, subject: Subject) -> np.ndarray:
        """The vertices that the animated body shows through, the deepest first."""
        probes, points = self._at_vertices(len(subject.points)), subject.points_on(frame)
        probes.pose(points)
        inside = probes.inside(frame.pose.points, self.collision_body.triangles)
        return inside[self.penetration.exposed(frame.pose.points, points[inside])]

    def _crossed_triangles(self, frame: Frame) -> np.ndarray:
        if not len(pairs := self._cloth.crossings(frame.cloth)):
            return pairs.ravel()
        return np.unique(pairs[~passing(frame.cues.through_cloth, *self.cloth_triangles[pairs.T])])

    @cached_property
    def full_body(self) -> ClosedMesh:
        assert self.delivered.skin is not None
        return ClosedMesh(self.delivered.skin.solid.surface)

    @cached_property
    def in_props(self) -> InProps:
        return InProps(len(self.body.points), self.size)

    @cached_property
    def cloth_at_rest(self) -> np.ndarray:
        return np.vstack([np.empty((0, 3)), *(each.points for each in self.garments)])

    @cached_property
    def cloth_triangles(self) -> np.ndarray:
        return np.vstack([each.triangles + each.rows.start for each in self.garments])

    @cached_property
    def _cloth(self) -> solver.Surface:
        return solver.Surface(self.cloth_at_rest, self.cloth_triangles)
