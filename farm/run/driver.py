"""The steps of a run: read the job, plan it, run what is not stored, and assemble, save and announce the report."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from farm.errors import FarmError, Fault, JobError, Stopped, StorageError
from farm.job.paths import with_variables
from farm.job.quantities import time_in_words
from farm.job.reader import JobFile, read_job
from farm.plan.bones import takes_of
from farm.plan.planner import Shard, Sim, plan_job
from farm.results.cache_links import stage_path
from farm.results.heartbeat import forget_dead_runs
from farm.results.history import History
from farm.results.last_job import as_gathered, save_last_job, started_after
from farm.results.report.notice import Notice
from farm.results.report.run_report import Report
from farm.results.report.webhook import announce, check_webhook
from farm.results.report.writers import REPORT_FILES, save_report
from farm.results.usd_stages import version_folders
from farm.results.wedge_mosaics import with_mosaics
from farm.run.assembly import assemble_and_publish
from farm.run.films import confirm_encoder, with_films
from farm.run.interrupts import interruptible
from farm.run.run_state import INTERRUPTED, Executor, Run
from farm.store.own_files import OutputFiles
from farm.store.result_store import Store


@dataclass(frozen=True)
class Request:
    job: Path
    store: Store
    only: Sequence[str] = ()
    overrides: Sequence[str] = ()
    shard: Shard | None = None
    is_part: bool = False  # of a run that `drapefarm report` will gather, so it keeps no report of its own
    is_rerun: bool = False  # the chosen sims are simulated again, whatever is stored
    is_remembered: bool = True  # as the folder's last job, for `report` and `rerun`
    waived: Mapping[str, str] = field(default_factory=dict)  # sims that are meant to fail, with the reason
    variables: Mapping[str, str] = field(default_factory=lambda: os.environ)


def run_request(request: Request, executor: Executor | None, show: Callable[[Report], None]) -> Report:
    """Without an executor, only gather what is stored. The report is shown even if it cannot be saved."""
    source, store = read_job(request.job, request.overrides, request.variables), request.store
    webhook, sims = webhook_of(source), plan_job(source, request.only, request.shard)
    if source.job.output.film and not request.is_part:
        confirm_encoder()
    history = _open_folder(request, source, is_gathering=executor is None)
    run = Run(source, sims, store, history, request.waived, _asked_for(sims, request.only) if request.is_rerun else ())
    with run.heartbeat:
        if executor:
            _execute(run, executor)
        else:
            run.gather()
        report, say = run.report(request.only), run.progress.say
        if request.is_part:
            show(report)
            return report
        try:
            if not run.interrupted.is_set():
                filmed = with_films(source, store, report.sims, say)
                assembled = assemble_and_publish(source, store, filmed, history, say)
                if source.job.bones:
                    from farm.run.bones import with_bones  # which other jobs need not load

                    assembled = with_bones(source, store, assembled, say)
                report = replace(report, sims=with_mosaics(store, assembled))
            report = report if executor else as_gathered(report, store, history)
            _save(report, store, history, say)
        finally:
            show(report)
            if webhook and not run.interrupted.is_set():
                announce(Notice.of_report(report), webhook, say)
    return report


def _execute(run: Run, executor: Executor) -> None:
    """However the executor ends, every sim then has a status."""
    with run.progress:
        try:
            if not run.is_done:
                with interruptible(run.interrupted):
                    run.store.sweep()
                    run.store.check_writable()
                    executor(run)
        except FarmError as problem:
            run.abandon(Fault("storage" if isinstance(problem, StorageError) else "farm", str(problem)))
        except Stopped:
            run.abandon(Fault("budget", f"The budget of {time_in_words(run.settings.budget or 0)} was spent."))
        except KeyboardInterrupt:
            run.abandon(INTERRUPTED)
        run.store.sweep()


def _open_folder(request: Request, source: JobFile, *, is_gathering: bool) -> History:
    """Check that the output folder can take this run, and remember the job in it."""
    store = request.store
    if source.job.output.publish:
        version_folders(source, store, "shot", "character")  # so that a fault in the template is found first
    for name in source.job.bones:
        takes_of(source, name)  # likewise
    _claim(store, history := History(store), for_reports=request.is_remembered)
    if request.is_remembered and not request.is_rerun:
        after = started_after(store) if is_gathering else max(history.runs, default=None)
        save_last_job(store, source.path, request.overrides, after)
    return history


def _claim(store: Store, history: History, *, for_reports: bool) -> None:
    """Refuse a folder where the report would replace a user's file. Adopt the reports of one without a manifest."""
    outputs, reports = OutputFiles(store), [store.root / name for name in REPORT_FILES]
    if not history.runs:
        for path in filter(outputs.conflicts, reports if for_reports else ()):
            raise JobError(f"{path}: is not Drapefarm's, and a run would write over it; give another --out")
    elif not history.last_run.out or not outputs.manifest.exists():
        stages = {stage_path(store, id_.partition("/")[0]) for id_ in history.sims}
        with suppress(OSError):  # the run reports a folder that cannot be written to
            outputs.adopt([*reports, *stages])


def _asked_for(sims: Sequence[Sim], only: Collection[str]) -> set[str]:
    """The ids of the chosen sims, without those that are planned only because others start from them."""
    followed = {sim.follows for sim in sims}
    return {sim.id for sim in sims if sim.id in only or sim.id not in followed}


def _save(report: Report, store: Store, history: History, say: Callable[[str], None]) -> None:
    save_report(report, store, say)
    if report.name not in history.runs:
        history.add(report.heading(), report.sims)
        history.save()
    forget_dead_runs(store)


def webhook_of(source: JobFile) -> str | None:
    if (text := source.job.farm.webhook) is None:
        return None
    with source.document.errors_at(("farm", "webhook")):
        check_webhook(url := with_variables(text, source.variables))
    return url
