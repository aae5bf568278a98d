"""Run by Blender's Python on a folder with a moving body and guides: its hair dynamics, on one thread.

Only the stepping is timed, and the settings are Blender's own: five steps a frame. The CPU milliseconds a frame go to
blender.txt, and the last frame's points to blender.npy.
"""

import os
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from in_blender import animated  # type: ignore[import-not-found]


def main(folder: Path, frames: int) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # idle threads would spin, and count as its time
    guides = np.load(folder / "guides.npy")
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.gravity = 0, -9.81, 0

    body = animated(folder / "body.obj")  # hair does not collide with what it grows on, so there are two
    body.modifiers.new("collision", "COLLISION")
    body.collision.thickness_outer = 0.002
    scalp = animated(folder / "body.obj")

    curves = bpy.data.objects.new("guides", bpy.data.hair_curves.new("guides"))
    curves.data.add_curves([guides.shape[1]] * len(guides))
    curves.data.points.foreach_set("position", guides.ravel())
    curves.data.surface = scalp
    bpy.context.collection.objects.link(curves)
    bpy.context.view_layer.objects.active = curves
    bpy.ops.curves.convert_to_particle_system()
    bpy.data.objects.remove(curves)
    hair = scalp.particle_systems[0]
    hair.use_hair_dynamics, hair.point_cache.frame_end = True, frames
    hair.cloth.collision_settings.distance_min = 0.002

    bpy.context.scene.frame_set(1)
    started = time.process_time()
    for frame in range(2, frames + 1):
        bpy.context.scene.frame_set(frame)
    (folder / "blender.txt").write_text(str(1000 * (time.process_time() - started) / (frames - 1)))
    posed = scalp.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0]
    np.save(folder / "blender.npy", [[key.co for key in strand.hair_keys] for strand in posed.particles])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
