"""Runs inside Blender: `export_in_blender.py -- IN.glb OUT.fbx FPS` turns a skinned glTF into FBX, take for take."""

import sys

import bpy


def main(glb: str, fbx: str, fps: str) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    render = bpy.context.scene.render
    render.fps = max(round(float(fps)), 1)
    render.fps_base = render.fps / float(fps)
    bpy.ops.import_scene.gltf(filepath=glb, disable_bone_shape=True, bone_heuristic="BLENDER")
    for each in bpy.data.objects:
        if animation := each.animation_data:  # each strip that is not muted becomes a take of its own name
            animation.action = None
            for track in animation.nla_tracks:
                track.mute = False
        for bone in each.pose.bones if each.pose else ():
            bone.matrix_basis.identity()
    bpy.ops.export_scene.fbx(
        filepath=fbx,
        apply_scale_options="FBX_SCALE_ALL",
        add_leaf_bones=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )


if __name__ == "__main__":
    main(*sys.argv[sys.argv.index("--") + 1 :])
