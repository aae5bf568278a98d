"""The cloth solver: garments on a moving body, a frame at a time."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from solver.cloth.cloth_mesh import join
from solver.cloth.freezing import Drive, Freezing
from solver.cloth.health import ClothHealth, contacts_in
from solver.cloth.integrator import at_rest, follow_origin
from solver.cloth.links import table_of
from solver.cloth.obstacles import FASTEST, Obstacles
from solver.cloth.pin_targets import PinTargets
from solver.cloth.quality import QUALITIES
from solver.cloth.self_collision.springs import SPRING
from solver.cloth.state import ClothState
from solver.cloth.step_count import steps_for, travel_near, typical
from solver.cloth.stepper import StepInputs, Stepper
from solver.cloth.target_constraints import MOST_FORCE, YIELDING_FORCE, TargetConstraint, limits_of, target_constraint
from solver.collision.orientation import outward
from solver.collision.surface_binding import SkinBinding
from solver.cues import NO_CUES, Cues, Passage
from solver.geometry.graph import adjacency
from solver.geometry.measures import centroid, length, translated
from solver.kernels.jit import denormals_flushed, zeros
from solver.kernels.simd import as_vectors
from solver.kernels.thread_pool import ThreadPool
from solver.settings import ClothSettings, Fabric, Garment
from solver.subframes import SubframeRecorder
from solver.units import SPEED, TIME, Units

MOST_HALVINGS = 2
EXPLODED = 1000.0  # m/s, relative to the body
MOST_STIFFENING = 100.0


class Cloth:
    """The garments of one character, starting at rest on the body's rest pose.

    `threads` changes no bit of the result. It helps from 12,000 vertices on. The cloth passes through the body's
    `ignored` vertices, though its pins may still follow them. `scale` is the character's size over a person's: the
    solver's own margins and step limits follow it, and all that is given or returned stays in SI.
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
        scale: float = 1.0,
    ) -> None:
        self.settings = settings or ClothSettings()
        self._units = units = Units(scale)
        self._frame, self._garments, self._is_scaled = units.inward(1 / fps, TIME), garments, False
        body_points, body_triangles = units.inward(np.array(body_points, float)), np.asarray(body_triangles)
        origin = body_points.mean(axis=0)
        self._rest_body = body_points - origin, body_triangles
        self._mesh = mesh = join([*map(units.converted, garments)], origin)
        self._links = adjacency(mesh.edges, len(mesh.rest))
        self._pins = PinTargets(mesh.rest, mesh.pinned, mesh.edges, self._rest_body) if len(mesh.pinned) else None
        pool = ThreadPool(threads)
        offset = units.inward(self.settings.body_offset)
        self._obstacles = Obstacles(mesh, pool, self._rest_body, np.asarray(ignored, int), offset)
        self._stepper = Stepper(mesh, self._obstacles, pool)
        self.between: list[list[np.ndarray]] = []  # `points` at each subframe of the last frame, except its end
        self._state = self._at_rest(mesh.rest + origin, body_points)
        self.set_fabrics([garment.fabric for garment in garments])

    @property
    def points(self) -> list[np.ndarray]:
        """Each garment's vertices, in the world."""
        position, origin = self._state.motion.position, self._state.origin
        return [self._units.outward(translated(position.take(rows, axis=0)[:, :3], origin)) for rows in self._mesh.rows]

    @property
    def velocities(self) -> np.ndarray:
        """Of all the garments' vertices."""
        return self._units.outward(self._state.motion.velocity[self._mesh.row_of, :3], SPEED)

    def set_fabrics(self, fabrics: Sequence[Fabric]) -> None:
        """Change the garments' fabrics from the next frame on. `settings` can be replaced between frames too."""
        self._fabrics, self._quality = fabrics, self.settings.quality
        values = self._mesh.fabric_by_vertex([*map(self._units.converted, fabrics)])
        has_sides = (
            len(fabrics) > 1 or values["order"].any() or not np.isnan(values["rest_angle"][self._mesh.used]).all()
        )
        values["outward"] = self._outward if has_sides else np.zeros(len(self._mesh.rest))
        values["rest_angle"] = np.radians(values["rest_angle"]) * values["outward"]
        self._stepper.set_fabric(values, QUALITIES[self._quality], self._frame)
        self._pin_limits = limits_of(self._mesh, self._stepper.mass, self._mesh.pinned)
        if self._state.stiffening.any():
            self._stiffen(self._state.stiffening)

    def take_health(self) -> ClothHealth:
        """The solver's counts since the last call."""
        health, self._stepper.health = self._stepper.health, ClothHealth()
        return replace(health, correction=self._units.outward(health.correction), contacts=contacts_in(self._state))

    def save(self) -> ClothState:
        """A copy of the state, from which `restore` goes on to the same bytes."""
        return copy.deepcopy(self._state)

    def restore(self, state: ClothState) -> None:
        self._state = copy.deepcopy(state)
        self._stiffen(self._state.stiffening)

    def restart(
        self, body_points: np.ndarray, points: np.ndarray | None = None, velocities: np.ndarray | None = None
    ) -> None:
        """Start again on this pose: from all the garments' points, or their rest shape as the skin carries it there."""
        body_points, mesh = self._units.inward(np.array(body_points, float)), self._mesh
        rows = np.tile(body_points.mean(axis=0), (len(mesh.rest), 1))
        if points is None:
            rows[mesh.used] = self._on_skin.follow(body_points)
        else:
            rows[mesh.row_of] = self._units.inward(points)
        state = self._at_rest(rows, body_points)
        if velocities is not None:
            state.motion.velocity[:] = mesh.by_row(self._units.inward(velocities, SPEED))
        if points is not None and self._pins:
            state.pins = self._pins.follow(body_points)
        self.restore(state)

    def advance(self, body_points: np.ndarray, cues: Cues = NO_CUES) -> list[np.ndarray]:
        """Simulate one frame, at the end of which the body has these points. Exploded cloth comes back as NaN."""
        if self.settings.quality != self._quality:
            self.set_fabrics(self._fabrics)
        state, quality, frame = self._state, self._stepper.quality, self._frame * cues.time_scale
        units = self._units
        body, cues, settings = (
            units.inward(np.array(body_points, float)),
            units.cues(cues),
            units.converted(self.settings),
        )
        with denormals_flushed(), np.errstate(all="ignore"):
            if self._freeze(body, cues, settings, frame):
                self.between = [self.points for _ in range(cues.subframes - 1)]
                return self.points
            path = SubframeRecorder(lambda: state.motion.position[:, :3] + state.origin, cues.subframes, cues.carry)
            targets, drift, travel = self._begin_frame(body, cues, frame)
            steps = 0 if state.exploded else max(steps_for(quality, frame, travel), self.settings.substeps)
            links, done, halvings = table_of(cues.links, self._mesh, self._stepper.mass), 0, 0
            while done < steps and not state.exploded:
                shares = done / steps, (done + 1) / steps
                self._obstacles.begin_step(*shares)
                posed = [each.during(*shares) for each in targets]
                inputs = StepInputs(frame / steps, drift / steps, posed, links)
                if self._stepper.step(state, settings, inputs, must_accept=halvings == MOST_HALVINGS):
                    done += 1
                    path.add(done / steps)
                else:
                    done, steps, halvings = 2 * done, 2 * steps, halvings + 1
                state.exploded |= self._stepper.self_contact.overflowed
            self._stiffen_at_crossings()
            self.between = [[units.outward(points[rows]) for rows in self._mesh.rows] for points in path.subframes()]
        if state.exploded:
            state.motion.position[:] = np.nan
        return self.points

    def _freeze(self, body: np.ndarray, cues: Cues, settings: ClothSettings, frame: float) -> bool:
        """Damp cloth that is coming to rest, and return whether it is frozen for this frame."""
        state, freezing, used = self._state, self._state.freezing, self._mesh.used
        points = translated(state.motion.position.take(used, axis=0)[:, :3], state.origin)
        if not freezing.watch(points, settings.freeze_speed, frame) or cues.fields:
            freezing.wake()
            return False
        drive = Drive.of(body, self._pins.follow(body) if self._pins else state.pins, cues, settings, self._fabrics)
        if freezing.is_moved_by(drive, settings.freeze_distance, self._longest_edges):
            freezing.wake(drive)
            return False
        kept = freezing.momentum_kept(frame)[:, None]
        state.motion.velocity[used] *= kept
        state.motion.displacement[used] *= kept
        if freezing.is_frozen:  # keep up with distant skin, which may move freely
            state.body = np.where(length(body - state.body)[:, None] > 2 * settings.freeze_distance, body, state.body)
        return freezing.is_frozen

    def _begin_frame(
        self, body: np.ndarray, cues: Cues, frame: float
    ) -> tuple[list[TargetConstraint], np.ndarray, float]:
        """Move the origin to the body, and pass the cues to the forces.

        Returns the target constraints, the body's mean motion in the frame, and the `travel` that sets its steps.
        """
        state, mesh, stepper = self._state, self._mesh, self._stepper
        if cues.carry is not None:
            state.carry(cues.carry)
        shift = as_vectors((centroid(body) - state.origin)[None], 1)[0]
        state.origin = state.origin + shift[:3]
        speeds = follow_origin(state.motion, shift, frame) * mesh.free
        prop_travel = min(self._obstacles.begin_frame(state, body, cues), FASTEST * frame)
        state.held_angles = stepper.bending.hold_shape(state.motion.position, state.held_angles)
        if self._is_scaled or cues.scales is not None:
            scales, self._is_scaled = np.ones((len(mesh.rest), 2)), cues.scales is not None
            scales[mesh.row_of] = 1 if cues.scales is None else cues.scales
            stepper.set_scales(scales)
        stepper.air.set_fields(cues.fields, stepper.mass)
        stepper.self_contact.filters = [
            Passage(*(mesh.by_row(mask) > 0 for mask in each)) for each in cues.through_cloth
        ]
        pins = self._pins.follow(body) if self._pins else state.pins
        targets = self._targets(pins, cues)
        drift = shift[:3].astype(float)
        pin_travel = length(pins - state.pins - drift).max(initial=0)
        travel = max(prop_travel, pin_travel, self._travel(body, drift, speeds, frame))
        state.body, state.pins = body, pins
        return targets, drift, travel

    def _travel(self, body: np.ndarray, drift: np.ndarray, speeds: np.ndarray, frame: float) -> float:
        """How far the cloth, or skin that may reach it, moves in the frame, relative to the body's `drift`."""
        state, quality = self._state, self._stepper.quality
        travel = length(motion := translated(body - state.body, -drift))
        state.exploded |= not (speeds.max() < EXPLODED and travel.max() < EXPLODED * frame)
        if state.exploded:
            return 0.0
        own = typical(speeds) * frame
        least = quality.travel * steps_for(quality, frame, own)  # what moves less than this adds no step
        if not len(fast := np.flatnonzero(travel > least)):
            return own
        cloth, skin = state.motion.position[self._mesh.used, :3] + drift, state.body[fast] + drift - state.origin
        return max(own, travel_near(cloth, skin, motion[fast], (own + self._longest_edges) / 2))

    def _targets(self, pins: np.ndarray, cues: Cues) -> list[TargetConstraint]:
        state, mesh, mass, limits = self._state, self._mesh, self._stepper.mass, self._pin_limits
        if cues.pins is not None:
            limits = limits_of(mesh, mass, mesh.pinned, mesh.by_row(cues.pins)[mesh.pinned])
        targets = [target_constraint(mesh.pinned, limits, (state.pins, pins), state.origin)] if self._pins else []
        for vertices, places, strengths, normals, gives_way in cues.holds:
            rows = mesh.row_of[vertices]
            limits = limits_of(mesh, mass, rows, strengths, YIELDING_FORCE if gives_way else MOST_FORCE)
            held = target_constraint(rows, limits, cues.felt(places), state.origin)
            targets.append(held if normals is None else held._replace(normals=as_vectors(normals, len(rows))))
        return targets

    def _stiffen_at_crossings(self) -> None:
        """Stiffen bending around lasting self-intersections, which flattens them, and relax it once they are gone."""
        marked, before = self._state.crossed != 0, self._state.stiffening
        if marked.any() or before.any():
            near = self._links @ (self._links @ marked) > 0
            faded = np.where(before > 1, before / 2, 0)
            self._stiffen(np.where(near, np.minimum(2 * before + 2, MOST_STIFFENING), faded))

    def _stiffen(self, stiffening: np.ndarray) -> None:
        self._state.stiffening = stiffening
        self._stepper.bending.stiffen(stiffening)

    @cached_property
    def _outward(self) -> np.ndarray:
        mesh, sides = self._mesh, np.zeros(len(self._mesh.rest))
        for rows, garment in zip(mesh.rows, self._garments, strict=True):
            sides[rows] = outward(mesh.rest[rows], garment.triangles, self._rest_body[0])
        return sides

    @cached_property
    def _longest_edges(self) -> float:
        points, triangles = self._rest_body
        skin = length(points[triangles] - points[np.roll(triangles, 1, axis=1)])
        return float(skin.max() + self._mesh.edge_lengths.max())

    @cached_property
    def _on_skin(self) -> SkinBinding:
        return SkinBinding(self._mesh.rest[self._mesh.used], *self._rest_body)

    def _at_rest(self, points: np.ndarray, body: np.ndarray) -> ClothState:
        origin, rows = body.mean(axis=0), len(points)
        return ClothState(
            origin=origin,
            body=body,
            pins=points[self._mesh.pinned],
            motion=at_rest(points - origin),
            last_step=0.0,
            planes={},
            face_contacts={},
            springs=zeros(0, SPRING),
            pressure=zeros(rows),
            anchors=zeros((2 * rows, 4)),
            crossed=zeros(rows, np.int32),
            stiffening=np.zeros(rows),
            held_angles=np.zeros(0),
            freezing=Freezing(points[self._mesh.used], np.zeros(len(self._mesh.used))),
        )
