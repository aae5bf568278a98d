"""The fast mode: each wisp a chain of points, settled in one sweep to its root and one back, against simple solids.

A link springs toward its styled direction on the head, and knows nothing of twist. Going in, the chain beyond a point
is reduced to how it resists a shift there, with last step's tension stiffening each link. Going out, each link swings
as that asks, is kept within a cone about its styled angle with the link before, and is pushed out of the solids.
"""

from typing import NamedTuple

import numpy as np

from solver.collision.solids import ELLIPSOID, distance_to, turned, within
from solver.hair.blocks import along, applied, inverse, minus, plus, symmetric, times
from solver.hair.strands import Step, Strands, forces_on, move_root, turn_of
from solver.kernel import inline, kernel
from solver.simd import (
    Vecs,
    bits,
    clamp,
    dot,
    floats_at,
    highest,
    layout,
    length,
    lowest,
    maximum,
    minimum,
    put,
    unit,
    vec_at,
    vecs,
    view,
    where,
)
from solver.simd.turns import Turn, after, rotated, swing, undone

CALM = 0.1  # of a point's inertia, with which its link resists any swing: the zigzag that late tension lets in
NEAR = 0.03  # m beyond where a pack is going, within which it looks for solids

# For the pack in hand. A link's far end moves by `swing`, less what `by_shift` makes of its near end's move; and its
# tension is `pull`, less what `slack` makes of its far end's.
LINK = layout(
    edge="vecs", swing="vecs", by_shift_x="vecs", by_shift_y="vecs", by_shift_z="vecs", pull="floats", slack="vecs"
)  # fmt: skip


class Chains(NamedTuple):
    cosine: float  # of the limit on a joint's bend
    damping: float  # s
    friction: np.ndarray  # for each solid; likewise
    kinds: np.ndarray
    sizes: np.ndarray
    start: np.ndarray  # their poses, as in `Solid`, at the step's start
    end: np.ndarray
    clearances: np.ndarray  # (solids, records, 8): what each point keeps from each
    near: np.ndarray  # solids, for a pack to list
    links: np.ndarray


@kernel
def step_chains(strands: Strands, chains: Chains, step: Step) -> None:
    for pack in range(len(strands.roots[0])):
        first = pack * strands.points
        root, solids = view(strands.nodes, first), _list_near(strands, chains, first, step.duration)
        start, before = root.position, turn_of(root)
        move_root(strands, pack, step)
        _sweep_in(strands, chains, first, start, after(turn_of(root), undone(before)), step)
        _sweep_out(strands, chains, first, root.position - start, solids, step.duration)


@inline
def _sweep_in(strands: Strands, chains: Chains, first: int, start: Vecs, nod: Turn, step: Step) -> None:
    """The root was at `start`, and has turned by `nod`."""
    time, scalp = step.duration, turn_of(view(strands.nodes, first))
    stiffness, force = (vecs(0), vecs(0), vecs(0)), vecs(0)
    for at in range(strands.points - 1, 0, -1):
        node, rest, link = view(strands.nodes, first + at), view(strands.rest, first + at), view(chains.links, at)
        acceleration, drag = forces_on(strands, first + at, step)
        inertia = rest.mass * (1 + drag * time) * (1 / time**2)
        stiffness = plus(stiffness, along(vecs(0), inertia, inertia))
        force += (node.velocity * (1 / time) + acceleration) * rest.mass
        edge = link.edge = node.position - (view(strands.nodes, first + at - 1).position if at > 1 else start)
        per_metre = 1 / maximum(length(edge), 1e-6)
        tangent, viscous = edge * per_metre, rest.spring * per_metre * (chains.damping / time) + inertia * CALM
        firm = (maximum(node.tension, 0) + rest.spring) * per_metre + viscous
        x, y, z = free = inverse(plus(stiffness, along(vecs(0), firm, firm)))
        lengthwise = applied(free, tangent)
        share = lengthwise * (1 / dot(tangent, lengthwise))
        yielding = symmetric((x - share * lengthwise.x, y - share * lengthwise.y, z - share * lengthwise.z))
        link.swing = applied(yielding, force + rotated(scalp, rest.hold) + (rotated(nod, edge) - edge) * viscous)
        link.by_shift_x, link.by_shift_y, link.by_shift_z = by_shift = times(yielding, stiffness)
        link.pull, link.slack = dot(force, tangent), applied(stiffness, tangent)
        force -= applied(stiffness, link.swing)
        stiffness = symmetric(minus(stiffness, times(stiffness, by_shift)))


