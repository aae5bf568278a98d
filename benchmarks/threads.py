"""What a second thread gains a whole `drapefarm sim`, on the clock. It needs two cores to itself."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.jobs import COMMAND
from benchmarks.scenes import WAISTBAND, remeshed
from benchmarks.tables import table
from farm.store.demo_assets import cached_demo_assets
from rigs.formats.obj.writer import write_mesh

# The fabric and the number of vertices of each garment, from the inside out.
OUTFITS = {
    "A skirt and a shirt": {"skirt": ("cotton", 6_400), "shirt": ("jersey", 6_400)},
    "A fine skirt": {"skirt": ("cotton", 50_000)},
}
HEADING = ["Outfit", "Vertices", "s on one thread", "On two", "Speed", "Same bytes"]


def report(frames: int) -> str:
    rows: list[list[str | float]] = []
    for name, outfit in OUTFITS.items():
        with tempfile.TemporaryDirectory() as folder:
            vertices = _write_job(job := Path(folder) / "job.yaml", outfit, frames)
            (alone, first), (shared, second) = (_simulate(job, threads) for threads in (1, 2))
        rows.append([name, vertices, alone, shared, f"{alone / shared:.2f}", "yes" if first == second else "NO"])
    return table(HEADING, rows)


def _write_job(job: Path, outfit: dict[str, tuple[str, int]], frames: int) -> int:
    assets, garments, vertices = cached_demo_assets(), {}, 0
    for name, (fabric, size) in outfit.items():
        garment = remeshed("slim", name, fabric, size)
        write_mesh(job.with_name(f"{name}.obj"), garment.points, garment.triangles, None)
        pins = [{"type": "pin", "where": {"top": WAISTBAND}}] if len(garment.pinned) else []
        garments[name] = {"mesh": f"{name}.obj", "fabric": fabric, "constraints": pins}
        vertices += len(garment.points)
    contents = {
        "garments": garments,
        "characters": {"ana": {"body": str(assets / "bodies/slim.glb"), "wears": list(outfit)}},
        "stability": {"clips": str(assets / "mocap/walk.bvh"), "max_frames": frames, "keep": "all"},
        "output": {"caches": ["pc2"]},
    }
    job.write_text(json.dumps(contents))
    return vertices


def _simulate(job: Path, threads: int) -> tuple[float, list[bytes]]:
    """The seconds that the command takes into an empty folder, and its caches."""
    out, started = job.with_name(f"out{threads}"), time.perf_counter()
    done = subprocess.run([*COMMAND, "sim", job, "--out", out, f"--threads={threads}"], capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode not in (0, 1):
        raise SystemExit(done.stdout + done.stderr)
    return seconds, [file.read_bytes() for file in sorted(out.glob("store/sim/*/*.pc2"))]
