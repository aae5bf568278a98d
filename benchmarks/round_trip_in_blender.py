"""Run by a Python with bpy: `write FOLDER` animates a body and exports it; `read FOLDER` opens what a sim made."""

import json
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np

FRAMES = range(1001, 1013)


def write(folder: Path) -> None:
    """A lopsided column, bent by a bone, swollen by a shape key and carried along by its rig."""
    _empty_scene()
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4)
    body = bpy.context.object
    body.name = body.data.name = "body"  # by which it is found again in the shot's stage
    for vertex in body.data.vertices:
        x, y, z = vertex.co
        vertex.co = 0.16 * x + 0.03 * z * z, 0.12 * y + 0.02 * z, 0.85 * (z + 1)
    body.shape_key_add()
    swelling = body.shape_key_add()
    for point in swelling.data:
        point.co.x *= 1.1
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    upper = rig.data.edit_bones.new("Upper")
    upper.head, upper.tail, upper.parent = (0, 0, 1), (0, 0, 1.7), rig.data.edit_bones[0]
    bpy.ops.object.mode_set(mode="OBJECT")
    groups = [body.vertex_groups.new(name=name) for name in ("Bone", "Upper")]
    for vertex in body.data.vertices:
        for group, weight in zip(groups, (1 - vertex.co.z / 1.7, vertex.co.z / 1.7), strict=True):
            group.add([vertex.index], weight, "REPLACE")
    body.parent, body.modifiers.new("Skin", "ARMATURE").object = rig, rig
    (bone := rig.pose.bones["Upper"]).rotation_mode = "XYZ"
    for frame, share in ((FRAMES[0], 0), (FRAMES[-1], 1)):
        bone.rotation_euler, rig.location, swelling.value = (0.2 * share, 0.3 * share, 0), (0.1 * share, 0, 0), share
        for owner, name in ((bone, "rotation_euler"), (rig, "location"), (swelling, "value")):
            owner.keyframe_insert(name, frame=frame)
    np.save(folder / "truth.npy", [_points(body, frame) for frame in FRAMES])
    bpy.context.scene.frame_set(FRAMES[0])
    bpy.ops.wm.alembic_export(filepath=str(folder / "body.abc"), start=FRAMES[0], end=FRAMES[-1])
    bpy.ops.wm.usd_export(filepath=str(folder / "skeleton.usdc"), export_animation=True)
    bpy.ops.wm.usd_export(
        filepath=str(folder / "points.usdc"), export_animation=True, export_armatures=False, export_shapekeys=False
    )
    bpy.ops.export_scene.gltf(
        filepath=str(folder / "body.glb"),
        export_normals=False,
        export_texcoords=False,
        export_animation_mode="SCENE",
        export_anim_scene_split_object=False,
    )
    bpy.ops.export_scene.fbx(
        filepath=str(folder / "body.fbx"),
        use_mesh_modifiers=False,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
    )


def read(folder: Path) -> None:
    for name, file in json.loads((folder / "caches.json").read_text()).items():
        path = Path(file)
        if path.is_dir():
            frames = [_points(_opened(next(path.glob(f"*.{frame}.obj"))), frame) for frame in FRAMES]
        else:
            mesh = _opened(path)
            frames = [_points(mesh, frame) for frame in FRAMES]
        if "bones" in name and not all(rig.animation_data.action for rig in bpy.data.objects if rig.type == "ARMATURE"):
            raise SystemExit(f"{path} came in without keyframes")
        np.save(folder / f"{name}.npy", frames)


def _opened(path: Path) -> Any:
    _empty_scene()
    if path.suffix == ".abc":
        bpy.ops.wm.alembic_import(filepath=str(path))
    elif path.suffix.startswith(".usd"):
        bpy.ops.wm.usd_import(filepath=str(path))
    elif path.suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    else:
        bpy.ops.wm.obj_import(filepath=str(path.with_suffix(".obj")))
    shapes = (each for each in bpy.data.objects if each.type in ("MESH", "CURVES"))
    mesh = min(shapes, key=lambda each: "body" not in each.name)
    if path.suffix in (".pc2", ".mdd"):
        cache = mesh.modifiers.new("Cache", "MESH_CACHE")
        cache.cache_format, cache.filepath = path.suffix[1:].upper(), str(path)
        if path.suffix == ".mdd":
            cache.time_mode = "TIME"  # by the times in the file
        else:
            cache.frame_start = float(np.fromfile(path, "<f4", 6)[5])  # its header's, which Blender does not read
    return mesh


def _empty_scene() -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.frame_end, bpy.context.scene.frame_start = FRAMES[-1], FRAMES[0]


def _points(mesh: Any, frame: int) -> np.ndarray:
    """In the world, with Y up."""
    bpy.context.scene.frame_set(frame)
    posed = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = posed.data.attributes["position"].data
    return np.array([posed.matrix_world @ point.vector for point in points])[:, [0, 2, 1]] * [1, 1, -1]


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]))
