"""Write time samples of points and normals to a USD file, without holding them all in memory."""

from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from rigs.formats.contents.cache_layout import CacheLayout
from rigs.formats.contents.normals import Normals
from rigs.formats.contents.space import Space
from rigs.formats.usd.authoring import as_os_error, integers, set_metadata, vectors

_UNSAVED_BYTES = 16 << 20  # saving a binary layer moves its samples out of memory


class SampledFile:
    def __init__(self, path: Path, space: Space, layout: CacheLayout) -> None:
        self._path, self._layout, self._samples, self._unsaved = path, layout, 0, 0
        with as_os_error(path):
            self.stage = Usd.Stage.CreateNew(str(path))
        set_metadata(self.stage, space, layout.fps, layout.first_frame)

    @property
    def time(self) -> float:
        """Of the sample that is being written."""
        return self._layout.frame(self._samples)

    def end_sample(self, vertices: int) -> None:
        self._samples += 1
        self._unsaved += 36 * vertices
        if self._unsaved > _UNSAVED_BYTES:
            self._save()

    def close(self) -> None:
        try:
            self.stage.SetEndTimeCode(self._layout.frame(max(self._samples - 1, 0)))
            self._save()
        finally:
            del self.stage  # USD refuses to create a layer again while anything still holds it open

    def _save(self) -> None:
        with as_os_error(self._path):
            self.stage.GetRootLayer().Save()
        self._unsaved = 0


def set_points(shape: Any, points: np.ndarray, velocities: np.ndarray, time: float) -> None:
    shape.CreatePointsAttr().Set(places := vectors(points), time)
    shape.CreateVelocitiesAttr().Set(vectors(velocities), time)
    shape.CreateExtentAttr().Set(UsdGeom.PointBased.ComputeExtent(places), time)


def set_normals(shape: Any, normals: Normals, time: float) -> None:
    """Those of a mesh with hard edges are a primvar, since only that can be indexed."""
    if normals.indices is None:
        shape.CreateNormalsAttr().Set(vectors(normals.values), time)
        return
    if not (primvar := UsdGeom.PrimvarsAPI(shape).GetPrimvar("normals")):
        primvar = UsdGeom.PrimvarsAPI(shape).CreatePrimvar("normals", Sdf.ValueTypeNames.Normal3fArray, "faceVarying")
        primvar.SetIndices(integers(normals.indices))
    primvar.Set(vectors(normals.values), time)
