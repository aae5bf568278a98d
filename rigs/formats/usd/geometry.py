"""One USD mesh or set of curves at rest, with its UVs, maps, subsets and widths."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pxr import UsdGeom

from rigs.formats.contents.mesh import SourceMesh, Spline, curves_of, rewound
from rigs.formats.usd.look import UsdLooks
from rigs.formats.usd.values import array, at_corners, at_rest, face_subsets, is_uv_set, rest_indices, time_code
from rigs.limits import check_limit
from solver.geometry.measures import mean_by

_MAPS = ("color3f[]", "color4f[]", "float[]", "double[]", "half[]")


def read_geometry(path: Path, prim: Any, looks: UsdLooks) -> SourceMesh:
    """A mesh or curves prim at rest, in its local space."""
    return (_mesh if prim.IsA(UsdGeom.Mesh) else _curves)(path, prim, looks)


def _curves(path: Path, prim: Any, looks: UsdLooks) -> SourceMesh:
    """NURBS are taken for the B-splines that they usually are."""
    schema, spline = UsdGeom.Curves(prim), Spline("bspline", "pinned")
    if prim.IsA(UsdGeom.BasisCurves):
        kind, basis, wrap = (prim.GetAttribute(name).Get() for name in ("type", "basis", "wrap"))
        spline = Spline(basis if kind == "cubic" else "linear", wrap)
    points, counts = array(at_rest(schema.GetPointsAttr()), 3), rest_indices(schema.GetCurveVertexCountsAttr())
    primvar = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("widths")  # it overrides the attribute
    is_set = primvar and primvar.HasAuthoredValue()
    widths = primvar.ComputeFlattened(time_code(None)) if is_set else at_rest(schema.GetWidthsAttr())
    curves = curves_of(path, points, counts, spline, array(widths).ravel())
    return replace(curves, look=partial(looks.of, prim, curves)).checked(str(prim.GetPath()))


def _mesh(path: Path, prim: Any, looks: UsdLooks) -> SourceMesh:
    schema = UsdGeom.Mesh(prim)
    points = array(at_rest(schema.GetPointsAttr()), 3)
    counts = rest_indices(schema.GetFaceVertexCountsAttr())
    corners = rest_indices(schema.GetFaceVertexIndicesAttr())
    mesh = SourceMesh(path, points, counts, corners)
    mesh.checked(str(prim.GetPath()))
    uvs: dict[str, np.ndarray] = {}
    maps: dict[str, np.ndarray] = {}
    for primvar in UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues():
        kind, name = str(primvar.GetTypeName()), primvar.GetPrimvarName()
        if name.startswith("skel:") or not ((is_uv := is_uv_set(primvar)) or kind in _MAPS):
            continue
        if (
            values := at_corners(primvar.ComputeFlattened(time_code(None)), primvar.GetInterpolation(), mesh)
        ) is not None:
            check_limit(path, "values in maps or skin weights", (len(uvs) + len(maps) + 1) * values.size)
            (uvs if is_uv else maps)[name] = values if is_uv else mean_by(corners, values, len(points))
    sets = [(prim, np.arange(len(counts))), *face_subsets(prim, len(counts))]
    order = rewound(counts) if schema.GetOrientationAttr().Get() == "leftHanded" else slice(None)
    chosen = uvs.get("st", next(iter(uvs.values()), None))
    groups = {owner.GetName(): polygons for owner, polygons in sets[1:]}
    mesh = replace(mesh, look=partial(looks.of, prim, mesh, order))
    mesh = replace(mesh, corners=corners[order], uvs=None if chosen is None else chosen[order])
    mesh = replace(mesh, groups=groups, materials=_materials(sets), maps=maps)
    return mesh.without_holes(rest_indices(schema.GetHoleIndicesAttr())).checked()


def _materials(sets: list[tuple[Any, np.ndarray]]) -> dict[str, np.ndarray]:
    """The whole mesh comes first, and then its subsets, which override it."""
    names = np.full(len(sets[0][1]), "", object)
    for owner, polygons in sets:
        if (binding := owner.GetRelationship("material:binding")) and (targets := binding.GetTargets()):
            names[polygons] = targets[0].name
    return {name: np.flatnonzero(names == name) for name in dict.fromkeys(names) if name}
