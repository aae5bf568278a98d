"""The look of an Alembic mesh or set of curves. Alembic has no materials, so its face sets name them."""

from dataclasses import replace
from typing import Any

import numpy as np

from rigs.formats.alembic import PARAMETERS, SCHEMES
from rigs.formats.alembic.values import array, at_corners, integers
from rigs.formats.contents.creases import Creases
from rigs.formats.contents.look import WIDTHS, AuthoredNormals, Look, ObjectLook, Primvar, object_look
from rigs.formats.contents.material import Material
from rigs.formats.contents.mesh import SourceMesh


class AlembicLooks:
    def __init__(self, geometry: Any) -> None:
        self._geometry, self._materials = geometry, dict[str, Material]()

    def of(self, node: Any, mesh: SourceMesh, order: np.ndarray | slice = slice(None)) -> Look:
        """`mesh` has the file's own corners, and the look is of that mesh with its corners in this `order`."""
        schema, (*above, name) = node.getSchema(), node.getFullName().split("/")[1:]
        own = ObjectLook(len(mesh.points), tuple(above or [name]), name if above else None)
        is_subdivided, sample = isinstance(node, self._geometry.ISubD), schema.getValue()
        if is_subdivided:
            schemes = {theirs: ours for ours, theirs in SCHEMES.items()}
            own = replace(own, subdivision=schemes.get(sample.getSubdivisionScheme(), "catmullClark"))
        primvars = {
            name: Primvar(kind, found[0], found[1][order])
            for name, (kind, parameter) in self._parameters(schema).items()
            if (found := at_corners(parameter, WIDTHS[kind], mesh))
        }
        sets = [(self._materials.setdefault(name, Material(name)), each) for name, each in mesh.materials.items()]
        look, corners = object_look(own, len(mesh.counts), primvars, sets), mesh.corners[order]
        if is_subdivided:
            return replace(look, sharpness=_creases(sample).at_corners(mesh.counts, corners))
        if not mesh.spline and (given := schema.getNormalsParam()).valid() and (found := at_corners(given, 3, mesh)):
            return replace(look, normals=AuthoredNormals(found[1][order], array(sample.getPositions(), 3)[corners]))
        return look

    def _parameters(self, schema: Any) -> dict[str, tuple[str, Any]]:
        """By name, each one's type and the parameter itself. Programs write further UV sets as plain 2D vectors."""
        uvs, extras = schema.getUVsParam(), schema.getArbGeomParams()
        found = {uvs.getMetaData().get("sourceName") or "st": ("texCoord2f", uvs)} if uvs.valid() else {}
        for header in extras.propertyheaders if extras.valid() else ():
            for kind, letters in PARAMETERS.items():
                if (reader := getattr(self._geometry, f"I{letters}GeomParam")).matches(header):
                    found.setdefault(header.getName(), (kind, reader(extras, header.getName())))
        return found


def _creases(sample: Any) -> Creases:
    return Creases(
        integers(sample.getCreaseIndices()),
        integers(sample.getCreaseLengths()),
        array(sample.getCreaseSharpnesses(), 1).ravel(),
        integers(sample.getCornerIndices()),
        array(sample.getCornerSharpnesses(), 1).ravel(),
    )
