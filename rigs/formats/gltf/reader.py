"""glTF 2.0 meshes, skins and animations."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rigs.errors import as_input_error
from rigs.formats.contents.instancing import MeshSize, check_sizes
from rigs.formats.contents.joining import unique_names
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.recording import Recording, choose_take
from rigs.formats.contents.skinned_scene import NodeMesh, NodeSkin, SkinnedScene
from rigs.formats.gltf.camera import read_camera  # noqa: F401
from rigs.formats.gltf.container import GltfFile
from rigs.formats.gltf.look import GltfLooks
from rigs.formats.gltf.nodes import AT_REST, Nodes, transforms_of
from rigs.limits import check_limit

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_STANDARD = "glTF 2.0"


def read_mesh(path: Path) -> SourceMesh:
    """Every primitive of the scene as one mesh, in order of node."""
    with as_input_error(path, _STANDARD):
        return _scene(file := GltfFile(path), Nodes(file)).mesh


def read_animation(path: Path, take: str | None) -> Recording:
    with as_input_error(path, _STANDARD):
        nodes = Nodes(file := GltfFile(path))
        animations = file.json.get("animations", [])
        takes = unique_names([str(each.get("name", at)) for at, each in enumerate(animations)])
        chosen, warnings = choose_take(path, takes, take)
        recording = _scene(file, nodes).recording(nodes.animation_of(animations[chosen]))
        recording = replace(recording, takes=tuple(takes), warnings=warnings)
        return recording.guarded(partial(as_input_error, path, _STANDARD))


def _scene(file: GltfFile, nodes: Nodes) -> SkinnedScene:
    """The scene's units and up axis are left unstated, since many exporters ignore the standard's metres and Y up."""
    shown = [node for _, node in sorted(nodes.number.items()) if "mesh" in nodes.specs[node]]
    instances = {node: _instances(file, nodes.specs[node]) for node in shown}
    sizes = (_sizes(file, nodes.specs[node]["mesh"], instances[node]) for node in shown)
    check_sizes(file.path, chain.from_iterable(sizes))
    meshes: list[NodeMesh] = []
    read = cache(partial(_primitives, file, nodes, GltfLooks(file)))
    for node, name in zip(shown, unique_names([nodes.names[node] for node in shown]), strict=True):
        for part in read(nodes.specs[node]["mesh"], nodes.specs[node].get("skin")):
            part = part._replace(name=name, node=node)
            meshes.append(part if (transforms := instances[node]) is None else part.instanced(transforms))
    return SkinnedScene(file.path, nodes.names, nodes.parents, nodes.pose([]), meshes, None)


def _instances(file: GltfFile, node: dict[str, Any]) -> np.ndarray | None:
    """The transforms of EXT_mesh_gpu_instancing, which come before the node's own."""
    if not (attributes := node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes")):
        return None
    count = file.json["accessors"][next(iter(attributes.values()))]["count"]
    check_limit(file.path, "instances", count)
    file.claim(16 * count)
    given = {path: file.accessor(attributes[path.upper()]) for path in AT_REST if path.upper() in attributes}
    return transforms_of({path: np.tile(default, (count, 1)) for path, default in AT_REST.items()} | given)


def _surfaces(file: GltfFile, mesh: int) -> list[dict[str, Any]]:
    return [each for each in file.json["meshes"][mesh]["primitives"] if each.get("mode", _TRIANGLES) >= _TRIANGLES]


def _sizes(file: GltfFile, mesh: int, instances: np.ndarray | None) -> Iterator[MeshSize]:
    for at, primitive in enumerate(_surfaces(file, mesh)):
        points = primitive["attributes"]["POSITION"]
        vertices, indices = (file.json["accessors"][at]["count"] for at in (points, primitive.get("indices", points)))
        corners = indices if primitive.get("mode", _TRIANGLES) == _TRIANGLES else 3 * indices
        yield MeshSize((mesh, at), vertices, corners, 1 if instances is None else len(instances))


def _primitives(file: GltfFile, nodes: Nodes, looks: GltfLooks, mesh: int, skin: int | None) -> list[NodeMesh]:
    """A mesh's primitives, not yet attached to a node."""
    name, found = file.json["meshes"][mesh].get("name", mesh), []
    for primitive in _surfaces(file, mesh):
        source = _mesh(file, primitive).checked(f"mesh {name!r}")
        source = replace(source, look=partial(looks.of, primitive, source.points, source.corners))
        morphs = [cache(partial(_offsets, file, target)) for target in primitive.get("targets", [])]
        found.append(NodeMesh("", -1, source, _binding(file, nodes, skin, primitive["attributes"]), morphs))
    return found


def _mesh(file: GltfFile, primitive: dict[str, Any]) -> SourceMesh:
    attributes = primitive["attributes"]
    points = file.accessor(attributes["POSITION"]).astype(float)
    order = file.accessor(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(points))
    if order.dtype.kind != "i" or points.shape[1] != 3 or order.min() < 0 or order.max() >= len(points):
        raise ValueError(f"a mesh uses vertex {order.max()} of {len(points)}")
    corners, uvs, materials = _triangles(order, primitive.get("mode", _TRIANGLES)).ravel(), None, {}
    if "TEXCOORD_0" in attributes:  # glTF's V runs down
        uvs = file.accessor(attributes["TEXCOORD_0"]).reshape(len(points), 2)[corners] * [1, -1] + [0, 1]
    if (index := primitive.get("material")) is not None:
        materials[str(file.json["materials"][index].get("name", index))] = np.arange(len(corners) // 3)
    maps = {
        name: file.accessor(accessor).reshape(len(points), -1)
        for name, accessor in attributes.items()
        if name.startswith(("COLOR_", "_"))
    }
    return SourceMesh(file.path, points, np.full(len(corners) // 3, 3), corners, uvs, materials=materials, maps=maps)


def _offsets(file: GltfFile, target: dict[str, int]) -> np.ndarray:
    return file.accessor(target["POSITION"]) if "POSITION" in target else np.zeros(3)


def _binding(file: GltfFile, nodes: Nodes, index: int | None, attributes: dict[str, int]) -> NodeSkin | None:
    if index is None or "JOINTS_0" not in attributes:
        return None
    skin = file.json["skins"][index]
    sets = [name.removeprefix("JOINTS_") for name in attributes if name.startswith("JOINTS_")]
    slots = np.hstack([file.accessor(attributes[f"JOINTS_{number}"]) for number in sets])
    weights = np.hstack([file.accessor(attributes[f"WEIGHTS_{number}"]) for number in sets]).astype(float)
    weights[weights.sum(axis=1) <= 0, 0] = 1
    file.claim(16 * len(skin["joints"]))
    joints = np.array([nodes.number[joint] for joint in skin["joints"]])
    inverse_binds = np.tile(np.eye(4), (len(joints), 1, 1))
    if "inverseBindMatrices" in skin:
        inverse_binds = file.accessor(skin["inverseBindMatrices"])[: len(joints)].reshape(-1, 4, 4).mT
    weights /= weights.sum(axis=1, keepdims=True)
    return NodeSkin(joints, inverse_binds, np.where(weights > 0, slots, 0), weights)


def _triangles(order: np.ndarray, mode: int) -> np.ndarray:
    if mode == _TRIANGLES:
        return order.reshape(-1, 3)
    first = np.arange(len(order) - 2)
    if mode == _FAN:
        return order[np.column_stack([0 * first, first + 1, first + 2])]
    return order[np.column_stack([first, first + 1 + first % 2, first + 2 - first % 2])]
