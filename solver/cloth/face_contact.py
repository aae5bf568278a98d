"""The cloth's faces and edges against a collider's tips and ridges, with the penalty and the friction of a plane."""

from typing import Any

import numpy as np

from solver.cloth.body_contact import RELEASE, friction_load, missed_depth, penalty_stiffness
from solver.collision.friction import drag_anchor, friction_stiffness, tangential_slip
from solver.kernels.jit import inline, kernel
from solver.kernels.simd import Vec, layout
from solver.kernels.simd.geometry import dot, lerp
from solver.kernels.simd.lanes import lane
from solver.kernels.simd.memory import add_to, vec_at, view
from solver.linear.system import BlockSystem, directional

# The point `share` of the way along a sharp `feature` touches the cloth at `weights` of a, b and c, and pushes it along
# `normal`. That point ends the step at `place`, after its `motion`. The other fields are as in `body_contact_planes`.
FACE_CONTACT = layout(
    weights="vec", normal="vec", place="vec", motion="vec", anchor="vec", feature="int", a="int", b="int", c="int",
    share="float", scale="float", clearance="float", most="float", friction="float", stiffness="float", force="float",
)  # fmt: skip


@inline
def _touched(contact: Any, positions: np.ndarray) -> Vec:
    corner, weights = vec_at(positions, contact.a), contact.weights
    return (
        corner
        + (vec_at(positions, contact.b) - corner) * weights.y
        + (vec_at(positions, contact.c) - corner) * weights.z
    )


@inline
def _depth(contact: Any, end: np.ndarray) -> float:
    return contact.clearance - dot(contact.normal, _touched(contact, end) - contact.place)


@kernel
def assemble(
    contacts: np.ndarray, features: np.ndarray, start: np.ndarray, end: np.ndarray, system: BlockSystem
) -> None:
    """A contact's stiffness is lumped on its corners by their weights, which is no softer than the true one."""
    for index in range(len(contacts)):
        contact = view(contacts, index)
        pack, row = view(features, contact.feature >> 3), contact.feature
        contact.place = lerp(lane(pack.tail1, row), lane(pack.head1, row), contact.share)
        contact.motion = contact.place - lerp(lane(pack.tail0, row), lane(pack.head0, row), contact.share)
        contact.stiffness = 0
        depth = _depth(contact, end)
        if not depth > (-RELEASE if contact.force > 0 else 0):
            continue
        contact.stiffness = penalty_stiffness(contact, depth, contact.scale)
        slip = tangential_slip(contact, _touched(contact, end) - _touched(contact, start))
        tangential = friction_stiffness(contact, slip, friction_load(contact, contact.scale))
        force = contact.normal * (contact.stiffness * depth) - slip * tangential
        diagonal, off_diagonal = directional(contact.normal, contact.stiffness, tangential)
        for row, weight in (
            (contact.a, contact.weights.x),
            (contact.b, contact.weights.y),
            (contact.c, contact.weights.z),
        ):
            add_to(system.rhs, row, force * weight)
            add_to(system.diagonal, row, diagonal * abs(weight))
            add_to(system.off_diagonal, row, off_diagonal * abs(weight))


@kernel
def measure(contacts: np.ndarray, end: np.ndarray) -> None:
    for index in range(len(contacts)):
        contact = view(contacts, index)
        contact.force = contact.stiffness * max(_depth(contact, end), 0)


@kernel
def project(contacts: np.ndarray, mobility: np.ndarray, end: np.ndarray) -> None:
    for index in range(len(contacts)):
        contact = view(contacts, index)
        push, weights = missed_depth(contact, _depth(contact, end), contact.scale), contact.weights
        for row, weight in ((contact.a, weights.x), (contact.b, weights.y), (contact.c, weights.z)):
            add_to(end, row, contact.normal * (push * weight * mobility[row] / dot(weights, weights)))


@kernel
def drag_anchors(contacts: np.ndarray, start: np.ndarray, end: np.ndarray) -> None:
    for index in range(len(contacts)):
        contact = view(contacts, index)
        drag_anchor(contact, _touched(contact, end) - _touched(contact, start))
