"""A frame's colliders, as contact planes: the skin, each garment, and props."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solver.collision.primitives import primitive_during
from solver.collision.surface import Surface
from solver.cues import MeshProp, Pair, Prop, during
from solver.geometry.measures import length
from solver.hair.contact_forces import CONTACT_PLANE, Contacts
from solver.hair.contact_planes import HairCollider, bound
from solver.hair.depenetration import from_the_root
from solver.hair.frame_motion import FrameMotion
from solver.hair.primitive_planes import find_primitive
from solver.hair.seed_grid import empty_grid, fit
from solver.hair.strands import Packing, Strands
from solver.kernels.jit import zeros

# The skin wins where hair is pinched against it. A segment on a collar's rim carries all of the strand beyond it.
SKIN_STIFFNESS, SEGMENT_STIFFNESS, OTHER_STIFFNESS = 100.0, 50.0, 15.0
SUNK = 0.003  # m under the padded skin at which a point may stay, if it was styled there
_NONE_IGNORED = np.empty(0, int)


@dataclass
class ContactState:
    """The points' planes and the segments'. Each has a row for each mesh, and then one for each of these props."""

    tables: np.ndarray
    props: tuple[str, ...] = ()

    @property
    def contacts(self) -> Contacts:
        return Contacts(*self.tables)


class ContactSearch:
    """Finds a groom's contact planes for each step."""

    def __init__(
        self, packing: Packing, at_rest: Strands, body: Pair | None, cloth: Sequence[Pair], ignored: np.ndarray
    ) -> None:
        """Each mesh is its points, relative to the strands' origin, and its triangles, wound outward.

        Without a `body`, only the cloth is searched, and not the props.
        """
        self._packing, self._grid, self._box, self._has_solids = packing, empty_grid(), zeros((2, 4)), bool(body)
        self._meshes = [HairCollider(*body, ignored)] if body else []
        self._meshes += [HairCollider(*garment, _NONE_IGNORED, is_closed=False) for garment in cloth]
        self._prop_meshes: dict[str, HairCollider] = {}
        self._collides = np.ones((len(self._meshes), *packing.shape))
        self._collides[:, :, 0] = 0
        self._heights = np.full(self._collides.shape, np.inf)
        if body:
            points = packing.column(at_rest.nodes["position"])
            inside = Surface(*body).contains(body[0], points.reshape(-1, 3)).reshape(packing.shape)
            # A root may start under the scalp. Any other point that is still under the skin is put out.
            self._collides[0] = ~from_the_root(inside)
            self._heights[0] = np.where(inside, np.inf, np.maximum(self._heights_over(self._meshes[0], at_rest), -SUNK))
        self._applied: tuple[object, ...] = ()

    def no_contacts(self) -> ContactState:
        self._applied = ()
        return ContactState(self._tables(len(self._meshes)))

    def begin_frame(
        self, state: ContactState, strands: Strands, frame: FrameMotion, offset: float, friction: float
    ) -> float:
        """Place the colliders, and return the greatest speed of the hair or anything near it, relative to the head."""
        self._drift, self._props, own = frame.drift, frame.props if self._has_solids else (), len(self._meshes)
        if (names := tuple(prop.name for prop in self._props)) != state.props:
            tables = self._tables(own + len(names))
            tables[:, :own] = state.tables[:, :own]
            for slot, name in enumerate(names, own):
                if name in state.props:
                    tables[:, slot] = state.tables[:, own + state.props.index(name)]
            state.tables, state.props, self._applied = tables, names, ()
        self._set_up(state, offset, friction)
        speed, drift = bound(strands, frame.drift / frame.seconds, self._box), frame.drift
        travels = []
        for mesh, ends in zip(self._meshes, [frame.body] * self._has_solids + [*frame.cloth], strict=True):
            mesh.collider.begin_frame(*ends)
            travels.append(mesh.travel(self._box, drift))
        for prop in self._props:
            if isinstance(prop, MeshProp):
                travels.append(length(prop.points[-1] - prop.points[0] - drift).max())
            elif prop.shape != "plane":
                travels.append(float(length((prop.poses[1] - prop.poses[0])[:, 3] - drift)))
        return max(speed, max(travels) / frame.seconds)

    def find(self, state: ContactState, strands: Strands, start: float, end: float, duration: float) -> None:
        """Find the contact planes for the step between these fractions of the frame."""
        bound(strands, self._drift, self._box)
        if not np.isfinite(self._box[:, :3]).all():
            return
        fit(self._grid, self._box)
        for mesh, planes, segments in zip(self._meshes, *state.tables, strict=False):
            mesh.collider.begin_step(start, end)
            mesh.find(Contacts(planes, segments), strands, self._grid, duration)
        for prop, planes, segments in zip(self._props, *state.tables[:, len(self._meshes) :], strict=True):
            if isinstance(prop, Prop):
                find_primitive(
                    Contacts(planes, segments), strands, primitive_during(prop, prop.poses, start, end), duration
                )
                continue
            if prop.name not in self._prop_meshes:
                centred = prop.rest - prop.rest.mean(axis=0)
                self._prop_meshes[prop.name] = HairCollider(centred, prop.triangles, _NONE_IGNORED)
            mesh = self._prop_meshes[prop.name]
            mesh.collider.begin_frame(during(prop.points, start), during(prop.points, end))
            mesh.collider.begin_step(0.0, 1.0)
            mesh.find(Contacts(planes, segments), strands, self._grid, duration)

    def _set_up(self, state: ContactState, offset: float, friction: float) -> None:
        lanes, tables, (planes, segments) = self._packing.lanes, state.tables, state.tables
        if self._applied != (offset, friction):
            for own, collides, heights in zip(planes, self._collides, self._heights, strict=False):
                own["collides"], own["clearance"] = lanes(collides), lanes(np.minimum(heights, offset))
            planes["stiffness"], segments["stiffness"] = OTHER_STIFFNESS, SEGMENT_STIFFNESS
            tables["stiffness"][:, : int(self._has_solids)] = SKIN_STIFFNESS
            tables["friction"], self._applied = friction, (offset, friction)
        for slot, prop in enumerate(self._props, len(self._meshes)):
            collides = self._collides[0] * (1 if prop.touches is None else prop.touches.reshape(self._packing.shape))
            planes["collides"][slot], planes["clearance"][slot] = lanes(collides), offset
            tables["friction"][:, slot] = friction if prop.friction is None else prop.friction

    def _tables(self, slots: int) -> np.ndarray:
        tables = zeros((2, slots, self._packing.rows), CONTACT_PLANE)
        tables["triangle"] = -1
        return tables

    def _heights_over(self, mesh: HairCollider, at_rest: Strands) -> np.ndarray:
        """Each point's height over a mesh, measured as the steps will, so that the first step pushes nothing."""
        planes = self._tables(1)[0, 0]
        planes["collides"] = 1
        bound(at_rest, np.zeros(3), self._box)
        fit(self._grid, self._box)
        mesh.collider.begin_step(0.0, 1.0)
        for _ in range(2):  # the second pass has the exact triangles for the points that were unsure
            mesh.find_for_points(planes, at_rest, self._grid, 1e3)
        heights = (planes["normal"] * at_rest.nodes["position"]).sum(axis=1) - planes["level"]
        return self._packing.column(np.where(planes["triangle"] >= 0, heights, np.inf))
