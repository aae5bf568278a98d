"""Rods, by backward Euler in the rotations of their segments. A point's place follows from those, so no rod stretches.

Each of Newton's rounds is solved exactly, in one sweep to the root and one back, as in Featherstone's articulated
bodies. Going in, all that lies beyond a joint is reduced to how it resists a shift and a rotation there; going out,
each segment turns as that and its parent's motion ask. Tension stiffens a segment, which keeps a whip stable.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.collision.friction import drag_anchor
from solver.hair.contact_forces import Contacts, activate, is_near, measure, resistance
from solver.hair.matrices import Block, along, applied, crossed, inverse, minus, plus, symmetric, times, transposed
from solver.hair.strands import HairStep, Strands, forces_on, move_root, rotation_of
from solver.kernels.jit import inline, kernel
from solver.kernels.simd import Vecs, layout
from solver.kernels.simd.geometry import cross, dot, lerp, unit
from solver.kernels.simd.lanes import absolute, bits, floats, maximum, sqrt, vecs, where
from solver.kernels.simd.memory import view
from solver.kernels.simd.quaternions import conjugate, multiply, nlerp, normalised, rotated, swing

MOST_ANGLE = 0.6  # radians in a round
SETTLED = 0.01  # radians: a round that turns nothing further, and changes no contact, is the last
REGULARISATION = 1e-5  # of a pivot's trace, against rounding in the twist of a limp strand

# Scratch space for the current pack. Inertia draws a point to its `goal`. The joint has no torque at `axis` and
# `cosine`, its damping included. A segment turns by `rotation`, and by what `by_shift` and `by_rotation` make of its
# parent's motion.
WORK = layout(
    position="vecs", goal="vecs", inertia="floats", axis="vecs", cosine="floats", rotation="vecs",
    by_shift_x="vecs", by_shift_y="vecs", by_shift_z="vecs",
    by_rotation_x="vecs", by_rotation_y="vecs", by_rotation_z="vecs",
)  # fmt: skip


class Rods(NamedTuple):
    twist: float  # stiffness, over that of bending
    damping: float  # s
    rounds: int  # at most
    work: np.ndarray


class _Articulated(NamedTuple):
    """The strand beyond a point: its stiffness against that point's shift and its segment's rotation, and its loads."""

    shifting: Block
    coupling: Block  # torque for a shift
    turning: Block
    force: Vecs
    torque: Vecs


@kernel
def step_rods(strands: Strands, rods: Rods, contacts: Contacts, step: HairStep) -> None:
    for pack in range(len(strands.roots[0])):
        first = pack * strands.points
        _predict(strands, rods, pack, step)
        for _ in range(rods.rounds):
            _sweep_in(strands, rods, contacts, first, step)
            if _sweep_out(strands, rods, contacts, first):
                break
        moved = view(strands.nodes, first).velocity * step.duration
        for at in range(1, strands.points):
            node, position = view(strands.nodes, first + at), view(rods.work, at).position
            before, moved = moved, position - node.position
            _drag_anchors(contacts, first + at, before, moved)
            node.position, node.velocity = position, moved * (1 / step.duration)


@inline
def _predict(strands: Strands, rods: Rods, pack: int, step: HairStep) -> None:
    """Set each point's goal, and start each segment in the direction in which it would coast."""
    first, time = pack * strands.points, step.duration
    root = view(strands.nodes, first)
    parent, viscous = rotation_of(root), floats(rods.damping / (rods.damping + time))
    move_root(strands, pack, step)
    position = coasted = view(rods.work, 0).position = root.position
    for at in range(1, strands.points):
        node, rest, work = view(strands.nodes, first + at), view(strands.rest, first + at), view(rods.work, at)
        acceleration, drag = forces_on(strands, first + at, step)
        work.inertia = rest.mass * (1 + drag * time) * (1 / time**2)
        work.goal = node.position + (node.velocity + acceleration * time) * (time / (1 + drag * time))
        rotation = rotation_of(node)
        work.axis, work.cosine = nlerp(rotation_of(rest), multiply(conjugate(parent), rotation), viscous)
        ahead = node.position + node.velocity * time
        parent, rotation = rotation, multiply(swing(rotated(rotation, rest.edge), ahead - coasted), rotation)
        node.axis, node.cosine = rotation
        coasted, position = ahead, position + rotated(rotation, rest.edge)
        work.position = position


@inline
def _sweep_in(strands: Strands, rods: Rods, contacts: Contacts, first: int, step: HairStep) -> None:
    nothing = vecs(0), vecs(0), vecs(0)
    beyond, tension = _Articulated(nothing, nothing, nothing, vecs(0), vecs(0)), vecs(0)
    for at in range(strands.points - 1, 0, -1):
        node, rest, work = view(strands.nodes, first + at), view(strands.rest, first + at), view(rods.work, at)
        pull = (work.goal - work.position) * work.inertia
        stiffness, force, tension = along(vecs(0), work.inertia, work.inertia), pull, tension + pull
        for slot in range(len(contacts.planes)):
            plane = view(contacts.planes[slot], first + at)
            if is_near(plane) and activate(plane, work.position, work.inertia):
                firmness, push, pressed = resistance(plane, node.position, work.position, work.inertia)
                stiffness, force, tension = plus(stiffness, firmness), force + push, tension + pressed
        edge = rotated(rotation_of(node), rest.edge)
        tangent = unit(edge)
        tautness = along(tangent, floats(0), absolute(dot(tension, edge)))
        beyond = _along_segment(beyond, edge, stiffness, force, tautness)
        for slot in range(len(contacts.segments)):
            plane = view(contacts.segments[slot], first + at)
            if not is_near(plane):
                continue
            point = work.position - edge * (1 - plane.share)
            if activate(plane, point, work.inertia):
                parent = view(strands.nodes, first + at - 1)  # a root has been moved already
                start = lerp(
                    parent.position - parent.velocity * (step.duration * (at == 1)), node.position, plane.share
                )
                firmness, push, pressed = resistance(plane, start, point, work.inertia)
                beyond, tension = _within_segment(beyond, edge * plane.share, firmness, push), tension + pressed

        bending = rest.bending * (1 + rods.damping / step.duration)
        joint = along(tangent, bending * rods.twist, bending)
        relaxed = multiply(rotation_of(view(strands.nodes, first + at - 1)), rotation_of(work))
        axis, cosine = multiply(rotation_of(node), conjugate(relaxed))
        beyond = _across_joint(beyond, joint, applied(joint, axis * where(cosine < 0, floats(2), -2)), work)


