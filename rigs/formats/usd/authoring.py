"""What the USD writers share: stage metadata, arrays, meshes and errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, Vt

from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.space import UNITS, Space


def set_metadata(stage: Usd.Stage, space: Space, fps: float, first_frame: int) -> None:
    UsdGeom.SetStageUpAxis(stage, space.up.upper())
    UsdGeom.SetStageMetersPerUnit(stage, UNITS[space.units])
    stage.SetTimeCodesPerSecond(fps)
    stage.SetFramesPerSecond(fps)
    stage.SetStartTimeCode(first_frame)


@contextmanager
def as_os_error(path: Path) -> Iterator[None]:
    try:
        yield
    except Tf.ErrorException as error:
        raise OSError(f"cannot write {path}: {' '.join(str(error).split())}") from None


def valid_name(name: str) -> str:
    """A name for a prim. Letters of any script stay."""
    return (
        plain if Sdf.Path.IsValidIdentifier(plain := re.sub(r"\W|^(?=\d)", "_", name)) else Tf.MakeValidIdentifier(name)
    )


def vectors(values: np.ndarray) -> Vt.Vec3fArray:
    return Vt.Vec3fArray.FromNumpy(values.astype(np.float32, copy=False))


def integers(values: np.ndarray) -> Vt.IntArray:
    return Vt.IntArray.FromNumpy(values.astype(np.int32))


def define_mesh(stage: Usd.Stage, name: str, source: SourceMesh) -> Any:
    mesh = UsdGeom.Mesh.Define(stage, name)
    mesh.CreateFaceVertexCountsAttr(integers(source.counts))
    mesh.CreateFaceVertexIndicesAttr(integers(source.corners))
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    mesh.CreateDoubleSidedAttr(True)
    if source.uvs is not None:
        primvars = UsdGeom.PrimvarsAPI(mesh)
        st = primvars.CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, UsdGeom.Tokens.faceVarying)
        st.Set(Vt.Vec2fArray.FromNumpy(source.uvs.astype(np.float32)))
    return mesh


class CacheReference(NamedTuple):
    name: str
    file: str  # from the stage's folder
    space: Space


def convert_space(prim: Usd.Prim, own: Space, wanted: Space) -> None:
    """Give a prim that is to reference a cache the transform into another space. It takes its type from the cache."""
    if own.units != wanted.units:
        UsdGeom.Xformable(prim).AddScaleOp().Set((UNITS[own.units] / UNITS[wanted.units],) * 3)
    if own.up != wanted.up:
        UsdGeom.Xformable(prim).AddRotateXOp().Set(90 if wanted.up == "z" else -90)
