"""Conjugate gradients, preconditioned on two levels: block SSOR, plus the rigid motions of patches."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from solver.kernels.jit import inline, kernel, single, zeros
from solver.kernels.simd import Vecs, layout
from solver.kernels.simd.geometry import cross, dot
from solver.kernels.simd.lanes import floats, maximum, total, vec, vecs
from solver.kernels.simd.memory import add_to, floats_at, gather, ints_at, prefetch, put, vecs_at, view
from solver.kernels.thread_pool import Cuts, Member, Span, ThreadPool, wait_for_all
from solver.linear.cholesky import solve_in_place
from solver.linear.coarse_level import CoarseLevel
from solver.linear.couplings import add_diagonal_blocks, add_product
from solver.linear.system import AHEAD, BlockSystem, block_times, directional, symmetric_times, transposed_times

OVER_RELAXATION = 1.2
COARSE_SHARE = 0.5  # the two levels overlap, so their plain sum overshoots

# A pack's diagonal blocks, their factors L D Lᵀ (the three numbers under L's diagonal, and 1 / D), and its unknowns.
ROWS = layout(
    diagonal="vecs", off_diagonal="vecs", lower="vecs", pivots="vecs", residual="vecs", swept="vecs", step="vecs"
)

# The residual's dot product with what both levels make of it, the direction's with its product, the weight of the last
# direction in the next, and the absolute and relative tolerances.
PROGRESS = layout(energy="float", curvature="float", beta="float", tolerance="float", reduction="float")
# Adds to its last argument a part of the matrix times its first, times a scale, and returns their dot product.
Product = Callable[[np.ndarray, float, np.ndarray], float]


class PcgWorkspace(NamedTuple):
    rows: np.ndarray  # ROWS
    sums: np.ndarray  # each pack's share of a dot product
    progress: np.ndarray  # one record of PROGRESS
    carried: np.ndarray  # (rows, 4): what earlier rows have passed on in the forward sweep; zero between sweeps
    smoothed: np.ndarray  # the result of the backward sweep
    direction: np.ndarray
    product: np.ndarray  # the matrix times the direction
    step: np.ndarray  # the solution


class ConjugateGradients:
    def __init__(self, system: BlockSystem, patches: CoarseLevel, cuts: Cuts, pool: ThreadPool) -> None:
        self._system, self._patches, self._pool, self._team = system, patches, pool, pool.team(cuts)
        vectors = zeros((5, len(system.free), 4))
        self._work = PcgWorkspace(zeros(cuts[-1], ROWS), zeros(cuts[-1]), zeros(1, PROGRESS), *vectors)

    def solve(
        self, couplings: np.ndarray, iterations: int, tolerance: float, reduction: float, unassembled: Product | None
    ) -> np.ndarray:
        """An approximate solution, valid until the next call. It overwrites the system's diagonal.

        It stops early once the residual's energy is under `tolerance` joules, or `reduction` times its first value.
        """
        work, at_once = self._work, 1 if unassembled else iterations + 1
        work.progress[0] = 0, 0, 0, tolerance, reduction
        for done in range(0, iterations + 1, at_once):
            run = partial(_iterate, self._system, couplings, self._patches, work, (done, done + at_once), iterations)
            if self._pool.map(run, self._team)[0]:
                break
            if unassembled:
                work.progress["curvature"] += unassembled(work.direction, 1.0, work.product)
        return work.step


@kernel
def _iterate(
    system: BlockSystem,
    couplings: np.ndarray,
    patches: CoarseLevel,
    work: PcgWorkspace,
    passes: Span,
    most: int,
    member: Member,
) -> bool:
    """Make these passes, and return whether the solve has ended. It does so at the latest on pass number `most`."""
    if passes[0] == 0:
        _prepare(system, couplings, patches, work, member)
    for number in range(passes[0], passes[1]):
        if number == most or not _improve(system, couplings, patches, work, member):
            for span in (member.separator, member.parts):
                _finish(work, span)
            return True
    return False


@inline
def _prepare(
    system: BlockSystem, couplings: np.ndarray, patches: CoarseLevel, work: PcgWorkspace, member: Member
) -> None:
    for span in (member.separator, member.parts):
        _start(system, work, span)
    wait_for_all(member)
    if member.is_leader:
        _add_to_diagonal(system, couplings)  # the sweeps see the couplings' diagonal, and nothing more of them
    wait_for_all(member)
    for span in (member.separator, member.parts):
        _factorise(system, work, span)


@inline
def _improve(
    system: BlockSystem, couplings: np.ndarray, patches: CoarseLevel, work: PcgWorkspace, member: Member
) -> bool:
    """One iteration, or False if none is needed. The separator is swept before the parts, and swept back after them."""
    if member.is_leader:
        for patch in range(len(patches.motion)):
            put(patches.motion, patch, floats(0))
    for span in (member.separator, member.parts):
        _sweep_forward(system, patches, work, span)
        wait_for_all(member)
    if member.is_leader:
        _solve_patches(patches, work)
    wait_for_all(member)
    if not view(work.progress, 0).energy > view(work.progress, 0).tolerance:
        return False
    for span in (member.parts, member.separator):
        _sweep_back(system, patches, work, span)
        wait_for_all(member)
    if member.is_leader:
        view(work.progress, 0).curvature = _summed(work.sums) + add_product(couplings, work.direction, work.product)
    wait_for_all(member)
    return True


@inline
def _alpha(work: PcgWorkspace) -> float:
    """The step length along the search direction."""
    progress = view(work.progress, 0)
    return progress.energy / progress.curvature if progress.curvature > 0 else single(0)


@inline
def _start(system: BlockSystem, work: PcgWorkspace, span: Span) -> None:
    for pack in range(span[0], span[1]):
        rows = view(work.rows, pack)
        rows.diagonal, rows.off_diagonal = vecs_at(system.diagonal, pack), vecs_at(system.off_diagonal, pack)
        rows.residual, rows.step = vecs_at(system.rhs, pack), vecs(0)
        put(work.direction, pack, vecs(0))
        put(work.product, pack, vecs(0))


@inline
def _add_to_diagonal(system: BlockSystem, couplings: np.ndarray) -> None:
    for index in range(len(couplings)):
        spring = view(couplings, index)
        diagonal, off_diagonal = directional(spring.normal, spring.along, spring.across)
        add_diagonal_blocks(spring, diagonal, off_diagonal, system.diagonal, system.off_diagonal)


@inline
def _factorise(system: BlockSystem, work: PcgWorkspace, span: Span) -> None:
    for pack in range(span[0], span[1]):
        # Cloth is ten thousand times stiffer in its plane than across it. Cofactors would lose that to rounding.
        diagonal, off_diagonal = vecs_at(system.diagonal, pack), vecs_at(system.off_diagonal, pack)
        least = (diagonal.x + diagonal.y + diagonal.z) * 1e-6 + 1e-12
        first = 1 / maximum(diagonal.x, least)
        yx, zx = off_diagonal.z * first, off_diagonal.y * first
        second = 1 / maximum(diagonal.y - yx * off_diagonal.z, least)
        rest = off_diagonal.x - zx * off_diagonal.z
        zy = rest * second
        third = 1 / maximum(diagonal.z - zx * off_diagonal.y - zy * rest, least)
        rows = view(work.rows, pack)
        rows.lower = vec(zy, zx, yx)
        rows.pivots = vec(first, second, third) * (floats_at(system.free, pack) * OVER_RELAXATION)


@inline
def _solve_patches(patches: CoarseLevel, work: PcgWorkspace) -> None:
    """Complete the preconditioner."""
    progress, energy = view(work.progress, 0), _summed(work.sums)
    energy += COARSE_SHARE * solve_in_place(patches.matrix, patches.motion)
    if progress.energy == 0:
        progress.tolerance = max(progress.tolerance, energy * progress.reduction)
    progress.beta = energy / progress.energy if progress.curvature > 0 else 0
    progress.energy, progress.curvature = energy, 0


@inline
def _summed(values: np.ndarray) -> float:
    result = 0.0
    for value in values:
        result += value
    return result


@inline
def _finish(work: PcgWorkspace, span: Span) -> None:
    alpha = _alpha(work)
    for pack in range(span[0], span[1]):
        put(work.step, pack, view(work.rows, pack).step + vecs_at(work.direction, pack) * alpha)


@inline
def _solve_diagonal(rows: Any, rhs: Vecs) -> Vecs:
    """Solve with the diagonal blocks."""
    zy, zx, yx = rows.lower.x, rows.lower.y, rows.lower.z
    y = rhs.y - yx * rhs.x
    scaled = vec(rhs.x, y, rhs.z - zx * rhs.x - zy * y) * rows.pivots
    y = scaled.y - zy * scaled.z
    return vec(scaled.x - yx * y - zx * scaled.z, y, scaled.z)


@inline
def _sweep_forward(system: BlockSystem, patches: CoarseLevel, work: PcgWorkspace, span: Span) -> None:
    """In one pass: take the last iteration's step, sum the residual by patch, and sweep."""
    alpha = _alpha(work)
    for pack in range(span[0], span[1]):
        prefetch(work.rows, pack + 3)
        rows = view(work.rows, pack)
        rows.step += vecs_at(work.direction, pack) * alpha
        residual = (rows.residual - vecs_at(work.product, pack) * alpha) * floats_at(system.free, pack)
        rows.residual = residual
        patch = 2 * ints_at(patches.patch, pack)
        add_to(patches.motion, patch, residual)
        add_to(patches.motion, patch + 1, cross(vecs_at(patches.arm, pack), residual))

        swept = residual - vecs_at(work.carried, pack)
        rows.swept = swept
        put(work.carried, pack, vecs(0))
        moved = _solve_diagonal(rows, swept)
        work.sums[pack] = total(dot(moved, swept))
        for index in range(system.start[pack], system.start[pack + 1]):
            slot = view(system.slots, index)
            prefetch(system.slots, index + AHEAD)
            add_to(work.carried, slot.column, transposed_times(slot, moved))


