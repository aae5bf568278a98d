"""USD caches: a mesh's objects, or its curves, with their look and time-sampled points."""

from pathlib import Path

import numpy as np
from pxr import Sdf, Tf, UsdGeom

from rigs.formats.contents.cache_layout import CacheLayout, Shading
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.render_objects import RenderObjects
from rigs.formats.usd.authoring import integers, vectors
from rigs.formats.usd.look_writer import define_objects
from rigs.formats.usd.samples import SampledFile, set_normals, set_points


class Writer:
    has_velocities = True

    def __init__(self, path: Path, source: SourceMesh, layout: CacheLayout) -> None:
        self._objects, self._file = RenderObjects(source), SampledFile(path, source.space, layout)
        self.warnings, root = self._objects.warnings, Sdf.Path(f"/{Tf.MakeValidIdentifier(layout.name)}")
        self._shapes = define_objects(self._file.stage, root, path, source, self._objects)
        self._file.stage.SetDefaultPrim(self._file.stage.GetPrimAtPath(root))

    def write(self, points: np.ndarray, velocities: np.ndarray, shading: Shading | None) -> None:
        time, kinds, shading = self._file.time, Sdf.ValueTypeNames, self._objects.squared(shading, points)
        for shape, each, normals in zip(
            self._shapes, self._objects.objects, self._objects.normals(points), strict=True
        ):
            set_points(shape, points[each.rows], velocities[each.rows], time)
            if normals:
                set_normals(shape, normals, time)
            if shading:
                tangents = UsdGeom.PrimvarsAPI(shape).CreatePrimvar("tangents", kinds.Vector3fArray, "vertex")
                tangents.Set(vectors(shading.tangents[each.rows]), time)
            if shading and shading.order is not None:
                order = integers(each.among_own(shading.order))
                shape.GetPrim().CreateAttribute("backToFront", kinds.IntArray).Set(order, time)
        self._file.end_sample(len(points))

    def close(self) -> None:
        self._shapes.clear()
        self._file.close()
