"""The files that only a mesh's look depends on: material libraries and textures."""

from contextlib import suppress
from pathlib import Path

from rigs.errors import InputError
from rigs.formats.contents.material import Image, find_image
from rigs.formats.files.dependencies import gltf_uris, material_libraries
from rigs.formats.obj.materials import read_materials


def look_files(path: Path) -> list[Path]:
    """Those that exist. An FBX has none here, since only Blender can list them."""
    suffix, files, images = path.suffix.lower(), [], list[Image | None]()
    if suffix in (".gltf", ".glb", ".vrm"):
        images = [find_image(path, uri) for uri in gltf_uris(path, "images")]
    elif suffix in (".usd", ".usda", ".usdc"):
        files = _usd_assets(path)
    elif suffix == ".obj" and path.is_file() and (files := material_libraries(path)):
        with suppress(InputError):  # the sim warns of it
            images = [each.image for material in read_materials(files).values() for each in material.textures.values()]
    return [*files, *(file for image in images if image for _, file in image.tiles if isinstance(file, Path))]


def _usd_assets(path: Path) -> list[Path]:
    from pxr import Tf, UsdUtils

    with suppress(Tf.ErrorException):
        _listener = UsdUtils.CoalescingDiagnosticDelegate()  # or USD prints its warnings
        return [*filter(Path.is_file, map(Path, UsdUtils.ComputeAllDependencies(str(path))[1]))]
    return []
