"""Write FBX, by having Blender convert a glTF."""

from pathlib import Path

from rigs.formats.fbx.blender import run_blender


def write_fbx(path: Path, glb: Path, fps: float) -> None:
    run_blender(Path(__file__).with_name("export_in_blender.py"), glb, path, str(fps))
