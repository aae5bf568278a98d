"""Cloth against the body and props: a penalty on each contact plane, with Coulomb friction.

The penalty stiffens with the force that it carried last, so that light and heavy loads sink about as far. Its force
is capped, and more so in a pinch, so that there cloth against cloth wins over cloth against skin.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from solver.cloth.body_contact_planes import CLUSTERS, PLANES, SAME_WAY, Paths, find_planes, follow_planes, refit_skin
from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.primitive_contact import find_shape
from solver.collision.collider import ColliderMesh
from solver.collision.friction import STICK, drag_anchor, friction_stiffness, tangential_slip
from solver.collision.primitives import Primitive
from solver.collision.triangle_bvh import FACING_WEIGHT
from solver.geometry.simd_normals import fast_vertex_normals
from solver.geometry.spatial_order import spatial_order
from solver.kernels.jit import inline, kernel, zeros
from solver.kernels.simd import Floats, Vecs, packed
from solver.kernels.simd.geometry import clamp, cross, dot, length, lerp, unit
from solver.kernels.simd.lanes import bits, floats, maximum, minimum, vec, vecs, where
from solver.kernels.simd.memory import add_to, gather, prefetch, put, view
from solver.kernels.thread_pool import Span, ThreadPool, even_cuts
from solver.linear.system import BlockSystem, directional

TYPICAL_SIZE = 0.013  # m, the root of a vertex's area, for which the forces and stiffnesses below are given
SOFTEST = 10.0  # N/m
SINK = 0.001  # m, under a steady load
IMPACT, MOST_IMPACT = 1e5, 300.0  # N/m² and N/m: a new contact stiffens with its depth, up to a limit
MOST_FORCE, MOST_PINCHED = 4.0, 3.0  # N
RELEASE = 0.001  # m: a contact that carries a force holds until it has opened this far
CHANNEL = 0.008  # m, left for the cloth between two facing planes
OVERLAP = 0.002  # m: cloth with less room between two skins has no right side to be on, so it is held to them both
TRAPPED_STIFFNESS = 5.0  # N/m, with which such trapped cloth follows the skin through a step
FRICTIONLESS_WIDTH = (
    0.03  # m: a narrower channel loses its friction, since the squeeze there is the animation's mistake
)
FRICTIONLESS_SLIP = 0.015  # m: it loses all of it where its sides slide this far past each other in a step
MOST_FRICTION_LOAD = 0.25  # N: friction grows no further, as on skin, which rolls and shears under such a load
SUNK_SHARE, MOST_PUSH = 0.75, 0.004  # of its clearance, beyond which a point is moved out after the solve; m at most
SUNK = 0.003  # m inside a prop
MOST_FROM_PROP = 0.05  # N: the most with which a prop presses cloth toward skin that is near


class _PropContact(NamedTuple):
    skin_near: np.ndarray
    offset: float
    friction: float  # negative for the fabric's own


class NearestSkin(NamedTuple):
    """The body's nearest plane, by row."""

    normal: np.ndarray
    state: np.ndarray  # its level (-inf for none), and how wedged the vertex is: 0 in the open, 1 in a narrow channel


