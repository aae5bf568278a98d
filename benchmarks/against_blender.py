"""The same scenes in Blender's cloth."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmarks.scenes import simulate
from benchmarks.tables import table


def report(scenes: Sequence[Path], python: str | None) -> str:
    if python is None:
        return "Blender was left out: `--blender PYTHON` names an interpreter that can import bpy."
    rows: list[list[str | float]] = []
    ratios = []
    for scene in scenes:
        before = simulate(scene)
        done = subprocess.run(
            [python, Path(__file__).with_name("in_blender.py"), scene], capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(f"{python} could not run Blender's cloth; it needs `pip install bpy`.\n{done.stderr}")
        theirs, ours = float((scene / "blender.txt").read_text()), (before + simulate(scene)) / 2
        ratios.append(theirs / ours)
        rows.append([scene.name, theirs, ours, ratios[-1]])
    return table(
        ["CPU ms a frame", "Blender", "Drapefarm", "Ratio"], [*rows, ["Geometric mean", "", "", geometric_mean(ratios)]]
    )
