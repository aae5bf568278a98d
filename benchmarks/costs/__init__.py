"""The CPU time of everything that a user calls, at a small size and at ten times that. `rows.py` is the table."""

import sys
import tempfile
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from benchmarks.costs.inputs import Inputs
from benchmarks.costs.rows import ROWS
from benchmarks.costs.timers import Timer
from benchmarks.tables import table

REPEATS, REPEAT_SECONDS = 5, 1.0  # a quick row is repeated, and its least times count


def report(patterns: Sequence[str], keep: Path | None) -> str:
    """`keep` is a folder for the generated inputs, which later runs reuse."""
    chosen = [row for row in ROWS if any(fnmatch(row[0], pattern) for pattern in patterns)]
    if not chosen:
        raise SystemExit(f"no row matches {', '.join(patterns)}; see benchmarks/costs/rows.py")
    with tempfile.TemporaryDirectory() as scratch:
        lines = [_line(*row, (keep or Path(scratch)).resolve()) for row in chosen]
    return table(["What", "Size", "CPU ms", "At ten times the size", "Growth"], lines)


def _line(name: str, size: str, timer: Timer, folder: Path) -> list[str | float]:
    print(name, file=sys.stderr)
    count = int(size.partition(" ")[0].replace(",", "") or 0)
    sizes = [Inputs(folder, each) for each in ((count, 10 * count) if count else (0,))]
    runs = [[timer(each) for each in sizes]]
    while len(runs) < REPEATS and np.sum(runs) < REPEAT_SECONDS:
        runs.append([timer(each) for each in sizes])
    small, *large = 1000 * np.min(runs, axis=0)
    return [name, size, small, *((large[0], large[0] / small) if large else ("", ""))]
