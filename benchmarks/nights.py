"""A large folder of results. Its reports are one real failure and one real pass, many times."""

import json
import random
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from benchmarks.jobs import COMMAND, many_shots
from farm.results.history import History
from farm.results.report.run_report import Report, run_name
from farm.results.report.writers import save_report
from farm.results.sim_result import SimResult
from farm.store.result_store import Store

FAILING = 0.03


def add_nights(store: Store, nights: int, characters: int, clips: int) -> None:
    job, dice = many_shots(store.root.parent, 2, 12), random.Random(0)
    one_fails = "--set=shots.shot00001.checks.stretch=1.001"
    command = [*COMMAND, "sim", str(job), "--out", str(store.root), "--json", "--part", one_fails]
    passed, failed = map(SimResult.from_plain, json.loads(subprocess.run(command, capture_output=True).stdout)["sims"])
    history = History(store)
    ids = [f"stability/c{who}/clip{clip:03}" for who in range(characters) for clip in range(clips)]
    for night in range(nights):
        when = datetime.now(UTC) - timedelta(days=nights - night)
        sims = [replace(failed if dice.random() < FAILING else passed, id=id_) for id_ in ids]
        save_report(run := Report(run_name(when), job, when, sims), store)
        history.add(run.heading(), sims)
    history.save()
