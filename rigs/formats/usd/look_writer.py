"""Define a mesh's objects on a USD stage with all of their look that does not move."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, Vt

from rigs.formats.contents.cache_layout import widths_in_file
from rigs.formats.contents.distinct_rows import distinct_rows
from rigs.formats.contents.material import Material
from rigs.formats.contents.mesh import SourceMesh, Spline
from rigs.formats.contents.render_objects import RenderObject, RenderObjects, unused_name, unused_names
from rigs.formats.files.textures import add_texture
from rigs.formats.usd.authoring import integers, valid_name
from rigs.formats.usd.material_writer import define_material


def define_objects(
    stage: Usd.Stage, root: Sdf.Path, file: Path, source: SourceMesh, objects: RenderObjects
) -> list[Any]:
    """The shape of each object, with no points yet, at or under `root`. Textures go beside the stage's `file`."""
    shapes = []
    for each, names in zip(objects.objects, objects.paths(root.name, valid_name), strict=True):
        path = root.GetParentPath().AppendPath("/".join(names))
        for ancestor in path.GetPrefixes()[root.pathElementCount - 1 : -1]:
            UsdGeom.Xform.Define(stage, ancestor)
        if source.spline:
            shapes.append(_curves(stage, path, each, source.spline, widths_in_file(source)[each.file_corners]))
        else:
            shapes.append(_mesh(stage, path, each))
        if path != root and not each.own.shape and names[-1] == valid_name((each.own.path or names)[-1]):
            shapes[-1].AddTransformOp().Set(Gf.Matrix4d(1))  # or Blender gives an only child its parent's name
        _add_primvars(shapes[-1], each)
    materials = _materials(stage, root, file, objects)
    for shape, each in zip(shapes, objects.objects, strict=True):
        _add_subsets(shape, each, materials)
    return shapes


def _mesh(stage: Usd.Stage, path: Sdf.Path, source: RenderObject) -> Any:
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreateFaceVertexCountsAttr(integers(source.counts))
    mesh.CreateFaceVertexIndicesAttr(integers(source.corners))
    mesh.CreateSubdivisionSchemeAttr(source.own.subdivision)
    mesh.CreateDoubleSidedAttr(source.own.is_double_sided)
    if creases := source.creases:
        mesh.CreateCreaseIndicesAttr(integers(creases.indices))
        mesh.CreateCreaseLengthsAttr(integers(creases.lengths))
        mesh.CreateCreaseSharpnessesAttr(creases.sharpnesses.tolist())
        mesh.CreateCornerIndicesAttr(integers(creases.corner_indices))
        mesh.CreateCornerSharpnessesAttr(creases.corner_sharpnesses.tolist())
    return mesh


def _curves(stage: Usd.Stage, path: Sdf.Path, source: RenderObject, spline: Spline, widths: np.ndarray) -> Any:
    curves, (basis, wrap) = UsdGeom.BasisCurves.Define(stage, path), spline
    curves.CreateCurveVertexCountsAttr(integers(source.counts))
    curves.CreateTypeAttr("linear" if basis == "linear" else "cubic")
    if basis != "linear":
        curves.CreateBasisAttr(basis)
    curves.CreateWrapAttr(wrap)
    curves.CreateWidthsAttr(Vt.FloatArray.FromNumpy(widths))
    return curves


def _add_primvars(shape: Any, source: RenderObject) -> None:
    for name, primvar in source.primvars.items():
        kind, values = Sdf.ValueTypeNames.Find(f"{primvar.type}[]"), source.elements(primvar)
        name = ":".join(map(valid_name, name.split(":")))
        made = UsdGeom.PrimvarsAPI(shape).CreatePrimvar(name, kind, primvar.interpolation)
        if primvar.interpolation == "faceVarying" and source.own.subdivision != "none":  # or every edge is a seam
            first, indices = distinct_rows(values)
            values = values[first]
            made.SetIndices(integers(indices))
        dtype = {"int": np.int32, "bool": bool}.get(primvar.type, np.float32)
        made.Set(kind.type.pythonClass.FromNumpy(np.ascontiguousarray(values, dtype)))
    for name, kind, value in source.own.usd_attributes:
        if value is not None:
            shape.GetPrim().CreateAttribute(name, kind, custom=False).Set(value)


def _materials(stage: Usd.Stage, root: Sdf.Path, file: Path, objects: RenderObjects) -> dict[Material, Any]:
    """They are under the root, so that a reference to the cache brings them along."""
    if not objects.materials:
        return {}
    scope = root.AppendChild(unused_name("Looks", stage.GetPrimAtPath(root).GetChildrenNames()))
    UsdGeom.Scope.Define(stage, scope)
    names = unused_names([valid_name(each.name) for each in objects.materials])
    return {
        each: define_material(stage, scope.AppendChild(name), each, lambda image: f"./{add_texture(file, image)}")
        for each, name in zip(objects.materials, names, strict=True)
    }


def _add_subsets(shape: Any, source: RenderObject, materials: Mapping[Material, Any]) -> None:
    """Curves have no subsets, and take the material that most of them have."""

    def add(name: str, polygons: np.ndarray, *family: str) -> Any:
        name = unused_name(valid_name(name), shape.GetPrim().GetChildrenNames())
        return UsdGeom.Subset.CreateGeomSubset(shape, name, "face", integers(polygons), *family)

    for name, polygons in {} if source.is_curves else source.subsets.items():
        add(name, polygons, "groups")
    for material, polygons in sorted(source.materials.items(), key=lambda each: len(each[1]) * source.is_curves):
        is_whole = source.is_curves or len(polygons) == len(source.counts)
        owner = shape if is_whole else add(material.name, polygons, "materialBind", "nonOverlapping")
        UsdShade.MaterialBindingAPI.Apply(owner.GetPrim()).Bind(materials[material])
