"""Blender as a separate process, and a folder that keeps what it has converted."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from rigs.atomic_write import atomic_write
from rigs.errors import InputError, open_input
from rigs.locations import cache_folder

VARIABLE = "DRAPEFARM_BLENDER"
TIMEOUT = 1800  # s
_BPY_VERSION = "from importlib.metadata import version; print(version('bpy'))"


def blender_command(script: Path) -> list[str] | None:
    """The command that runs a script in Blender, or in a Python that has bpy. The script's arguments go after it."""
    if named := os.environ.get(VARIABLE):
        program = shutil.which(named)
    else:
        program = shutil.which("blender") or (sys.executable if find_spec("bpy") else None)
    if program is None:
        return None
    if Path(program).name.startswith("python"):
        return [program, "-P", str(script), "--"]
    return [program, "--background", "--factory-startup", "--python-exit-code", "1", "--python", str(script), "--"]


@cache
def blender_version() -> str | None:
    """The version of the Blender that would be used, or None if there is none."""
    if (command := blender_command(Path())) is None:
        return None
    is_python = Path(command[0]).name.startswith("python")
    try:
        output = _run([command[0], *(("-P", "-c", _BPY_VERSION) if is_python else ("--version",))]).stdout
    except (OSError, subprocess.TimeoutExpired):  # the conversion says what is wrong with it
        return None
    return found[1].decode() if (found := re.search(rb"^(?:Blender )?(\d+\.\d+\S*)", output, re.M)) else None


def converted(path: Path, script: Path, *arguments: str) -> Path:
    """The .npz that the script makes of a file. It is cached by the file's contents and Blender's version."""
    with open_input(path) as file:
        digest = hashlib.sha256(f"{blender_version()}".encode() + script.read_bytes() + file.read()).hexdigest()[:24]
    if (kept := cache_folder() / "converted" / f"{digest}.npz").exists():
        return kept
    run_blender(script, path, kept, *arguments)
    return kept


def run_blender(script: Path, path: Path, result: Path, *arguments: str) -> None:
    """Have a script make `result` of a file. That is an FBX that it reads, or else one that it writes."""
    is_writing = result.suffix == ".fbx"
    named, verb = (Path(result.name), "write") if is_writing else (path, "read")
    instead = "take fbx out of `formats`" if is_writing else "export glTF or USD"
    if (command := blender_command(script)) is None:
        where = f" at {os.environ[VARIABLE]}" if os.environ.get(VARIABLE) else ""
        remedy = f"Put `blender` on the PATH, or set {VARIABLE} to it or to a Python with bpy; or {instead}"
        how = "written" if is_writing else "read"
        raise InputError.at(named, f"it is {how} through Blender, and there is none{where}", remedy)
    try:
        result.parent.mkdir(exist_ok=True)
        with atomic_write(result) as draft:
            done = _run([*command, str(path.absolute()), str(draft.absolute()), *arguments])
            if done.returncode or not draft.exists():
                remedy = "Use the GLB" if is_writing else "Export it again, as binary FBX, glTF or USD"
                raise InputError.at(named, f"Blender could not {verb} it ({_last_error(done)})", remedy)
    except (OSError, subprocess.TimeoutExpired) as error:
        remedy = "Use the GLB" if is_writing else "Export it as glTF or USD"
        raise InputError.at(named, f"Blender could not convert it ({error})", remedy) from None


def _run(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=False)


def _last_error(done: subprocess.CompletedProcess[bytes]) -> str:
    errors = [line for line in (done.stdout + done.stderr).decode(errors="replace").splitlines() if "rror" in line]
    return errors[-1].strip()[:300] if errors else f"it ended with status {done.returncode}"
