"""The hair solver: guides on a moving body, a frame at a time."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from solver.collision.orientation import outward
from solver.collision.surface_binding import SkinBinding
from solver.cues import NO_CUES, Cues, Pair
from solver.geometry.measures import length
from solver.hair.contacts import ContactState
from solver.hair.depenetration import Depenetration
from solver.hair.frame_motion import FrameMotion, relative_points, relative_prop
from solver.hair.guides import Guides
from solver.hair.modes import MODES, RestColliders
from solver.hair.sag_free import rest_of
from solver.hair.strands import FORCING, NODE, REST, ROOT, Packing, Strands, carry, keep_directions
from solver.kernels.jit import denormals_flushed, zeros
from solver.kernels.simd import packs
from solver.settings import Fibre, HairSettings
from solver.subframes import SubframeRecorder
from solver.units import ACCELERATION, SPEED, TIME, Units

IDENTITY = np.array([0.0, 0.0, 0.0, 1.0])


@dataclass
class HairState:
    origin: np.ndarray  # the mean of the roots, to which the nodes are relative
    head: np.ndarray  # the roots' mean rotation
    nodes: np.ndarray
    styled: np.ndarray  # in m, unlike the rest, which is in the solver's units
    body: np.ndarray
    cloth: list[np.ndarray]
    grooms: list[np.ndarray]
    contact_state: ContactState | None


class Hair:
    """(guides, points, 3) strands, from root to tip, starting as they were styled on the body's rest pose.

    `cloth` has the rest points and the triangles of each garment, which the hair does not push back. It passes through
    the body's `ignored` vertices. `fibre` and `settings`, except for its mode, can be replaced between frames.
    Rods are stopped by the guides of other `grooms`, and do not move them.
    `scale` is the character's size over a person's, as for `Cloth`.
    """

    def __init__(
        self,
        guides: np.ndarray,
        body_points: np.ndarray,
        body_triangles: np.ndarray,
        *,
        fps: float,
        fibre: Fibre | None = None,
        settings: HairSettings | None = None,
        cloth: Sequence[Pair] = (),
        grooms: Sequence[np.ndarray] = (),
        ignored: Sequence[int] | np.ndarray = (),
        scale: float = 1.0,
    ) -> None:
        self.fibre, self.settings = fibre or Fibre(), settings or HairSettings()
        self._units = units = Units(scale)
        self._frame = units.inward(1 / fps, TIME)
        self.styled = guides = np.array(guides, float)  # another may be given between frames, for the hair to spring to
        if guides.ndim != 3 or guides.shape[1] < 2 or not len(guides) or not length(np.diff(guides, axis=1)).min() > 0:
            raise ValueError("guides must be (guides, points, 3), with two points or more and no segment of no length")
        body_points, body_triangles = self._points_in(body_points), np.asarray(body_triangles)
        guides, ignored = units.inward(guides), np.asarray(ignored, int)
        cloth = [_wound_outward(self._points_in(points), np.asarray(each), body_points) for points, each in cloth]
        self._depenetration = Depenetration((body_points, body_triangles), cloth, ignored)
        self._packing, origin = Packing(guides), guides[:, 0].mean(axis=0)
        self._scalp = SkinBinding(guides[:, 0], body_points, body_triangles)
        self._roots = zeros(packs(len(guides)), ROOT), zeros(packs(len(guides)), ROOT)
        self._styled_under = self._gravity
        self._rest_inputs: tuple[np.ndarray | None, object] = None, None  # what the rest table was made from
        self.between: list[np.ndarray] = []  # `points` at each subframe of the last frame, except its end
        grooms = [*map(self._points_in, grooms)]
        self._state = self._placed(None, body_points, body_points, [points for points, _ in cloth], grooms)
        garments = [(points - origin, triangles) for points, triangles in cloth]
        colliders = RestColliders(
            (body_points - origin, body_triangles), garments, ignored, [each - origin for each in grooms]
        )
        self._mode = MODES[self.settings.mode](self._packing, self._strands(NO_CUES), colliders)
        self._state.contact_state = self._mode.no_contacts()

    @property
    def points(self) -> np.ndarray:
        """The guides' points, in world space."""
        return self._units.outward(self._positions())

    @property
    def velocities(self) -> np.ndarray:
        return self._units.outward(self._packing.column(self._state.nodes["velocity"]), SPEED)

    def save(self) -> HairState:
        """A copy of the state, from which `restore` goes on to the same bytes."""
        return copy.deepcopy(self._state)

    def restore(self, state: HairState) -> None:
        self._mode.no_contacts()
        self._state = copy.deepcopy(state)
        self.styled = self._state.styled

    def restart(
        self,
        body_points: np.ndarray,
        points: np.ndarray | None = None,
        velocities: np.ndarray | None = None,
        *,
        cloth: Sequence[np.ndarray] = (),
        grooms: Sequence[np.ndarray] = (),
        scalp: np.ndarray | None = None,
    ) -> None:
        """Start again on this pose: from some points, or the styled shape as the scalp carries it there."""
        body, inward = self._points_in(body_points), self._units.inward
        garments, others = [*map(self._points_in, cloth)], [*map(self._points_in, grooms)]
        self._state = self._placed(inward(points), body, body if scalp is None else inward(scalp), garments, others)
        self._state.contact_state = self._mode.no_contacts()
        if velocities is not None:
            self._state.nodes["velocity"] = self._packing.lanes(
                np.reshape(inward(velocities, SPEED), self.styled.shape)
            )

    def advance(
        self,
        body_points: np.ndarray,
        cues: Cues = NO_CUES,
        *,
        cloth: Sequence[np.ndarray] = (),
        grooms: Sequence[np.ndarray] = (),
        scalp: np.ndarray | None = None,
    ) -> np.ndarray:
        """Simulate one frame, at the end of which the body, the garments and the other grooms have these points.

        The roots follow the body's points in `scalp`, if they are not the ones to collide with. Of the cues, hair
        takes `props`, `fields` except pressure, `carry`, `time_scale` and `subframes`.
        """
        state, body, garments = self._state, self._points_in(body_points), [*map(self._points_in, cloth)]
        units, others = self._units, [self._points_in(each).reshape(-1, 3) for each in grooms]
        cues, fibre, settings = units.cues(cues), units.converted(self.fibre), units.converted(self.settings)
        places, rotations, head = self._rooted(body if scalp is None else units.inward(scalp))
        origin = np.ones(len(places)) @ places / len(places)
        if self.settings.frame == "head":
            rotation = (Rotation.from_quat(head) * Rotation.from_quat(state.head).inv()).as_matrix()
            cues = replace(cues, carry=np.column_stack([rotation, origin - rotation @ state.origin]))
        with denormals_flushed(), np.errstate(all="ignore"):
            path = SubframeRecorder(lambda: self._positions().reshape(-1, 3), cues.subframes, cues.carry)
            drift, before = self._move_origin(origin, cues)
            frame = FrameMotion(
                self._frame * cues.time_scale,
                drift,
                (before * np.copysign(1, before @ head), head),
                relative_points((state.body, body), cues, origin),
                [relative_points(ends, cues, origin) for ends in zip(state.cloth, garments, strict=True)],
                [relative_points(ends, cues, origin) for ends in zip(state.grooms, others, strict=True)],
                [relative_prop(prop, cues, origin) for prop in cues.props],
            )
            state.head, state.body, state.cloth, state.grooms = head, body, garments, others
            self._aim_roots(places - origin, rotations)
            for share in self._mode.advance(frame, self._strands(cues), state.contact_state, fibre, settings):
                path.add(share)
            self.between = [units.outward(points.reshape(self.styled.shape)) for points in path.subframes()]
        return self.points

    @property
    def _gravity(self) -> np.ndarray:
        return self._units.inward(np.array(self.settings.gravity, float), ACCELERATION)

    def _points_in(self, points: np.ndarray) -> np.ndarray:
        """A copy, in the solver's units."""
        return self._units.inward(np.array(points, float))

    def _positions(self) -> np.ndarray:
        return self._packing.positions(self._state.nodes, self._state.origin)

    def _rooted(self, scalp: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The roots' places, their rotations, and the mean of those."""
        places, rotations = self._scalp.places_and_turns(scalp)
        head = np.copysign(1, rotations @ rotations[0]) @ rotations + 1e-9 * IDENTITY
        return places, rotations, head / size if np.isfinite(size := np.sqrt(head @ head)) else IDENTITY

    def _move_origin(self, origin: np.ndarray, cues: Cues) -> Pair:
        """Move the origin and apply `carry`. Returns the drift that is left, and the head's starting rotation."""
        state, rotation, head, start = self._state, IDENTITY, self._state.head, self._state.origin
        if cues.carry is not None:
            carried = Rotation.from_matrix(cues.carry[:, :3])
            rotation, head = carried.as_quat(), (carried * Rotation.from_quat(head)).as_quat()
            start = cues.carry @ [*start, 1]
        carry(state.nodes, np.array([rotation, [*(start - origin), 0]], np.float32))
        state.origin = origin
        return origin - start, head

    def _aim_roots(self, places: np.ndarray, rotations: np.ndarray) -> None:
        (start, end), now = self._roots, self._state.nodes[:: self.styled.shape[1]]
        lanes = self._packing.lanes(np.hstack([places, rotations], dtype=np.float32)[:, None])
        for name, column in (("position", lanes[:, :3]), ("axis", lanes[:, 3:6]), ("cosine", lanes[:, 6])):
            start[name], end[name] = now[name], column

    def _strands(self, cues: Cues) -> Strands:
        state, gravity, shape, units = self._state, self._gravity, self.styled.shape, self._units
        if self.styled is not state.styled:
            edges = (
                np.diff(each, axis=1, prepend=each[:, :1]) for each in units.all_inward([state.styled, self.styled])
            )
            keep_directions(state.nodes, *(self._packing.table(REST, edge=each) for each in edges))
            state.styled = self.styled
        if self._rest_inputs[0] is not self.styled or self._rest_inputs[1] != (self.fibre, self.settings.sag):
            carried = self._styled_under * (1 - self.settings.sag)
            columns = rest_of(units.inward(self.styled), units.converted(self.fibre), carried)
            self._rest = self._packing.table(REST, **columns)
            self._rest_inputs = self.styled, (self.fibre, self.settings.sag)
        if fields := cues.fields:
            acceleration = fields.acceleration + gravity + fields.flow * fields.drag[:, None]
            columns = {"acceleration": acceleration.reshape(shape), "wind": fields.wind.reshape(shape)}
            forcing = self._packing.table(FORCING, **columns, drag=fields.drag.reshape(shape[:2]))
        else:
            (forcing := zeros(1, FORCING))["acceleration"] = gravity[:, None]
        return Strands(shape[1], state.nodes, self._rest, self._roots, forcing)

    def _placed(
        self,
        points: np.ndarray | None,
        body: np.ndarray,
        scalp: np.ndarray,
        cloth: list[np.ndarray],
        grooms: list[np.ndarray],
    ) -> HairState:
        (places, rotations, head), guides = self._rooted(scalp), Guides(self._units.inward(self.styled))
        if points is None:
            carried = guides.points_from(places, np.repeat(rotations[:, None], self.styled.shape[1], axis=1))
            points = self._depenetration.lifted(carried, body, cloth, self._units.inward(self.settings.offset))
        rotations = guides.rotations(np.reshape(points, self.styled.shape), rotations)
        origin = places.mean(axis=0)
        positions = guides.points_from(places - origin, rotations)
        columns = {"position": positions, "axis": rotations[..., :3], "cosine": rotations[..., 3]}
        nodes, others = self._packing.table(NODE, **columns), [each.reshape(-1, 3) for each in grooms]
        return HairState(origin, head, nodes, self.styled, body, cloth, others, None)


def _wound_outward(points: np.ndarray, triangles: np.ndarray, body: np.ndarray) -> Pair:
    return points, triangles[:, :: int(outward(points, triangles, body))]
