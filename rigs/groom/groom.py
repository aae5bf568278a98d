"""A groom as guides that can be simulated, and the mapping back to its file's own points."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

import solver
from rigs.character.body import Body
from rigs.formats.contents.mesh import SourceMesh
from rigs.groom.cards import Cards
from rigs.groom.sampling import Resampling
from solver.geometry.measures import interpolated, length, unit
from solver.hair.guides import GuideCoordinates, Guides, with_lengths


class GroomPose(NamedTuple):
    """A groom on one sample."""

    guides: np.ndarray
    turns: np.ndarray  # as `Guides.rotations` gives them
    skin: np.ndarray  # the body's points


@dataclass(frozen=True, eq=False)
class Groom:
    """The file's points `rows` are bound to the guides `owners`, at `places` in segments. The rest follow the skin."""

    source: SourceMesh  # curves or cards
    body: Body
    guides: np.ndarray  # (guides, points, 3), from root to tip
    rows: np.ndarray
    owners: np.ndarray
    places: np.ndarray
    _sampling: Resampling | None = None  # of curves

    def posed(self, guides: np.ndarray, skin: np.ndarray) -> GroomPose:
        return GroomPose(guides, self._styled.rotations(guides, self.roots.turns(skin)), skin)

    def on_skin(self, skin: np.ndarray, styled: np.ndarray) -> np.ndarray:
        """The `styled` guides, carried rigidly by the scalp of a body with these points."""
        turns = np.repeat(self.roots.turns(skin)[:, None], self.guides.shape[1], axis=1)
        return Guides(styled).points_from(self.roots.follow(skin), turns)

    def to_source(self, posed: GroomPose) -> np.ndarray:
        """Points in the file's count and order. Its own segments stretch only as their guides do."""
        points = np.empty_like(self.source.points)
        bound = self.on_guides.follow(posed.guides, posed.turns, self._offsets)
        if self.source.spline:
            stretch = (self._spans(posed.guides) + 1e-9) / (self._styled_spans + 1e-9)
            bound = with_lengths(bound, np.where(self._steps < 0, -1, self._steps * stretch))
        points[self.rows] = bound
        if len(self._unbound):
            points[self._unbound] = self._on_skin.follow(posed.skin)
        return points

    def along(self, guides: np.ndarray) -> np.ndarray:
        """The hair's direction at each of the file's points; downward at those that have no guide."""
        directions = np.tile([0, -1.0, 0], (len(self.source.points), 1))
        directions[self.rows] = unit(self.on_guides.on(unit(np.gradient(guides, axis=1))))
        return directions

    def guides_of(self, source_points: np.ndarray) -> np.ndarray:
        """The guides for another shape of the file's points. A card's guide moves with the vertices around it."""
        if self._sampling:
            return self._sampling.of(source_points)
        moves, guides = (source_points - self.source.points)[self.rows], self.guides
        apart = 4 * np.ptp(guides) + 1  # a fourth coordinate, so that each guide finds only its own card's points
        own = np.column_stack([self.on_guides.on(guides), apart * self.owners])
        wanted = np.column_stack([guides.reshape(-1, 3), apart * np.arange(len(guides)).repeat(guides.shape[1])])
        distances, near = KDTree(own).query(wanted, [1, 2, 3, 4])
        weights = (distances + 1e-4) ** -2.0
        shifts = interpolated(weights / weights.sum(axis=1, keepdims=True), moves[near.clip(max=len(own) - 1)])
        return guides + shifts.reshape(guides.shape)

    def driving(self, mesh: SourceMesh) -> "Groom":
        """The same guides, driving the cards of `mesh`. Each card is bound to the guide that it lies nearest to."""
        cards, count = Cards(mesh), self.guides.shape[1]
        rows, tree = np.flatnonzero(cards.owners >= 0), KDTree(self.guides.reshape(-1, 3))
        owners = cards.owners[rows]
        pairs, votes = np.unique([owners, tree.query(mesh.points[rows])[1] // count], axis=1, return_counts=True)
        chosen = np.zeros(owners.max() + 1, int)
        chosen[pairs[0, votes.argsort(kind="stable")]] = pairs[1, votes.argsort(kind="stable")]
        places = _nearest_places(self.guides[chosen[owners]], mesh.points[rows])
        return Groom(mesh, self.body, self.guides, rows, chosen[owners], places)

    @cached_property
    def roots(self) -> solver.SkinBinding:
        return solver.SkinBinding(self.guides[:, 0], self.body.points, self.body.triangles)

    @cached_property
    def _styled(self) -> Guides:
        return Guides(self.guides)

    @cached_property
    def on_guides(self) -> GuideCoordinates:
        """The places of the points `rows`."""
        return GuideCoordinates.at(self.owners, self.places, self.guides.shape[1])

    @cached_property
    def _offsets(self) -> np.ndarray:
        return self.source.points[self.rows] - self.on_guides.on(self.guides)

    @cached_property
    def _steps(self) -> np.ndarray:
        steps = length(np.diff(self.source.points[self.rows], axis=0, prepend=0))
        return np.where(np.diff(self.owners, prepend=-1) == 0, steps, -1)

    @cached_property
    def _styled_spans(self) -> np.ndarray:
        return self._spans(self.guides)

    def _spans(self, guides: np.ndarray) -> np.ndarray:
        """The length of guide between each of the file's points and the one before it."""
        steps = np.pad(length(np.diff(guides, axis=1)), ((0, 0), (0, 1)))
        starts, (rows, shares) = (steps.cumsum(axis=1) - steps).ravel(), self.on_guides
        return np.abs(np.diff(starts[rows] + shares * steps.ravel()[rows], prepend=0))

    @cached_property
    def _unbound(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.source.points)), self.rows)

    @cached_property
    def _on_skin(self) -> solver.SkinBinding:
        return solver.SkinBinding(self.source.points[self._unbound], self.body.points, self.body.triangles)


def _nearest_places(guides: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The nearest place to each point on its own guide, counted in segments."""
    edges, offsets = np.diff(guides, axis=1), points[:, None] - guides[:, :-1]
    shares = (np.einsum("psi,psi->ps", offsets, edges) / length(edges) ** 2).clip(0, 1)
    nearest = length(offsets - shares[..., None] * edges).argmin(axis=1)
    return nearest + shares[np.arange(len(points)), nearest]
