"""Runs inside Blender: plays a take of each file in a folder, then moves two bones of the GLB and exports that."""

import sys
from pathlib import Path

import bpy
import numpy as np

FRAMES = 12
folder = Path(sys.argv[-1])


def opened(name):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    readers = {".glb": bpy.ops.import_scene.gltf, ".usdc": bpy.ops.wm.usd_import}
    options = {"anim_offset": 0} if name.endswith(".fbx") else {}
    readers.get(Path(name).suffix, bpy.ops.import_scene.fbx)(filepath=str(folder / name), **options)
    (rig,) = (each for each in bpy.data.objects if each.type == "ARMATURE")
    if not name.endswith(".usdc"):
        rig.animation_data.action = action = next(each for each in bpy.data.actions if each.name.endswith("sway"))
        rig.animation_data.action_slot = action.slots[0]
    return rig


def save(name):
    """The skirt's points at rest and on each frame, with Y up."""
    skirt, frames = next(each for each in bpy.data.objects if each.name == "skirt" and each.type == "MESH"), []
    frames.append([skirt.matrix_world @ each.co for each in skirt.data.vertices])
    for frame in range(FRAMES):
        bpy.context.scene.frame_set(frame)
        posed = skirt.evaluated_get(bpy.context.evaluated_depsgraph_get())
        frames.append([posed.matrix_world @ each.co for each in posed.data.vertices])
    np.save(folder / f"{name}.npy", np.array(frames)[..., [0, 2, 1]] * [1, 1, -1])


for name in ("form.usdc", "form.fbx", "form.glb"):
    rig = opened(name)
    save(name)
for frame in range(FRAMES):
    bpy.context.scene.frame_set(frame)
    for name in ("skirt_04", "bob_0_0"):
        bone = rig.pose.bones[name]
        bone.rotation_quaternion.x += 0.3 * frame / FRAMES
        bone.keyframe_insert("rotation_quaternion", frame=frame)
save("edited")
bpy.ops.export_scene.gltf(filepath=str(folder / "edited.glb"))
bpy.ops.export_scene.fbx(filepath=str(folder / "edited.fbx"), bake_anim_simplify_factor=0)
bpy.context.scene.frame_start, bpy.context.scene.frame_end = 0, FRAMES - 1
bpy.ops.wm.usd_export(filepath=str(folder / "edited.usdc"), export_animation=True)
