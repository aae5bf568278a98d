"""Run by Blender's Python on a baked scene's folder: writes the CPU milliseconds a frame of its cloth to blender.txt.

Only the stepping is timed. The garment has Blender's Cotton preset, or a softer one for jersey, 15 steps a frame, and
collides with the body and itself.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import bpy

STRETCH_AND_BENDING = {"cotton": (15, 0.5), "jersey": (5, 0.05)}


def animated(mesh: Path) -> Any:
    bpy.ops.wm.obj_import(filepath=str(mesh), forward_axis="Y", up_axis="Z")  # the file's own axes
    cache = bpy.context.object.modifiers.new("cache", "MESH_CACHE")
    cache.cache_format, cache.frame_start, cache.filepath = "PC2", 1, str(mesh.with_suffix(".pc2"))
    return bpy.context.object


def change(target: Any, **values: Any) -> None:
    for name, value in values.items():
        setattr(target, name, value)


def main(folder: Path) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # idle threads would spin, and count as its time
    scene = json.loads((folder / "scene.json").read_text())
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.gravity = 0, -9.81 * 1000 / 24**2, 0  # to its cloth, a frame lasts 1 / sqrt(1000) s

    body = animated(folder / "body.obj")
    body.modifiers.new("collision", "COLLISION")
    change(body.collision, thickness_outer=0.002, use_culling=True, use_normal=True)

    garment = animated(folder / "garment.obj")
    garment.vertex_groups.new(name="pinned").add(scene["pins"], 1, "REPLACE")
    cloth = garment.modifiers.new("cloth", "CLOTH")
    stretch, bending = STRETCH_AND_BENDING[scene["fabric"]]
    stiffnesses = {f"{kind}_stiffness": stretch for kind in ("tension", "compression", "shear")}
    change(cloth.settings, quality=15, vertex_group_mass="pinned", bending_stiffness=bending, **stiffnesses)
    change(cloth.collision_settings, collision_quality=3, distance_min=0.002)
    change(cloth.collision_settings, use_self_collision=True, self_distance_min=0.002, self_friction=0)
    cloth.point_cache.frame_end = scene["frames"]

    bpy.context.scene.frame_set(1)
    started = time.process_time()
    for frame in range(2, scene["frames"] + 1):
        bpy.context.scene.frame_set(frame)
    (folder / "blender.txt").write_text(str(1000 * (time.process_time() - started) / (scene["frames"] - 1)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
