"""glTF 2.0 meshes and skins, in the pose that the file's nodes hold: what a viewer shows on opening it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from rigs.errors import InputError
from rigs.formats.gltf_file import GltfFile, write_glb
from rigs.geometry.measures import vertex_normals
from rigs.mesh import SourceMesh
from rigs.motion.skeleton import Skeleton, Skin

_TRIANGLES, _STRIP, _FAN = 4, 5, 6


class _Node(NamedTuple):
    parent: int
    world: np.ndarray  # (4, 4)


class _Part(NamedTuple):
    points: np.ndarray
    triangles: np.ndarray
    uvs: np.ndarray | None  # per vertex
    nodes: np.ndarray  # (n, k) nodes that move each vertex
    weights: np.ndarray


def read_mesh(path: Path) -> SourceMesh:
    """Every primitive of the scene as one mesh, in order of node. Beside a skin, loose props are left out."""
    try:
        return _read_scene(GltfFile(path))
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        problem = f"it does not follow glTF 2.0 ({type(error).__name__}: {error})"
        raise InputError.at(path, problem, "Check it with a glTF validator, or export it again") from None


def write_skinned_mesh(path: Path, points: np.ndarray, triangles: np.ndarray, skin: Skin) -> None:
    """Write a .glb of a mesh with four influences a vertex."""
    skeleton, count = skin.skeleton, len(skin.skeleton.names)
    nodes: list[dict[str, Any]] = []
    for joint, name in enumerate(skeleton.names):
        children = np.flatnonzero(skeleton.parents == joint).tolist()
        translation = skeleton.offsets[joint].round(6).tolist()
        nodes.append({"name": name, "translation": translation} | ({"children": children} if children else {}))
    inverse_binds = np.tile(np.eye(4), (count, 1, 1))
    inverse_binds[:, 3, :3] = -skeleton.joints
    attributes = {"POSITION": 0, "NORMAL": 1, "JOINTS_0": 2, "WEIGHTS_0": 3}
    document = {
        "scene": 0,
        "scenes": [{"nodes": [0, count]}],
        "nodes": [*nodes, {"name": path.stem, "mesh": 0, "skin": 0}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": 4}]}],
        "skins": [{"joints": list(range(count)), "inverseBindMatrices": 5}],
    }
    arrays = [
        points.astype("<f4"),
        vertex_normals(points, triangles).astype("<f4"),
        np.where(skin.weights > 0, skin.influences, 0).astype("<u2"),
        skin.weights.astype("<f4"),
        triangles.reshape(-1, 1).astype("<u4"),
        inverse_binds.reshape(-1, 16).astype("<f4"),
    ]
    write_glb(path, document, arrays)


def _read_scene(file: GltfFile) -> SourceMesh:
    specs, nodes = file.json.get("nodes", []), _place_nodes(file)
    shown = sorted(index for index in nodes if "mesh" in specs[index])
    skins = {specs[index]["skin"] for index in shown if "skin" in specs[index]}
    joints = {joint for skin in skins for joint in file.json["skins"][skin]["joints"]}
    parts, warnings = [], []
    for index in shown:
        if joints and "skin" not in specs[index] and joints.isdisjoint(_lineage(nodes, index)):
            warnings.append(f"{file.path}: left out {specs[index].get('name', index)!r}, which no joint moves")
            continue
        mesh = file.json["meshes"][specs[index]["mesh"]]
        surfaces = [each for each in mesh["primitives"] if each.get("mode", _TRIANGLES) >= _TRIANGLES]
        parts += [_read_primitive(file, nodes, index, primitive) for primitive in surfaces]
    if not any(len(part.triangles) for part in parts):
        raise InputError.at(file.path, "its scene holds no triangles", "Export it with its mesh")

    starts = np.cumsum([0] + [len(part.points) for part in parts])
    corners = np.concatenate([part.triangles.ravel() + start for part, start in zip(parts, starts, strict=False)])
    mapped = [part.uvs for part in parts if part.uvs is not None]
    return SourceMesh(
        file.path,
        np.vstack([part.points for part in parts]),
        np.full(len(corners) // 3, 3),
        corners,
        uvs=np.vstack(mapped)[corners] * [1, -1] + [0, 1] if len(mapped) == len(parts) else None,  # glTF's V runs down
        skin=_gather_skin(file, nodes, joints, parts) if joints else None,
        warnings=tuple(warnings),
    )


def _place_nodes(file: GltfFile) -> dict[int, _Node]:
    """The scene's nodes, parents before children."""
    specs = file.json.get("nodes", [])
    parents = {child: index for index, spec in enumerate(specs) for child in spec.get("children", [])}
    roots = [index for index in range(len(specs)) if index not in parents]
    if scenes := file.json.get("scenes"):
        roots = scenes[file.json.get("scene", 0)].get("nodes", [])
    nodes: dict[int, _Node] = {}
    waiting = [(root, -1) for root in roots if root not in parents]
    while waiting:
        index, parent = waiting.pop()
        if index in nodes:
            raise ValueError(f"node {index} has two parents")
        spec, local = specs[index], np.eye(4)
        if "matrix" in spec:
            local = np.array(spec["matrix"], float).reshape(4, 4).T
        else:
            local[:3, :3] = Rotation.from_quat(spec.get("rotation", [0, 0, 0, 1])).as_matrix() * spec.get("scale", 1)
            local[:3, 3] = spec.get("translation", 0)
        if not np.isfinite(local).all():
            raise ValueError(f"the transform of node {index} is not finite")
        nodes[index] = _Node(parent, local if parent < 0 else nodes[parent].world @ local)
        waiting += [(child, index) for child in reversed(spec.get("children", []))]
    return nodes


