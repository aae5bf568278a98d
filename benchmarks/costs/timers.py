"""The ways to time a row. Each returns a function from inputs of some size to CPU seconds."""

import io
import os
import resource
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import redirect_stderr
from pathlib import Path

import rigs
from benchmarks.costs.inputs import Inputs, grid, write_cache
from benchmarks.jobs import COMMAND
from benchmarks.stopwatch import Place, Stopwatch
from farm.dashboard.pages import Pages
from farm.dashboard.results_index import IndexLoader
from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.result_store import Store

Timer = Callable[[Inputs], float]

JOB = Path(__file__).with_name("job.yaml")
SET_UP = ("collision_body", "garment", "dressing", "body")


def command(line: str, **variables: str) -> Timer:
    """A command and all of its processes. It runs in an empty folder."""

    def timer(inputs: Inputs) -> float:
        arguments, before = [inputs.filled_in(each) for each in shlex.split(line)], _children_seconds()
        environment = os.environ | inputs.variables | variables
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run([*COMMAND, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            raise SystemExit(f"drapefarm {line}: {done.stdout}{done.stderr}")
        return _children_seconds() - before

    return timer


def call(function: Callable[[Path], object], file: str) -> Timer:
    return lambda inputs: _seconds(function, inputs.file(file))


def writer(kind: str) -> Timer:
    def timer(inputs: Inputs) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return _seconds(write_cache, kind, Path(folder, f"cache{rigs.CACHE_FORMATS[kind]}"), grid(inputs.size))

    return timer


def page(render: Callable[[Pages], str]) -> Timer:
    return lambda inputs: _seconds(render, Pages(IndexLoader(Store(inputs.file("results"))).current(), served=True))


def sim(*overrides: str, stored: Collection[str] = SET_UP, within: Sequence[Place] = ()) -> Timer:
    """`job.yaml` with these overrides, in a warm process that finds the `stored` kinds of stage in the store.

    With `within`, only the time in those functions counts.
    """

    def timer(inputs: Inputs) -> float:
        store, variables = Store(inputs.folder / "-".join(["out", *stored])), inputs.variables
        request = Request(JOB, store, (), [*map(inputs.filled_in, overrides)], variables=variables)
        while True:
            for folder in store.root.glob("store/*/"):
                if folder.name not in stored:
                    shutil.rmtree(folder)
            found = [len(store.keys(kind)) for kind in stored]
            with Stopwatch(within) as stopwatch:
                seconds = _seconds(_run, request)
            if within:
                return stopwatch.seconds
            if found == [len(store.keys(kind)) for kind in stored]:
                return seconds

    return timer


def _run(request: Request) -> None:
    with redirect_stderr(io.StringIO()):
        report = run_request(request, run_locally, lambda _: None)
    if errors := [f"{each.id}: {each.message}" for each in report.sims if each.status == "error"]:
        raise SystemExit(errors[0])


def _seconds(function: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
