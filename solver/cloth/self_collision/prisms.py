"""A moving prism round each of eight triangles, and the outcodes of a moving point against them.

A prism's five faces keep their directions through a step, and move along them. So a point that is outside one face at
both ends of the step is outside it throughout, however fast the two travel together. As in Cohen and Sutherland's
clipping, an edge or a triangle is clear of a prism if the outcodes of its corners have a face in common.
"""

from typing import Any, NamedTuple

from solver.kernels.jit import inline
from solver.kernels.simd import Floats, Ints, Mask, Vec, Vecs
from solver.kernels.simd.geometry import cross, dot, length
from solver.kernels.simd.lanes import absolute, ints, maximum, minimum, vec, where

ABOVE, BELOW, BESIDE_AB, BESIDE_BC, BESIDE_CA, STARTS_ABOVE, STARTS_BELOW, FAR = (1 << bit for bit in range(8))
BESIDE = BESIDE_AB | BESIDE_BC | BESIDE_CA
OUTSIDE = ABOVE | BELOW | BESIDE
STARTS_APART = STARTS_ABOVE | STARTS_BELOW
ROUNDING = 1e-6  # m

Corners = tuple[Vecs, Vecs, Vecs]


class Prisms(NamedTuple):
    """The faces' directions, and how far along them they are at the start (0) and at the end (1) of the step."""

    normal: Vecs  # the triangle's, at the end
    ab: Vecs  # outward from that side, and as long. The three sides' add up to zero.
    bc: Vecs
    low0: Floats
    high0: Floats
    level1: Floats  # at the end the triangle lies in one plane
    sides0: Vecs  # for ab, bc and ca
    sides1: Vecs


FIELDS = {name: "floats" if name in ("low0", "high0", "level1") else "vecs" for name in Prisms._fields}


@inline
def prisms_of(record: Any) -> Prisms:
    return Prisms(
        record.normal, record.ab, record.bc, record.low0, record.high0, record.level1, record.sides0, record.sides1
    )


@inline
def fit_prisms(record: Any, before: Corners, after: Corners, normal: Vecs, reach: float) -> None:
    """Fill the `FIELDS` of a record. The sides end the step `reach` beyond the triangle's."""
    a, b, c = after
    ab, bc = cross(b - a, normal), cross(c - b, normal)
    record.normal, record.ab, record.bc, record.level1 = normal, ab, bc, dot(normal, a)
    record.sides1 = vec(dot(ab, a), dot(bc, b), -dot(ab + bc, c)) + vec(length(ab), length(bc), length(ab + bc)) * reach
    a, b, c = before
    heights = dot(normal, a), dot(normal, b), dot(normal, c)
    record.low0 = minimum(minimum(heights[0], heights[1]), heights[2]) - ROUNDING
    record.high0 = maximum(maximum(heights[0], heights[1]), heights[2]) + ROUNDING
    record.sides0 = maximum(maximum(_outward(ab, bc, a), _outward(ab, bc, b)), _outward(ab, bc, c))


@inline
def _outward(ab: Vecs, bc: Vecs, point: Vecs) -> Vecs:
    return vec(dot(ab, point), dot(bc, point), -(dot(ab, point) + dot(bc, point)))


@inline
def outcodes(prisms: Prisms, start: Vec, end: Vec, near: float, far: float) -> Ints:
    """The faces that a point stays outside. It must end `near` above or below. Beyond `far` it is `FAR` too."""
    first, last = dot(prisms.normal, start), dot(prisms.normal, end) - prisms.level1
    above, below = first > prisms.high0, first < prisms.low0
    code = _with(_with(ints(0), STARTS_ABOVE, above), STARTS_BELOW, below)
    code = _with(_with(code, ABOVE, above & (last > near)), BELOW, below & (last < -near))
    code = _with(code, FAR, absolute(last) > far)
    before, after = _outward(prisms.ab, prisms.bc, start), _outward(prisms.ab, prisms.bc, end)
    code = _with(code, BESIDE_AB, (before.x > prisms.sides0.x) & (after.x > prisms.sides1.x))
    code = _with(code, BESIDE_BC, (before.y > prisms.sides0.y) & (after.y > prisms.sides1.y))
    return _with(code, BESIDE_CA, (before.z > prisms.sides0.z) & (after.z > prisms.sides1.z))


@inline
def _with(code: Ints, bit: int, mask: Mask) -> Ints:
    return where(mask, code | bit, code)
