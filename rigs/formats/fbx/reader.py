"""FBX, as Blender reads it, put back into the file's own units and up axis."""

import json
import re
import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rigs.errors import InputError, as_input_error, open_input
from rigs.formats.contents.instancing import MeshSize, check_sizes
from rigs.formats.contents.look import Look
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.recording import Recording, choose_take
from rigs.formats.contents.skinned_scene import NodeAnimation, NodeMesh, NodePose, NodeSkin, SkinnedScene
from rigs.formats.contents.space import Space, stated_space
from rigs.formats.contents.timing import standard_rate
from rigs.formats.fbx.blender import converted
from rigs.formats.fbx.look import PREFIX, FbxLooks
from rigs.formats.fbx.skinning import SkinningTypes
from rigs.limits import LIMITS, check_limit
from solver.geometry.measures import mean_by
from solver.geometry.rotations import blend_transforms

_SCRIPT = Path(__file__).with_name("in_blender.py")
_POSES = "poses of nodes in a take of an FBX"
_COPIES = "vertices and corners in copies of meshes"
_LIMITS_IN_BLENDER = {"frames": LIMITS["frames"], "poses": LIMITS[_POSES], "copies": LIMITS[_COPIES]}
_SETTINGS_BYTES = 4 << 20  # the global settings are within this much of the file's start


def read_mesh(path: Path) -> SourceMesh:
    return _File(path).scene.mesh


def read_animation(path: Path, take: str | None) -> Recording:
    file = _File(path)
    takes = tuple(file.metadata["takes"])
    chosen, warnings = choose_take(path, takes, take)
    return replace(file.scene.recording(file.take(chosen)), takes=takes, warnings=warnings)


class _File:
    def __init__(self, path: Path) -> None:
        with open_input(path) as file:
            check_limit(path, "bytes of glTF or FBX", path.stat().st_size)
            data = file.read()
        space, npz = _space(path, data[:_SETTINGS_BYTES]), converted(path, _SCRIPT, json.dumps(_LIMITS_IN_BLENDER))
        with as_input_error(path, "FBX", struct.error, zlib.error):
            types = SkinningTypes(path, data)
        self._arrays: dict[str, dict[str, np.ndarray]] = defaultdict(dict)  # by the two parts of their names
        try:
            with np.load(npz) as arrays:
                for key in (key for key in arrays if not key.startswith(PREFIX)):
                    owner, _, name = key.rpartition(".")
                    self._arrays[owner][name] = arrays[key]
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            npz.unlink(missing_ok=True)
            raise InputError.at(path, f"its conversion, {npz}, was damaged and is removed", "Run it again") from None
        self.metadata = metadata = json.loads(str(self._arrays[""]["about"]))
        check_sizes(path, (MeshSize(at, *size) for at, size in enumerate(metadata["sizes"])))
        self._to_file = np.eye(4)
        self._to_file[:3, :3] = space.to_file(Space("m", "z").to_world(np.eye(3))).T
        worlds = self._to_file @ self._arrays[""]["rest"]
        meshes, looks = [], FbxLooks(path, npz, metadata["materials"])
        for at, each in enumerate(metadata["meshes"]):
            own = self._arrays[f"mesh{at}"]
            meshes.append(_node_mesh(path, each, own, worlds, types, partial(looks.of, at, each, own)))
        rest = NodePose(worlds, {each["node"]: np.array(each["morphs"]) for each in metadata["meshes"]})
        self.scene = SkinnedScene(path, metadata["names"], np.array(metadata["parents"], int), rest, meshes, space)

    def take(self, number: int) -> NodeAnimation:
        first, last = list(self.metadata["takes"].values())[number]
        check_limit(self.scene.path, _POSES, (last - first + 1) * len(self.metadata["names"]))
        worlds, weights = (self._arrays[f"take{number}"][name] for name in ("worlds", "weights"))
        borders = np.cumsum([len(each["morphs"]) for each in self.metadata["meshes"]], dtype=int)

        def at(frame: float) -> NodePose:
            before, share = divmod(round(min(max(frame, first), last) - first, 4), 1)
            pair = [int(before), int(before) + (share > 0)]
            now = blend_transforms(worlds[pair[0]], worlds[pair[1]], share) if share else worlds[pair[0]]
            morphs = np.split([1 - share, share] @ weights[pair], borders)
            return NodePose(self._to_file @ now, dict(zip(self.scene.rest.morphs, morphs, strict=False)))

        return NodeAnimation(first, last, standard_rate(1 / self.metadata["fps"], 1e-6), at)


def _node_mesh(
    path: Path,
    metadata: dict[str, Any],
    arrays: Mapping[str, np.ndarray],
    worlds: np.ndarray,
    types: SkinningTypes,
    look: Callable[[], Look],
) -> NodeMesh:
    points, corners = arrays["points"].astype(float), arrays["corners"]
    maps = {name: arrays[f"colours{at}"] for at, name in enumerate(metadata["colours"])}
    maps |= {name: mean_by(corners, values, len(points)) for name, values in maps.items() if len(values) != len(points)}
    slots = enumerate(metadata["materials"])
    materials = {name: np.flatnonzero(arrays["materials"] == at) for at, name in slots if name}
    mesh = SourceMesh(
        path, points, arrays["counts"], corners, arrays.get("uvs"), materials=materials, maps=maps, look=look
    )
    binding = None
    if len(arrays.get("weights", ())):
        binding = _binding(arrays["weights"], len(points), metadata["node"], worlds)
        binding = binding._replace(dual_shares=types.shares(metadata["name"], len(points)))
    morphs = [partial(np.asarray, offsets) for offsets in arrays["morphs"]]
    return NodeMesh(metadata["name"], metadata["node"], mesh.checked(repr(metadata["name"])), binding, morphs)


def _binding(entries: np.ndarray, vertices: int, own: int, worlds: np.ndarray) -> NodeSkin:
    """The skin from rows of vertex, node and weight, sorted by vertex. A vertex with none follows the first node."""
    vertex, (nodes, slot) = entries[:, 0].astype(int), np.unique(entries[:, 1].astype(int), return_inverse=True)
    column = np.arange(len(vertex)) - np.searchsorted(vertex, vertex)
    slots, weights = np.zeros((vertices, column.max() + 1), int), np.zeros((vertices, column.max() + 1))
    slots[vertex, column], weights[vertex, column] = slot, entries[:, 2]
    weights[~weights.any(axis=1), 0] = 1
    return NodeSkin(nodes, np.linalg.pinv(worlds[nodes]) @ worlds[own], slots, weights / weights.sum(1, keepdims=True))


def _space(path: Path, start: bytes) -> Space:
    if b"FBX" not in start[:4096]:
        raise InputError.at(path, "it does not start with an FBX header", "Export it again")
    up = "z" if _setting(start, b"UpAxis") == 2 else "y"
    return stated_space((_setting(start, b"UnitScaleFactor") or 1) / 100, up) or Space("m", up)


def _setting(data: bytes, name: bytes) -> float | None:
    """A number among the global settings, of a binary file or of a text one."""
    if binary := re.search(rb"\0" + name + rb"S.{12,40}?S\0{4}(?:I(.{4})|D(.{8}))", data, re.S):
        return float(struct.unpack("<i", binary[1])[0] if binary[1] else struct.unpack("<d", binary[2])[0])
    text = re.search(rb'"' + name + rb'",[^\n]{0,80},\s*(\d{1,9}(?:\.\d+)?)\s*\n', data)
    return float(text[1]) if text else None
