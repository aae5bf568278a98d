"""How often blame names the department whose fault was planted, and what it costs."""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.causes import CAUSES, FPS, FRAMES, Job, Scene
from benchmarks.tables import table
from farm.job.sim_settings import merged
from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.demo_assets import cached_demo_assets
from farm.store.records import Finding, SimRecord
from farm.store.result_store import Store
from rigs.formats.bvh.reader import read_clip

OUTFITS = [("skirt", "cotton"), ("skirt", "silk"), ("trousers", "cotton"), ("shirt", "cotton")]
MOST_SCENES = 6  # for each cause that a department is to have
TRIES = 3  # causes of each department, on one scene
MOST_IDLE = 8  # tries of a cause that has yet to fail a sim, after which it is left out
CALLS = [*CAUSES, "unknown"]


class Planted(NamedTuple):
    department: str
    cause: str
    record: SimRecord

    @property
    def finding(self) -> Finding:
        return self.record.findings[0]


def report(data: Path | None, clips: Sequence[str], count: int, seed: int) -> str:
    """`clips` are patterns of names. A cause counts if the sim passes without it and fails with it."""
    paths = sorted({path for each in clips for path in (data or cached_demo_assets()).glob(f"mocap/**/{each}.bvh")})
    with tempfile.TemporaryDirectory() as folder:
        planted = list(_planted(paths, count // len(CAUSES), seed, Path(folder)))
    calls = Counter((each.department, each.cause, str(each.finding.call)) for each in planted)
    rows = [
        [department, cause.__name__, *(str(calls[department, cause.__name__, call]) for call in CALLS)]
        for department, causes in CAUSES.items()
        for cause in causes
    ]
    right = sum(each.finding.call == each.department for each in planted)
    blame = sum(each.record.blame_seconds for each in planted)
    cost = blame / (sum(each.record.cpu_seconds for each in planted) - blame)
    return (
        f"{table(['Planted', 'Cause', *CALLS], rows)}\n\nBlame is right on {right} of {len(planted)}. "
        f"The experiments take {cost:.1f} times as long as the failing sims themselves."
    )


def _planted(clips: Sequence[Path], quota: int, seed: int, folder: Path) -> Iterator[Planted]:
    """Each sound scene gets a few causes, one at a time, from every department that is short of its quota."""
    counts: Counter[str] = Counter()
    idle = dict.fromkeys((cause for causes in CAUSES.values() for cause in causes), 0.0)
    for number in range(MOST_SCENES * quota):
        rng, wanted = np.random.default_rng([seed, number]), [each for each in CAUSES if counts[each] < quota]
        if not wanted:
            return
        if not _passes((scene := _scene(clips, rng)).job, folder):
            continue
        for department, index in product(wanted, range(TRIES)):
            cause = CAUSES[department][(TRIES * number + index) % len(CAUSES[department])]
            if counts[department] == quota or idle[cause] >= MOST_IDLE:
                continue
            idle[cause] += 1
            job = merged(scene.job, cause(scene, np.random.default_rng([seed, number, index]), folder))
            if (record := _simulated(job, folder)) and record.findings:
                counts[department] += 1
                idle[cause] = -np.inf
                finding = record.findings[0]
                print(number, cause.__name__, finding.kind, finding.call, *finding.evidence, file=sys.stderr)
                yield Planted(department, cause.__name__, record)


def _scene(clips: Sequence[Path], rng: np.random.Generator) -> Scene:
    clip = read_clip(path := clips[int(rng.integers(len(clips)))])
    start = 1 + rng.integers(max(int(clip.frames - FRAMES * clip.fps / FPS), 1))
    return Scene(str(rng.choice(["slim", "heavy"])), *OUTFITS[rng.integers(len(OUTFITS))], path, int(start))


def _passes(job: Job, folder: Path) -> bool:
    return (record := _simulated(job, folder)) is not None and not record.findings


def _simulated(job: Job, folder: Path) -> SimRecord | None:
    """None if the sim could not be run."""
    (folder / "job.yaml").write_text(json.dumps(job))
    store = Store(folder / "results")
    (sim,) = run_request(Request(folder / "job.yaml", store), run_locally, lambda _: None).sims
    return SimRecord.find(store, "sim", sim.key) if sim.key else None
