"""Garments on a moving body: the frame, the step, and the state between them."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from solver.binding import SkinBinding
from solver.cloth import integrator, springs
from solver.cloth.air import Air
from solver.cloth.bending import Bending
from solver.cloth.body_contact import BodyContact
from solver.cloth.collider import Collider
from solver.cloth.integrator import Motion, Step
from solver.cloth.membrane import Membrane
from solver.cloth.quality import QUALITIES
from solver.cloth.self_contact import SelfContact
from solver.cloth.sheet import join
from solver.crew import Crew
from solver.kernel import denormals_flushed, zeros
from solver.linear import patches, pcg, system
from solver.linear.couplings import COUPLING
from solver.mesh import adjacency, norms
from solver.settings import ClothSettings, Fabric, Garment
from solver.simd import WIDTH, as_vectors

MOST_HALVINGS = 2
UNSETTLED = 0.008  # m: a step whose last round corrects more is taken again at half the size
WILD = 0.02  # m: and one that corrects more in its third round is given up there
STALE = 0.006  # m of corrections, after which contacts are searched for again
EXPLODED = 1000.0  # m/s, relative to the body
MOST_IRONING = 100.0


@dataclass
class ClothState:
    """All that changes as cloth is simulated. Positions are relative to `origin`, which follows the body."""

    origin: np.ndarray
    body: np.ndarray  # in the world, as of the last frame
    pins: np.ndarray  # likewise
    motion: Motion
    last_step: float  # s; 0 before the first
    planes: np.ndarray  # contacts with the body
    springs: np.ndarray  # those within the cloth that carried a force
    pressure: np.ndarray  # N at each vertex, from other cloth
    fold_sides: np.ndarray
    ironing: np.ndarray  # at each vertex, the bending stiffness added around a knot, in multiples of its own
    exploded: bool = False


class Cloth:
    """The garments of one character, starting at rest on the body's rest pose."""

    def __init__(
        self,
        garments: Sequence[Garment],
        body_points: np.ndarray,
        body_triangles: np.ndarray,
        *,
        fps: float,
        settings: ClothSettings | None = None,
        threads: int = 1,
    ) -> None:
        self.settings = settings or ClothSettings()
        self._frame = 1 / fps
        body_points, body_triangles = np.array(body_points, float), np.asarray(body_triangles)
        origin = body_points.mean(axis=0)
        self._rest_body = body_points - origin, body_triangles
        self._sheet = sheet = join(garments, origin)
        self._system, entries = system.block_system(sheet.edges, sheet.free)
        self._patches = patches.rigid_patches(sheet.rest, sheet.edges, entries, self._system, sheet.part)
        self._crew = crew = Crew(threads)
        self._over = partial(crew.over, sheet.cuts)
        self._solver = pcg.ConjugateGradients(self._system, self._patches, sheet.cuts, crew)
        self._trial = integrator.empty_trial(len(sheet.rest))
        self._couplings = zeros(0, COUPLING)
        self._membrane = Membrane(sheet, entries, crew)
        self._bending = Bending(sheet, entries, self._system, crew)
        self._air = Air(sheet, crew)
        self._collider = Collider(*self._rest_body, float(np.median(norms(np.diff(sheet.rest[sheet.edges], axis=1)))))
        self._body_contact = BodyContact(sheet, crew)
        self._self_contact = SelfContact(sheet, self._bending, crew)
        self._pins = SkinBinding(sheet.rest[sheet.pinned], *self._rest_body) if len(sheet.pinned) else None
        self._links = adjacency(sheet.edges, len(sheet.rest))
        lengths = norms(sheet.rest[sheet.edges[:, 0]] - sheet.rest[sheet.edges[:, 1]])
        fine = np.ones(len(sheet.rest))
        np.minimum.at(fine, sheet.edges.ravel(), np.repeat(lengths / 0.008, 2))
        self._mobility = (sheet.free * fine**2).astype(np.float32)
        self._state = self._at_rest(sheet.rest + origin, body_points)
        self.set_fabrics([garment.fabric for garment in garments])

    @property
    def points(self) -> list[np.ndarray]:
        """Each garment's vertices, in the world."""
        return [self._state.motion.position.take(rows, axis=0)[:, :3] + self._state.origin for rows in self._sheet.rows]

    def set_fabrics(self, fabrics: Sequence[Fabric]) -> None:
        """Change the garments' fabrics from the next frame on. `settings` can be replaced between frames too."""
        self._fabric = fabric = self._sheet.fabric_by_vertex(fabrics)
        self._mass = (self._sheet.area * fabric["density"]).astype(np.float32)
        self._friction = fabric["friction"].astype(np.float32)
        for part in (self._membrane, self._air, self._body_contact):
            part.set_fabric(fabric)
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
        points[self._sheet.used] = self._carried(body_points)
        self.restore(self._at_rest(points, body_points))

    def advance(self, body_points: np.ndarray) -> list[np.ndarray]:
        """Simulate one frame, at the end of which the body has these points. Exploded cloth comes back as NaN."""
        state, quality = self._state, QUALITIES[self.settings.quality]
        with denormals_flushed(), np.errstate(all="ignore"):
            pins, drift, speed = self._begin_frame(np.array(body_points, float))
            state.exploded |= not speed < EXPLODED
            duration = min(max(quality.travel / (speed + 1e-9), quality.shortest_step), quality.longest_step)
            done, steps, halvings = 0, 0 if state.exploded else math.ceil(self._frame / duration - 0.01), 0
            while done < steps and not state.exploded:
                self._collider.begin_step(done / steps, (done + 1) / steps)
                goal = pins[0] + (pins[1] - pins[0]) * np.float32((done + 1) / steps)
                if self._step(self._frame / steps, goal, drift / steps, must_accept=halvings == MOST_HALVINGS):
                    done += 1
                else:
                    done, steps, halvings = 2 * done, 2 * steps, halvings + 1
            self._iron_knots()
        if state.exploded:
            state.motion.position[:] = np.nan
        return self.points

    def _step(self, duration: float, pins: np.ndarray, drift: np.ndarray, *, must_accept: bool) -> bool:
        """One implicit step by Newton's method. Unless it settles or must be accepted, the cloth stays where it was."""
        state, settings, trial, body = self._state, self.settings, self._trial, self._body_contact
        quality, start, end = QUALITIES[settings.quality], state.motion.position, trial.position
        step = integrator.step_after(state.last_step, duration, quality.second_order)
        self._over(integrator.predict, state.motion, step, self._mass, self._gravity(), trial)
        self._membrane.begin_step(start, self._air.normals)
        self._bending.begin_step(state.motion, trial)
        self._air.begin_step(state.motion, trial, step.lag)

        contacts, fold_sides, unseen, correction = state.springs, state.fold_sides, math.inf, math.inf
        for done, iterations in enumerate(quality.iterations, start=1):
            if done == 1:  # with the last step's springs: a guess that has felt no contact is no place to search
                end[self._sheet.pinned] = pins
                body.find(state.planes, self._collider.skin, start, end, drift, settings.body_offset)
                body.lift_pins(state.planes, end)
            elif unseen > STALE:
                unseen = 0.0
                body.follow(state.planes, self._collider.skin, end, settings.body_offset)
                if settings.self_contact:
                    contacts, fold_sides = self._self_contact.find(
                        start, end, drift, settings.thickness, state.fold_sides
                    )
            correction = self._newton_round(step, contacts, iterations, first=done == 1)
            unseen += correction
            if done >= quality.least_rounds and correction < quality.settled:
                break
            if done >= 3 and correction > WILD and not must_accept:
                break
        state.exploded |= self._self_contact.overflowed
        if correction > UNSETTLED and not must_accept:
            state.springs, state.planes["force"], state.pressure[:] = contacts[:0].copy(), 0, 0
            return False

        for _ in range(8):
            closed = springs.project(contacts, self._mobility, end)
            body.project(state.planes, end, self._mobility)
            if not closed:
                break
        body.end_step(state.planes, start, end)
        self._over(integrator.accept, trial, step, state.motion)
        state.springs, state.fold_sides, state.last_step = contacts[contacts["force"] > 0], fold_sides, duration
        return True

    def _newton_round(self, step: Step, contacts: np.ndarray, iterations: int, *, first: bool) -> float:
        """Improve the guess at the end of the step, and return the largest correction."""
        state, trial, matrix = self._state, self._trial, self._system
        start, end = state.motion.position, trial.position
        if len(self._couplings) < len(contacts):
            self._couplings = zeros(2 * len(contacts), COUPLING)
        self._over(integrator.open_system, trial, matrix)
        self._membrane.add_to(matrix, end, step.duration)
        self._over(system.close, matrix, self._bending.ties, step.lag, trial.displacement)
        self._body_contact.add_to(matrix, state.planes, start, end)
        pushing = springs.assemble(
            contacts, state.pressure, self._friction, start, end, step.duration, matrix.right, self._couplings
        )
        couplings = self._couplings[:pushing]
        if first:
            patches.rebuild(self._patches, matrix, end, couplings, self._sheet.cuts, self._crew)
        correction = max(self._over(integrator.correct, trial, self._solver.solve(couplings, iterations)))
        self._body_contact.measure(state.planes, end)
        springs.measure(contacts, end, state.pressure)
        return correction

    def _begin_frame(self, body: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, float]:
        """Move the origin to the body. Returns the pins at both ends of the frame, the body's mean motion in it, and
        the greatest speed of skin or cloth relative to that."""
        state = self._state
        shift = (body.mean(axis=0) - state.origin).astype(np.float32)
        state.origin = state.origin + shift
        state.motion.position[:, :3] -= shift
        self._collider.begin_frame(state.body - state.origin, body - state.origin)
        pins = self._pins.follow(body) if self._pins else state.pins
        ends = as_vectors(state.pins - state.origin, len(pins)), as_vectors(pins - state.origin, len(pins))
        skin_speed = norms(body - state.body - shift).max() / self._frame
        cloth_speeds = norms(
            state.motion.velocity.take(self._sheet.used, axis=0)[:, :3] - shift / np.float32(self._frame)
        )
        fastest = int(0.99 * len(cloth_speeds))  # a few whipping vertices do not set the pace
        state.body, state.pins = body, pins
        state.exploded |= not cloth_speeds.max() < EXPLODED
        return ends, shift.astype(float), max(skin_speed, float(np.partition(cloth_speeds, fastest)[fastest]))

    def _iron_knots(self) -> None:
        """Stiffen bending around crossings that stay, which flattens them out, and let it go once they are gone."""
        marked, before = self._self_contact.knots.mark != 0, self._state.ironing
        if marked.any() or before.any():
            near = self._links @ (self._links @ marked) > 0
            self._iron(np.where(near, np.minimum(2 * before + 2, MOST_IRONING), np.where(before > 1, before / 2, 0)))

    def _iron(self, ironing: np.ndarray) -> None:
        self._state.ironing = ironing
        self._bending.set_fabric(self._fabric | {"bend": self._fabric["bend"] * (1 + ironing)})

    def _gravity(self) -> tuple[float, float, float]:
        x, y, z = self.settings.gravity
        return float(x), float(y), float(z)

    def _carried(self, body_points: np.ndarray) -> np.ndarray:
        return self._on_skin.follow(body_points)

    @cached_property
    def _on_skin(self) -> SkinBinding:
        return SkinBinding(self._sheet.rest[self._sheet.used], *self._rest_body)

    def _at_rest(self, points: np.ndarray, body: np.ndarray) -> ClothState:
        origin, rows = body.mean(axis=0), len(points)
        return ClothState(
            origin=origin,
            body=body,
            pins=points[self._sheet.pinned],
            motion=Motion(as_vectors(points - origin), *zeros((3, rows, 4))),
            last_step=0.0,
            planes=self._body_contact.no_planes(),
            springs=zeros(0, springs.SPRING),
            pressure=zeros(rows),
            fold_sides=np.zeros(WIDTH * len(self._bending.hinges), np.int8),
            ironing=np.zeros(rows),
        )
