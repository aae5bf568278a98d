"""What the farm itself costs: for each sim that it runs, against bare processes, and as jobs grow."""

import json
import os
import select
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.jobs import COMMAND, failing_library, many_shots
from benchmarks.tables import table
from farm.job.reader import read_job
from farm.plan.planner import plan_job
from farm.store.result_store import RECORD, Store

ROLES = {
    "farm.run.sim_process": "Sims",
    "farm.run.flow.prefect_flow.server_process": "Prefect server",
    "farm": "Driver and scheduler",
}
WORKERS = "Dask workers"


class Cost(NamedTuple):
    wall: float
    cpu: float  # of the command's own process
    megabytes: float
    working: Counter[str]  # CPU seconds by role, from the first stored result or error on
    sims: int  # that finished in that time


def throughput(minutes: float) -> str:
    """The bare processes go first. Their pace on the first sims sets how many make up the time."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trial = subprocess.run(
            [*COMMAND, "sim", many_shots(folder, 10, 24), "--out", folder / "trial", "--json"], capture_output=True
        )
        seconds = min(sim["cpu_seconds"] for sim in json.loads(trial.stdout)["sims"])
        job = many_shots(folder, sims := round(120 * minutes / seconds), 24, output={"caches": "usd"})
        started, quiet = time.monotonic(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        shards = [[*COMMAND, "sim", job, "--out", folder / "bare", "--shard", f"{share}/2"] for share in (1, 2)]
        for process in [subprocess.Popen(shard, **quiet) for shard in shards]:  # type: ignore[call-overload]
            process.wait()
        bare = time.monotonic() - started
        farm = _measured(["run", job, "--out", folder / "farm", "--workers", "2"])
    rows: list[list[str | float]] = [
        ["Two bare `sim` processes, s", bare],
        ["Two workers, s", farm.wall],
        ["Throughput, %", 100 * bare / farm.wall],
    ]
    rows += [[f"{role}, CPU ms a sim", 1000 * cpu / farm.sims] for role, cpu in farm.working.items()]
    return table([f"{sims} sims", ""], rows)


def growth() -> str:
    rows: list[list[str | float]] = []
    for what, characters, clips in (
        ("Plan", 100, 100),
        ("Run, all reused", 10, 100),
        ("Run, all failing at once", 10, 30),
    ):
        small, large = (_job_cost(what, characters, times * clips) for times in (1, 10))
        rows.append(
            [what, f"{10 * characters * clips:,}", large.wall, large.megabytes, large.cpu, large.cpu / small.cpu]
        )
    heading = ["Command", "Sims", "Seconds", "Driver's MB", "Driver's CPU s", "Over a tenth of the sims"]
    each = ", ".join(f"{role} {1000 * cpu / large.sims:.1f}" for role, cpu in large.working.items())
    return f"{table(heading, rows)}\n\nCPU ms for each sim that fails at once: {each}"


def _job_cost(what: str, characters: int, clips: int) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        job, out = failing_library(Path(name), characters, clips), Path(name, "out")
        if what == "Plan":
            return _measured(["plan", job])
        if "reused" in what:
            _fill(job, Store(out))
            _measured(["run", job, "--out", out])
        return _measured(["run", job, "--out", out, "--workers", "2"])


def _fill(job: Path, store: Store) -> None:
    """Give every sim the record of one real sim, and an empty cache."""
    subprocess.run(
        [*COMMAND, "sim", many_shots(store.root.parent / "clips", 1, 8), "--out", store.root], capture_output=True
    )
    real = json.loads((store.folder("sim", store.keys("sim")[0]) / RECORD).read_bytes())
    for stage in (sim.stage for sim in plan_job(read_job(job)) if sim.stage):
        (folder := store.folder("sim", stage.key)).mkdir()
        (folder / "skirt.pc2").touch()
        (folder / RECORD).write_text(json.dumps(real | {"files": {"skirt.pc2": 0}}))


def _measured(arguments: Sequence[str | Path]) -> Cost:
    used: dict[int, tuple[str, float]] = {}
    at_first: dict[int, float] | None = None
    with tempfile.TemporaryFile("a+b") as log, ExitStack() as stack:
        started = time.monotonic()
        driver = psutil.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=log)
        stack.callback(os.close, ending := os.pidfd_open(driver.pid))
        while not (ended := os.wait4(driver.pid, os.WNOHANG))[0]:
            with suppress(psutil.Error):
                for process in (driver, *driver.children(recursive=True)):
                    role = used[process.pid][0] if at_first and process.pid in used else _role(process)
                    used[process.pid] = role, sum(process.cpu_times()[:2])
            if at_first is None and b"\n[" in os.pread(log.fileno(), 4096, 0):
                at_first = {process: cpu for process, (_, cpu) in used.items()}
                early = os.pread(log.fileno(), 2**20, 0).count(b"\n[")
            select.select([ending], [], [], 1.0 if at_first else 0.25)
        wall, working = time.monotonic() - started, Counter[str]()
        for pid, (role, cpu) in used.items() if at_first else ():
            working[role] += cpu - (at_first or {}).get(pid, 0)  # type: ignore[assignment]
        log.seek(0)
        sims = log.read().count(b"\n[") - early if at_first else 0
    return Cost(wall, used[driver.pid][1], ended[2].ru_maxrss / 1024, working, sims)


def _role(process: psutil.Process) -> str:
    return next((ROLES[word] for word in process.cmdline() if word in ROLES), WORKERS)
