"""All of a sim's garments as one mesh, with its vertices in the order of the solver's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from solver.cloth.material_space import edge_spans, yarn_weights
from solver.collision.kd_tree import build_kd_tree
from solver.geometry.graph import mesh_adjacency
from solver.geometry.measures import length, vertex_areas
from solver.geometry.topology import edge_keys, sides, unique_edges
from solver.kernels.jit import indices, zeros
from solver.kernels.simd import WIDTH
from solver.kernels.thread_pool import Cuts
from solver.linear.ordering import compact_parts, sweep_order
from solver.settings import Fabric, Garment

LAYERED = 0.012  # m
LEAST_AREA = 0.05  # of the median vertex's: one among slivers still needs some mass
FALLBACKS = {
    "shear_damping": "damping",
    "bend_damping": "damping",
    "sliding_friction": "friction",
    "cloth_friction": "friction",
}


@dataclass(frozen=True)
class ClothMesh:
    """Arrays by vertex include the empty rows, which belong to no triangle and never move."""

    rest: np.ndarray  # (rows, 3)
    triangles: np.ndarray  # corners in the garment's own winding
    uvs: np.ndarray  # (triangles, 3, 2), zero where a garment has none
    flat: np.ndarray  # (triangles, 3, 2): flat rest shapes, NaN where a garment has none
    bends: np.ndarray  # (rows, 3): the pose that gives the rest angles; NaN where those are flat
    edges: np.ndarray  # sorted, lower row first
    area: np.ndarray  # m² at each vertex
    free: np.ndarray  # False for the empty rows, and for vertices that no triangle uses
    pinned: np.ndarray  # the pinned rows
    rows: tuple[np.ndarray, ...]  # the rows of each garment's vertices
    used: np.ndarray  # the rows of all vertices, sorted
    part: np.ndarray  # each row's part; a row in the separator has the part of its side
    cuts: Cuts  # of the rows, in packs

    @property
    def parts(self) -> int:
        return len(self.cuts) - 2

    @cached_property
    def edge_lengths(self) -> np.ndarray:
        lengths = length(self.rest[self.edges[:, 0]] - self.rest[self.edges[:, 1]])
        if np.isnan(self.flat).all():
            return lengths
        return np.where(np.isnan(given := length(edge_spans(self.flat, self.triangles))), lengths, given)

    def layered(self) -> np.ndarray:
        """Some of the pairs of vertices that are close enough at rest to be likely to touch."""
        sample = self.used[:: max(int((LAYERED / (np.median(self.edge_lengths) + 1e-6)) ** 2 / 2), 1)]
        return sample[build_kd_tree(self.rest[sample]).query_pairs(LAYERED, output_type="ndarray")]

    def edge_numbers(self, pairs: np.ndarray) -> np.ndarray:
        return np.searchsorted(edge_keys(*self.edges.T), edge_keys(*pairs.T))

    @cached_property
    def row_of(self) -> np.ndarray:
        """The row of each vertex, numbered through all the garments."""
        return np.concatenate(self.rows)

    @cached_property
    def garment(self) -> np.ndarray:
        """The number of each row's garment."""
        return indices(self.by_row(np.repeat(np.arange(len(self.rows)), [len(rows) for rows in self.rows])))

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Rearrange a number or a vector for each vertex into rows, as kernels take them."""
        found = zeros((len(self.rest), 4) if values.ndim == 2 else len(self.rest))
        (found[:, :3] if values.ndim == 2 else found)[self.row_of] = values
        return found

    def fabric_by_vertex(self, fabrics: Sequence[Fabric]) -> dict[str, np.ndarray]:
        """Each of a fabric's values, at every row."""
        values = {field.name: np.zeros(len(self.rest)) for field in fields(Fabric)}
        for name, column in values.items():
            for rows, fabric in zip(self.rows, fabrics, strict=True):
                column[rows] = np.nan if (value := getattr(fabric, name)) is None else value
        for name, fallback in FALLBACKS.items():
            values[name] = np.where(np.isnan(values[name]), values[fallback], values[name])
        return values


def join(garments: Sequence[Garment], origin: np.ndarray) -> ClothMesh:
    starts = np.cumsum([0, *(len(garment.points) for garment in garments)])
    placed = list(zip(garments, starts[:-1], strict=True))
    points = np.concatenate([garment.points for garment in garments]) - origin
    triangles = np.concatenate([np.asarray(garment.triangles, int) + start for garment, start in placed])
    uvs = np.concatenate([np.zeros((len(g.triangles), 3, 2)) if g.uvs is None else g.uvs for g in garments])

    own_part = compact_parts(points)
    row, cuts = sweep_order(points, mesh_adjacency(triangles, len(points)), own_part)
    rest, part = np.zeros((WIDTH * cuts[-1], 3)), np.zeros(WIDTH * cuts[-1], int)
    part[:] = np.maximum(np.searchsorted(cuts, np.arange(len(rest)) // WIDTH, side="right") - 2, 0)
    rest[row], part[row] = points, own_part
    order = np.argsort(row[triangles].min(axis=1), kind="stable")
    triangles = row[triangles[order]]

    pinned = row[np.unique(np.concatenate([np.asarray(garment.pinned, int) + start for garment, start in placed]))]
    free = np.zeros(len(rest), bool)
    free[triangles] = True
    flat = np.concatenate([np.full((len(g.triangles), 3, 2), np.nan) if g.flat is None else g.flat for g in garments])
    flat = flat[order]
    area, bends = vertex_areas(rest, triangles), rest.copy()
    if (is_flat := ~np.isnan(flat[:, 0, 0])).any():
        thirds = np.abs(yarn_weights(flat[is_flat])[2]) / 6
        own = np.bincount(triangles[is_flat].ravel(), np.repeat(thirds, 3), len(rest))
        area, bends[own > 0] = np.where(own > 0, own, area), np.nan
    for garment, start in placed:
        if garment.bent_as is not None:
            bends[row[start : start + len(garment.points)]] = garment.bent_as
    return ClothMesh(
        rest=rest,
        triangles=triangles,
        uvs=uvs[order],
        flat=flat,
        bends=bends,
        edges=unique_edges(sides(triangles))[0],
        area=np.maximum(area, LEAST_AREA * np.median(area[row])),
        free=free,
        pinned=pinned,
        rows=tuple(np.split(row, starts[1:-1])),
        used=np.sort(row),
        part=part,
        cuts=cuts,
    )
