"""File formats. Each is a module or a package here, and a line in a table below; it is imported when first used.

A reader's module has any of `read_mesh(path) -> SourceMesh`, `read_animation(path, take) -> Recording`,
`read_curves(path) -> SourceMesh | None` and `read_camera(path, name, fps) -> CameraTrack`.
"""

from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from rigs.errors import InputError
from rigs.formats.files import sequence

MESH, ANIMATION, CURVES, CAMERA = "read_mesh", "read_animation", "read_curves", "read_camera"
READERS = {
    ".obj": ("obj.reader", MESH, CURVES),
    ".glb": ("gltf.reader", MESH, ANIMATION, CAMERA),
    ".vrm": ("gltf.reader", MESH, ANIMATION),
    ".gltf": ("gltf.reader", MESH, ANIMATION, CAMERA),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), ("usd.reader", MESH, ANIMATION, CURVES, CAMERA)),
    ".abc": ("alembic.reader", MESH, ANIMATION, CURVES, CAMERA),
    ".fbx": ("fbx.reader", MESH, ANIMATION),
    ".bvh": ("bvh.reader", ANIMATION),
    ".amc": ("amc", ANIMATION),
    ".pc2": ("pc2", ANIMATION),
    ".mdd": ("mdd", ANIMATION),
    ".hair": ("cem_hair", CURVES),
    ".tfx": ("tressfx", CURVES),
}
WRITERS = {
    "usd": (".usdc", "usd.writer"),
    "abc": (".abc", "alembic.writer"),
    "pc2": (".pc2", "pc2"),
    "mdd": (".mdd", "mdd"),
    "obj": ("_obj", "obj.sequence"),  # a folder
}
CACHE_FORMATS = {name: suffix for name, (suffix, _) in WRITERS.items()}
_HINTS = {
    ".asf": "It is only a skeleton: name the .amc beside it",
    ".obj": "Name a sequence of them, as in body.####.obj, or its folder",
}


def reader_for(path: Path, function: str, what: str) -> Any:
    suffix = path.suffix.lower()
    if sequence.is_sequence(path):
        return getattr(import_module("rigs.formats.obj.sequence"), function)
    if function in READERS.get(suffix, ()):
        return getattr(import_module(f"rigs.formats.{READERS[suffix][0]}"), function)
    if (entry := studio_readers().get(suffix)) and (reader := getattr(_loaded(entry, path), function, None)):
        return reader
    found = f"a {path.suffix} file" if path.suffix else "a name without a suffix"
    remedy = _HINTS.get(suffix) or f"Export it as {', '.join(each for each in READERS if function in READERS[each])}"
    raise InputError.at(path, f"{what} cannot be read from {found}", remedy)


def can_read(path: Path, function: str) -> bool:
    try:
        return bool(reader_for(path, function, ""))
    except InputError:
        return False


@cache
def studio_readers() -> dict[str, EntryPoint]:
    """The readers that other packages add through entry points, by suffix."""
    return {f".{entry.name.lower().lstrip('.')}": entry for entry in entry_points(group="drapefarm.readers")}


def _loaded(entry: EntryPoint, path: Path) -> Any:
    try:
        return entry.load()
    except Exception as error:  # it is another package's code
        problem = f"its reader {entry.value} cannot be loaded ({type(error).__name__}: {error})"
        raise InputError.at(path, problem, "Fix or uninstall that package") from None


def may_be_numbered(path: Path) -> bool:
    """Whether a file of animation may number its frames. If not, shots with any frame numbers can share its stages."""
    if (kind := path.suffix.lower()[1:]) not in ("amc", "pc2"):
        return kind != "bvh"
    try:
        return bool(import_module(f"rigs.formats.{kind}").is_numbered(path))
    except InputError:  # its own sims will say what is wrong with it
        return False
