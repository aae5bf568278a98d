"""Freeing the space of results that no recent run points to. Reports and waivers are never touched."""

import math
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from farm.errors import MALFORMED, FarmError
from farm.results.cache_links import linked_keys, remove_dead_links
from farm.results.films import stored_films
from farm.results.heartbeat import live_runs
from farm.results.history import History
from farm.results.report.reader import read_report
from farm.results.report.run_report import report_path
from farm.store.result_store import Store
from farm.store.shared_disk import time_at

ABANDONED_SECONDS = 2 * 24 * 3600  # after which a draft or a checkpoint is no longer in use


class StaleFolder(NamedTuple):
    kind: str
    folder: Path
    size: int


def stale_folders(store: Store, runs: int) -> list[StaleFolder]:
    """The stored folders that can go.

    Kept are the results of the last `runs` runs, each sim's latest and last passing result, the stages under those,
    their newest films, and anything newer than the last report.
    """
    _refuse_while_running(store)
    history = History(store)
    reported = report_path(store, history.last_run.run).stat().st_mtime
    wanted = {key for sim in history.sims.values() for key in (*sim.keys, sim.last_pass and sim.last_pass.key)}
    for name in sorted(history.runs)[-runs:]:
        with suppress(*MALFORMED):
            sims = read_report(store, name)[1]
            wanted.update(each.get("key") for sim in sims for each in (vars(sim), *sim.attempts, *sim.bones.values()))
    # Shards that `report` has not gathered yet, and runs that were killed, have left results that no report lists.
    wanted.update(key for key in store.keys("sim") if _changed(store.folder("sim", key)) > reported)
    records = [record for key in wanted if key and (record := store.find("sim", key))]
    wanted |= {
        key
        for record in records
        for kind in ("cloth", "hair", "garment", "dressing", "collision_body")
        for key in record.get(f"{kind}_keys", ())
    }
    wanted |= {film.parent.name for key, film in stored_films(store).items() if key in wanted}
    wanted |= {record.get("body_key") for record in records}
    wanted |= linked_keys(store)  # the latest of each entry of `bones`
    return [StaleFolder(kind, folder, _size(folder)) for kind, folder in _unwanted(store, wanted, reported)]


def remove(store: Store, stale: list[StaleFolder]) -> None:
    _refuse_while_running(store)
    for each in stale:
        store.discard(each.kind, each.folder.name)
        shutil.rmtree(each.folder, ignore_errors=True)
    store.sweep()
    remove_dead_links(store)


def _refuse_while_running(store: Store) -> None:
    if any(run.is_alive for run in live_runs(store)):
        raise FarmError(f"{store.root}: a run is using it; prune when `drapefarm status` shows none")


def _unwanted(store: Store, wanted: set[str | None], reported: float) -> Iterator[tuple[str, Path]]:
    for kind in ("bones", "film", "sim", "hair", "cloth", "body", "garment", "dressing", "collision_body"):
        for key in store.keys(kind):
            if key not in wanted and _changed(store.folder(kind, key)) <= reported:
                yield kind, store.folder(kind, key)
    finished = {key for kind in ("hair", "cloth", "body") for key in store.keys(kind)}
    now = time_at(store.root)
    for kind in ("checkpoint", "drafts"):
        for name in store.keys(kind):
            folder = store.folder(kind, name)
            if name.rpartition("-")[0] in finished or now - _changed(folder) > ABANDONED_SECONDS:
                yield kind, folder


def _changed(folder: Path) -> float:
    try:
        return max(path.stat().st_mtime for path in (folder, *folder.glob("*")))
    except OSError:
        return math.inf


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
