"""USD caches: one mesh with time-sampled points."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, Vt

from rigs.formats.writer import Layout
from rigs.mesh import SourceMesh
from rigs.space import UNITS, Space

_UNSAVED_BYTES = 16 << 20  # saving a binary layer moves its samples out of memory


def describe(stage: Usd.Stage, space: Space, fps: float, first_frame: int) -> None:
    UsdGeom.SetStageUpAxis(stage, space.up.upper())
    UsdGeom.SetStageMetersPerUnit(stage, UNITS[space.units])
    stage.SetTimeCodesPerSecond(fps)
    stage.SetFramesPerSecond(fps)
    stage.SetStartTimeCode(first_frame)


class Writer:
    has_velocities = True

    def __init__(self, path: Path, source: SourceMesh, layout: Layout) -> None:
        self._path, self._layout, self._samples, self._unsaved = path, layout, 0, 0
        with self._as_os_error():
            self._stage = stage = Usd.Stage.CreateNew(str(path))
        describe(stage, source.space, layout.fps, layout.first_frame)
        mesh = UsdGeom.Mesh.Define(stage, f"/{Tf.MakeValidIdentifier(layout.name)}")
        stage.SetDefaultPrim(mesh.GetPrim())
        mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(source.counts.astype(np.int32)))
        mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(source.corners.astype(np.int32)))
        mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
        mesh.CreateDoubleSidedAttr(True)
        if source.uvs is not None:
            primvars = UsdGeom.PrimvarsAPI(mesh)
            st = primvars.CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, UsdGeom.Tokens.faceVarying)
            st.Set(Vt.Vec2fArray.FromNumpy(source.uvs.astype(np.float32)))
        self._attributes = mesh.CreatePointsAttr(), mesh.CreateVelocitiesAttr(), mesh.CreateExtentAttr()

    def write(self, points: np.ndarray, velocities: np.ndarray) -> None:
        values = [Vt.Vec3fArray.FromNumpy(each.astype(np.float32)) for each in (points, velocities)]
        for attribute, value in zip(
            self._attributes, (*values, UsdGeom.PointBased.ComputeExtent(values[0])), strict=True
        ):
            attribute.Set(value, self._layout.frame(self._samples))
        self._samples += 1
        self._unsaved += 24 * len(points)
        if self._unsaved > _UNSAVED_BYTES:
            self._save()

    def close(self) -> None:
        try:
            self._stage.SetEndTimeCode(self._layout.frame(max(self._samples - 1, 0)))
            self._save()
        finally:
            # USD refuses to create a layer again while anything still holds it open.
            del self._stage, self._attributes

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
