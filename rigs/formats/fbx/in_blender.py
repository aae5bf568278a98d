"""Run by Blender, not imported: FBX in, arrays out, in metres with Z up. `reader.py` reads them."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper

Node = tuple[Any, Any]  # an object, and one of its bones or None
_INPUTS = {  # Blender's names for those of UsdPreviewSurface
    **{"diffuseColor": "base_color", "emissiveColor": "emission_color", "opacity": "alpha", "normal": "normalmap"},
    **{"metallic": "metallic", "roughness": "roughness"},
}


def main(source: str, target: str, limits: str) -> None:
    """Anything over one of the `limits`, a JSON object, is counted but not exported, so the reader can refuse it."""
    limit = json.loads(limits)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    is_modern = "fbx_import" in dir(bpy.ops.wm)
    (bpy.ops.wm.fbx_import if is_modern else bpy.ops.import_scene.fbx)(filepath=source, anim_offset=0)
    scene = bpy.context.scene
    nodes = [each for top in scene.objects if top.parent is None for each in _tree(top, None)]
    number = {node: at for at, (node, _) in enumerate(nodes)}
    meshes = [each for each in scene.objects if each.type == "MESH" and len(each.data.polygons)]
    takes = _takes(is_modern)
    metadata: dict[str, Any] = {
        "names": [(bone or owner).name for (owner, bone), _ in nodes],
        "parents": [number[parent] if parent else -1 for _, parent in nodes],
        "fps": scene.render.fps / scene.render.fps_base,
        "takes": {},
    }
    uses = Counter(each.data for each in meshes)
    metadata["sizes"] = [[len(mesh.vertices), len(mesh.loops), count] for mesh, count in uses.items()]
    if sum((vertices + corners) * (count - 1) for vertices, corners, count in metadata["sizes"]) > limit["copies"]:
        meshes = []
    arrays: dict[str, Any] = {}
    armatures = [each for each in scene.objects if each.type == "ARMATURE"]
    _play([])
    for armature in armatures:
        armature.data.pose_position = "REST"
    bpy.context.view_layer.update()
    arrays["rest"] = _worlds(list(number))
    metadata["meshes"] = [_mesh(mesh, number, arrays, f"mesh{at}") for at, mesh in enumerate(meshes)]
    metadata["materials"] = {each.name: _material(each, source, arrays) for each in bpy.data.materials}
    for armature in armatures:
        armature.data.pose_position = "POSE"
    for modifier in (modifier for mesh in meshes for modifier in mesh.modifiers):
        modifier.show_viewport = False
    for at, (name, users) in enumerate(takes.items()):
        first, last = (round(end(action.frame_range[k] for _, action, _ in users)) for k, end in enumerate((min, max)))
        metadata["takes"][name] = [first, last]
        _play(users)
        frames = range(first, last + 1)
        is_allowed = len(frames) <= limit["frames"] and len(frames) * len(nodes) <= limit["poses"]
        samples = _sample(frames if is_allowed else range(0), list(number), meshes)
        arrays[f"take{at}.worlds"], arrays[f"take{at}.weights"] = samples
    np.savez_compressed(target, about=json.dumps(metadata), **arrays)


def _sample(frames: range, nodes: list[Node], meshes: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The nodes' world transforms and the shape keys' weights on each frame."""
    worlds, weights = [], []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        worlds.append(_worlds(nodes))
        weights.append([key.value for mesh in meshes for key in _shape_keys(mesh)])
    return np.array(worlds), np.array(weights)


def _tree(owner: Any, parent: Node | None) -> Iterator[tuple[Node, Node | None]]:
    """Each node with its parent, parents first."""
    yield (owner, None), parent
    for bone in sorted(owner.pose.bones, key=lambda bone: len(bone.parent_recursive)) if owner.pose else ():
        yield (owner, bone), (owner, bone.parent)
    for child in owner.children:
        yield from _tree(child, (owner, owner.pose.bones.get(child.parent_bone) if owner.pose else None))


def _worlds(nodes: list[Node]) -> np.ndarray:
    matrices = [owner.matrix_world @ bone.matrix if bone else owner.matrix_world for owner, bone in nodes]
    return np.array(matrices, np.float32).reshape(-1, 4, 4)


def _animatable() -> list[Any]:
    return [*bpy.data.objects, *bpy.data.shape_keys]


