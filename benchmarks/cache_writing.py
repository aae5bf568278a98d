"""What writing a cache with its look costs, as a share of the CPU time of the rest of a sim."""

import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import rigs
from benchmarks.stopwatch import Stopwatch
from benchmarks.tables import table
from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.result_store import Store

FORMATS = ("pc2", "abc", "usd", "obj") if find_spec("alembic3d") else ("pc2", "usd", "obj")


def report(jobs: Sequence[Path]) -> str:
    heading = ["Job", "Frames", "CPU ms a frame without caches", *(f"{name}, %" for name in FORMATS)]
    return table(heading, map(_row, jobs))


def _row(job: Path) -> list[str | float]:
    """The job's sims run once with all the formats, and each format's writers are timed within that run."""
    watches, open_cache = {name: Stopwatch([]) for name in FORMATS}, rigs.open_cache

    def open_timed(name: str, /, *arguments: Any, **options: Any) -> Any:
        cache = watches[name].timed(open_cache)(name, *arguments, **options)
        cache.write, cache._writer.close = map(watches[name].timed, (cache.write, cache._writer.close))
        return cache

    overrides = f"output.caches=[{', '.join(FORMATS)}]", "repair=false"
    with patch.object(rigs, "open_cache", open_timed), tempfile.TemporaryDirectory() as folder:
        sims = run_request(Request(job, Store(Path(folder)), overrides=overrides), run_locally, lambda _: None).sims
    spent, frames = [watch.seconds for watch in watches.values()], sum(sim.frames for sim in sims)
    rest = sum(sim.cpu_seconds for sim in sims) - sum(spent)
    return [f"{job.parent.name}/{job.name}", str(frames), 1000 * rest / frames, *(100 * each / rest for each in spent)]