@inline
def _along_segment(beyond: _Articulated, edge: Vecs, stiffness: Block, force: Vecs, tautness: Block) -> _Articulated:
    """Take in the point at a segment's end, and go to its start."""
    shifting, force = plus(beyond.shifting, stiffness), beyond.force + force
    coupling = plus(beyond.coupling, crossed(edge, shifting))
    leverage = plus(transposed(crossed(edge, transposed(beyond.coupling))), crossed(edge, transposed(coupling)))
    turning = symmetric(plus(plus(beyond.turning, tautness), leverage))
    return _Articulated(shifting, coupling, turning, force, beyond.torque + cross(edge, force))


@inline
def _within_segment(beyond: _Articulated, lever: Vecs, stiffness: Block, force: Vecs) -> _Articulated:
    """Take in a contact that is at `lever` from a segment's start."""
    coupling = crossed(lever, stiffness)
    return _Articulated(
        plus(beyond.shifting, stiffness),
        plus(beyond.coupling, coupling),
        symmetric(plus(beyond.turning, crossed(lever, transposed(coupling)))),
        beyond.force + force,
        beyond.torque + cross(lever, force),
    )


@inline
def _across_joint(beyond: _Articulated, joint: Block, torque: Vecs, work: Any) -> _Articulated:
    """Eliminate a segment's rotation, in favour of its parent's."""
    x, y, z = beyond.turning
    extra = (x.x + y.y + z.z) * REGULARISATION
    compliance = inverse(plus(plus(beyond.turning, joint), along(vecs(0), extra, extra)))
    rotation = work.rotation = applied(compliance, beyond.torque + torque)
    by_shift, by_rotation = times(compliance, beyond.coupling), times(compliance, joint)
    work.by_shift_x, work.by_shift_y, work.by_shift_z = by_shift
    work.by_rotation_x, work.by_rotation_y, work.by_rotation_z = by_rotation
    reaction = transposed(beyond.coupling)
    return _Articulated(
        symmetric(minus(beyond.shifting, times(reaction, by_shift))),
        times(joint, by_shift),
        symmetric(times(beyond.turning, by_rotation)),
        beyond.force - applied(reaction, rotation),
        beyond.torque - applied(beyond.turning, rotation),
    )


@inline
def _sweep_out(strands: Strands, rods: Rods, contacts: Contacts, first: int) -> bool:
    """Back-substitute from root to tip, and return whether the pack has converged."""
    shift, rotation, position, unsettled = vecs(0), vecs(0), view(rods.work, 0).position, 0
    start = position
    for at in range(1, strands.points):
        node, work = view(strands.nodes, first + at), view(rods.work, at)
        rotation = work.rotation + applied((work.by_rotation_x, work.by_rotation_y, work.by_rotation_z), rotation)
        rotation -= applied((work.by_shift_x, work.by_shift_y, work.by_shift_z), shift)
        before, shift = start + shift, shift + cross(rotation, work.position - start)
        start, angle = work.position, sqrt(dot(rotation, rotation))
        unsettled |= _measure(contacts, first + at, before, start + shift) | bits(angle > SETTLED)
        half_angle = rotation * (0.5 * MOST_ANGLE / maximum(angle, MOST_ANGLE))
        axis, cosine = multiply((half_angle, floats(1)), rotation_of(node))
        node.axis, node.cosine = normalised(axis, cosine)
        position += rotated(rotation_of(node), view(strands.rest, first + at).edge)
        work.position = position
    return not unsettled


@inline
def _measure(contacts: Contacts, row: int, start: Vecs, end: Vecs) -> int:
    """Record the forces on a segment with these ends, and return as bits the lanes in which a contact has changed."""
    changed = 0
    for slot in range(len(contacts.planes)):
        plane, segment = view(contacts.planes[slot], row), view(contacts.segments[slot], row)
        if is_near(plane):
            changed |= measure(plane, end)
        if is_near(segment):
            changed |= measure(segment, lerp(start, end, segment.share))
    return changed


@inline
def _drag_anchors(contacts: Contacts, row: int, start_moved: Vecs, end_moved: Vecs) -> None:
    for slot in range(len(contacts.planes)):
        plane, segment = view(contacts.planes[slot], row), view(contacts.segments[slot], row)
        if is_near(plane):
            drag_anchor(plane, end_moved)
        if is_near(segment):
            drag_anchor(segment, lerp(start_moved, end_moved, segment.share))
