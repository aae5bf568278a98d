"""A garment file as a mesh that can be simulated, and the way back to the file's own vertices."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rigs import formats
from rigs.body import Body
from rigs.errors import InputError
from rigs.geometry.measures import length
from rigs.geometry.weld import weld
from rigs.mesh import SourceMesh
from rigs.space import Space, garment_space


@dataclass(frozen=True, eq=False)
class GarmentMesh:
    points: np.ndarray  # (n, 3), welded, all in use
    triangles: np.ndarray  # (m, 3)
    uvs: np.ndarray | None  # (m, 3, 2)
    source: SourceMesh
    sim_index: np.ndarray  # the sim vertex of each file vertex, or -1 for one that no face uses
    warnings: tuple[str, ...]

    def to_source(self, sim_points: np.ndarray) -> np.ndarray:
        """Points in the file's count and order. A vertex that no face uses moves with the nearest that one does."""
        points = sim_points[self._carriers]
        unused = self.sim_index < 0
        points[unused] += self.source.points[unused] - self.points[self._carriers[unused]]
        return points

    @cached_property
    def _carriers(self) -> np.ndarray:
        carriers = self.sim_index.copy()
        for vertex in np.flatnonzero(carriers < 0):
            carriers[vertex] = length(self.points - self.source.points[vertex]).argmin()
        return carriers


def load_garment(
    path: str | Path, *, units: str | None = None, up: str | None = None, body: Body | None = None
) -> GarmentMesh:
    """Read a garment. Where `units` or `up` is not given, it is guessed from how the garment fits `body`."""
    path = Path(path)
    source: SourceMesh = formats.reader_for(path, formats.MESH_READERS, "a garment")(path)
    skin, usual = (body.points, body.source.space) if body else (None, Space())
    used = source.points[np.bincount(source.corners, minlength=len(source.points)) > 0]
    space, guesses = garment_space(path, used, units, up, skin, usual)
    source = source.in_space(space)
    mesh = weld(source.points, source.counts, source.corners)
    if not len(mesh.triangles):
        raise InputError.at(path, "none of its faces has three different corners", "Export it again")
    uvs = None if source.uvs is None else source.uvs[mesh.corners]
    warnings = (*source.warnings, *guesses)
    return GarmentMesh(source.points[mesh.vertices], mesh.triangles, uvs, source, mesh.numbers, warnings)
