"""The built-in mannequins, their wardrobe and their clips, generated as ordinary files."""

from pathlib import Path

from rigs.demo import motions, wardrobe
from rigs.demo.mannequin import BUILDS, Mannequin
from rigs.formats import bvh, gltf, obj

_CENTIMETRES = 100


def write_demo_assets(folder: str | Path) -> None:
    """Write bodies/BUILD.glb, garments/BUILD_GARMENT.obj and mocap/CLIP.bvh, the same bytes every time."""
    bodies, garments, mocap = (Path(folder) / name for name in ("bodies", "garments", "mocap"))
    for each in (bodies, garments, mocap):
        each.mkdir(parents=True, exist_ok=True)
    for name, build in BUILDS.items():
        mannequin = Mannequin(build)
        gltf.write_skinned_mesh(bodies / f"{name}.glb", *mannequin.skinned_mesh())
        for garment, make in wardrobe.GARMENTS.items():
            obj.write_mesh(garments / f"{name}_{garment}.obj", *make(mannequin))
    for name, choreograph in motions.CLIPS.items():
        hips, rotations = motions.perform(choreograph())
        skeleton = motions.actor(_CENTIMETRES)
        bvh.write_clip(mocap / f"{name}.bvh", skeleton, hips * _CENTIMETRES, rotations, motions.FPS)