def _lineage(nodes: dict[int, _Node], index: int) -> list[int]:
    line = [index]
    while nodes[line[-1]].parent >= 0:
        line.append(nodes[line[-1]].parent)
    return line


def _read_primitive(file: GltfFile, nodes: dict[int, _Node], index: int, primitive: dict[str, Any]) -> _Part:
    spec, attributes = file.json["nodes"][index], primitive["attributes"]
    points = file.accessor(attributes["POSITION"]).astype(float)
    morphs = spec.get("weights") or file.json["meshes"][spec["mesh"]].get("weights", [])
    for target, weight in zip(primitive.get("targets", []), morphs, strict=False):
        if weight and "POSITION" in target:
            points += weight * file.accessor(target["POSITION"])

    if "skin" in spec and "JOINTS_0" in attributes:
        skin = file.json["skins"][spec["skin"]]
        sets = [name.removeprefix("JOINTS_") for name in attributes if name.startswith("JOINTS_")]
        slots = np.hstack([file.accessor(attributes[f"JOINTS_{number}"]) for number in sets])
        weights = np.hstack([file.accessor(attributes[f"WEIGHTS_{number}"]) for number in sets]).astype(float)
        weights[weights.sum(axis=1) <= 0, 0] = 1
        weights /= weights.sum(axis=1, keepdims=True)
        slots = np.where(weights > 0, slots, 0)
        matrices = np.array([nodes[joint].world for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            matrices = matrices @ file.accessor(skin["inverseBindMatrices"])[: len(matrices)].reshape(-1, 4, 4).mT
        movers, blended = np.array(skin["joints"])[slots], np.einsum("nk,nkij->nij", weights, matrices[slots, :3])
    else:
        movers, weights = np.full((len(points), 1), index), np.ones((len(points), 1))
        blended = nodes[index].world[None, :3]
    points = (blended[:, :, :3] @ points[:, :, None])[:, :, 0] + blended[:, :, 3]

    order = file.accessor(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(points))
    if order.dtype.kind != "i" or order.min() < 0 or order.max() >= len(points):
        raise ValueError(f"mesh {spec['mesh']} uses vertex {order.max()} of {len(points)}")
    uvs = file.accessor(attributes["TEXCOORD_0"]).reshape(len(points), 2) if "TEXCOORD_0" in attributes else None
    return _Part(points, _triangles(order, primitive.get("mode", _TRIANGLES)), uvs, movers, weights)


def _triangles(order: np.ndarray, mode: int) -> np.ndarray:
    if mode == _TRIANGLES:
        return order.reshape(-1, 3)
    first = np.arange(len(order) - 2)
    if mode == _FAN:
        return order[np.column_stack([0 * first, first + 1, first + 2])]
    return order[np.column_stack([first, first + 1 + first % 2, first + 2 - first % 2])]


def _gather_skin(file: GltfFile, nodes: dict[int, _Node], joints: set[int], parts: list[_Part]) -> Skin:
    """One skeleton for all skins: their joints, the nodes above them, and the nodes of rigid parts."""
    movers = joints.union(*(np.unique(part.nodes).tolist() for part in parts))
    needed = {ancestor for node in movers for ancestor in _lineage(nodes, node)}
    order = [node for node in nodes if node in needed]
    slot = np.full(max(order) + 2, -1)
    slot[order] = np.arange(len(order))
    skeleton = Skeleton(
        tuple(str(file.json["nodes"][node].get("name", f"node {node}")) for node in order),
        slot[[nodes[node].parent for node in order]],
        np.array([nodes[node].world[:3, 3] for node in order]),
    )
    width = max(part.nodes.shape[1] for part in parts)
    pads = [((0, 0), (0, width - part.nodes.shape[1])) for part in parts]
    influences = np.vstack([np.pad(slot[part.nodes], pad) for part, pad in zip(parts, pads, strict=True)])
    weights = np.vstack([np.pad(part.weights, pad) for part, pad in zip(parts, pads, strict=True)])
    return Skin(skeleton, influences, weights)
