"""The commands that work on a folder of results: `status`, `report`, `rerun`, `waive` and `prune`."""

import json
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.cli import options
from farm.cli.options import Folder, Json, Set, flow_executor, option, overrides_of, run_and_exit, store_at
from farm.errors import JobError

if TYPE_CHECKING:
    from farm.results.history import History

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Sims, by their ids or by patterns.")]


def status(folder: Folder, json_: Json = False) -> None:
    """Show the runs in progress, the last one, and the sims that are failing."""
    from farm.results.report.tables import print_status
    from farm.results.status import FolderStatus

    found = FolderStatus.of(store_at(folder))
    if json_:
        print(json.dumps(found.plain()))
    else:
        print_status(found)
    raise typer.Exit(found.exit_status)


def report(
    target: Annotated[
        Path,
        typer.Argument(metavar="JOB|DIR", help="A job file, or a folder of results for its last job.", readable=False),
    ],
    out: Annotated[Path | None, option("DIR", "The folder of the job's results.")] = None,
    only: options.Only = None,
    set_: Set = None,
    json: Json = False,
    webhook: options.Webhook = None,
) -> None:
    """Gather what shards, or jobs of your own queue, have simulated into one report. It runs nothing."""
    from farm.results.last_job import last_job
    from farm.run.driver import Request

    if out is None and not target.is_dir():
        raise JobError(f"{target}: is not a folder of results; for a job, also give --out DIR")
    store = store_at(out or target)
    job, earlier = (target, []) if out else last_job(store)
    run_and_exit(Request(job, store, only or (), overrides_of([*earlier, *(set_ or ())], webhook=webhook)), None, json)


def rerun(
    folder: Folder,
    ids: Ids = None,
    failed: Annotated[bool, typer.Option("--failed", help="Rerun every sim that failed or could not be run.")] = False,
    here: Annotated[bool, typer.Option("--here", help="Run in this process, without Prefect or Dask.")] = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    set_: Set = None,
    json: Json = False,
    tls_ca: options.TlsCa = None,
    tls_cert: options.TlsCert = None,
    tls_key: options.TlsKey = None,
) -> None:
    """Simulate some sims of a folder's last job again, whatever is stored."""
    from farm.job.reader import read_job
    from farm.plan.sim_specs import specs_of
    from farm.results.last_job import last_job
    from farm.results.status import FolderStatus
    from farm.run.driver import Request
    from farm.run.local_executor import run_locally

    if not (ids or failed) or (here and (workers or scheduler)):
        raise JobError("rerun needs ids or --failed, and with --here takes no --workers or --scheduler")
    store, chosen = store_at(folder), list(ids or ())
    job, earlier = last_job(store)
    overrides = [*earlier, *(set_ or ())]
    if failed:
        in_job = specs_of(read_job(job, overrides))
        chosen += [sim.id for sim in FolderStatus.of(store).sims if sim.status != "waived" and sim.id in in_job]
    if not chosen:
        print('{"sims": []}' if json else "No sim of the job is failing.")
        return
    executor = run_locally if here else flow_executor(workers, scheduler, tls_ca, tls_cert, tls_key)
    run_and_exit(Request(job, store, chosen, overrides, is_rerun=True), executor, json)


def waive(
    folder: Folder,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Failed sims, by their ids or by patterns.")],
    reason: Annotated[str | None, option("TEXT", "Why the failure is acceptable.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the waiver.")] = False,
) -> None:
    """Accept a sim's failure, until its inputs change."""
    from farm.results.history import History
    from farm.results.report.wording import printable
    from farm.results.waivers import Waivers

    if remove == bool(reason and reason.strip()):
        raise JobError("waive needs either --reason TEXT or --remove")
    history, waivers = History(store_at(folder)), Waivers(store_at(folder))
    for sim in history.latest(_failed_among(history, ids)):
        if not reason:
            waivers.withdraw(sim.id)
            print(printable(f"{sim.id}: no longer waived"))
        elif earlier := waivers.grant(sim, reason):
            print(printable(f"{sim.id}: waived; the earlier waiver by {earlier.by} stays too: {earlier.reason}"))
        else:
            print(printable(f"{sim.id}: waived"))


def prune(
    folder: Folder,
    keep: Annotated[int, option("N", "Keep all results of the last N runs.", min=1)] = 1,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
) -> None:
    """Remove results that recent runs have replaced. Each sim keeps its latest result, and its last passing one."""
    from farm.results.prune import remove, stale_folders
    from farm.results.report.wording import counts_in_words

    stale = stale_folders(store_at(folder), keep)
    if not dry_run:
        remove(store_at(folder), stale)
    what = counts_in_words(Counter(f"of store/{each.kind}" for each in stale)) or "nothing"
    print(f"{'Would remove' if dry_run else 'Removed'} {what}: {sum(each.size for each in stale) / 2**20:,.1f} MB")


def _failed_among(history: "History", patterns: Sequence[str]) -> list[str]:
    from farm.job.section import suggest

    failed, chosen = [id_ for id_, sim in history.sims.items() if sim.status in ("failed", "waived")], []
    for pattern in patterns:
        known = history.sims.get(pattern)
        if not (matched := [id_ for id_ in failed if (id_ == pattern if known else fnmatchcase(id_, pattern))]):
            remedy = f"its status is {known.status}" if known else suggest(pattern, failed) if history.last_run else ""
            raise JobError(f"{pattern}: is not a sim that failed a check; {remedy}")
        chosen += matched
    return list(dict.fromkeys(chosen))
