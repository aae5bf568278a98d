"""The coarse level of the preconditioner: the rigid motions of small patches of the mesh, solved directly.

SSOR sweeps alone would need many iterations to carry a garment's weight along its length, so it would seem to float.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from solver.geometry.graph import adjacency
from solver.geometry.measures import length, mean_by
from solver.geometry.spatial_order import spatial_order
from solver.geometry.topology import unique_edges
from solver.kernels.jit import indices, inline, kernel, zeros
from solver.kernels.simd import WIDTH, Floats, Vec, Vecs
from solver.kernels.simd.geometry import cross, unit
from solver.kernels.simd.lanes import bits, first_bit, joined, lane, vec, where
from solver.kernels.simd.memory import add_to, floats_at, gather, ints_at, prefetch, put, vec_at, vecs_at, view
from solver.kernels.thread_pool import Cuts, Span, ThreadPool
from solver.linear.cholesky import LANES, Cholesky, cholesky_pattern, factorise, find_block
from solver.linear.system import AHEAD, BlockSystem

PATCH_SIZE = 32  # vertices
MANY = 24_000  # vertices: from here on patches are twice that, or their direct solve would outgrow the sweeps
STUCK = 0.05  # a coupling that is softer across its normal, by this factor, is taken to slide freely
LEVER = 20.0  # per metre: scales rotations to move a patch about as much as translations do


class CoarseLevel(NamedTuple):
    patch: np.ndarray  # of each row
    centre: np.ndarray  # of each row: the row at the middle of its patch
    arm: np.ndarray  # (rows, 4): from that centre, times LEVER
    between: np.ndarray  # of each entry: its block of the coarse matrix if it joins two patches, else -1
    matrix: Cholesky
    motion: np.ndarray  # (patches, 8): the coarse right-hand side, then the solution


def rigid_patches(
    points: np.ndarray,
    edges: np.ndarray,
    entries: np.ndarray,
    system: BlockSystem,
    part: np.ndarray,
    layered: np.ndarray,
) -> CoarseLevel:
    """Divide the mesh into patches, each within one thread's part, and lay out their coarse matrix.

    It has a block for each pair of `layered` vertices too. Without one, layers in contact converge slowly.
    """
    patch, centres = _voronoi(points, edges, part)
    near = patch[np.vstack([edges, layered])]
    joins = unique_edges(near[near[:, 0] != near[:, 1]])[0]
    matrix, row = cholesky_pattern(adjacency(joins, len(centres)))
    centre, patch = centres[patch], row[patch]
    numbers = sparse.csr_array((np.arange(len(matrix.column)), matrix.column, matrix.start))
    first, second = np.sort(patch[edges], axis=1).T
    joining = (first != second) & (system.free[edges] > 0).all(axis=1)
    between = np.full(WIDTH * len(system.slots), -1)
    if joining.any():
        between[entries[joining]] = numbers[first[joining], second[joining]]
    arm, motion = zeros((len(points), 4)), zeros((len(centres), WIDTH))
    return CoarseLevel(indices(patch), indices(centre), arm, indices(between), matrix, motion)


def _voronoi(points: np.ndarray, edges: np.ndarray, part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's patch and each patch's central row: cells by distance along the mesh, evened out by Lloyd's method."""
    used, edges = np.unique(edges), edges[part[edges[:, 0]] == part[edges[:, 1]]]
    links = adjacency(edges, len(points), length(points[edges[:, 0]] - points[edges[:, 1]]) + 1e-9)
    size = PATCH_SIZE * min(1 << len(used) // MANY, 2)
    piece = csgraph.connected_components(links, directed=False)[1][used]
    order = spatial_order(points[used], piece)
    group = np.unique(np.arange(len(used)) // size * len(points) + piece[order], return_inverse=True)[1]
    patch = np.zeros(len(points), int)
    patch[used[order]] = group
    for _ in range(3):
        mine = patch[used]
        means = mean_by(mine, points[used], mine.max() + 1)
        ranked = np.lexsort((length(points[used] - means[mine]), mine))
        centres = used[ranked[np.searchsorted(mine[ranked], np.arange(len(means)))]]
        nearest = csgraph.dijkstra(links, indices=centres, min_only=True, return_predecessors=True)[2]
        patch[used] = patch[nearest[used]]
    empty = np.setdiff1d(np.arange(len(points)), used)
    patch[empty] = patch[used[np.minimum(np.searchsorted(used, empty // WIDTH * WIDTH), len(used) - 1)]]
    return patch, centres


@inline
def wrench(arm: Vec, force: Vec) -> Floats:
    return joined(force, cross(arm, force))


@inline
def _with_moments(arm: Vecs, x: Any, y: Any, z: Any) -> tuple[Any, Any, Any, Any, Any, Any]:
    """The six rows that a block's three rows give on a patch: they themselves, and arm x them."""
    return x, y, z, z * arm.y - y * arm.z, x * arm.z - z * arm.x, y * arm.x - x * arm.y


def rebuild(
    patches: CoarseLevel, system: BlockSystem, points: np.ndarray, couplings: np.ndarray, cuts: Cuts, pool: ThreadPool
) -> None:
    """Project the system onto the patches' motions, and factorise it."""
    patches.matrix.blocks[:] = 0
    pool.run(cuts, _measure_arms, patches, points)
    pool.run(cuts, _project, patches, system)
    _factorise(patches, system.free, couplings, points)


@kernel
def _measure_arms(patches: CoarseLevel, points: np.ndarray, span: Span) -> None:
    for pack in range(span[0], span[1]):
        put(patches.arm, pack, (vecs_at(points, pack) - gather(points, ints_at(patches.centre, pack))) * LEVER)


@kernel
def _project(patches: CoarseLevel, system: BlockSystem, span: Span) -> None:
    for pack in range(span[0], span[1]):
        _add_within_patches(patches, system, pack)
        _add_between_patches(patches, system, pack)


@kernel
def _factorise(patches: CoarseLevel, free: np.ndarray, couplings: np.ndarray, points: np.ndarray) -> None:
    matrix = patches.matrix
    for row in range(len(patches.motion)):  # the projection gave the upper triangle and half the diagonal
        at = 6 * matrix.start[row]
        for i in range(6):
            for j in range(i + 1):
                both = matrix.blocks[at + i, LANES[j]] + matrix.blocks[at + j, LANES[i]]
                matrix.blocks[at + i, LANES[j]] = matrix.blocks[at + j, LANES[i]] = both
    for index in range(len(couplings)):
        _add_coupling(patches, free, view(couplings, index), points)
    factorise(matrix)


@inline
def _add_within_patches(patches: CoarseLevel, system: BlockSystem, pack: int) -> None:
    patch, arm, free = ints_at(patches.patch, pack), vecs_at(patches.arm, pack), floats_at(system.free, pack)
    on, off = vecs_at(system.diagonal, pack) * 0.5, vecs_at(system.off_diagonal, pack) * 0.5
    x, y, z = vec(on.x, off.z, off.y), vec(off.z, on.y, off.x), vec(off.y, off.x, on.z)
    turn_x, turn_y, turn_z = cross(arm, x), cross(arm, y), cross(arm, z)
    for index in range(system.start[pack], system.start[pack + 1]):
        slot = view(system.slots, index)
        prefetch(system.slots, index + AHEAD)
        within = where(gather(patches.patch, slot.column) == patch, gather(system.free, slot.column), 0)
        far = gather(patches.arm, slot.column) * within
        x, y, z = x + slot.x * within, y + slot.y * within, z + slot.z * within
        turn_x, turn_y, turn_z = turn_x + cross(far, slot.x), turn_y + cross(far, slot.y), turn_z + cross(far, slot.z)
    at = 12 * gather(patches.matrix.start, patch)  # in Vec, two to a row
    moves, turns = _with_moments(arm, x, y, z), _with_moments(arm, turn_x, turn_y, turn_z)
    for row in range(6):
        add_to(patches.matrix.blocks, at + 2 * row, moves[row] * free)
        add_to(patches.matrix.blocks, at + 2 * row + 1, turns[row] * free)


@inline
def _add_between_patches(patches: CoarseLevel, system: BlockSystem, pack: int) -> None:
    for index in range(system.start[pack], system.start[pack + 1]):
        slot, blocks = view(system.slots, index), ints_at(patches.between, index)
        joining = bits(blocks >= 0)
        while joining:
            at = first_bit(joining)
            joining &= joining - 1
            near, far = WIDTH * pack + at, lane(slot.column, at)
            x, y, z = lane(slot.x, at), lane(slot.y, at), lane(slot.z, at)
            if patches.patch[near] > patches.patch[far]:
                near, far = far, near
                x, y, z = vec(x.x, y.x, z.x), vec(x.y, y.y, z.y), vec(x.z, y.z, z.z)
            arm = vec_at(patches.arm, far)
            rows = _with_moments(vec_at(patches.arm, near), wrench(arm, x), wrench(arm, y), wrench(arm, z))
            for row in range(6):
                add_to(patches.matrix.blocks, 6 * lane(blocks, at) + row, rows[row])


@inline
def _add_coupling(patches: CoarseLevel, free: np.ndarray, spring: Any, points: np.ndarray) -> None:
    """Approximate a coupling as springs at one point, between the patches of its first and last vertices."""
    near, far = spring.a, spring.d
    if patches.patch[near] > patches.patch[far]:
        near, far = far, near
    first, second, matrix = patches.patch[near], patches.patch[far], patches.matrix
    if first == second:
        return
    arms = vec_at(patches.arm, near), vec_at(patches.arm, far) + (vec_at(points, near) - vec_at(points, far)) * LEVER
    blocks, normal = (matrix.start[first], matrix.start[second], find_block(matrix, first, second)), spring.normal
    _add_spring(matrix, blocks, wrench(arms[0], normal) * free[near], wrench(arms[1], normal) * free[far], spring.along)
    if spring.across > STUCK * spring.along:
        tangent = unit(cross(normal, vec(1, 0, 0) if abs(normal.x) < 0.7 else vec(0, 1, 0)))
        for way in (tangent, cross(normal, tangent)):
            _add_spring(
                matrix, blocks, wrench(arms[0], way) * free[near], wrench(arms[1], way) * free[far], spring.across
            )


@inline
def _add_spring(matrix: Cholesky, blocks: tuple[int, int, int], mine: Floats, theirs: Floats, stiffness: float) -> None:
    """`blocks` are the two patches' own, and the one that they share, which is -1 if the matrix has none."""
    first, second, shared = blocks
    for row in range(6):
        add_to(matrix.blocks, 6 * first + row, mine * (lane(mine, LANES[row]) * stiffness))
        add_to(matrix.blocks, 6 * second + row, theirs * (lane(theirs, LANES[row]) * stiffness))
        if shared >= 0:
            add_to(matrix.blocks, 6 * shared + row, theirs * (-lane(mine, LANES[row]) * stiffness))