class BodyContact:
    def __init__(self, mesh: ClothMesh, pool: ThreadPool) -> None:
        normals = fast_vertex_normals(mesh.rest, mesh.triangles)
        rows = mesh.used[spatial_order(np.hstack([mesh.rest, 1.5 * FACING_WEIGHT * normals])[mesh.used])]
        scale = np.sqrt(mesh.area[rows]) / TYPICAL_SIZE
        self._clusters = packed(CLUSTERS, blank=("scale", "free"), vertex=rows, scale=scale, free=mesh.free[rows])
        self.nearest_skin = NearestSkin(*zeros((2, len(mesh.rest), 4)))
        self._run = partial(pool.run, even_cuts(len(self._clusters), mesh.parts))

    def no_planes(self) -> np.ndarray:
        planes = zeros(2 * len(self._clusters), PLANES)
        planes["triangle"] = -1
        return planes

    def set_fabric(self, fabric: dict[str, np.ndarray]) -> None:
        self._clusters["friction"] = fabric["friction"][self._clusters["vertex"]]
        self._clusters["sliding"] = fabric["sliding_friction"][self._clusters["vertex"]]

    def find(
        self, planes: np.ndarray, skin: ColliderMesh, start: np.ndarray, end: np.ndarray, drift: np.ndarray
    ) -> None:
        refit_skin(skin, drift)
        self._run(find_planes, self._clusters, planes, skin, Paths(start, end, drift))

    def follow(self, planes: np.ndarray, skin: ColliderMesh, end: np.ndarray) -> None:
        self._run(follow_planes, self._clusters, planes, skin, end)

    def find_shape(self, planes: np.ndarray, primitive: Primitive, start: np.ndarray, end: np.ndarray) -> None:
        self._run(find_shape, self._clusters, planes, primitive, start, end)

    def restrict(self, planes: np.ndarray, mask: np.ndarray) -> None:
        """Drop the planes of the rows that a mask has at 0."""
        planes["triangle"][np.repeat(mask[self._clusters["vertex"]] == 0, 2, axis=0)] = -1

    def share_clearance(self, planes: np.ndarray, end: np.ndarray, offset: float) -> None:
        self._run(_share_clearance, self._clusters, planes, end, offset, self.nearest_skin)

    def prepare_prop(
        self, planes: np.ndarray, skin_near: np.ndarray, end: np.ndarray, offset: float, friction: float | None
    ) -> None:
        """Set the limits of a prop's planes. `skin_near` is the nearest skin's normal, fading with its distance."""
        prop = _PropContact(skin_near, offset, -1.0 if friction is None else float(friction))
        self._run(_prepare_prop, self._clusters, planes, prop, end)

    def limits(self, planes: np.ndarray, share: float) -> np.ndarray:
        """By row, this share of the nearest plane's greatest force, its friction, and the vertex's scale."""
        limits = zeros(self.nearest_skin.normal.shape)
        self._run(_copy_limits, self._clusters, planes, share, limits)
        return limits

    def add_to(self, system: BlockSystem, planes: np.ndarray, start: np.ndarray, end: np.ndarray) -> None:
        self._run(_assemble, self._clusters, planes, start, end, system)

    def measure(self, planes: np.ndarray, end: np.ndarray) -> None:
        self._run(_measure, self._clusters, planes, end)

    def project(self, planes: np.ndarray, end: np.ndarray, mobility: np.ndarray) -> None:
        self._run(_project, self._clusters, planes, mobility, end)

    def end_step(self, planes: np.ndarray, start: np.ndarray, end: np.ndarray) -> None:
        self._run(_drag_anchors, self._clusters, planes, start, end)


