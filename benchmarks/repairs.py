"""How many failing sims repair cures, and whether the YAML that it prints gives the same cure from nothing."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from benchmarks.tables import table
from farm.job.direction import merged
from farm.job.reader import read_job
from farm.job.schema import Job
from farm.plan import plan_job
from farm.report.results import SimResult
from farm.report.tables import changes_in_words
from farm.run import in_this_process, run_sims
from farm.store import Store

HARD_JOB = Path(__file__).with_name("hard.yaml")


def report(jobs: Sequence[Path]) -> str:
    rows: list[list[str | float]] = []
    for job in jobs:
        with tempfile.TemporaryDirectory() as out:
            sims = run_sims(job, plan_job(read_job(job, ["repair=true"])), Store(Path(out)), in_this_process).sims
            for sim in (sim for sim in sims if sim.first_findings):
                cure = changes_in_words(sim.attempts[-1]["changes"]) if sim.fix else "none"
                same = ("yes" if _is_reproduced(job, sim) else "no") if sim.fix else ""
                rows.append([sim.id, sim.first_findings[0]["kind"], str(max(len(sim.attempts) - 1, 0)), cure, same])
    cured = f"{sum(row[3] != 'none' for row in rows)} of {len(rows)} failing sims were cured."
    return f"{table(['Sim', 'Failure', 'Retries', 'Cure', 'Same bytes from the YAML'], rows)}\n\n{cured}"


def _is_reproduced(job: Path, sim: SimResult) -> bool:
    source = read_job(job)
    fixed = Job.model_validate(merged(source.document.data, yaml.safe_load(sim.fix or ""), {"repair": False}))
    with tempfile.TemporaryDirectory() as out:
        planned = plan_job(replace(source, job=fixed), [sim.id])
        (again,) = run_sims(job, planned, Store(Path(out)), in_this_process).sims
        return again.status == "passed" and [*map(Path.read_bytes, again.files)] == [*map(Path.read_bytes, sim.files)]
