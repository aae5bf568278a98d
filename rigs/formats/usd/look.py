"""The look of a USD mesh or set of curves: its primvars, normals, subdivision, subsets and bound materials."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pxr import UsdGeom

from rigs.formats.contents.creases import Creases
from rigs.formats.contents.look import WIDTHS, AuthoredNormals, Look, ObjectLook, Primvar, UsdAttribute, object_look
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.usd.material_reader import MaterialReader
from rigs.formats.usd.values import array, at_corners, at_rest, face_subsets, is_uv_set, rest_indices, time_code

_SUBDIVISION_RULES = ("interpolateBoundary", "faceVaryingLinearInterpolation", "triangleSubdivisionRule")
_NOT_LOOK = re.compile(r"skel:.*|normals|widths|velocities|accelerations")


class UsdLooks:
    def __init__(self, path: Path) -> None:
        self._path, self._materials = path, MaterialReader(path)

    def of(self, prim: Any, mesh: SourceMesh, order: np.ndarray | slice = slice(None)) -> Look:
        """`mesh` has the prim's own arrays, and the look is of that mesh with its corners in this `order`."""
        primvars, attributes, warnings = self._primvars(prim, mesh, order)
        names = tuple(str(prim.GetPath()).split("/")[1:])
        own = ObjectLook(len(mesh.points), names, usd_attributes=attributes)
        if _is_the_shape_of_its_parent(prim):
            own = replace(own, path=names[:-1], shape=names[-1])
        whole = self._materials.bound_to(prim)
        assignments: list[Any] = [(whole, slice(None))] if whole else []
        subsets = {}
        for subset, polygons in face_subsets(prim, len(mesh.counts)):
            if (material := self._materials.bound_to(subset)) not in (None, whole):
                assignments.append((material, polygons))
            elif subset.GetAttribute("familyName").Get() != "materialBind":
                subsets[subset.GetName()] = polygons
        if not (schema := UsdGeom.Mesh(prim)):
            return replace(object_look(own, len(mesh.counts), primvars, assignments, subsets), warnings=warnings)

        rules = (each for each in map(prim.GetAttribute, _SUBDIVISION_RULES) if each.HasAuthoredValue())
        own = replace(
            own,
            subdivision=schema.GetSubdivisionSchemeAttr().Get(),
            is_double_sided=schema.GetDoubleSidedAttr().Get(),
            usd_attributes=(*attributes, *map(_as_it_is, rules)),
        )
        corners, normals = mesh.corners[order], authored_normals(prim, mesh)
        if normals is not None and not schema.GetSubdivisionSchemeAttr().HasAuthoredValue():
            own = replace(own, subdivision="none")  # its exporter meant polygons, and left USD's default standing
        return replace(
            object_look(own, len(mesh.counts), primvars, assignments, subsets),
            normals=None if normals is None else AuthoredNormals(normals[order], mesh.points[corners]),
            sharpness=_creases(schema).at_corners(mesh.counts, corners),
            warnings=warnings,
        )

    def _primvars(
        self, prim: Any, mesh: SourceMesh, order: np.ndarray | slice
    ) -> tuple[dict[str, Primvar], tuple[UsdAttribute, ...], tuple[str, ...]]:
        """Those of numbers; the constant ones of other types; and a warning for each that is neither."""
        primvars, attributes, warnings = {}, [], []
        for primvar in UsdGeom.PrimvarsAPI(prim).FindPrimvarsWithInheritance():
            if _NOT_LOOK.fullmatch(name := primvar.GetPrimvarName()):
                continue
            kind, interpolation = _single_precision(primvar), primvar.GetInterpolation().replace("varying", "vertex")
            is_numbers = kind in WIDTHS and primvar.GetTypeName().isArray and primvar.GetElementSize() == 1
            if (
                is_numbers
                and (values := at_corners(primvar.ComputeFlattened(time_code(None)), interpolation, mesh)) is not None
            ):
                primvars[name] = Primvar(kind, interpolation, values[order])
            elif interpolation == "constant":
                attributes.append(_as_it_is(primvar.GetAttr()))
            else:
                warnings.append(f"{self._path}: the caches are without the primvar {name} of {prim.GetPath()}")
        return primvars, tuple(attributes), tuple(warnings)


def authored_normals(prim: Any, mesh: SourceMesh) -> np.ndarray | None:
    """A mesh's normals at its corners. The primvar overrides the attribute."""
    if (primvar := UsdGeom.PrimvarsAPI(prim).GetPrimvar("normals")) and primvar.HasAuthoredValue():
        return at_corners(primvar.ComputeFlattened(time_code(None)), primvar.GetInterpolation(), mesh)
    schema = UsdGeom.Mesh(prim)
    return at_corners(at_rest(schema.GetNormalsAttr()), schema.GetNormalsInterpolation(), mesh)


def _is_the_shape_of_its_parent(prim: Any) -> bool:
    """Whether programs such as Blender make one object of the two, with the parent's name."""
    parent = prim.GetParent()
    is_alone = sum(each.IsA(UsdGeom.Xformable) for each in parent.GetChildren()) == 1
    return parent.IsA(UsdGeom.Xform) and is_alone and not UsdGeom.Xformable(prim).GetOrderedXformOps()


def _single_precision(primvar: Any) -> str:
    kind = re.sub(r"^(double|half)", "float", re.sub(r"(?<=\d)[dh]$", "f", str(primvar.GetTypeName().scalarType)))
    return "texCoord2f" if is_uv_set(primvar) else kind


def _as_it_is(attribute: Any) -> UsdAttribute:
    return UsdAttribute(attribute.GetName(), attribute.GetTypeName(), at_rest(attribute))


def _creases(schema: Any) -> Creases:
    return Creases(
        rest_indices(schema.GetCreaseIndicesAttr()),
        rest_indices(schema.GetCreaseLengthsAttr()),
        array(at_rest(schema.GetCreaseSharpnessesAttr())),
        rest_indices(schema.GetCornerIndicesAttr()),
        array(at_rest(schema.GetCornerSharpnessesAttr())),
    )