@inline
def _sweep_back(system: BlockSystem, patches: CoarseLevel, work: PcgWorkspace, span: Span) -> None:
    """In one pass: sweep back, update the search direction, and multiply it by the matrix."""
    beta = view(work.progress, 0).beta
    for pack in range(span[1] - 1, span[0] - 1, -1):
        prefetch(work.rows, pack - 3)
        rows, slots = view(work.rows, pack), range(system.start[pack], system.start[pack + 1])
        swept, above = rows.swept, vecs(0)
        for index in slots:
            slot = view(system.slots, index)
            prefetch(system.slots, index - 2 * AHEAD)
            swept -= block_times(slot, gather(work.smoothed, slot.column))
            above += block_times(slot, gather(work.direction, slot.column))
        smoothed = _solve_diagonal(rows, swept)
        put(work.smoothed, pack, smoothed)

        patch = 2 * ints_at(patches.patch, pack)
        rigid = gather(patches.motion, patch) + cross(gather(patches.motion, patch + 1), vecs_at(patches.arm, pack))
        direction = smoothed + rigid * (floats_at(system.free, pack) * COARSE_SHARE)
        direction += vecs_at(work.direction, pack) * beta
        put(work.direction, pack, direction)

        product = symmetric_times(rows.diagonal, rows.off_diagonal, direction) + above
        put(work.product, pack, product)
        work.sums[pack] = total(dot(direction, product + above))
        for index in slots:
            slot = view(system.slots, index)
            add_to(work.product, slot.column, transposed_times(slot, direction))
