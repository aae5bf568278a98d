"""The other files that a file's contents depend on. A damaged file has none here; its reader reports it."""

import json
import os
import re
import struct
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from rigs.errors import InputError
from rigs.formats.files import sequence
from rigs.limits import LIMITS

_HEADER_BYTES = 1 << 16


def member_files(path: Path) -> list[Path]:
    """The files that a name stands for: a sequence's frames, or an AMC and its ASF. The list itself can change."""
    if sequence.is_sequence(path):
        return list(sequence.frames_of(path).values())
    if path.suffix.lower() == ".amc" and path.is_file():
        with suppress(InputError):
            return [path, skeleton_of(path)]
    return [path]


def referenced_files(path: Path) -> list[Path]:
    """The files that a glTF or USD file refers to, whether they exist or not."""
    suffix = path.suffix.lower()
    if suffix in (".gltf", ".glb"):
        return [path.parent / uri for uri in gltf_uris(path, "buffers")]
    return _layers(path) if suffix.startswith(".usd") else []


def material_libraries(path: Path) -> list[Path]:
    """The MTL files that an OBJ names near its start, unless missing or empty. A line may have one name or several."""
    with path.open("rb") as file:
        lines = re.findall(rb"^mtllib[ \t]+([^\r\n\0]+)", file.read(_HEADER_BYTES), re.M)
    names = [os.fsdecode(name).strip('" ').replace("\\", "/") for line in lines for name in (line, *line.split())]
    files = (path.parent / each for name in names for each in (name, name.rpartition("/")[2]))
    return [file for file in dict.fromkeys(filter(os.path.isfile, files)) if file.stat().st_size]


def skeleton_of(amc: Path) -> Path:
    """The ASF whose name starts the AMC's, as 02.asf starts 02_01.amc, or the only one; beside it or a folder up."""
    for folder in (amc.parent, amc.absolute().parent.parent):
        found = sorted(folder.glob("*.[aA][sS][fF]"), key=lambda file: -len(file.stem))
        named = [file for file in found if amc.stem.lower().startswith(file.stem.lower())]
        if named or len(found) == 1:
            return (named or found)[0]
    raise InputError.at(amc, "its skeleton is not beside it", f"Copy the ASF file there, as {amc.stem}.asf")


def gltf_uris(path: Path, kind: str) -> list[str]:
    """The paths of those of a glTF's `buffers` or `images` that are files of their own."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error):
        with path.open("rb") as file:
            start = file.read(20)
            length = struct.unpack_from("<I", start, 12)[0] if start.startswith(b"glTF") else None
            text = file.read(min(length or LIMITS["bytes of text"], path.stat().st_size))
        listed = json.loads(text.rstrip(b"\0") if length else start + text)[kind]
        uris = [each.get("uri", "data:") for each in listed]
        return [unquote(uri).replace("\\", "/") for uri in uris if not uri.startswith("data:")]
    return []


def _layers(path: Path) -> list[Path]:
    """Sublayers, references, payloads and value clips."""
    from pxr import Tf, UsdUtils

    with suppress(Tf.ErrorException):
        _listener = UsdUtils.CoalescingDiagnosticDelegate()  # or USD prints its warnings
        layers, _, unresolved = UsdUtils.ComputeAllDependencies(str(path))
        files = {Path(layer.realPath.partition("[")[0]) for layer in layers if layer.realPath}
        missing = [Path(name) for name in unresolved if Path(name).suffix.lower().startswith(".usd")]
        return [*sorted(file for file in files if os.path.realpath(file) != os.path.realpath(path)), *missing]
    return []
