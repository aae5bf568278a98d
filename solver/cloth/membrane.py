"""Stretch along warp and weft, and shear between them (Baraff and Witkin 1998, section 4).

Two departures. Shear and large stretch stiffen, as a weave does when its yarns jam and a knit when its loops have
straightened. And a triangle bears little more compression than would buckle a strip of its size (Choi and Ko 2002).
The chords of a fold are shorter than the cloth, so triangles that could not shrink would lock against folding, and a
limp fabric would be as stiff as its mesh.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.material_space import flattened, yarn_weights
from solver.kernels.jit import inline, kernel, zeros
from solver.kernels.simd import WIDTH, Floats, Vecs, layout, packed
from solver.kernels.simd.geometry import clamp, cross, dot
from solver.kernels.simd.lanes import maximum, minimum, sqrt, vec
from solver.kernels.simd.memory import add_to, gather, prefetch, view
from solver.kernels.thread_pool import Span, ThreadPool, in_whole_packs
from solver.linear.system import BlockSystem, EdgeSprings, add_blocks, finish_rows

COMPRESSION = 40.0  # N/m at most, once buckled; or the fabric's own stiffness where that is less
BUCKLED = 30.0  # the stiffness once buckled, over the buckling load
CRUSHING = 10.0  # what that takes off COMPRESSION comes back times this and the strain, so no triangle collapses
EASING = 1e-5, 0.01  # the least and the greatest compressive strain over which the stiffness falls
SLOPE_EASING = 0.03  # the same in the matrix: with the true slope, Newton's method would overshoot into stretch
JAMMING = 10.0  # shear stress grows by this times the square of the shear strain
SLACK, STIFFENING = 0.35, 4.0  # beyond the first strain, stress grows by the second times the square of the rest
CACHED = 20_000  # rows of incoming blocks that stay in a core's cache

# The corners are in the order of their rows. The weft's direction in space is the corners weighted by `u`, and
# the warp's by `v`. Stiffnesses include the area. `stress` is weft, warp and shear at the start of the step.
# `facing` is the area, negative if weft x warp points against the garment's own winding.
TRIANGLES = layout(
    a="ints", b="ints", c="ints", ab="ints", ac="ints", bc="ints", u="vecs", v="vecs",
    weft="floats", warp="floats", shear="floats", compression="floats", easing="floats", crushing="floats",
    damping="vecs", stress="vecs", facing="floats",
)  # fmt: skip


class _Assembly(NamedTuple):
    table: np.ndarray  # TRIANGLES
    incoming: np.ndarray  # blocks on their way into the system
    closed: np.ndarray  # how many packs of rows are complete before each pack of triangles


class Membrane:
    def __init__(self, mesh: ClothMesh, system: BlockSystem, entries: np.ndarray, pool: ThreadPool) -> None:
        self._pool = pool
        picks, live, self._cuts = in_whole_packs(mesh.triangles.min(axis=1), mesh.cuts, WIDTH)
        order = np.argsort(mesh.triangles[picks], axis=1)
        self._corners = np.take_along_axis(mesh.triangles[picks], order, axis=1)
        uvs, given = (np.take_along_axis(each[picks], order[:, :, None], axis=1) for each in (mesh.uvs, mesh.flat))
        u, v, twice_area = yarn_weights(np.where(np.isnan(given), flattened(mesh.rest[self._corners], uvs), given))
        self._area, self._yarns = live * np.abs(twice_area) / 2, (u, v)
        ab, ac, bc = (entries[mesh.edge_numbers(self._corners[:, pair])] for pair in ([0, 1], [0, 2], [1, 2]))
        a, b, c = self._corners.T
        # Rows are closed as soon as their last triangle is in, so blocks wait in a small ring, which stays in cache.
        closed = np.append(a[::WIDTH] // WIDTH, mesh.cuts[-1])
        closed[self._cuts[:-1]] = mesh.cuts[:-1]
        closed[0], closed[-1] = 0, mesh.cuts[-1]
        waiting = np.maximum(ac, bc).reshape(-1, WIDTH).max(axis=1) // WIDTH - system.start[closed[:-1]]
        ring = WIDTH << int(waiting.max() if mesh.parts == 1 else len(system.slots)).bit_length()
        ab, ac, bc = ab % ring, ac % ring, bc % ring
        facing = live * twice_area * np.where((order[:, 1] - order[:, 0]) % 3 == 1, 0.5, -0.5)
        self.table = packed(TRIANGLES, a=a, b=b, c=c, ab=ab, ac=ac, bc=bc, u=u, v=v, facing=facing)
        self.work = _Assembly(self.table, zeros((3 * ring, 4)), closed)

    def set_fabric(self, fabric: dict[str, np.ndarray]) -> None:
        values = {name: fabric[name][self._corners].mean(axis=1) for name in ("weft", "warp", "shear")}
        softer, stiffer = np.sort([values["weft"], values["warp"]], axis=0)
        squared_side = 4 / np.sqrt(3) * self._area + 1e-12
        buckling = np.pi**2 * fabric["bend"][self._corners].mean(axis=1) / squared_side  # Euler's load, in N/m
        most = np.minimum(softer, COMPRESSION)
        values["compression"] = np.minimum(BUCKLED * buckling, most)
        values["crushing"] = CRUSHING * (most - values["compression"])
        columns = {name: value * self._area for name, value in values.items()}
        columns["easing"] = np.clip(2 * buckling / stiffer, *EASING)
        damping = np.column_stack([fabric[name] for name in ("damping", "damping", "shear_damping")])
        columns["damping"] = damping[self._corners].mean(axis=1)
        table = packed(TRIANGLES, **columns)
        for name in columns:
            self.table[name] = table[name]

    def set_scales(self, scales: np.ndarray) -> None:
        """Scale the rest lengths along weft and warp, by a pair of factors for each row."""
        weft, warp = scales[self._corners].mean(axis=1).T
        table = packed(TRIANGLES, u=self._yarns[0] / weft[:, None], v=self._yarns[1] / warp[:, None])
        self.table["u"], self.table["v"] = table["u"], table["v"]

    def begin_step(self, positions: np.ndarray, normals: np.ndarray) -> None:
        """Remember the stress, for damping, and add to `normals` those of the triangles around each vertex."""
        self._pool.run(self._cuts, _begin_step, self.table, positions, normals)

    def add_to(self, system: BlockSystem, positions: np.ndarray, duration: float, edge_springs: EdgeSprings) -> None:
        self._pool.run(self._cuts, _assemble, self.work, positions, duration, system, edge_springs)


@inline
def _yarns(triangles: Any, positions: np.ndarray) -> tuple[Vecs, Vecs]:
    """The columns of the deformation gradient: unit vectors of weft and of warp, as they now lie in space."""
    corner = gather(positions, triangles.a)
    first, second = gather(positions, triangles.b) - corner, gather(positions, triangles.c) - corner
    return first * triangles.u.y + second * triangles.u.z, first * triangles.v.y + second * triangles.v.z


@inline
def _stretching(strain: Floats, stiffness: Floats, triangles: Any) -> tuple[Floats, Floats]:
    """Stress, and the slope that the matrix takes for it, which is never less than the true one."""
    excess, eased = stiffness - triangles.compression, maximum(strain, -triangles.easing)
    fall, crushed, beyond = minimum(eased, 0), minimum(strain, 0), maximum(strain - SLACK, 0)
    stress = triangles.compression * strain + excess * (eased + fall * fall * (0.5 / triangles.easing))
    stiffened, crushing = stiffness * STIFFENING * beyond, triangles.crushing * crushed
    slope = stiffness + excess * maximum(crushed * (1 / SLOPE_EASING), -1) + 2 * (stiffened - crushing)
    return stress + stiffened * beyond - crushing * crushed, slope


@inline
def _response(triangles: Any, weft: Vecs, warp: Vecs) -> tuple[Vecs, Vecs, Floats, Floats]:
    """Stress and its slope, each as (weft, warp, shear), and the inverse lengths of weft and warp."""
    weft_length, warp_length = sqrt(dot(weft, weft) + 1e-8), sqrt(dot(warp, warp) + 1e-8)
    weft_stress, weft_slope = _stretching(weft_length - 1, triangles.weft, triangles)
    warp_stress, warp_slope = _stretching(warp_length - 1, triangles.warp, triangles)
    per_weft, per_warp, shear = 1 / weft_length, 1 / warp_length, dot(weft, warp)
    cosine = clamp(shear * per_weft * per_warp, -1, 1)
    jam = JAMMING * cosine * cosine
    stress = vec(weft_stress, warp_stress, triangles.shear * shear * (1 + jam))
    return stress, vec(weft_slope, warp_slope, triangles.shear * (1 + 3 * jam)), per_weft, per_warp


@kernel
def _begin_step(table: np.ndarray, positions: np.ndarray, normals: np.ndarray, span: Span) -> None:
    for pack in range(span[0], span[1]):
        prefetch(table, pack + 4)
        triangles = view(table, pack)
        weft, warp = _yarns(triangles, positions)
        triangles.stress = _response(triangles, weft, warp)[0]
        normal = cross(weft, warp) * triangles.facing
        for corner in (triangles.a, triangles.b, triangles.c):
            add_to(normals, corner, normal)


@inline
def _without_compression(uu: Floats, vv: Floats, uv: Floats) -> tuple[Floats, Floats, Floats]:
    """A symmetric 2 x 2 stress with its negative eigenvalues set to zero, which keeps the system definite."""
    mean, half = (uu + vv) * 0.5, (uu - vv) * 0.5
    radius = sqrt(half * half + uv * uv + 1e-30)
    high, low = maximum(mean + radius, 0), maximum(mean - radius, 0)
    mean, scale = (high + low) * 0.5, (high - low) * 0.5 / radius
    return mean + scale * half, mean - scale * half, scale * uv


@kernel
def _assemble(
    work: _Assembly, positions: np.ndarray, duration: float, system: BlockSystem, edge_springs: EdgeSprings, span: Span
) -> None:
    table, incoming, closed = work
    for pack in range(span[0], span[1]):
        prefetch(table, pack + 6)
        if len(incoming) > CACHED:  # or it would wait on memory for longer than it works
            soon = view(table, min(pack + 3, span[1] - 1))
            for place in (soon.ab, soon.ac, soon.bc):
                prefetch(incoming, 3 * place)
                prefetch(incoming, 3 * place + 2)
        add_triangles(view(table, pack), positions, duration, system.rhs, incoming)
        for rows in range(closed[pack], closed[pack + 1]):
            finish_rows(system, incoming, edge_springs, rows)


@inline
def add_triangles(
    triangles: Any, positions: np.ndarray, duration: float, rhs: np.ndarray, incoming: np.ndarray
) -> None:
    u, v = triangles.u, triangles.v
    weft, warp = _yarns(triangles, positions)
    stress, slope, per_weft, per_warp = _response(triangles, weft, warp)
    viscous = triangles.damping * (1 / duration)
    stress, slope = stress + (stress - triangles.stress) * viscous, slope * (viscous + 1)

    uu, vv, uv = stress.x * per_weft, stress.y * per_warp, stress.z
    weft_pull, warp_pull = -(weft * uu + warp * uv), -(warp * vv + weft * uv)
    add_to(rhs, triangles.a, weft_pull * u.x + warp_pull * v.x)
    add_to(rhs, triangles.b, weft_pull * u.y + warp_pull * v.y)
    add_to(rhs, triangles.c, weft_pull * u.z + warp_pull * v.z)

    uu, vv, uv = _without_compression(uu, vv, uv)
    along_weft = maximum(slope.x - uu, 0) * per_weft * per_weft
    along_warp = maximum(slope.y - vv, 0) * per_warp * per_warp
    for entry, ui, vi, uj, vj in (
        (triangles.ab, u.x, v.x, u.y, v.y),
        (triangles.ac, u.x, v.x, u.z, v.z),
        (triangles.bc, u.y, v.y, u.z, v.z),
    ):
        shearing = (warp * ui + weft * vi) * slope.z
        by_weft = weft * (along_weft * ui * uj) + shearing * vj
        by_warp = warp * (along_warp * vi * vj) + shearing * uj
        tension = (uu * ui + uv * vi) * uj + (uv * ui + vv * vi) * vj
        x = weft * by_weft.x + warp * by_warp.x + vec(tension, 0, 0)
        y = weft * by_weft.y + warp * by_warp.y + vec(0, tension, 0)
        z = weft * by_weft.z + warp * by_warp.z + vec(0, 0, tension)
        add_blocks(incoming, entry, x, y, z)
