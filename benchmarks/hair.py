"""Long hair on a moving body: as rods, in the fast mode, with ten times the guides, and in Blender's hair dynamics."""

import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rigs
from benchmarks import hair_on_clothes
from benchmarks.scenes import animated_body, cleaned_body
from benchmarks.tables import table
from rigs.formats.contents.mesh import curves_of
from rigs.formats.obj.writer import write_mesh
from rigs.groom.groom import Groom
from rigs.groom.growing import grown
from rigs.groom.loading import groom_of
from rigs.groom.settings import Growth
from solver import Hair, HairSettings, Surface

CLIPS = ("run", "spin", "jump")
GUIDES, POINTS, LENGTH = 1000, 20, 0.42
TRIES = 3
RODS, FAST = HairSettings(mode="rods"), HairSettings(mode="fast")


class Timing(NamedTuple):
    milliseconds: float  # of CPU time, a frame
    points: np.ndarray  # on the last frame


def report(frames: int, python: str | None) -> str:
    on_clothes = hair_on_clothes.report(_groom(animated_body("slim", CLIPS[0], 1)[0], GUIDES), CLIPS, frames)
    if python is None:
        return f"{on_clothes}\n\nBlender was left out: `--blender PYTHON` names an interpreter that can import bpy."
    return f"{on_clothes}\n\n{_against_blender(frames, python)}"


def _against_blender(frames: int, python: str) -> str:
    speeds: list[list[str | float]] = []
    sunk: list[list[str | float]] = []
    for clip in CLIPS:
        body, poses = cleaned_body("slim", clip, frames)
        guides = _groom(body, GUIDES).guides
        kinds = (guides, RODS), (guides, FAST), (_groom(body, 10 * GUIDES).guides, RODS)
        tries = [[_ours(body, poses, *kind) for kind in kinds] for _ in range(TRIES)]
        rods, fast, many = (min(runs, key=_time) for runs in zip(*tries, strict=True))
        theirs = _theirs(python, body, poses, guides)
        ratios = (_time(a) / _time(b) for a, b in ((theirs, rods), (rods, fast), (many, rods)))
        speeds.append([clip, *map(_time, (theirs, rods, fast)), *ratios])
        surface = Surface(body.points, body.triangles)
        inside = (surface.contains(poses[-1], run.points[:, 1:].reshape(-1, 3)) for run in (theirs, rods, fast))
        sunk.append([clip, *(100 * float(each.mean()) for each in inside)])
    heading = [
        "CPU ms a frame",
        "Blender",
        "Rods",
        "Fast",
        "Blender over rods",
        "Rods over fast",
        "Ten times the guides",
    ]
    return f"{table(heading, speeds)}\n\n{table(['% of points in the body at the end', *heading[1:4]], sunk)}"


def _time(run: Timing) -> float:
    return run.milliseconds


def _groom(body: rigs.Body, count: int) -> Groom:
    strands = grown(body, Growth(count=count, length=LENGTH))
    curves = curves_of(body.source.path, strands.reshape(-1, 3), np.full(*strands.shape[:2]))
    return groom_of(curves, body, points=POINTS, root="first")


def _ours(body: rigs.Body, poses: list[np.ndarray], guides: np.ndarray, settings: HairSettings) -> Timing:
    hair = Hair(guides, body.points, body.triangles, fps=24, settings=settings)
    hair.restart(poses[0])
    started = time.process_time()
    for pose in poses[1:]:
        hair.advance(pose)
    return Timing(1000 * (time.process_time() - started) / (len(poses) - 1), hair.points)


def _theirs(python: str, body: rigs.Body, poses: list[np.ndarray], guides: np.ndarray) -> Timing:
    with tempfile.TemporaryDirectory() as name:
        write_mesh((folder := Path(name)) / "body.obj", poses[0], body.triangles, None)
        source = rigs.load_garment(folder / "body.obj", units="m", up="y").source
        with rigs.open_cache("pc2", folder / "body.pc2", source, fps=24) as cache:
            for pose in poses:
                cache.write(pose)
        (hair := Hair(guides, body.points, body.triangles, fps=24)).restart(poses[0])
        np.save(folder / "guides.npy", hair.points)
        script = Path(__file__).with_name("hair_in_blender.py")
        if (
            done := subprocess.run([python, script, folder, str(len(poses))], capture_output=True, text=True)
        ).returncode:
            raise SystemExit(f"{python} could not run Blender's hair; it needs `pip install bpy`.\n{done.stderr}")
        return Timing(float((folder / "blender.txt").read_text()), np.load(folder / "blender.npy"))
