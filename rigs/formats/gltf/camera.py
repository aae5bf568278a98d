"""A camera of a glTF scene."""

import math
from pathlib import Path

import numpy as np

from rigs.errors import as_input_error
from rigs.formats.contents.camera import CameraTrack, CameraView, choose_camera
from rigs.formats.contents.space import Space
from rigs.formats.gltf.container import GltfFile
from rigs.formats.gltf.nodes import Nodes

ASPECT = 16 / 9  # of a camera that leaves its shape to the viewer


def read_camera(path: Path, name: str | None, fps: float) -> CameraTrack:
    """It plays the first animation that moves it."""
    with as_input_error(path, "glTF 2.0"):
        nodes = Nodes(file := GltfFile(path))
        holders = [node for node, spec in enumerate(nodes.specs) if "camera" in spec]
        names = ["/".join(nodes.names[each] for each in _lineage(nodes, node)[::-1]) for node in holders]
        node = holders[choose_camera(path, names, name)]
        lens = file.json["cameras"][nodes.specs[node]["camera"]]
        if is_orthographic := lens["type"] == "orthographic":
            window = 2.0 * np.abs([lens["orthographic"]["xmag"], lens["orthographic"]["ymag"]])
        else:
            own = lens["perspective"]
            window = 2 * math.tan(own["yfov"] / 2) * np.array([own.get("aspectRatio", ASPECT), 1])
        lineage, moves = _lineage(nodes, node), []
        for animation in file.json.get("animations", []):
            if channels := [
                it for it in animation["channels"] if nodes.number.get(it["target"].get("node")) in lineage
            ]:
                moves.append({**animation, "channels": channels})
        first, last, rate, pose_at = nodes.animation_of(moves[0] if moves else {"channels": []})

    def at(frame: float) -> CameraView:
        with as_input_error(path, "glTF 2.0"):
            return CameraView(pose_at(frame / fps * rate).worlds[node, :3], window, np.zeros(2), is_orthographic)

    return CameraTrack(at, first / rate * fps, last / rate * fps, Space())


def _lineage(nodes: Nodes, node: int) -> list[int]:
    return [node, *_lineage(nodes, int(nodes.parents[node]))] if node >= 0 else []
