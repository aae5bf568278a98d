"""Alembic caches: a mesh's objects, or its curves, with their look and moving points.

Alembic states no units or axes, and its readers take Y to be up. So points with Z up go under a transform that stands
them on Y, and the archive's description names the units.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from rigs.formats.alembic import UNITS_NOTE, import_alembic
from rigs.formats.alembic.shape_writer import ShapeWriter, valid_name
from rigs.formats.contents.cache_layout import CacheLayout, Shading
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.render_objects import RenderObjects


class Writer:
    has_velocities = True

    def __init__(self, path: Path, source: SourceMesh, layout: CacheLayout) -> None:
        alembic, _ = self._library = import_alembic(path)
        self._path, self._objects, geometry = path, RenderObjects(source), alembic.AbcGeom
        self.warnings, description = self._objects.warnings, UNITS_NOTE + source.space.units
        with self._as_os_error():
            archive = alembic.Abc.CreateArchiveWithInfo(str(path), layout.fps, "drapefarm", description)
        times = alembic.AbcCoreAbstract.TimeSampling(1 / layout.fps / layout.subframes, layout.first_frame / layout.fps)
        times, root = archive.addTimeSampling(times), re.sub(r"\W", "_", layout.name)
        self._archive, self._transforms, self._shapes = archive, {tuple[str, ...](): archive.getTop()}, []
        paths = self._objects.paths(root, valid_name, always_shapes=True)
        for own, names in zip(self._objects.objects, paths, strict=True):
            for place in (names[:depth] for depth in range(1, len(names)) if names[:depth] not in self._transforms):
                self._transforms[place] = geometry.OXform(self._transforms[place[:-1]], place[-1])
                upright = geometry.XformSample()
                if source.space.up == "z" and len(place) == 1:
                    upright.setXRotation(-90.0)
                self._transforms[place].getSchema().set(upright)
            self._shapes.append(ShapeWriter(self._library, self._transforms[names[:-1]], names[-1], times, source, own))

    def write(self, points: np.ndarray, velocities: np.ndarray, shading: Shading | None) -> None:
        shading = self._objects.squared(shading, points)
        with self._as_os_error():
            for shape, normals in zip(self._shapes, self._objects.normals(points), strict=True):
                shape.write(points, velocities, normals, shading)

    def close(self) -> None:
        """An archive is finished when its last object is freed, and that fails silently; so it is opened to check."""
        for shape in self._shapes:
            shape.close()
        while self._transforms:
            self._transforms.popitem()
        del self._archive
        with self._as_os_error():
            self._library[0].Abc.IArchive(str(self._path)).getTop()

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise OSError(f"cannot write {self._path}: {' '.join(str(error).split())}") from None
