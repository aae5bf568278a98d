"""The fast mode: each wisp a chain of points, settled in one sweep to its root and one back, against simple solids.

A link springs toward its styled direction on the head, and knows nothing of twist. Going in, the chain beyond a point
is reduced to how it resists a shift there, with last step's tension stiffening each link. Going out, each link swings
as that asks, is kept within a cone about its styled angle with the link before, and is pushed out of the solids. That
push may kink it past its cone. If it were put straight back, every cone beyond it would snap too, and whip the wisp
around. So its cone is widened, and closes by degrees. Cloth has the contact planes that rods use.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.collision.primitives import distance_to, to_local, to_world
from solver.hair.contact_forces import Contacts, is_near
from solver.hair.matrices import Block, along, applied, inverse, minus, plus, symmetric, times
from solver.hair.strands import HairStep, Strands, forces_on, move_root, rotation_of
from solver.kernels.jit import inline, kernel, single
from solver.kernels.simd import WIDTH, Floats, Vecs, layout
from solver.kernels.simd.geometry import clamp, cross, dot, length, lerp, unit
from solver.kernels.simd.lanes import bits, first_bit, floats, highest, lowest, maximum, minimum, sqrt, vec, vecs, where
from solver.kernels.simd.memory import floats_at, put, vec_at, view
from solver.kernels.simd.quaternions import Quaternion, conjugate, multiply, normalised, rotated

SWING_DAMPING = 0.1  # of a point's inertia: damps the zigzag that using the last step's tension causes
CLOSING = 4.0  # by which the cosine of a widened cone rises in a second
SUPPORT = 10.0  # times a point's inertia: the stiffness with which cloth that it is about to press on carries it
NEAR, STRETCH = 0.03, 7  # m around where so many points of a pack are going, within which they look for spheres

# Scratch space for the current pack. A link's far end moves by `swing`, less what `by_shift` makes of its near end's
# move; and its tension is `pull`, less what `slack` makes of its far end's.
LINK = layout(
    edge="vecs", swing="vecs", by_shift_x="vecs", by_shift_y="vecs", by_shift_z="vecs", pull="floats", slack="vecs"
)  # fmt: skip


class BodySpheres(NamedTuple):
    start: np.ndarray  # spheres, at the step's start
    end: np.ndarray
    columns: np.ndarray  # `end`, transposed
    friction: float
    clearances: np.ndarray  # m that each point keeps from the spheres
    near: np.ndarray  # scratch space for the spheres that are near a pack


class PropPrimitives(NamedTuple):
    kinds: np.ndarray
    sizes: np.ndarray
    start: np.ndarray  # their poses, as in `Primitive`
    end: np.ndarray
    friction: np.ndarray
    clearances: np.ndarray  # (solids, records, 8)


class ChainColliders(NamedTuple):
    body: BodySpheres
    props: PropPrimitives
    cloth: Contacts


class Chains(NamedTuple):
    cosine: float  # of the limit on a joint's bend
    damping: float  # s
    links: np.ndarray


@kernel
def step_chains(strands: Strands, chains: Chains, colliders: ChainColliders, step: HairStep) -> None:
    for pack in range(len(strands.roots[0])):
        first = pack * strands.points
        root = view(strands.nodes, first)
        start, before = root.position, rotation_of(root)
        move_root(strands, pack, step)
        _sweep_in(strands, chains, colliders.cloth, first, start, multiply(rotation_of(root), conjugate(before)), step)
        _sweep_out(strands, chains, colliders, first, root.position - start, step.duration)


@inline
def _sweep_in(
    strands: Strands,
    chains: Chains,
    cloth: Contacts,
    first: int,
    start: Vecs,
    root_rotation: Quaternion,
    step: HairStep,
) -> None:
    """Eliminate from tip to root. The root was at `start`, and has rotated by `root_rotation` in this step."""
    time, scalp = step.duration, rotation_of(view(strands.nodes, first))
    stiffness, force = (vecs(0), vecs(0), vecs(0)), vecs(0)
    for at in range(strands.points - 1, 0, -1):
        node, rest, link = view(strands.nodes, first + at), view(strands.rest, first + at), view(chains.links, at)
        acceleration, drag = forces_on(strands, first + at, step)
        inertia = rest.mass * (1 + drag * time) * (1 / time**2)
        stiffness = plus(stiffness, along(vecs(0), inertia, inertia))
        force += (node.velocity * (1 / time) + acceleration) * rest.mass
        for slot in range(len(cloth.planes)):
            firmness, push = _support(strands, cloth, slot, first + at, inertia, acceleration, time)
            stiffness, force = plus(stiffness, firmness), force + push
        edge = link.edge = node.position - (view(strands.nodes, first + at - 1).position if at > 1 else start)
        per_metre = 1 / maximum(length(edge), 1e-6)
        tangent, viscous = edge * per_metre, rest.spring * per_metre * (chains.damping / time) + inertia * SWING_DAMPING
        firm = (maximum(node.tension, 0) + rest.spring) * per_metre + viscous
        x, y, z = free = inverse(plus(stiffness, along(vecs(0), firm, firm)))
        lengthwise = applied(free, tangent)
        share = lengthwise * (1 / dot(tangent, lengthwise))
        compliance = symmetric((x - share * lengthwise.x, y - share * lengthwise.y, z - share * lengthwise.z))
        load = force + rotated(scalp, rest.hold) + (rotated(root_rotation, edge) - edge) * viscous
        link.swing = applied(compliance, load)
        link.by_shift_x, link.by_shift_y, link.by_shift_z = by_shift = times(compliance, stiffness)
        link.pull, link.slack = dot(force, tangent), applied(stiffness, tangent)
        force -= applied(stiffness, link.swing)
        stiffness = symmetric(minus(stiffness, times(stiffness, by_shift)))


@inline
def _sweep_out(
    strands: Strands, chains: Chains, colliders: ChainColliders, first: int, shift: Vecs, time: float
) -> None:
    rotation, parent = rotation_of(view(strands.nodes, first)), view(strands.nodes, first).position
    (body, props, cloth), spheres = colliders, 0
    for at in range(1, strands.points):
        if at % STRETCH == 1:
            spheres = _list_near(strands, body, range(first + at, first + min(at + STRETCH, strands.points)), time)
        node, rest, link = view(strands.nodes, first + at), view(strands.rest, first + at), view(chains.links, at)
        swung = link.swing - applied((link.by_shift_x, link.by_shift_y, link.by_shift_z), shift)
        node.tension = link.pull - dot(link.slack, shift + swung)
        styled, span = rotated(rotation, rest.edge), length(rest.edge)
        axis, widest = styled * (1 / span), minimum(1 - node.kink + CLOSING * time, chains.cosine)
        point = parent + _within_cone(unit(link.edge + swung), axis, widest) * span
        for primitive in range(len(props.kinds)):
            point = _out_of_a_prop(props, primitive, first + at, node.position, point)
        point = _out_of_the_body(body, spheres, first + at, node.position, point)
        for slot in range(len(cloth.planes)):
            onward = view(chains.links, min(at + 1, strands.points - 1)).edge
            point = _off_the_cloth(cloth, slot, first + at, node.position, (parent, point), onward)
        way = unit(point - parent)
        node.kink = 1 - dot(axis, way)
        bend = normalised(cross(axis, way), 2.000001 - node.kink)  # `swing`, less a root that unit vectors do not need
        rotation, parent = multiply(bend, rotation), parent + way * span
        shift = parent - node.position
        node.position, node.velocity = parent, shift * (1 / time)


@kernel
def heights_over(strands: Strands, spheres: np.ndarray, heights: np.ndarray) -> None:
    """Fill `heights` with each point's height over the nearest sphere."""
    for row in range(len(strands.nodes)):
        points, least = view(strands.nodes, row).position, floats(np.inf)
        for sphere in range(len(spheres)):
            least = minimum(length(points - vec_at(spheres, sphere)) - spheres[sphere, 3], least)
        put(heights, row, least)


