"""The `drapefarm` command. Each subcommand imports only what it needs, so that it starts fast."""

import io
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from farm.errors import FarmError, JobError
from farm.locations import CONFIGS
from farm.store import Store
from farm.threads import one_thread

if TYPE_CHECKING:
    from farm.run import Executor

UNREADABLE_JOB, NOT_RUN = 2, 3

app = typer.Typer(
    help="Simulate cloth on animated characters, and report where it fails.",
    epilog="Exit status: 0 all passed, 1 a sim failed a check, 2 the job cannot be read, 3 a sim could not be run.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

JobPath = Annotated[Path, typer.Argument(metavar="JOB", help="The job file.", readable=False)]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for results. What it already holds is reused.")]
Only = Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Only the sims whose id matches. Repeatable.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY.PATH=VALUE", help="Override a key. Repeatable.")]
Json = Annotated[bool, typer.Option("--json", help="Print the report as JSON, and nothing else, on standard output.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Sims at a time. Default: one for each core.")]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="Threads in each sim; for large garments.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler, not a local one.")]


@app.command()
def demo(
    out: Out = Path("out/demo"), workers: Workers = None, only: Only = None, set_: Set = None, json: Json = False
) -> None:
    """Run a stability pass of the built-in characters over the built-in clips."""
    from farm.demo import ASSETS_VARIABLE, copy_demo_assets

    variables = {**os.environ, ASSETS_VARIABLE: str(copy_demo_assets(_store(out)))}
    _run(CONFIGS / "demo.yaml", out, only, set_, json, _farm(workers, None), variables)


@app.command()
def run(
    job: JobPath,
    out: Out,
    workers: Workers = None,
    scheduler: Scheduler = None,
    threads: Threads = None,
    only: Only = None,
    set_: Set = None,
    json: Json = False,
) -> None:
    """Run a job through Prefect and Dask."""
    _run(job, out, only, _with_threads(set_, threads), json, _farm(workers, scheduler))


@app.command()
def sim(
    job: JobPath, out: Out, threads: Threads = None, only: Only = None, set_: Set = None, json: Json = False
) -> None:
    """Run the same sims in this process, without Prefect or Dask."""
    from farm.run import in_this_process

    _run(job, out, only, _with_threads(set_, threads), json, in_this_process)


@app.command()
def plan(
    job: JobPath,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also say what this folder lets a run reuse.")] = None,
    only: Only = None,
    set_: Set = None,
) -> None:
    """Validate a job, and list what would run."""
    from farm.job.reader import read_job
    from farm.plan import plan_job
    from farm.report.tables import console_on, print_plan

    sims = plan_job(read_job(job, set_ or ()), only or ())
    print_plan(sims, _store(out) if out else None, console_on(sys.stdout))
    if problems := dict.fromkeys(sim.problem for sim in sims if sim.problem):
        raise FarmError("\n".join(problems))


@app.command("compile")
def compile_() -> None:
    """Fill the kernel cache, or load it and end."""
    from farm.kernel_cache import use_kernel_cache
    from farm.run import warm_up

    warm_up(lambda line: print(line, file=sys.stderr))
    print(f"The kernels are in {use_kernel_cache()}")


def main() -> None:
    one_thread()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a farm's locale is often plain ASCII
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="drapefarm")
    except (JobError, FarmError) as problem:
        from farm.report.tables import printable

        print(printable(str(problem)), file=sys.stderr)
        sys.exit(UNREADABLE_JOB if isinstance(problem, JobError) else NOT_RUN)


def _with_threads(overrides: Sequence[str] | None, threads: int | None) -> list[str]:
    return [*(overrides or ()), *([f"solver.threads={threads}"] if threads else [])]


def _store(out: Path) -> Store:
    return Store(Path(os.path.realpath(out)))


def _farm(workers: int | None, scheduler: str | None) -> "Executor":
    from farm.flow.executor import OnTheFarm

    return OnTheFarm(workers, scheduler)


def _run(
    job: Path,
    out: Path,
    only: Sequence[str] | None,
    overrides: Sequence[str] | None,
    json: bool,
    executor: "Executor",
    variables: Mapping[str, str] = os.environ,
) -> None:
    from farm.job.reader import read_job
    from farm.plan import plan_job
    from farm.report.tables import console_on, print_report
    from farm.run import run_sims

    source, store = read_job(job, overrides or (), variables), _store(out)
    report = run_sims(source.path, plan_job(source, only or ()), store, executor)
    try:
        saved = report.save(store)
    finally:  # the verdicts are worth having even if they cannot be kept
        if json:
            print(report.to_json(), end="")
        else:
            print_report(report, console_on(sys.stdout))
    if not json:
        print(f"Report: {saved}")
        if any(sim.files for sim in report.sims):
            print(f"Caches: {store.root / 'caches'}")
    raise typer.Exit(report.exit_status)
