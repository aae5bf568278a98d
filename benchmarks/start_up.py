"""How long the kernels take to compile, and a sim to get going once they have."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import table


def report(scene: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        cold = _seconds(folder, "compile")
        warm = _seconds(folder, "sim", str(scene / "job.yaml"), "--out", folder, "--set", "shots.shot.frames=1-2")
    return table(
        ["On the clock", "s"], [["`drapefarm compile`, cold", cold], ["`drapefarm sim` of two frames, warm", warm]]
    )


def _seconds(cache: str, *arguments: str) -> float:
    started, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, "-m", "farm", *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - started
