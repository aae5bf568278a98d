"""A garment's constraints and alterations. Pins are part of the solver's garment instead."""

from functools import cached_property
from typing import TypeVar

import numpy as np

from farm.errors import FarmError
from farm.job.controls.constraints import Alteration, Button, DistanceLimit, Follow, Glue, Link, SeamLink, Slide
from farm.sim.controls.frame_context import FrameContext
from farm.sim.controls.operator import Operator
from farm.sim.layers import GarmentCache
from solver import Hold, Links
from solver.cloth.material_space import yarn_lengths
from solver.cues import Pair
from solver.geometry.measures import dot, interpolated, length, mean_by, unit, vertex_normals

OWN_RINGS = 4  # rings of vertices around a button that are its own side, to which it is not joined
_Link = TypeVar("_Link", bound=Link)
SMOOTHING = (0.5,) * 10
STEPS = 12  # along each span of a curve


class SlideOperator(Operator[Slide]):
    def apply(self, context: FrameContext) -> None:
        scene, where = self.scene, self.spec.where
        vertices, strengths = scene.selected(where, self.spec.strength)
        points = context.points[vertices]
        feet, normals = self._skin_under(points, context.previous.body, context.frame.body)
        if where not in self.memo:  # the heights at rest
            rest_feet, rest_normals = self._skin_under(scene.rest[vertices], scene.body.points, scene.body.points)
            self.memo[where] = dot(scene.rest[vertices] - rest_feet, rest_normals)
        targets = feet + normals * self.memo[where][:, None]
        context.holds.append(Hold(vertices, [points, targets], strengths, normals))

    def _skin_under(self, points: np.ndarray, then: np.ndarray, now: np.ndarray) -> Pair:
        """Where the skin that was under the points `then` is `now`, and its normals."""
        triangles, (nearest, weights) = self.scene.body.triangles, self.scene.skin.closest(then, points)
        corners = triangles[nearest]
        return interpolated(weights, now[corners]), unit(interpolated(weights, vertex_normals(now, triangles)[corners]))


class FollowOperator(Operator[Follow]):
    def apply(self, context: FrameContext) -> None:
        weights = self.spec.strength * self.scene.weights(self.spec.where)
        vertices = np.flatnonzero(weights)
        start, end = (points[vertices] for points in (self._cached(context) if self.spec.cache else context.rigged))
        left = context.points[vertices] - start
        # A spring's far end is never further off than it can make up at that speed.
        left *= np.maximum(1 - (self.spec.speed or np.inf) * context.seconds / (length(left) + 1e-12), 0)[:, None]
        context.holds.append(Hold(vertices, [start + left, end + left], weights[vertices], gives_way=True))

    def _cached(self, context: FrameContext) -> Pair:
        """The cloth, with its garment as the cache has it at the frame's start and end."""
        (rows, cache), start, end = self._cache, context.points.copy(), context.points.copy()
        end[rows] = now = cache.samples(context.frame)[-1]
        start[rows] = self.previous("target", now)
        return start, end

    @cached_property
    def _cache(self) -> tuple[slice, GarmentCache]:
        assert self.spec.where and self.spec.where.garment
        garment, rows = next(iter(self.scene.outfit.named(self.spec.where.garment[0])))
        return rows, GarmentCache(garment, self.scene.motion, garment.settings.files[str(self.spec.cache)], "cache")


class LinkOperator(Operator[_Link]):
    def apply(self, context: FrameContext) -> None:
        if (key := (self.spec.where, self.spec.to, self.spec.within)) not in self.memo:
            self.memo[key] = self._links_at_rest()
        links = self.memo[key]
        least, most = self.length_range(links.most)
        closing = 1 - context.ease_in  # so that what is out of range at rest is drawn in over the preroll
        least, most = (each + closing * (links.most - each) for each in (np.minimum(least, most), most))
        context.links.append(links._replace(least=least, most=most, strengths=self.spec.strength * links.strengths))

    def length_range(self, rest: np.ndarray) -> Pair:
        """The least and the most length of links that have these lengths at rest."""
        raise NotImplementedError

    def ends(self) -> Pair:
        """The strength at each vertex, and a mask of the cloth that they are joined to."""
        weights = self.scene.strengths(self.spec.where)
        return weights, self.scene.mask(self.spec.to) & (weights == 0)

    def _links_at_rest(self) -> Links:
        outfit, (weights, others) = self.scene.outfit, self.ends()
        vertices = np.flatnonzero(weights) if others.any() else np.empty(0, int)
        corners, shares = outfit.closest(outfit.rest[vertices], others)
        distances = length(outfit.rest[vertices] - interpolated(shares, outfit.rest[corners]))
        as_made = length(outfit.as_made[vertices] - interpolated(shares, outfit.as_made[corners]))
        is_own = np.digitize(vertices, outfit.starts) == np.digitize(corners[:, 0], outfit.starts)
        gaps = np.where(is_own, as_made, distances)  # two garments may have been made for different bodies
        if not (near := gaps <= self.spec.within).any() and len(vertices):
            raise FarmError(f"the cloth that it joins is {gaps.min():.3f} m away; raise `within`")
        vertices, distances = vertices[near], distances[near]
        return Links(vertices, corners[near], shares[near], distances, distances, weights[vertices])