@kernel
def _share_clearance(
    clusters: np.ndarray, planes: np.ndarray, end: np.ndarray, offset: float, nearest: NearestSkin, span: Span
) -> None:
    """Set each plane's clearance and greatest force. Facing planes give up clearance to leave a channel."""
    for index in range(span[0], span[1]):
        cluster, first, second = view(clusters, index), view(planes, 2 * index), view(planes, 2 * index + 1)
        first.clearance = floats(offset)
        first.most = cluster.scale * MOST_FORCE
        friction = first.friction = second.friction = _friction(cluster, first)
        first.trapped = second.trapped = floats(0)
        both = second.triangle >= 0
        level = where(first.triangle >= 0, first.level, -np.inf)
        put(nearest.normal, cluster.vertex, first.normal)
        if not bits(both):
            put(nearest.state, cluster.vertex, vec(level, 0, 0))
            continue
        point, cosine = gather(end, cluster.vertex), dot(first.normal, second.normal)
        near, far = dot(first.normal, point) - first.level, dot(second.normal, point) - second.level
        second.triangle = where(cosine > SAME_WAY, -1, second.triangle)
        room = near + far
        # Skins that overlap give way by more than half each, or they would fight over the cloth between them.
        least = minimum(minimum(room * 0.25, (room - OVERLAP) * 0.6), 0.0015)
        shared = maximum(minimum((room - CHANNEL) * 0.5, offset), least)
        first.clearance = second.clearance = where((second.triangle >= 0) & (cosine < -0.5), shared, offset)
        narrow = where((second.triangle >= 0) & (cosine < -0.3), clamp(2 - room * (2 / FRICTIONLESS_WIDTH), 0, 1), 0)
        rubbing = length(cross(first.motion - second.motion, first.normal))
        first.friction = second.friction = friction * (1 - narrow * minimum(rubbing * (1 / FRICTIONLESS_SLIP), 1))
        put(nearest.state, cluster.vertex, vec(level, narrow, 0))
        second.most = cluster.scale * where(first.height < 0.012, MOST_PINCHED, MOST_FORCE)
        buried = where(second.triangle >= 0, clamp(2 - (first.height + second.height) * (1 / OVERLAP), 0, 1), 0)
        first.trapped = second.trapped = buried * cluster.scale * cluster.scale * TRAPPED_STIFFNESS
        first.clearance = lerp(first.clearance, minimum(first.clearance, first.height), buried)
        second.clearance = lerp(second.clearance, minimum(second.clearance, second.height), buried)


@kernel
def _prepare_prop(clusters: np.ndarray, planes: np.ndarray, prop: _PropContact, end: np.ndarray, span: Span) -> None:
    """Animators sink bodies into chairs and floors. Cloth between the two is held up, and not crushed."""
    for index in range(2 * span[0], 2 * span[1]):
        cluster, plane = view(clusters, index >> 1), view(planes, index)
        near = gather(prop.skin_near, cluster.vertex)
        # Cloth that has been pressed in comes out toward the skin again, though another face may now be the nearer.
        pressed_in = (plane.height < -SUNK) & (dot(near, plane.normal) > -0.7 * length(near)) & (length(near) > 0)
        plane.normal = where(pressed_in, -unit(near), plane.normal)
        plane.level = where(pressed_in, dot(plane.normal, gather(end, cluster.vertex)) + SUNK, plane.level)
        firm = clamp(1 - minimum(length(near), 1.5 * length(near) - 3 * dot(near, plane.normal)), 0, 1)
        firm = where(pressed_in, 0, firm)
        plane.most = cluster.scale * (firm * firm * firm * firm * MOST_FORCE + cluster.scale * MOST_FROM_PROP)
        plane.clearance, plane.trapped = floats(prop.offset), floats(0)
        plane.friction = _friction(cluster, plane) if prop.friction < 0 else floats(prop.friction)


@kernel
def _copy_limits(clusters: np.ndarray, planes: np.ndarray, share: float, limits: np.ndarray, span: Span) -> None:
    for index in range(span[0], span[1]):
        cluster, plane = view(clusters, index), view(planes, 2 * index)
        add_to(
            limits, cluster.vertex, vec(plane.most * share, where(cluster.scale > 0, plane.friction, 0), cluster.scale)
        )


@inline
def _friction(cluster: Any, plane: Any) -> Floats:
    """The sliding coefficient for a vertex that has pulled its anchor to the limit, or else the static one."""
    return where(length(plane.anchor) > 0.99 * STICK, cluster.sliding, cluster.friction)


@inline
def _depth(plane: Any, point: Vecs) -> Vecs:
    """How far a point is inside the plane's clearance; far outside where there is no plane."""
    return where(plane.triangle >= 0, plane.level + plane.clearance - dot(plane.normal, point), -1)


