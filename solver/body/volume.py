"""The body volume's frame: follow the animation in substeps, then resolve the crossings that are left."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from solver.body.between_frames import uncrossed_between
from solver.body.denting import Denting, Dents
from solver.body.flesh import skin_on_flesh
from solver.body.limb_avoidance import AvoidanceState, LimbAvoidance
from solver.body.rest_intersections import rest_repair
from solver.body.self_intersection import SelfIntersectionQuery
from solver.body.surface import body_surface, unposed
from solver.body.temporal_smoothing import SolvedFrame, smoothed_frame
from solver.body.tissue import skin_alone
from solver.collision.sphere_proxy import fit_spheres
from solver.collision.triangle_bvh import twin_of
from solver.geometry.measures import centroid, translated
from solver.kernels.jit import denormals_flushed, zeros
from solver.kernels.simd import as_vectors
from solver.settings import BodySettings
from solver.units import Units

TISSUES = {"skin": skin_alone, "flesh": skin_on_flesh}
NOMINAL_FPS = 24  # the body's rates are given per frame at this rate
# Of a metre. A symmetric mesh is full of ties, as for the next sphere, which must not be broken by its size or place.
REST_DECIMALS = 9


@dataclass
class BodyState:
    """All that changes as a body volume is simulated."""

    animated: np.ndarray | None  # the last solved pose, about its centroid and after limb avoidance
    dents: Dents
    avoidance: AvoidanceState | None = None
    last: SolvedFrame | None = None
    next: SolvedFrame | None = None  # solved already, to smooth the frame before it


class BodyVolume:
    """Turns a closed body's animation into one that does not overlap itself, and leaves gaps for cloth.

    `scale` is the character's size over a person's. Points and the settings' `gap` stay in metres.
    """

    def __init__(
        self,
        rest_points: np.ndarray,
        triangles: np.ndarray,
        settings: BodySettings | None = None,
        *,
        fps: float = NOMINAL_FPS,
        scale: float = 1.0,
    ) -> None:
        self.settings = settings or BodySettings()
        self._frame, self._units = NOMINAL_FPS / fps, Units(scale)
        rest_points = self._units.inward(rest_points)
        rest = np.round(rest_points - np.mean(rest_points, axis=0, dtype=float), REST_DECIMALS)
        triangles = np.asarray(triangles)
        self._repair = rest_repair(rest, triangles)
        rest = self._repair.apply(rest)
        self._surface, self._vertices = body_surface(rest, triangles), len(rest)
        normals = self._surface.shape.rest_normals[: len(rest), :3].astype(float)
        self._avoidance = LimbAvoidance(fit_spheres(rest, triangles, normals), fps)
        self._tissue = TISSUES[self.settings.model](rest, triangles)
        self._start()

    def twin(self) -> Self:
        """Another volume of the same body, at rest, which shares all that is slow to make and never changes."""
        twin = copy.copy(self)
        twin._surface = unposed(self._surface.shape, twin_of(self._surface.bvh))
        twin._avoidance = self._avoidance.twin()
        twin._start()
        return twin

    def save(self) -> BodyState:
        """A copy of the state, from which `restore` goes on to the same bytes."""
        return copy.deepcopy(self._state)

    def restore(self, state: BodyState) -> None:
        self._state = copy.deepcopy(state)

    def clean(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The cleaned points of each frame. The animation is read a quarter of a second ahead."""
        waiting: deque[np.ndarray] = deque()
        for points in frames:
            waiting.append(points)
            if len(waiting) > self._avoidance.frames_ahead + 1:
                yield self.advance(waiting.popleft(), waiting)
        while waiting:
            yield self.advance(waiting.popleft(), waiting)

    def advance(self, animated_points: np.ndarray, ahead: Sequence[np.ndarray] = ()) -> np.ndarray:
        """The cleaned points of the next frame.

        Given the frames after it, limbs give way earlier and more gently. Later calls must go on with those frames.
        """
        state, frames = self._state, self._units.all_inward([animated_points, *ahead])
        with denormals_flushed():
            now = state.next or self._solve(frames)
            state.next = self._solve(frames[1:]) if ahead else None
            self._uncross_between(state.last, now, state.next)
            if state.last and state.next:
                now = smoothed_frame(state.last, now, state.next, self._frame, self._query)
        state.last = now
        return self._units.outward(now.cleaned.copy())

    @property
    def _gap(self) -> float:
        return self._units.inward(self.settings.gap)

    def _start(self) -> None:
        self._query = SelfIntersectionQuery(self._surface, self._repair.exempt)
        self._denting = Denting(self._surface, self._tissue, self._query)
        self._state = BodyState(None, self._denting.no_dents())

    def _uncross_between(self, shown: SolvedFrame | None, *pending: SolvedFrame | None) -> None:
        frames = [frame for frame in (shown, *pending) if frame]
        poses = uncrossed_between(
            [frame.cleaned for frame in frames], bool(shown), self._gap, self._query, self._denting
        )
        for frame, pose in zip(frames, poses, strict=True):
            frame.cleaned[:] = pose

    def _solve(self, frames: Sequence[np.ndarray]) -> SolvedFrame:
        state, points = self._state, self._repair.apply(np.asarray(frames[0], float))
        if not np.isfinite(points).all():
            return SolvedFrame(points, points, zeros((len(points), 4)), np.zeros(len(points), bool))
        steered, state.avoidance = self._avoidance.displace(frames, state.avoidance)
        animated = as_vectors(translated(points, -centroid(points)), self._vertices) + steered
        start = animated if state.animated is None else state.animated
        self._denting.follow(state.dents, start, animated, self._frame, self._gap)
        state.animated = animated
        cleaned = translated(points, (steered + state.dents.displacement[: self._vertices])[:, :3])
        normals = self._surface.posed.normals[: self._vertices].copy()
        return SolvedFrame(points, cleaned, normals, state.dents.touching.copy())
