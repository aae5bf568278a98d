"""A frame's colliders: the body, copies of it without the parts that some cloth passes through, and props.

Under each collider's name, the state keeps a contact plane for each vertex, and the contacts with the cloth's faces.
"""

from typing import NamedTuple

import numpy as np

from solver.cloth import face_contact
from solver.cloth.body_contact import BodyContact
from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.colliders import MovingMesh, MovingPrimitive
from solver.cloth.face_contact import FACE_CONTACT
from solver.cloth.face_search import FaceSearch, find_face_contacts
from solver.cloth.integrator import furthest_apart
from solver.cloth.self_collision.swept_bvh import SweptBvh
from solver.cloth.state import ClothState
from solver.collision.kd_tree import build_kd_tree
from solver.collision.overlapping_triangles import MOST_PAIRS_EACH
from solver.collision.sharp_features import Ridge
from solver.cues import Cues, MeshProp, Obstacle, Pair, Passage, Prop
from solver.geometry.measures import translated
from solver.kernels.growable_buffer import GrowableBuffer, joined_rows
from solver.kernels.jit import zeros
from solver.kernels.thread_pool import ThreadPool
from solver.linear.system import BlockSystem

PINCH, OPEN = 0.03, 0.07  # m from cloth to skin
FASTEST = 10.0  # m/s, beyond which a prop asks for no shorter steps
RISE = 0.4  # of the offset: what could rise further between the cloth's vertices meets its faces too
WHIPPED = 0.015  # m from the guess for which planes were found: cloth that goes further may meet other skin
SKIN_SHARE = 0.15  # of a plane's greatest force, for each tip or ridge of skin. A hook lets go before it tears cloth.
NO_CONTACTS = zeros(0, FACE_CONTACT)
BODY = ""  # the whole body's name


class _Present(NamedTuple):
    """A collider in this frame."""

    collider: MovingMesh | MovingPrimitive
    touches: np.ndarray | None = None  # by row, unless all vertices collide with it
    prop: Obstacle | None = None


