"""Alembic caches: one mesh with moving points.

Alembic states no units or axes, and its readers take Y to be up. So points with Z up go under a transform that stands
them on Y, and the archive's description names the units.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rigs.errors import InputError
from rigs.formats.writer import Layout
from rigs.mesh import SourceMesh, rewound

UNITS_NOTE = "units: "


def library(path: Path) -> tuple[Any, Any]:
    try:
        import alembic3d
        import imath
    except ImportError:
        remedy = "Install it with `pip install '.[alembic]'` in Drapefarm's folder"
        raise InputError.at(path, "Alembic needs the alembic3d package, which is not installed", remedy) from None
    return alembic3d, imath


class Writer:
    has_velocities = True

    def __init__(self, path: Path, source: SourceMesh, layout: Layout) -> None:
        alembic, imath = self._library = library(path)
        self._path, geometry, name = path, alembic.AbcGeom, re.sub(r"\W", "_", layout.name)
        with self._as_os_error():
            archive = alembic.Abc.CreateArchiveWithInfo(
                str(path), layout.fps, "drapefarm", UNITS_NOTE + source.space.units
            )
        times = alembic.AbcCoreAbstract.TimeSampling(1 / layout.fps / layout.subframes, layout.first_frame / layout.fps)
        transform, stance = geometry.OXform(archive.getTop(), name), geometry.XformSample()
        if source.space.up == "z":
            stance.setXRotation(-90.0)
        transform.getSchema().set(stance)
        mesh = geometry.OPolyMesh(transform, f"{name}Shape", archive.addTimeSampling(times))
        self._open = [mesh.getSchema(), mesh, transform, archive]

        order = rewound(source.counts)  # Alembic's faces run clockwise
        topology = (imath.IntArrayFromBuffer(each.astype(np.int32)) for each in (source.corners[order], source.counts))
        self._first = [*topology]
        if source.uvs is not None:
            self._uvs = imath.V2fArrayFromBuffer(source.uvs[order].astype(np.float32))
            self._first.append(geometry.OV2fGeomParamSample(self._uvs, geometry.GeometryScope.kFacevaryingScope))

    def write(self, points: np.ndarray, velocities: np.ndarray) -> None:
        alembic, imath = self._library
        places, speeds = (
            imath.V3fArrayFromBuffer(np.ascontiguousarray(each, np.float32)) for each in (points, velocities)
        )
        sample = alembic.AbcGeom.OPolyMeshSchemaSample(places, *self._first)
        sample.setVelocities(speeds)
        with self._as_os_error():
            self._open[0].set(sample)
        self._first = []

    def close(self) -> None:
        """An archive is finished when the last of its objects goes, and says nothing if that fails."""
        while self._open:
            del self._open[0]
        with self._as_os_error():
            self._library[0].Abc.IArchive(str(self._path)).getTop()

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise OSError(f"cannot write {self._path}: {' '.join(str(error).split())}") from None
