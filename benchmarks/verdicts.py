"""Recall and false alarms of the checks: faults are planted into clean sims, and checked as external caches."""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from benchmarks.faults import FAULTS, SIZES, Site
from benchmarks.tables import table
from farm.checks.blame.causes import Blame
from farm.checks.verdict import Verdict
from farm.frame import Frame, with_subframes
from farm.job.reader import read_job
from farm.plan.planner import plan_job
from farm.plan.stages import SimStage
from farm.sim.loading import LoadedSim
from farm.store.records import Finding
from farm.store.result_store import Store
from solver.geometry.measures import length

PLACES = 2  # for each kind and size in each sim; ooze, which needs a held pose, gets three times as many
BEFORE, AFTER, HELD = 12, 18, 30  # frames that are judged around a fault's start
SKIPPED = 26  # frames at the start, which may be a preroll that was baked in
SEED = 1
TOLERANCE = 3  # frames
CLOSE, CLEAR = 0.02, 0.15  # m: cloth is sunk where it lies on the skin, and away from the body's overlaps


def report(jobs: Sequence[Path]) -> str:
    counts: Counter[tuple[str, str]] = Counter()
    random, shares = np.random.default_rng(SEED), []
    for job in jobs:
        for sim in plan_job(read_job(job)):
            if sim.stage is None:
                raise SystemExit(sim.problem)
            trial = _Trial(sim.stage)
            flagged = {finding.kind for finding in trial.findings}
            shares.append(trial.share_of_checks)
            counts.update((kind, "alarm") for kind in [*flagged, *(["all"] if flagged else [])])
            for kind, size, outcome in () if flagged else trial.planted(random):
                counts.update((row, column) for row in (kind, "all") for column in outcome)
                counts.update((row, f"{column} {size}") for row in (kind, "all") for column in outcome)
            print(f"{job}: {sim.id}: {', '.join(flagged) or 'clean'}", file=sys.stderr)

    def share(kind: str, column: str, size: str = "") -> float | str:
        planted = counts[kind, f"planted {size}".strip()]
        return 100 * counts[kind, f"{column} {size}".strip()] / planted if planted else ""

    rows: list[list[str | float]] = [
        [kind, str(counts[kind, "planted"]), share(kind, "found"), share(kind, "first")]
        + [share(kind, "first", size) for size in SIZES]
        + [f"{counts[kind, 'alarm']} of {len(shares)}"]
        for kind in (*FAULTS, "all")
    ]
    heading = ["Kind", "Planted", "% named", "% named first", *(size.title() for size in SIZES), "Clean sims flagged"]
    cost = (
        f"Checks and remarks take {100 * np.mean(shares):.1f} % of a sim's time, and at most {100 * max(shares):.1f} %."
    )
    return f"{table(heading, rows)}\n\n{cost}"


class _Trial:
    """One sim, simulated once. Faults go into its first garment."""

    def __init__(self, stage: SimStage) -> None:
        self._stage, started = stage, time.process_time()
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            self._sim = sim = LoadedSim(replace(stage, grooms=()), Store(Path(folder)), lambda _: None, stack)
            assert sim.cloth is not None
            frames = list(sim.cloth.frames(with_subframes(sim.motion.frames(sim.heartbeat), stage.output.subframes)))
        simulated_by = time.process_time()
        self.findings = self._judged(frames, stage.first_frame, own=True)
        self.share_of_checks = (time.process_time() - simulated_by) / (time.process_time() - started)
        self._frames = [frame for frame in frames if frame.is_shown]

    def planted(self, random: np.random.Generator) -> Iterator[tuple[str, str, list[str]]]:
        for kind, fault in FAULTS.items():
            starts, after = (self._held_starts(), HELD) if kind == "ooze" else (self._starts(AFTER), AFTER)
            for size in np.repeat(range(len(SIZES)), PLACES * (3 if kind == "ooze" else 1) * bool(starts)):
                start = int(random.choice(starts))
                site, frames = self._site(kind, start, size, random), list(self._frames[start - BEFORE : start + after])
                for age, frame in enumerate(frames[BEFORE:]):
                    points, *others = self._sim.outfit.split(frame.cloth)
                    cloth = np.vstack([fault(site, age, points, frame.body), *others])
                    frames[BEFORE + age] = replace(frame, cloth=cloth)
                found = self._judged(frames, frames[0].number, own=False)
                right = [each.kind == kind and abs(each.frame - frames[BEFORE].number) <= TOLERANCE for each in found]
                yield kind, SIZES[size], ["planted", *["found"] * any(right), *["first"] * any(right[:1])]

    def _starts(self, after: int) -> list[int]:
        return list(range(SKIPPED + BEFORE, len(self._frames) - after + 1))

    def _held_starts(self) -> list[int]:
        poses = [frame.pose.points[::50] for frame in self._frames]
        return [start for start in self._starts(HELD) if np.ptp(poses[start - 1 : start + HELD], axis=0).max() < 1e-4]

    def _site(self, kind: str, start: int, size: int, random: np.random.Generator) -> Site:
        frame, outfit = self._frames[start], self._sim.outfit
        points = outfit.split(frame.cloth)[0]
        garment, weights = outfit.garments[0].at_rest, np.ones(len(points))
        if kind == "poke_through":
            overlaps = frame.body[length(frame.body - frame.pose.points) > 0.002]
            weights = 1e-9 + (KDTree(frame.body).query(points)[0] < CLOSE) * (
                1e-4 + (KDTree(overlaps).query(points)[0] > CLEAR)
            )
        centre = int(random.choice(len(points), p=weights / weights.sum()))
        return Site(
            garment, self._sim.motion.body.triangles, points, frame.body, centre, size, self._stage.body.fps, random
        )

    def _judged(self, frames: Sequence[Frame], first_frame: int, *, own: bool) -> list[Finding]:
        scene = self._sim.checked_scene()
        scene.first_frame, scene.simulated = first_frame, own
        verdict = Verdict(scene, self._sim.motion.animation, despiked=False)
        for frame in frames:
            verdict.watch(frame)
            if verdict.checks.exploded:
                break
        return verdict.findings(lambda *_: Blame("unknown", None, []))