class GlueOperator(LinkOperator[Glue]):
    def apply(self, context: FrameContext) -> None:
        if self.spec.to:
            return super().apply(context)
        vertices, strengths = self.scene.selected(self.spec.where, self.spec.strength)
        targets = [self.scene.on_skin(each.body)[vertices] for each in (context.previous, context.frame)]
        return context.holds.append(Hold(vertices, targets, strengths, gives_way=True))

    def length_range(self, rest: np.ndarray) -> Pair:
        return rest, rest


class SeamOperator(LinkOperator[SeamLink]):
    def length_range(self, rest: np.ndarray) -> Pair:
        return 0 * rest, np.full_like(rest, self.spec.length)


class ButtonOperator(LinkOperator[Button]):
    def length_range(self, rest: np.ndarray) -> Pair:
        return 0 * rest, np.full_like(rest, self.spec.length)

    def ends(self) -> Pair:
        scene, triangles, own = self.scene, self.scene.outfit.triangles, np.zeros(len(self.scene.rest))
        modelled = np.vstack([each.mesh.as_made + each.wearer.offset for each in scene.garments])
        own[np.where(scene.mask(self.spec.where), length(modelled - self.spec.place), np.inf).argmin()] = 1
        around = own > 0
        for _ in range(OWN_RINGS):
            around[triangles[around[triangles].any(axis=1)]] = True
        return own, scene.mask(self.spec.to) & ~around


class DistanceLimitOperator(LinkOperator[DistanceLimit]):
    def length_range(self, rest: np.ndarray) -> Pair:
        return np.full_like(rest, self.spec.least), np.full_like(rest, self.spec.most)


class AlterationOperator(Operator[Alteration]):
    """Rest lengths that follow a body that stretches, so that the garment keeps its fit."""

    def apply(self, context: FrameContext) -> None:
        spec = self.spec
        stretch = self._stretch_of_curve(context) if spec.curve else self._stretch_of_rig(context)
        scales = np.clip(stretch, *np.transpose([spec.weft, spec.warp]))
        context.scale_rest_lengths(1 + self.scene.weights(spec.where)[:, None] * (scales - 1))

    def _stretch_of_curve(self, context: FrameContext) -> np.ndarray:
        body, (nearest, weights) = self.scene.body, self._curve_on_skin
        rest, now = (
            length(np.diff(interpolated(weights, points[body.triangles[nearest]]), axis=0)).sum()
            for points in (body.points, context.frame.body)
        )
        return np.full(2, (now + 1e-9) / (rest + 1e-9))

    def _stretch_of_rig(self, context: FrameContext) -> np.ndarray:
        outfit = self.scene.outfit
        ratios = yarn_lengths(outfit.weave, context.rigged[1][outfit.triangles]) / (self._rest_lengths + 1e-9)
        at_corners = np.repeat(np.minimum(ratios, 5), 3, axis=0)
        return outfit.mush.smoothed(mean_by(outfit.triangles.ravel(), at_corners, len(outfit.rest)), SMOOTHING)

    @cached_property
    def _curve_on_skin(self) -> tuple[np.ndarray, np.ndarray]:
        curve = np.array(self.spec.curve)
        line = np.linspace(curve[:-1], curve[1:], STEPS, axis=1).reshape(-1, 3)
        return self.scene.skin.closest(self.scene.body.points, line)

    @cached_property
    def _rest_lengths(self) -> np.ndarray:
        outfit = self.scene.outfit
        return yarn_lengths(outfit.weave, outfit.rest[outfit.triangles])
