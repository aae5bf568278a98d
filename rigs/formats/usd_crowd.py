"""A crowd's stage. Agents that play one sim from one frame share a prototype, whose caches are value clips."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, Vt

from rigs.formats.usd import describe
from rigs.motion.rotations import pose_of
from rigs.space import Space


class Role(NamedTuple):
    """A sim, from some frame on. Its caches are numbered from 1, in metres with Y up."""

    meshes: tuple[tuple[str, str], ...]  # names, and files from the stage's folder
    frames: int
    offset: int
    start: tuple[float, ...]  # where its body stands on its first frame
    travel: tuple[float, ...] | None  # in each cycle, if it loops


class Placed(NamedTuple):
    name: str
    role: Role
    position: tuple[float, float, float]
    turn: float


def crowd_stage(name: str, agents: Sequence[Placed], fps: float, first: int, last: int) -> str:
    """As .usda text."""
    layer = Sdf.Layer.CreateAnonymous(".usda")
    describe(stage := Usd.Stage.Open(layer), Space(), fps, first)
    stage.SetEndTimeCode(last)
    del stage  # it would try to open what is referenced, from no folder
    root = Sdf.PrimSpec(layer, Tf.MakeValidIdentifier(name), Sdf.SpecifierDef, "Xform")
    layer.defaultPrim, roles = root.name, Sdf.PrimSpec(root, "_roles", Sdf.SpecifierClass)
    paths = {
        role: _prototype(roles, at, role, first, last)
        for at, role in enumerate(dict.fromkeys(each.role for each in agents))
    }
    for agent in agents:
        place = _child(root, agent.name, "Xform")
        figure = _child(place, "figure", "Xform")
        figure.instanceable = True
        figure.referenceList.Prepend(Sdf.Reference(primPath=paths[agent.role]))
        _move(place, agent, first, last)
    return str(layer.ExportToString())


def _child(parent: Sdf.PrimSpec, name: str, kind: str) -> Sdf.PrimSpec:
    identifier = Tf.MakeValidIdentifier(name)
    identifier += f"_{len(parent.nameChildren)}_" * (identifier in parent.nameChildren)
    return Sdf.PrimSpec(parent, identifier, Sdf.SpecifierDef, kind)


def _prototype(roles: Sdf.PrimSpec, number: int, role: Role, first: int, last: int) -> Sdf.Path:
    prototype = _child(roles, f"role_{number}", "Xform")
    for name, file in role.meshes:
        mesh = _child(prototype, name, "Mesh")
        mesh.referenceList.Prepend(Sdf.Reference(file))
        clip = {
            "assetPaths": Sdf.AssetPathArray([file]),
            "primPath": f"/{Tf.MakeValidIdentifier(name)}",
            "active": Vt.Vec2dArray([(first, 0)]),
            "times": Vt.Vec2dArray(_times(role, first, last)),
        }
        mesh.SetInfo("clips", {"default": clip})
    return prototype.path


def _times(role: Role, first: int, last: int) -> list[tuple[float, float]]:
    """Pairs of the stage's frame and the cache's. One that does not loop holds its last."""
    start = first - role.offset
    if role.travel is None:
        return [(start, 1), (start + role.frames - 1, role.frames)]
    cycles = range(start, last + 1, role.frames)
    return [pair for each in cycles for pair in ((each, 1), (each + role.frames, role.frames + 1))]


def _move(prim: Sdf.PrimSpec, agent: Placed, first: int, last: int) -> None:
    """A cache that loops stays on the spot, so its agent is carried along at the speed of its clip."""
    role, turned = agent.role, pose_of((0, 0, 0), (0, agent.turn, 0))[:, :3]
    at = agent.position - turned @ role.start
    translate = Sdf.AttributeSpec(prim, "xformOp:translate", Sdf.ValueTypeNames.Double3)
    translate.default = Gf.Vec3d(*at.round(4))
    for frame in (first, last) if role.travel and np.abs(role.travel).max() > 1e-3 else ():
        now = at + turned @ np.multiply(role.travel or 0, (frame - first) / role.frames)
        prim.layer.SetTimeSample(translate.path, frame, Gf.Vec3d(*now.round(4)))
    Sdf.AttributeSpec(prim, "xformOp:rotateY", Sdf.ValueTypeNames.Float).default = round(agent.turn, 2)
    order = Sdf.AttributeSpec(prim, UsdGeom.Tokens.xformOpOrder, Sdf.ValueTypeNames.TokenArray, Sdf.VariabilityUniform)
    order.default = ["xformOp:translate", "xformOp:rotateY"]
