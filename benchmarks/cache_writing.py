"""What writing a cache with its look costs, as a share of the CPU time of the rest of a sim.

usage: python benchmarks/cache_writing.py JOB... [--formats pc2 usd abc obj]

Each job's sims run once with all the formats, and each format's writers are timed within that run.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rigs
from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.result_store import Store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path, nargs="+")
    parser.add_argument("--formats", nargs="+", default=["pc2", "usd", "abc", "obj"])
    options, spent, open_cache = parser.parse_args(), Counter[str](), rigs.open_cache

    def timed(kind: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            started, result = time.process_time(), function(*arguments, **keywords)
            spent[kind] += time.process_time() - started  # type: ignore[assignment]
            return result

        return call

    def open_timed(kind: str, *arguments: Any, **keywords: Any) -> Any:
        cache = timed(kind, open_cache)(kind, *arguments, **keywords)
        cache.write, cache._writer.close = timed(kind, cache.write), timed(kind, cache._writer.close)
        return cache

    rigs.open_cache = open_timed  # type: ignore[assignment]
    for job in options.jobs:
        spent.clear()
        with tempfile.TemporaryDirectory() as folder:
            overrides = f"output.caches=[{', '.join(options.formats)}]", "repair=false"
            sims = run_request(Request(job, Store(Path(folder)), overrides=overrides), run_locally, lambda _: None).sims
        rest, frames = sum(sim.cpu_seconds for sim in sims) - spent.total(), sum(sim.frames for sim in sims)
        shares = ", ".join(f"{kind} {seconds / rest:.1%}" for kind, seconds in spent.items())
        print(f"{job}: {frames} frames, {1000 * rest / frames:.1f} ms a frame without caches; {shares}")


if __name__ == "__main__":
    main()
