"""A shot's stage, which references the caches of all its characters."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pxr import Sdf, Tf, Usd, UsdGeom

from rigs.formats.usd import describe
from rigs.space import UNITS, Space


class Reference(NamedTuple):
    name: str
    file: str  # from the stage's folder
    space: Space


def shot_stage(name: str, cast: Mapping[str, Sequence[Reference]], fps: float, first: int, last: int) -> str:
    """As .usda text, in the units and axes of the first cache."""
    layer = Sdf.Layer.CreateAnonymous(".usda")
    stage, space = Usd.Stage.Open(layer), next(iter(cast.values()))[0].space
    describe(stage, space, fps, first)
    stage.SetEndTimeCode(max(first, last))
    root = UsdGeom.Xform.Define(stage, f"/{Tf.MakeValidIdentifier(name)}").GetPath()
    layer.defaultPrim, files = root.name, {}
    for character, references in cast.items():
        group = UsdGeom.Xform.Define(stage, _free(layer, root, character)).GetPath()
        for each in references:
            mesh = UsdGeom.Mesh.Define(stage, path := _free(layer, group, each.name))
            files[path] = each.file
            if each.space.units != space.units:
                mesh.AddScaleOp().Set((UNITS[each.space.units] / UNITS[space.units],) * 3)
            if each.space.up != space.up:
                mesh.AddRotateXOp().Set(90 if space.up == "z" else -90)
    del stage  # it would try to open what is referenced, from no folder
    for path, file in files.items():
        layer.GetPrimAtPath(path).referenceList.Prepend(Sdf.Reference(file))
    return str(layer.ExportToString())


def _free(layer: Sdf.Layer, parent: Sdf.Path, name: str) -> Sdf.Path:
    """Different names may give one identifier."""
    identifier = Tf.MakeValidIdentifier(name)
    while layer.GetPrimAtPath(parent.AppendChild(identifier)):
        identifier += "_"
    return parent.AppendChild(identifier)