@inline
def _list_near(strands: Strands, body: BodySpheres, rows: range, time: float) -> int:
    low, high = vecs(np.inf), vecs(-np.inf)
    for row in rows:
        node = view(strands.nodes, row)
        ahead = node.position + node.velocity * time
        low, high = minimum(ahead, low), maximum(ahead, high)
    least, most, count = vecs(lowest(low)), vecs(highest(high)), 0
    for pack in range(len(body.end) // WIDTH):
        x, y, z = floats_at(body.columns[0], pack), floats_at(body.columns[1], pack), floats_at(body.columns[2], pack)
        gap, reach = vec(x, y, z) - clamp(vec(x, y, z), least, most), floats_at(body.columns[3], pack) + NEAR
        near = bits(dot(gap, gap) < reach * reach)
        while near:
            body.near[count] = WIDTH * pack + first_bit(near)
            near, count = near & (near - 1), count + 1
    return count


@inline
def _within_cone(direction: Vecs, axis: Vecs, cosine: Floats) -> Vecs:
    own = dot(direction, axis)
    if not bits(own < cosine):
        return direction
    on_cone = axis * cosine + unit(direction - axis * own) * sqrt(maximum(1 - cosine * cosine, 0))
    return where(own < cosine, on_cone, direction)


@inline
def _out_of_the_body(body: BodySpheres, spheres: int, row: int, start: Vecs, point: Vecs) -> Vecs:
    """Spheres that overlap push as one, each by how deep the point is in it, so there is no crease to rattle in."""
    clearance, deepest, total, way, motion = floats_at(body.clearances, row), floats(0), floats(1e-12), vecs(0), vecs(0)
    for place in range(spheres):
        sphere = body.near[place]
        own = vec_at(body.end, sphere)
        offset, reach = point - own, clearance + own.w
        if bits(dot(offset, offset) < reach * reach):
            distance = length(offset) + 1e-9
            depth = maximum(reach - distance, 0)
            deepest, total = maximum(depth, deepest), total + depth
            way, motion = way + offset * (depth / distance), motion + vecs(own - vec_at(body.start, sphere)) * depth
    if not bits(deepest > 0):
        return point
    return point + _push(unit(way), deepest, point - start - motion * (1 / total), single(body.friction))


@inline
def _out_of_a_prop(props: PropPrimitives, primitive: int, row: int, start: Vecs, point: Vecs) -> Vecs:
    local = to_local(props.end[primitive], point)
    height, way = distance_to(props.kinds[primitive], vec_at(props.sizes, primitive), local)
    depth = maximum(floats_at(props.clearances[primitive], row) - height, 0)
    if not bits(depth > 0):
        return point
    displacement = local - to_local(props.start[primitive], start)
    return point + to_world(props.end[primitive], _push(way, depth, displacement, props.friction[primitive]))


@inline
def _support(
    strands: Strands, cloth: Contacts, slot: int, row: int, inertia: Floats, acceleration: Vecs, time: float
) -> tuple[Block, Vecs]:
    """The stiffness and the force with which a garment carries a point, and its shares of its two links.

    Without them, the chain before a collar's rim would sag as if it bore all the weight beyond.
    """
    onward = (row + 1) % len(strands.nodes)  # past a tip is a root, which has no segment
    stiffness, force = along(vecs(0), floats(0), floats(0)), vecs(0)
    for table, last, part in ((cloth.planes, row, 0), (cloth.segments, row, 1), (cloth.segments, onward, 2)):
        plane = view(table[slot], last)
        if is_near(plane):
            share = floats(1) if part == 0 else plane.share
            near, far = view(strands.nodes, last - 1), view(strands.nodes, last)
            point = lerp(near.position, far.position, share)
            ahead = point + (lerp(near.velocity, far.velocity, share) + acceleration * time) * time
            firm = where(_depth_under(plane, ahead) > 0, (1 - share if part == 2 else share) * inertia * SUPPORT, 0)
            stiffness = plus(stiffness, along(plane.normal, firm, floats(0)))
            force += plane.normal * (firm * (plane.level - dot(plane.normal, point)))
    return stiffness, force


@inline
def _off_the_cloth(cloth: Contacts, slot: int, row: int, start: Vecs, link: tuple[Vecs, Vecs], onward: Vecs) -> Vecs:
    """Push a link's far end until it clears a garment, and so do the halves of the two links that meet there.

    The next link is `onward`. It is taken to go along without turning, since it has not been placed yet.
    """
    (parent, point), segments = link, cloth.segments[slot]
    own, following, plane = (
        view(segments, row),
        view(segments, (row + 1) % len(segments)),
        view(cloth.planes[slot], row),
    )
    if is_near(own):
        depth = _depth_under(own, lerp(parent, point, own.share)) / maximum(own.share, 0.5)
        point += _push(own.normal, depth, point - start - own.motion, own.friction)
    if is_near(following):
        depth = where(following.share < 0.5, _depth_under(following, point + onward * following.share), 0)
        point += _push(following.normal, depth, point - start - following.motion, following.friction)
    if is_near(plane):
        point += _push(plane.normal, _depth_under(plane, point), point - start - plane.motion, plane.friction)
    return point


@inline
def _depth_under(plane: Any, point: Vecs) -> Floats:
    return where(plane.triangle >= 0, maximum(plane.level - dot(plane.normal, point), 0), 0)


@inline
def _push(way: Vecs, depth: Floats, displacement: Vecs, friction: float) -> Vecs:
    slip = displacement - way * dot(way, displacement)
    return way * depth - slip * minimum(depth * friction / (length(slip) + 1e-9), 1)
