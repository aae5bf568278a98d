"""Write a skinned mesh at rest as binary glTF."""

from pathlib import Path

import numpy as np

from rigs.formats.contents.skeleton import Skin
from rigs.formats.gltf.document import GltfDocument
from solver.geometry.measures import vertex_normals


def write_skinned_mesh(path: Path, points: np.ndarray, triangles: np.ndarray, skin: Skin) -> None:
    """Write a .glb of a mesh with four influences a vertex."""
    skeleton, count, document = skin.skeleton, len(skin.skeleton.names), GltfDocument()
    for joint, name in enumerate(skeleton.names):
        children = np.flatnonzero(skeleton.parents == joint).tolist()
        translation = skeleton.offsets[joint].round(6).tolist()
        document.add("nodes", {"name": name, "translation": translation} | ({"children": children} if children else {}))
    inverse_binds = np.tile(np.eye(4), (count, 1, 1))
    inverse_binds[:, 3, :3] = -skeleton.joints
    attributes = {
        "POSITION": document.accessor(points),
        "NORMAL": document.accessor(vertex_normals(points, triangles)),
        "JOINTS_0": document.accessor(np.where(skin.weights > 0, skin.influences, 0), "<u2"),
        "WEIGHTS_0": document.accessor(skin.weights),
    }
    primitive = {"attributes": attributes, "indices": document.accessor(triangles.ravel(), "<u4")}
    document.add("meshes", {"primitives": [primitive]})
    document.add("skins", {"joints": list(range(count)), "inverseBindMatrices": document.accessor(inverse_binds)})
    node = document.add("nodes", {"name": path.stem, "mesh": 0, "skin": 0})
    document.json["scene"] = document.add("scenes", {"nodes": [0, node]})
    document.save(path)
