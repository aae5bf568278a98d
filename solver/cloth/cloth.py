"""Garments on a moving body, a frame at a time."""

import copy
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from solver.binding import SkinBinding
from solver.cloth.collider import Collider
from solver.cloth.integrator import at_rest
from solver.cloth.pins import Pins
from solver.cloth.quality import QUALITIES, steps_in
from solver.cloth.sheet import join
from solver.cloth.springs import SPRING
from solver.cloth.state import ClothState
from solver.cloth.stepper import Interval, Stepper
from solver.crew import Crew
from solver.kernel import denormals_flushed, single, zeros
from solver.mesh import adjacency, norms
from solver.settings import ClothSettings, Fabric, Garment
from solver.simd import WIDTH, as_vectors

MOST_HALVINGS = 2
EXPLODED = 1000.0  # m/s, relative to the body
MOST_IRONING = 100.0


class Cloth:
    """The garments of one character, starting at rest on the body's rest pose.

    `threads` changes no bit of the result. It helps from 12,000 vertices on. The cloth passes through the body's
    `ignored` vertices, though its pins may still ride on them.
    """

    def __init__(
        self,
        garments: Sequence[Garment],
        body_points: np.ndarray,
        body_triangles: np.ndarray,
        *,
        fps: float,
        settings: ClothSettings | None = None,
        threads: int = 1,
        ignored: Sequence[int] | np.ndarray = (),
    ) -> None:
        self.settings = settings or ClothSettings()
        self._frame = 1 / fps
        body_points, body_triangles = np.array(body_points, float), np.asarray(body_triangles)
        origin = body_points.mean(axis=0)
        self._rest_body = body_points - origin, body_triangles
        self._sheet = sheet = join(garments, origin)
        self._links = adjacency(sheet.edges, len(sheet.rest))
        reach = 0.55 * float(np.quantile(sheet.edge_lengths, 0.8))
        self._collider = Collider(*self._rest_body, np.asarray(ignored, int), reach)
        self._pins = Pins(sheet, *self._rest_body)
        self._stepper = Stepper(sheet, self._pins, Crew(threads))
        self._state = self._at_rest(sheet.rest + origin, body_points)
        self.set_fabrics([garment.fabric for garment in garments])

    @property
    def points(self) -> list[np.ndarray]:
        """Each garment's vertices, in the world."""
        return [self._state.motion.position.take(rows, axis=0)[:, :3] + self._state.origin for rows in self._sheet.rows]

    def set_fabrics(self, fabrics: Sequence[Fabric]) -> None:
        """Change the garments' fabrics from the next frame on. `settings` can be replaced between frames too."""
        self._fabrics, self._quality = fabrics, self.settings.quality
        self._stepper.set_fabric(self._sheet.fabric_by_vertex(fabrics), QUALITIES[self._quality], self._frame)
        if self._state.ironing.any():
            self._iron(self._state.ironing)

    def save(self) -> ClothState:
        """A copy of the state, from which `restore` goes on to the same bytes."""
        return copy.deepcopy(self._state)

    def restore(self, state: ClothState) -> None:
        self._state = copy.deepcopy(state)
        self._iron(self._state.ironing)

    def restart(self, body_points: np.ndarray) -> None:
        """Start again, at rest, from the garments' rest shape as the skin carries it to this pose."""
        body_points = np.array(body_points, float)
        points = np.tile(body_points.mean(axis=0), (len(self._sheet.rest), 1))
        points[self._sheet.used] = self._on_skin.follow(body_points)
        self.restore(self._at_rest(points, body_points))

    def advance(self, body_points: np.ndarray) -> list[np.ndarray]:
        """Simulate one frame, at the end of which the body has these points. Exploded cloth comes back as NaN."""
        if self.settings.quality != self._quality:
            self.set_fabrics(self._fabrics)
        state, quality = self._state, self._stepper.quality
        with denormals_flushed(), np.errstate(all="ignore"):
            pins, drift, speed = self._begin_frame(np.array(body_points, float))
            state.exploded |= not speed < EXPLODED
            duration = min(max(quality.travel / (speed + 1e-9), quality.shortest_step), quality.longest_step)
            steps = 0 if state.exploded else max(steps_in(self._frame, duration), self.settings.substeps)
            done = halvings = 0
            while done < steps and not state.exploded:
                shares = done / steps, (done + 1) / steps
                self._collider.begin_step(*shares)
                first, last = (pins[0] + (pins[1] - pins[0]) * single(share) for share in shares)
                interval = Interval(self._frame / steps, self._collider.skin, drift / steps, (first, last))
                if self._stepper.step(state, self.settings, interval, must_accept=halvings == MOST_HALVINGS):
                    done += 1
                else:
                    done, steps, halvings = 2 * done, 2 * steps, halvings + 1
            self._iron_knots()
        if state.exploded:
            state.motion.position[:] = np.nan
        return self.points

    def _begin_frame(self, body: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, float]:
        """Move the origin to the body.

        Returns the pins' places at both ends of the frame, the body's mean motion in it, and the greatest speed of skin
        or cloth relative to that.
        """
        state = self._state
        shift = as_vectors((body.mean(axis=0) - state.origin)[None], 1)[0]
        state.origin = state.origin + shift[:3]
        np.subtract(state.motion.position, shift, out=state.motion.position)
        self._collider.begin_frame(state.body - state.origin, body - state.origin)
        pins = self._pins.places(body)
        ends = as_vectors(state.pins - state.origin, len(pins)), as_vectors(pins - state.origin, len(pins))
        skin_speed = norms(body - state.body - shift[:3]).max() / self._frame
        speeds = norms(state.motion.velocity - shift / single(self._frame)) * self._sheet.free
        fastest = int(0.99 * len(speeds))  # a few whipping vertices do not set the pace
        state.body, state.pins = body, pins
        state.exploded |= not speeds.max() < EXPLODED
        return ends, shift[:3].astype(float), max(skin_speed, float(np.partition(speeds, fastest)[fastest]))

    def _iron_knots(self) -> None:
        """Stiffen bending around crossings that stay, which flattens them out, and let it go once they are gone."""
        marked, before = self._stepper.self_contact.knots.mark != 0, self._state.ironing
        if marked.any() or before.any():
            near = self._links @ (self._links @ marked) > 0
            self._iron(np.where(near, np.minimum(2 * before + 2, MOST_IRONING), np.where(before > 1, before / 2, 0)))

    def _iron(self, ironing: np.ndarray) -> None:
        self._state.ironing = ironing
        self._stepper.bending.stiffen(ironing)

    @cached_property
    def _on_skin(self) -> SkinBinding:
        return SkinBinding(self._sheet.rest[self._sheet.used], *self._rest_body)

    def _at_rest(self, points: np.ndarray, body: np.ndarray) -> ClothState:
        origin, rows = body.mean(axis=0), len(points)
        return ClothState(
            origin=origin,
            body=body,
            pins=points[self._sheet.pinned],
            motion=at_rest(points - origin),
            last_step=0.0,
            planes=self._stepper.body_contact.no_planes(),
            springs=zeros(0, SPRING),
            pressure=zeros(rows),
            fold_sides=np.zeros(WIDTH * len(self._stepper.bending.hinges), np.int8),
            ironing=np.zeros(rows),
        )