def _takes(is_modern: bool) -> dict[str, list[tuple[Any, Any, Any]]]:
    """Each take's objects, with their actions and slots. The older importer makes an action for each object."""
    takes: dict[str, list[tuple[Any, Any, Any]]] = {}
    for action in bpy.data.actions:
        for user in _animatable():
            if is_modern:
                slots = [slot for slot in action.slots if slot.name_display == user.name]
                found = [(action.name, slot) for slot in slots if slot.target_id_type == user.id_type]
            else:
                found = [(action.name.split("|", 1)[1], None)] if action.name.startswith(f"{user.name}|") else []
            for name, slot in found:
                takes.setdefault(name, []).append((user, action, slot))
    return dict(sorted(takes.items(), key=lambda take: take[1][0][1].frame_range.length < 2))  # poses go last


def _play(users: list[tuple[Any, Any, Any]]) -> None:
    for user in _animatable():
        user.animation_data_clear()
    for user, action, slot in users:
        user.animation_data_create().action = action
        if slot:
            user.animation_data.action_slot = slot


def _shape_keys(owner: Any) -> list[Any]:
    return list(owner.data.shape_keys.key_blocks)[1:] if owner.data.shape_keys else []


def _column(items: Any, name: str, width: int = 1, dtype: Any = np.float32) -> np.ndarray:
    values = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def _mesh(owner: Any, number: dict[Node, int], arrays: dict[str, Any], key: str) -> dict[str, Any]:
    mesh = owner.data
    arrays[f"{key}.points"] = points = _column(mesh.vertices, "co", 3)
    arrays[f"{key}.counts"] = _column(mesh.polygons, "loop_total", dtype=np.int32)
    arrays[f"{key}.materials"] = _column(mesh.polygons, "material_index", dtype=np.int32)
    arrays[f"{key}.corners"] = _column(mesh.loops, "vertex_index", dtype=np.int32)
    arrays[f"{key}.morphs"] = np.array([_column(shape.data, "co", 3) - points for shape in _shape_keys(owner)])
    if mesh.uv_layers:
        arrays[f"{key}.uvs"] = _column(mesh.uv_layers[0].data, "uv", 2)
    for at, colours in enumerate(mesh.color_attributes):
        arrays[f"{key}.colours{at}"] = _column(colours.data, "color_srgb", 4)
        arrays[f"look.{key}.colours{at}"] = _column(colours.data, "color", 4)
    for at, layer in enumerate(mesh.uv_layers):
        arrays[f"look.{key}.uvs{at}"] = _column(layer.data, "uv", 2)
    arrays[f"look.{key}.normals"] = _column(mesh.corner_normals, "vector", 3)
    if armature := next((each.object for each in owner.modifiers if each.type == "ARMATURE" and each.object), None):
        bones = [armature.pose.bones.get(group.name) for group in owner.vertex_groups]
        entries = ((vertex.index, bones[each.group], each.weight) for vertex in mesh.vertices for each in vertex.groups)
        rows = [(vertex, number[armature, bone], weight) for vertex, bone, weight in entries if bone and weight > 0]
        arrays[f"{key}.weights"] = np.array(rows).reshape(-1, 3)
    return {
        "name": owner.name,
        "node": number[owner, None],
        "materials": [material.name if material else "" for material in mesh.materials],
        "colours": [colours.name for colours in mesh.color_attributes],
        "uv_sets": [layer.name for layer in mesh.uv_layers],
        "morphs": [shape.value for shape in _shape_keys(owner)],
    }


def _material(material: Any, source: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """Its values and textures, by UsdPreviewSurface's names. Files are named from the FBX's folder, which may move."""
    shader, textures = PrincipledBSDFWrapper(material), {}
    values = {name: float(getattr(shader, _INPUTS[name])) for name in ("metallic", "roughness", "opacity")}
    colours = {
        "diffuseColor": list(shader.base_color)[:3],
        "emissiveColor": [shader.emission_strength * each for each in list(shader.emission_color)[:3]],
    }
    for name, own in _INPUTS.items():
        if (texture := getattr(shader, f"{own}_texture")) and (image := texture.image):
            number, file = bpy.data.images.find(image.name), bpy.path.abspath(image.filepath) or image.name
            textures[name] = {"image": number, "file": os.path.relpath(file, Path(source).parent)}
            textures[name] |= {"scale": list(texture.scale)[:2], "translation": list(texture.translation)[:2]}
            if image.packed_file:
                arrays[f"look.image{number}"] = np.frombuffer(image.packed_file.data, np.uint8)
    return {"values": values | colours, "textures": textures}


if __name__ == "__main__":
    main(*sys.argv[sys.argv.index("--") + 1 :])
