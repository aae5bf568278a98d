"""A layer of overs, which gives the prims of a studio's own stage their simulated points."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from rigs.formats.contents.cache_layout import CacheLayout, Shading
from rigs.formats.contents.look import AuthoredNormals
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.normals import NormalDeformer
from rigs.formats.contents.space import Space
from rigs.formats.usd.authoring import integers, set_metadata, vectors
from rigs.formats.usd.look import authored_normals
from rigs.formats.usd.samples import SampledFile, set_points
from rigs.formats.usd.values import array, at_rest, lineage, rest_indices

# What would move the points a second time. Blender places a skinned mesh by its geomBindTransform.
_BLOCKED = (
    *("primvars:skel:jointIndices", "primvars:skel:jointWeights", "primvars:skel:geomBindTransform"),
    *("skel:blendShapes", "accelerations"),
)


class LayerWriter:
    """Its points are those of the prims, one after another, each in its own space."""

    has_velocities = True

    def __init__(self, path: Path, prims: Sequence[Usd.Prim], space: Space, layout: CacheLayout) -> None:
        self._file = SampledFile(path, space, layout)
        self._overs = [_Over(self._file.stage, prim) for prim in prims]
        if root := prims[0].GetStage().GetDefaultPrim():
            self._file.stage.SetDefaultPrim(self._file.stage.OverridePrim(root.GetPath()))

    def write(self, points: np.ndarray, velocities: np.ndarray, shading: Shading | None) -> None:
        start = 0
        for over in self._overs:
            rows = slice(start, start := start + over.vertices)
            over.write(points[rows], velocities[rows], self._file.time)
        self._file.end_sample(len(points))

    def close(self) -> None:
        self._overs.clear()
        self._file.close()


class _Over:
    def __init__(self, stage: Usd.Stage, source: Usd.Prim) -> None:
        prim, points = stage.OverridePrim(source.GetPath()), array(at_rest(source.GetAttribute("points")), 3)
        self._shape, self.vertices = UsdGeom.PointBased(prim), len(points)
        self._deformer: NormalDeformer | None = None
        for instance in filter(Usd.Prim.IsInstance, lineage(source)):  # USD ignores overs within an instance
            stage.OverridePrim(instance.GetPath()).SetInstanceable(False)
        for attribute in (each for each in map(source.GetAttribute, _BLOCKED) if each and each.HasAuthoredValue()):
            prim.CreateAttribute(
                attribute.GetName(), attribute.GetTypeName(), False, attribute.GetVariability()
            ).Block()
        if any(each.GetRelationship("skel:skeleton") for each in lineage(source)):
            prim.CreateRelationship("skel:skeleton", custom=False).SetTargets([])
        if source.IsA(UsdGeom.Mesh):
            self._override_normals(source, points)

    def write(self, points: np.ndarray, velocities: np.ndarray, time: float) -> None:
        set_points(self._shape, points, velocities, time)
        if self._deformer:
            self._normals.Set(vectors(self._deformer(points).take(self._rows, axis=0)), time)

    def _override_normals(self, source: Usd.Prim, points: np.ndarray) -> None:
        """They go where the source has them. A mesh with none keeps none."""
        counts, corners = (rest_indices(source.GetAttribute(f"faceVertex{name}")) for name in ("Counts", "Indices"))
        if (given := authored_normals(source, SourceMesh(Path(), points, counts, corners))) is None:
            return
        self._deformer = NormalDeformer(points, counts, corners, AuthoredNormals(given, points[corners]))
        self._rows = index = self._deformer.index
        if (primvar := UsdGeom.PrimvarsAPI(source).GetPrimvar("normals")) and primvar.HasAuthoredValue():
            own = UsdGeom.PrimvarsAPI(self._shape).CreatePrimvar("normals", primvar.GetTypeName(), "faceVarying")
            own.SetIndices(integers(index))
            self._normals, self._rows = own.GetAttr(), np.arange(index.max() + 1)
            return
        self._normals = self._shape.CreateNormalsAttr()
        if UsdGeom.Mesh(source).GetNormalsInterpolation() in ("vertex", "varying"):
            self._rows = np.zeros(len(points), int)
            self._rows[corners] = index
        else:
            self._shape.SetNormalsInterpolation("faceVarying")


def shot_layer(files: Sequence[str], space: Space, fps: float) -> str:
    """The text of a layer whose sublayers are these files."""
    layer = Sdf.Layer.CreateAnonymous(".usda")
    set_metadata(stage := Usd.Stage.Open(layer), space, fps, 0)
    del stage  # it would try to open the sublayers, from no folder
    layer.ClearStartTimeCode()
    layer.subLayerPaths = files
    return str(layer.ExportToString())
