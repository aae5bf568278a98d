"""USD's attributes and transforms as arrays. A time of None means at rest, which is the first key."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom

from rigs.formats.contents.mesh import SourceMesh


def time_code(time: float | None) -> Any:
    return Usd.TimeCode.EarliestTime() if time is None else Usd.TimeCode(time)


def array(value: Any, width: int = 0, dtype: type = float) -> np.ndarray:
    values: np.ndarray = np.array([] if value is None else value, dtype)
    return values.reshape(-1, width) if width else values


def at_rest(attribute: Any) -> Any:
    return attribute.Get(time_code(None))


def rest_indices(attribute: Any) -> np.ndarray:
    return array(at_rest(attribute), 0, int)


def at_corners(value: Any, interpolation: str, mesh: SourceMesh) -> np.ndarray | None:
    """A primvar's flattened value as (corners, width), or None if it is too short for the mesh."""
    values = array(value)
    index = {
        "faceVarying": np.arange(len(mesh.corners)),
        "uniform": np.repeat(np.arange(len(mesh.counts)), mesh.counts),
        "vertex": mesh.corners,
        "varying": mesh.corners,
    }.get(interpolation, np.zeros(len(mesh.corners), int))
    return values.reshape(len(values), -1)[index] if len(values) > index.max(initial=0) else None


def is_uv_set(primvar: Any) -> bool:
    kind = str(primvar.GetTypeName())
    return kind.startswith("texCoord2") or (kind == "float2[]" and primvar.GetPrimvarName() in ("st", "uv", "UVMap"))


def face_subsets(prim: Any, faces: int) -> list[tuple[Any, np.ndarray]]:
    """The prim of each of a mesh's subsets of faces, and those faces."""
    return [
        (subset.GetPrim(), np.intersect1d(rest_indices(subset.GetIndicesAttr()), np.arange(faces)))
        for subset in UsdGeom.Subset.GetAllGeomSubsets(UsdGeom.Imageable(prim))
        if subset.GetElementTypeAttr().Get() == "face"
    ]


def matrix(value: Any) -> np.ndarray:
    """USD's matrices multiply row vectors, so they are transposed."""
    return np.array(value, float).mT


def key_range(attribute: Any) -> list[float]:
    """The times of its first and last time sample or spline knot, or none."""
    if not attribute:
        return []
    if (times := attribute.GetTimeSamples()) or not attribute.HasSpline():
        return [*times[:1], *times[-1:]]
    times = list((spline := attribute.GetSpline()).GetKnots().keys())
    if spline.HasInnerLoops():
        loop = spline.GetInnerLoopParams()
        cycle = loop.protoEnd - loop.protoStart
        times += [loop.protoStart - loop.numPreLoops * cycle, loop.protoEnd + loop.numPostLoops * cycle]
    return [min(times), max(times)] if times else []


def transform_attributes(prim: Any) -> list[Any]:
    return [op.GetAttr() for op in UsdGeom.Xformable(prim).GetOrderedXformOps()]


def lineage(prim: Any, ancestor: Any = None) -> Iterator[Any]:
    """The prim, its parent and so on, up to but without the ancestor."""
    while prim != ancestor and not prim.IsPseudoRoot():
        yield prim
        prim = prim.GetParent()


def transform_of(prim: Any, time: float | None, ancestor: Any = None) -> np.ndarray:
    """The prim's transform to an ancestor's space, or to the world."""
    if time is not None:
        cache = UsdGeom.XformCache(time)
        found = cache.ComputeRelativeTransform(prim, ancestor)[0] if ancestor else cache.GetLocalToWorldTransform(prim)
        return matrix(found)
    product = np.eye(4)
    for each in lineage(prim, ancestor):
        local, resets = UsdGeom.XformCache(_rest_time(each)).GetLocalTransformation(each)
        product = matrix(local) @ product
        if resets:
            break
    return product


def _rest_time(prim: Any) -> Any:
    """A spline may extrapolate before its first knot, to infinity at the earliest time, so rest is at that knot."""
    attributes = transform_attributes(prim)
    has_spline = any(each.HasSpline() for each in attributes)
    return time_code(min((time for each in attributes if has_spline for time in key_range(each)), default=None))