class Obstacles:
    def __init__(self, mesh: ClothMesh, pool: ThreadPool, body: Pair, ignored: np.ndarray, offset: float) -> None:
        """`body` is its rest points and its triangles, and `offset` the distance that cloth keeps from it at first."""
        self._mesh, self.contact, self._body, self._ignored = mesh, BodyContact(mesh, pool), body, ignored
        self._ridge = Ridge(float(np.quantile(mesh.edge_lengths, 0.8)), RISE * offset)
        self._meshes = {BODY: MovingMesh(*body, ignored, self._ridge)}
        self._primitives: dict[str, MovingPrimitive] = {}
        self._present: dict[str, _Present] = {}
        self._skin_near, self._scratch = zeros((len(mesh.rest), 4)), zeros((2, len(mesh.triangles)), np.int32)
        self._found = GrowableBuffer(FACE_CONTACT, MOST_PAIRS_EACH * len(mesh.triangles))
        self.set_fabric = self.contact.set_fabric

    def begin_frame(self, state: ClothState, body: np.ndarray, cues: Cues) -> float:
        """Place the colliders for a frame, and return the furthest that any prop moves in it."""
        skins = self._split_by_filters(cues) if cues.through_body else {BODY: _Present(self._meshes[BODY])}
        for skin in skins.values():
            skin.collider.begin_frame([translated(each, -state.origin) for each in (state.body, body)])
        props = dict(self._placed(prop, state.origin, cues) for prop in cues.props)
        self._primitives = {name: each for name, each in self._primitives.items() if name in props}
        if props:
            self._skin_near = self._nearest_skin(state.motion.position)
        self._present, planes = skins | props, state.planes
        state.planes = {name: planes[name] if name in planes else self.contact.no_planes() for name in self._present}
        state.face_contacts = {name: state.face_contacts.get(name, NO_CONTACTS) for name in self._present}
        return max((each.collider.travel for each in props.values()), default=0.0)

    def begin_step(self, start: float, end: float) -> None:
        """Pose the colliders at these two fractions of the frame."""
        for each in self._present.values():
            each.collider.begin_step(start, end)

    def find_planes(self, state: ClothState, end: np.ndarray, drift: np.ndarray, offset: float) -> None:
        """Find the contact planes for cloth that moves to `end`. Its faces keep the last step's contacts for now."""
        self._drift, self._offset = drift, offset
        self._search_planes(state, end)
        self._limit_planes(state, end)

    def follow(self, state: ClothState, end: np.ndarray, cloth: SweptBvh) -> None:
        """Slide the planes to under a new `end`, and find the contacts of the faces, to which `cloth` is fitted."""
        if furthest_apart(end, self._searched) > WHIPPED:
            self._search_planes(state, end)
        for name, each in self._present.items():
            each.collider.follow(self.contact, state.planes[name], state.motion.position, end)
        self._limit_planes(state, end)
        for name, (collider, touches, prop) in self._present.items():
            limits = self.contact.limits(state.planes[name], 1.0 if prop else SKIN_SHARE)
            if touches is not None:
                limits[:, 0] *= touches
            search = FaceSearch(
                collider.features, state.face_contacts[name], self._drift, self._offset, limits, *self._scratch
            )
            state.face_contacts[name] = joined_rows([self._found.fill(find_face_contacts, cloth, search)])

    def add_to(self, system: BlockSystem, state: ClothState, end: np.ndarray) -> None:
        for name, each in self._present.items():
            self.contact.add_to(system, state.planes[name], state.motion.position, end)
            face_contact.assemble(state.face_contacts[name], each.collider.features, state.motion.position, end, system)

    def measure(self, state: ClothState, end: np.ndarray) -> None:
        for name in self._present:
            self.contact.measure(state.planes[name], end)
            face_contact.measure(state.face_contacts[name], end)

    def project(self, state: ClothState, end: np.ndarray, mobility: np.ndarray) -> None:
        """Move out what the solve left too deep. The body comes last."""
        for name in reversed(self._present):
            face_contact.project(state.face_contacts[name], mobility, end)
            self.contact.project(state.planes[name], end, mobility)

    def end_step(self, state: ClothState, end: np.ndarray) -> None:
        for name, contacts in state.face_contacts.items():
            self.contact.end_step(state.planes[name], state.motion.position, end)
            state.face_contacts[name] = contacts.compress(contacts["force"] > 0)
            face_contact.drag_anchors(state.face_contacts[name], state.motion.position, end)

    def release(self, state: ClothState) -> None:
        """Forget the forces of a step that was not accepted."""
        for name, planes in state.planes.items():
            planes["force"], state.face_contacts[name] = 0, NO_CONTACTS

    def _search_planes(self, state: ClothState, end: np.ndarray) -> None:
        self._searched = end.copy()
        for name, each in self._present.items():
            each.collider.find_planes(self.contact, state.planes[name], state.motion.position, end, self._drift)

    def _limit_planes(self, state: ClothState, end: np.ndarray) -> None:
        for name, (_, touches, prop) in reversed(self._present.items()):  # the whole body, last, decides what is wedged
            if touches is not None:
                self.contact.restrict(state.planes[name], touches)
            if prop:
                self.contact.prepare_prop(state.planes[name], self._skin_near, end, self._offset, prop.friction)
            else:
                self.contact.share_clearance(state.planes[name], end, self._offset)

    def _nearest_skin(self, points: np.ndarray) -> np.ndarray:
        """The nearest skin's normal at each point: of unit length within `PINCH`, and fading to zero at `OPEN`."""
        skin = self._meshes[BODY].mesh.first
        tree = build_kd_tree(skin.points[:, :3])
        distances, nearest = tree.query(np.nan_to_num(points[:, :3]), distance_upper_bound=OPEN)
        nearness = np.clip((OPEN - distances) / (OPEN - PINCH), 0, 1).astype(np.float32)
        return skin.normals[nearest % len(skin.points)] * nearness[:, None]

    def _split_by_filters(self, cues: Cues) -> dict[str, _Present]:
        """Vertices that pass through the same parts of the body share a collider without those."""
        filters: list[Passage] = list(cues.through_body)
        kinds, kind_of = np.unique([each.cloth for each in filters], axis=1, return_inverse=True)
        masks = {BODY: zeros(len(self._mesh.rest))}
        for at, kind in enumerate(kinds.T):
            gone = np.any([each.through & applies for each, applies in zip(filters, kind, strict=True)], axis=0)
            name = f"body {np.packbits(gone).tobytes().hex()}" if gone.any() else BODY
            gone[self._ignored] = True
            if gone[self._body[1]].any(axis=1).all():
                continue
            if name not in self._meshes:
                self._meshes[name] = MovingMesh(*self._body, np.flatnonzero(gone), self._ridge)
            masks[name] = masks.get(name, 0) + self._mesh.by_row(kind_of.ravel() == at)
        return {name: _Present(self._meshes[name], mask) for name, mask in masks.items()}

    def _placed(self, prop: Prop | MeshProp, origin: np.ndarray, cues: Cues) -> tuple[str, _Present]:
        """A prop's name, which changes with a primitive's size, and its collider, relative to the cloth's origin."""
        touches = None if prop.touches is None else self._mesh.by_row(prop.touches)
        if isinstance(prop, Prop):
            if (name := f"prop {prop.name} {prop.reach} {prop.radius}") not in self._primitives:
                self._primitives[name] = MovingPrimitive(prop, self._ridge)
            self._primitives[name].begin_frame(cues.felt_poses(prop.poses, origin))
            return name, _Present(self._primitives[name], touches, prop)
        if (name := f"prop {prop.name}") not in self._meshes:
            centred = prop.rest - prop.rest.mean(axis=0)
            self._meshes[name] = MovingMesh(centred, prop.triangles, np.empty(0, int), self._ridge)
        self._meshes[name].begin_frame([each - origin for each in cues.felt(prop.points)])
        return name, _Present(self._meshes[name], touches, prop)