@inline
def _sweep_out(strands: Strands, chains: Chains, first: int, shift: Vecs, solids: int, time: float) -> None:
    turn, parent = turn_of(view(strands.nodes, first)), view(strands.nodes, first).position
    for at in range(1, strands.points):
        node, rest, link = view(strands.nodes, first + at), view(strands.rest, first + at), view(chains.links, at)
        swung = link.swing - applied((link.by_shift_x, link.by_shift_y, link.by_shift_z), shift)
        node.tension = link.pull - dot(link.slack, shift + swung)
        styled, span = rotated(turn, rest.edge), length(rest.edge)
        edge = _within_cone(unit(link.edge + swung), styled * (1 / span), chains.cosine) * span
        for place in range(solids):
            edge = _pushed_out(chains, chains.near[place], first + at, node.position, parent + edge) - parent
        edge = unit(edge) * span
        turn, parent = after(swing(styled, edge), turn), parent + edge
        shift = parent - node.position
        node.position, node.velocity = parent, shift * (1 / time)


@kernel
def heights_over(strands: Strands, sizes: np.ndarray, poses: np.ndarray, heights: np.ndarray) -> None:
    """Of each record over each of some ellipsoids."""
    for solid in range(len(sizes)):
        for row in range(len(strands.nodes)):
            local = within(poses[solid], view(strands.nodes, row).position)
            put(heights[solid], row, distance_to(ELLIPSOID, vec_at(sizes, solid), local)[0])


@inline
def _list_near(strands: Strands, chains: Chains, first: int, time: float) -> int:
    low, high = vecs(np.inf), vecs(-np.inf)
    for row in range(first + 1, first + strands.points):
        node = view(strands.nodes, row)
        ahead = node.position + node.velocity * time
        low, high = minimum(ahead, low), maximum(ahead, high)
    least, most, count = lowest(low), highest(high), 0
    for solid in range(len(chains.kinds)):
        centre, size = vec_at(chains.end[solid], 3), vec_at(chains.sizes, solid)
        if (
            chains.kinds[solid] != ELLIPSOID
            or length(centre - clamp(centre, least, most)) < max(size.x, size.y, size.z) + NEAR
        ):
            chains.near[count] = solid
            count += 1
    return count


@inline
def _within_cone(direction: Vecs, axis: Vecs, cosine: float) -> Vecs:
    own = dot(direction, axis)
    if not bits(own < cosine):
        return direction
    return where(own < cosine, axis * cosine + unit(direction - axis * own) * np.sqrt(1 - cosine**2), direction)


@inline
def _pushed_out(chains: Chains, solid: int, row: int, start: Vecs, point: Vecs) -> Vecs:
    local, size, kind = within(chains.end[solid], point), vec_at(chains.sizes, solid), chains.kinds[solid]
    if kind == ELLIPSOID:
        scaled = local * (1 / (size + NEAR))
        if not bits(dot(scaled, scaled) < 1):
            return point
    height, way = distance_to(kind, size, local)
    depth = maximum(floats_at(chains.clearances[solid], row) - height, 0)
    if not bits(depth > 0):
        return point
    slip = local - within(chains.start[solid], start)
    slip -= way * dot(way, slip)
    held = minimum(depth * chains.friction[solid] / (length(slip) + 1e-9), 1)
    return point + turned(chains.end[solid], way * depth - slip * held)
