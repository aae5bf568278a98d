"""USD caches: one mesh with time-sampled points."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, Vt

from rigs.mesh import SourceMesh
from rigs.space import UNITS

_UNSAVED_BYTES = 16 << 20  # saving a binary layer moves its samples out of memory


class Writer:
    def __init__(self, path: Path, source: SourceMesh, *, fps: float, first_frame: int, name: str) -> None:
        self._path, self._frame, self._unsaved = path, first_frame, 0
        with self._as_os_error():
            self._stage = stage = Usd.Stage.CreateNew(str(path))
        UsdGeom.SetStageUpAxis(stage, source.space.up.upper())
        UsdGeom.SetStageMetersPerUnit(stage, UNITS[source.space.units])
        stage.SetTimeCodesPerSecond(fps)
        stage.SetFramesPerSecond(fps)
        stage.SetStartTimeCode(first_frame)

        mesh = UsdGeom.Mesh.Define(stage, f"/{Tf.MakeValidIdentifier(name)}")
        stage.SetDefaultPrim(mesh.GetPrim())
        mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(source.counts.astype(np.int32)))
        mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(source.corners.astype(np.int32)))
        mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
        mesh.CreateDoubleSidedAttr(True)
        if source.uvs is not None:
            primvars = UsdGeom.PrimvarsAPI(mesh)
            st = primvars.CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, UsdGeom.Tokens.faceVarying)
            st.Set(Vt.Vec2fArray.FromNumpy(source.uvs.astype(np.float32)))
        self._points, self._extent = mesh.CreatePointsAttr(), mesh.CreateExtentAttr()

    def write(self, points: np.ndarray) -> None:
        values = Vt.Vec3fArray.FromNumpy(points.astype(np.float32))
        self._points.Set(values, self._frame)
        self._extent.Set(UsdGeom.PointBased.ComputeExtent(values), self._frame)
        self._frame += 1
        self._unsaved += 12 * len(points)
        if self._unsaved > _UNSAVED_BYTES:
            self._save()

    def close(self) -> None:
        try:
            self._stage.SetEndTimeCode(max(self._frame - 1, self._stage.GetStartTimeCode()))
            self._save()
        finally:
            # USD refuses to create a layer again while anything still holds it open.
            del self._stage, self._points, self._extent

    def _save(self) -> None:
        with self._as_os_error():
            self._stage.GetRootLayer().Save()
        self._unsaved = 0

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except Tf.ErrorException as error:
            raise OSError(f"cannot write {self._path}: {' '.join(str(error).split())}") from None
