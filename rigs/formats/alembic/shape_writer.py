"""One object of an Alembic cache: a polygon mesh, a subdivision surface or curves, with its parameters."""

import re
from typing import Any

import numpy as np

from rigs.formats.alembic import BASES, PARAMETERS, SCHEMES
from rigs.formats.contents.cache_layout import Shading, widths_in_file
from rigs.formats.contents.distinct_rows import distinct_rows
from rigs.formats.contents.look import Primvar
from rigs.formats.contents.mesh import SourceMesh, rewound
from rigs.formats.contents.normals import Normals
from rigs.formats.contents.render_objects import RenderObject, unused_names

_SCOPES = {
    "constant": "kConstantScope",
    "uniform": "kUniformScope",
    "vertex": "kVertexScope",
    "faceVarying": "kFacevaryingScope",
}
_ARRAYS = {"N3f": "V3f", "P3f": "V3f", "Int32": "Int"}  # imath's names, where they differ


def valid_name(name: str) -> str:
    return re.sub(r"[/\0]", "_", name) or "_"


class ShapeWriter:
    def __init__(
        self, library: tuple[Any, Any], parent: Any, name: str, times: int, source: SourceMesh, own: RenderObject
    ) -> None:
        self._geometry, self._imath = library[0].AbcGeom, library[1]
        self._source, self._own, self._times, self._is_first = source, own, times, True
        self._kind = "Curves" if source.spline else "PolyMesh" if own.own.subdivision == "none" else "SubD"
        self._order = rewound(own.counts)  # Alembic's faces run clockwise
        self._shape = getattr(self._geometry, f"O{self._kind}")(parent, name, times)
        self._schema, self._parameters = self._shape.getSchema(), dict[str, Any]()
        self._buffers: list[Any] = []  # kept alive until the sample is written, since it only points to them

    def write(
        self, points: np.ndarray, velocities: np.ndarray, normals: Normals | None, shading: Shading | None
    ) -> None:
        own, sample = self._own, getattr(self._geometry, f"O{self._kind}SchemaSample")()
        sample.setPositions(self._array("V3f", points[own.rows]))
        sample.setVelocities(self._array("V3f", velocities[own.rows]))
        if self._source.spline:
            self._set_curves(sample)
        elif self._is_first:
            self._set_faces(sample)
        if self._is_first:
            self._set_primvars(sample)
        if normals and normals.indices is None:
            sample.setNormals(self._sample("N3f", normals.values, "vertex"))
        elif normals and normals.indices is not None:
            sample.setNormals(
                self._sample("N3f", normals.values.take(normals.indices[self._order], axis=0), "faceVarying")
            )
        if shading:
            self._set_parameter("tangents", "V3f", shading.tangents[own.rows], "vertex")
        if shading and shading.order is not None:
            self._set_parameter("backToFront", "Int32", own.among_own(shading.order), "uniform")
        self._schema.set(sample)
        self._is_first, self._buffers = False, []

    def close(self) -> None:
        self._parameters.clear()
        del self._schema, self._shape

    def _set_curves(self, sample: Any) -> None:
        assert self._source.spline is not None
        geometry, (basis, wrap) = self._geometry, self._source.spline
        sample.setCurvesNumVertices(self._array("Int", self._own.counts))
        sample.setType(getattr(geometry.CurveType, "kLinear" if basis == "linear" else "kCubic"))
        sample.setBasis(getattr(geometry.BasisType, BASES[basis]))
        sample.setWrap(getattr(geometry.CurvePeriodicity, "kPeriodic" if wrap == "periodic" else "kNonPeriodic"))
        if self._is_first:
            sample.setWidths(self._sample("Float", widths_in_file(self._source)[self._own.file_corners], "vertex"))

    def _set_faces(self, sample: Any) -> None:
        """Programs take face sets for materials, so groups are written only where there are no materials."""
        own = self._own
        sample.setFaceIndices(self._array("Int", own.corners[self._order]))
        sample.setFaceCounts(self._array("Int", own.counts))
        sets = [(material.name, polygons) for material, polygons in own.materials.items()] or own.subsets.items()
        for name, (_, polygons) in zip(unused_names([valid_name(name) for name, _ in sets]), sets, strict=True):
            faces = self._geometry.OFaceSetSchemaSample(self._array("Int", polygons))
            self._schema.createFaceSet(name).getSchema().set(faces)
        if self._kind == "SubD":
            sample.setSubdivisionScheme(SCHEMES.get(own.own.subdivision, SCHEMES["catmullClark"]))
            sample.setInterpolateBoundary(1)
        if self._kind == "SubD" and own.creases:
            arrays = list(map(self._array, ("Int", "Int", "Float", "Int", "Float"), own.creases))
            sample.setCreases(*arrays[:3])
            sample.setCorners(*arrays[3:])

    def _set_primvars(self, sample: Any) -> None:
        """A mesh's UVs and colours go at its corners, which is where Blender and Maya look for them."""
        own = self._own
        for name, primvar in own.primvars.items():
            values, scope = own.elements(primvar), primvar.interpolation
            if not own.is_curves and (scope == "faceVarying" or _is_uv_or_colour(primvar)):
                values, scope = primvar.values[self._order], "faceVarying"
            letters = PARAMETERS.get(primvar.type)
            if name == own.main_uv_set:
                if not own.is_curves:
                    self._schema.setUVSourceName(name)  # by which materials look for it
                sample.setUVs(self._sample("V2f", values, scope))
            elif letters:
                self._set_parameter(name, letters, values, scope)

    def _set_parameter(self, name: str, kind: str, values: np.ndarray, scope: str) -> None:
        if name not in self._parameters:
            where = self._schema.getArbGeomParams(), valid_name(name), _is_indexed(kind, scope), self._scope(scope), 1
            self._parameters[name] = getattr(self._geometry, f"O{kind}GeomParam")(*where)
            self._parameters[name].setTimeSampling(self._times)
        self._parameters[name].set(self._sample(kind, values, scope))

    def _sample(self, kind: str, values: np.ndarray, scope: str) -> Any:
        make = getattr(self._geometry, f"O{kind}GeomParamSample")
        if not _is_indexed(kind, scope):
            return make(self._array(kind, values), self._scope(scope))
        first, index = distinct_rows(values)
        return make(self._array(kind, values[first]), self._array("UnsignedInt", index), self._scope(scope))

    def _scope(self, interpolation: str) -> Any:
        return getattr(self._geometry.GeometryScope, _SCOPES[interpolation])

    def _array(self, kind: str, values: np.ndarray) -> Any:
        kind = _ARRAYS.get(kind, kind)
        numbers = np.ascontiguousarray(values, np.int32 if kind.endswith("Int") else np.float32)
        numbers = numbers.ravel() if kind in ("Int", "Float") else numbers
        if from_buffer := getattr(self._imath, f"{kind}ArrayFromBuffer", None):
            made = from_buffer(numbers)
        else:  # imath has no quick way to fill arrays of colours or of indices
            made = getattr(self._imath, f"{kind}Array")(len(numbers))
            colour = getattr(self._imath, f"Color{kind[1:]}", None)
            for at, value in enumerate(numbers.tolist()):
                made[at] = colour(*value) if colour else value
        self._buffers.append(made)
        return made


def _is_uv_or_colour(primvar: Primvar) -> bool:
    return primvar.type.startswith(("texCoord", "color"))


def _is_indexed(kind: str, scope: str) -> bool:
    """Blender reads only indexed UVs."""
    return kind in ("V2f", "C3f", "C4f") and scope == "faceVarying"