@inline
def penalty_stiffness(contact: Any, depth: Floats, scale: Floats) -> Floats:
    impact = minimum(depth * IMPACT, MOST_IMPACT) * scale
    stiffness = SOFTEST * scale * scale + maximum(contact.force * (1 / SINK), impact)
    return minimum(stiffness, contact.most / maximum(depth, 1e-5))


@inline
def friction_load(contact: Any, scale: Floats) -> Floats:
    return minimum(contact.force, scale * scale * MOST_FRICTION_LOAD)


@kernel
def _assemble(
    clusters: np.ndarray, planes: np.ndarray, start: np.ndarray, end: np.ndarray, system: BlockSystem, span: Span
) -> None:
    for index in range(2 * span[0], 2 * span[1]):
        cluster, plane = view(clusters, index >> 1), view(planes, index)
        prefetch(planes, (index & ~1) + 4)
        plane.stiffness = floats(0)
        if not bits(plane.triangle >= 0):
            continue
        point = gather(end, cluster.vertex)
        depth = _depth(plane, point)
        touching = (depth > where(plane.force > 0, -RELEASE, 0)) & (cluster.free > 0)
        if bits(plane.trapped > 0):
            add_to(system.rhs, cluster.vertex, (gather(start, cluster.vertex) + plane.motion - point) * plane.trapped)
            add_to(system.diagonal, cluster.vertex, vecs(plane.trapped))
        if not bits(touching):
            continue
        plane.stiffness = where(touching, penalty_stiffness(plane, depth, cluster.scale), 0)
        slip = tangential_slip(plane, point - gather(start, cluster.vertex))
        tangential = where(touching, friction_stiffness(plane, slip, friction_load(plane, cluster.scale)), 0)
        diagonal, off_diagonal = directional(plane.normal, plane.stiffness, tangential)
        add_to(system.rhs, cluster.vertex, plane.normal * (plane.stiffness * depth) - slip * tangential)
        add_to(system.diagonal, cluster.vertex, diagonal)
        add_to(system.off_diagonal, cluster.vertex, off_diagonal)


@kernel
def _measure(clusters: np.ndarray, planes: np.ndarray, end: np.ndarray, span: Span) -> None:
    for index in range(2 * span[0], 2 * span[1]):
        plane = view(planes, index)
        plane.force = floats(0)
        if bits(plane.stiffness > 0):
            plane.force = plane.stiffness * maximum(_depth(plane, gather(end, view(clusters, index >> 1).vertex)), 0)


@kernel
def _project(clusters: np.ndarray, planes: np.ndarray, mobility: np.ndarray, end: np.ndarray, span: Span) -> None:
    for index in range(2 * span[0], 2 * span[1]):
        cluster, plane = view(clusters, index >> 1), view(planes, index)
        if bits(plane.triangle >= 0):
            push = missed_depth(plane, _depth(plane, gather(end, cluster.vertex)), cluster.scale)
            if bits(push > 0):
                add_to(end, cluster.vertex, plane.normal * (push * gather(mobility, cluster.vertex)))


@inline
def missed_depth(contact: Any, depth: Floats, scale: Floats) -> Floats:
    """How far to move out a point that the last Newton round sank. One that is pressed in is left to its penalty."""
    missed = (contact.force < 0.1 * scale) & (contact.most > 0.5 * scale) & (contact.clearance > 0)
    return where(missed, clamp(depth - SUNK_SHARE * contact.clearance, 0, MOST_PUSH), 0)


@kernel
def _drag_anchors(clusters: np.ndarray, planes: np.ndarray, start: np.ndarray, end: np.ndarray, span: Span) -> None:
    for index in range(2 * span[0], 2 * span[1]):
        vertex, plane = view(clusters, index >> 1).vertex, view(planes, index)
        if bits(plane.force > 0):
            drag_anchor(plane, gather(end, vertex) - gather(start, vertex))
        else:
            plane.anchor = vecs(0)
