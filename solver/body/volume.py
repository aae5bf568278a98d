"""The body volume's frame: follow the animation in substeps, then work out whatever crossings are left."""

import copy
from dataclasses import dataclass

import numpy as np

from solver.body import creases, pace, relax
from solver.body.contacts import CONTACT, INSIDE, MARGIN, OUTSIDE, find_nearest, no_nearest, write_contacts
from solver.body.creases import Remedies
from solver.body.flesh import skin_on_flesh
from solver.body.mending import mending_for
from solver.body.overlaps import mark_overlaps
from solver.body.shape import empty_sight, shape_of
from solver.body.tissue import skin_alone
from solver.collision.broad_phase import MOST_PAIRS_EACH, BroadPhase
from solver.collision.crossings import CROSSING, find_crossings
from solver.collision.growing import Growing
from solver.collision.triangle_tree import refit_still
from solver.kernel import denormals_flushed, zeros
from solver.mesh import vertex_normals
from solver.settings import BodySettings
from solver.simd import as_vectors

TISSUES = {"skin": skin_alone, "flesh": skin_on_flesh}
MOST_ROUNDS = 16
PATIENCE = 3  # rounds before a crossing is put under tension
SQUEEZED = 0.01  # m: skin displaced further is kept from going through its own flesh
NOMINAL_FPS = 24  # the body's rates are given per frame at this rate


@dataclass
class BodyState:
    """All that changes as a body volume is simulated."""

    animated: np.ndarray | None  # the last frame's points about their centroid; None before the first
    displacement: np.ndarray
    remedies: Remedies
    touching: np.ndarray


class BodyVolume:
    """Turns a closed body's animation into one that does not overlap itself, and leaves gaps for cloth."""

    def __init__(
        self,
        rest_points: np.ndarray,
        triangles: np.ndarray,
        settings: BodySettings | None = None,
        *,
        fps: float = NOMINAL_FPS,
    ) -> None:
        self.settings = settings or BodySettings()
        self._frame = NOMINAL_FPS / fps
        rest, triangles = rest_points - np.mean(rest_points, axis=0, dtype=float), np.asarray(triangles)
        self._mending = mending_for(rest, triangles)
        rest = self._mending.apply(rest)
        self._shape, self._tree = shape_of(rest, triangles)
        self._tissue = TISSUES[self.settings.model](rest, triangles)
        self._sentinels = pace.sentinels(self._shape)
        self._broad_phase = BroadPhase(self._tree)
        self._crossings = Growing(CROSSING, limit=MOST_PAIRS_EACH * len(triangles))

        self._vertices = vertices = len(rest)
        nodes = len(self._tissue.volume)
        self._sight, self._nearest = empty_sight(vertices), no_nearest(vertices)
        self._contacts = zeros(2 * vertices, CONTACT)
        self._work = relax.workspace(nodes)
        self._flags, self._numbers, self._values = zeros(vertices, bool), zeros(vertices, np.int32), zeros(vertices)
        self._state = BodyState(None, zeros((nodes, 4)), Remedies(*zeros((3, vertices))), zeros(vertices, bool))

    def save(self) -> BodyState:
        """A copy of the state, from which `restore` goes on to the same bytes."""
        return copy.deepcopy(self._state)

    def restore(self, state: BodyState) -> None:
        self._state = copy.deepcopy(state)

    def advance(self, animated_points: np.ndarray) -> np.ndarray:
        """The cleaned points of the next frame."""
        points = self._mending.apply(np.asarray(animated_points, float))
        if not np.isfinite(points).all():
            return points
        state, animated = self._state, as_vectors(points - points.mean(axis=0), self._vertices)
        with denormals_flushed():
            self._follow(animated if state.animated is None else state.animated, animated)
        state.animated = animated
        return points + state.displacement[: self._vertices, :3]

    def _follow(self, start: np.ndarray, end: np.ndarray) -> None:
        self._pose(start)
        steps = pace.substeps(self._shape, self._sentinels, self._sight.points, self._sight.normals, end - start)
        frames = self._frame / steps
        for step in range(1, steps + 1):
            animated = end if step == steps else start + (end - start) * np.float32(step / steps)
            before = self._state.displacement.copy()
            self._respond(animated, before, frames, *self._look(animated), elapsed=frames)
        for round_ in range(MOST_ROUNDS):
            leaf_pairs, crossings = self._look(end)
            if not len(crossings) and round_ >= 1:
                break
            if len(crossings):
                remedies = self._state.remedies
                creases.insist(
                    self._shape, self._tree, self._sight, crossings, round_ >= PATIENCE, remedies, self._numbers
                )
            self._respond(end, before, frames, leaf_pairs, crossings, elapsed=0.0)

    def _pose(self, animated: np.ndarray) -> None:
        np.add(animated, self._state.displacement[: self._vertices], out=self._sight.points[: self._vertices])
        vertex_normals(self._sight.points, self._tree.triangles, self._sight.normals)

    def _look(self, animated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pose the skin, and return the pairs of leaves that may touch and the crossings."""
        tree, sight, reach = self._tree, self._sight, self.settings.gap + MARGIN
        self._pose(animated)
        refit_still(tree, sight.points, reach)
        leaf_pairs = self._broad_phase.leaf_pairs()
        pairs = self._broad_phase.triangle_pairs(leaf_pairs, slack=reach)
        crossings = self._crossings.fill(find_crossings, tree, sight.points, pairs)
        excused = self._mending.excused
        crossings = crossings[~(excused[crossings["front"]] & excused[tree.triangles[crossings["pierced"], 0]])]
        mark_overlaps(self._shape, tree, crossings, sight, self._flags, self._numbers)
        return leaf_pairs, crossings

    def _respond(
        self,
        animated: np.ndarray,
        before: np.ndarray,
        frames: float,
        leaf_pairs: np.ndarray,
        crossings: np.ndarray,
        *,
        elapsed: float,
    ) -> None:
        """Move the body in answer to what was last seen of it."""
        state, shape, tree, sight, gap = self._state, self._shape, self._tree, self._sight, self.settings.gap
        sight.touching[:] = state.touching
        creases.fair_creases(shape, tree, sight, elapsed, state.remedies, self._numbers, self._values)
        creases.measure_crushing(shape, animated, state.remedies, self._values)

        gaps = np.column_stack([np.full(self._vertices, gap, np.float32), np.float32(gap) * state.remedies.widening])
        moved = state.displacement[: self._vertices]
        sight.touching[:], count = False, 0
        for side, wanted in (
            (OUTSIDE, ~self._mending.excused),
            (INSIDE, np.einsum("ij,ij->i", moved, moved) > SQUEEZED**2),
        ):
            self._nearest.wanted[:] = wanted
            if wanted.any():
                find_nearest(shape, tree, sight, leaf_pairs, side, gap + MARGIN, self._nearest)
                count += write_contacts(shape, tree, sight, side, self._nearest, gaps, self._contacts[count:])
        state.touching[:] = sight.touching

        problem = relax.Problem(animated, before, frames, self._values, state.remedies, self._contacts[:count])
        relax.relax(self._tissue, shape.ring, problem, state.displacement, self._work)
