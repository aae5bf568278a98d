"""A symmetric matrix of 3 x 3 blocks on a mesh's edges, and its right-hand side.

A symmetric block is two vectors: its `diagonal` (xx, yy, zz) and its `skew` (yz, zx, xy).
"""

from typing import Any, NamedTuple

import numpy as np

from solver.crew import Span
from solver.kernel import indices, inline, kernel, zeros
from solver.simd import (
    WIDTH,
    Floats,
    Ints,
    Vecs,
    add_to,
    counting,
    dot,
    gather,
    layout,
    prefetch,
    put,
    roll,
    vec,
    vecs,
    vecs_at,
    view,
)

# One block above the diagonal for each of a pack's eight rows, by the block's own rows x, y and z.
SLOT = layout(column="ints", x="vecs", y="vecs", z="vecs")
TIES = layout(elastic="floats", viscous="floats")  # for each slot: N/m and N s/m
AHEAD = 6  # slots that are fetched before they are needed


class System(NamedTuple):
    start: np.ndarray  # pack p has the slots start[p] to start[p + 1]; entry 8 * slot + lane is one block
    slots: np.ndarray  # SLOT
    incoming: np.ndarray  # (3 * entries, 4): blocks as elements add them, until `close` moves them to the slots
    diagonal: np.ndarray  # (rows, 4)
    skew: np.ndarray
    right: np.ndarray  # the right-hand side
    free: np.ndarray  # 1, or 0 for a row that the solve leaves where it is


def block_system(edges: np.ndarray, free: np.ndarray) -> tuple[System, np.ndarray]:
    """A system for sorted edges (lower row first), and the entry of each. A spare entry is on its own row."""
    rows, lower = len(free), edges[:, 0]
    blocks = np.bincount(lower, minlength=rows)
    start = np.concatenate([[0], np.cumsum(blocks.reshape(-1, WIDTH).max(axis=1))])
    slot = start[lower // WIDTH] + np.arange(len(edges)) - (np.cumsum(blocks) - blocks)[lower]
    slots = zeros(start[-1], SLOT)
    slots["column"] = np.repeat(np.arange(rows).reshape(-1, WIDTH), np.diff(start), axis=0)
    slots["column"][slot, lower % WIDTH] = edges[:, 1]
    diagonal, skew, right = zeros((3, rows, 4))
    system = System(indices(start), slots, zeros((3 * WIDTH * len(slots), 4)), diagonal, skew, right, zeros(rows))
    system.free[:] = free
    return system, WIDTH * slot + lower % WIDTH


@inline
def symmetric_times(diagonal: Vecs, skew: Vecs, vector: Vecs) -> Vecs:
    return diagonal * vector + roll(skew) * roll(roll(vector)) + roll(roll(skew)) * roll(vector)


@inline
def directional(normal: Vecs, along: Floats, across: Floats) -> tuple[Vecs, Vecs]:
    """The symmetric block with one stiffness along a unit normal and another across it."""
    scaled = normal * (along - across)
    return scaled * normal + vec(1, 1, 1) * across, roll(scaled) * roll(roll(normal))


@inline
def block_times(slot: Any, vector: Vecs) -> Vecs:
    return vec(dot(slot.x, vector), dot(slot.y, vector), dot(slot.z, vector))


@inline
def transposed_times(slot: Any, vector: Vecs) -> Vecs:
    return slot.x * vector.x + slot.y * vector.y + slot.z * vector.z


@inline
def add_blocks(system: System, entry: Ints, x: Vecs, y: Vecs, z: Vecs) -> None:
    """Add the blocks of an element whose energy does not change when it is moved as a whole."""
    add_to(system.incoming, 3 * entry, x)
    add_to(system.incoming, 3 * entry + 1, y)
    add_to(system.incoming, 3 * entry + 2, z)


@inline
def expect_blocks(system: System, entry: Ints) -> None:
    """Fetch what `add_blocks` will soon need. Otherwise it waits on memory for longer than it works."""
    prefetch(system.incoming, 3 * entry + 2)
    prefetch(system.incoming, 3 * entry)


@kernel
def close(system: System, ties: np.ndarray, lag: float, displacement: np.ndarray, span: Span) -> None:
    """Take in the added blocks, and the diagonal that they imply: each of their rows sums to zero.

    `ties` gives each entry a spring and a damper on the difference between its two vertices' `displacement`.
    """
    for pack in range(span[0], span[1]):
        diagonal, skew, pull = vecs(0), vecs(0), vecs(0)
        moved = vecs_at(displacement, pack)
        for index in range(system.start[pack], system.start[pack + 1]):
            slot, rows = view(system.slots, index), 3 * counting(WIDTH * index)
            tie = view(ties, index).elastic + view(ties, index).viscous * (1 / lag)
            prefetch(system.slots, index + AHEAD)
            x = gather(system.incoming, rows) - vec(tie, 0, 0)
            y = gather(system.incoming, rows + 1) - vec(0, tie, 0)
            z = gather(system.incoming, rows + 2) - vec(0, 0, tie)
            for row in range(3 * WIDTH * index, 3 * WIDTH * (index + 1)):
                put(system.incoming, row, vec(0, 0, 0))
            slot.x, slot.y, slot.z = x, y, z
            straight, crossed = -vec(x.x, y.y, z.z), vec(y.z + z.y, z.x + x.z, x.y + y.x) * -0.5
            force = (gather(displacement, slot.column) - moved) * tie
            add_to(system.diagonal, slot.column, straight)
            add_to(system.skew, slot.column, crossed)
            add_to(system.right, slot.column, -force)
            diagonal, skew, pull = diagonal + straight, skew + crossed, pull + force
        add_to(system.diagonal, pack, diagonal)
        add_to(system.skew, pack, skew)
        add_to(system.right, pack, pull)
