"""The options that several commands share, and running a request from the command line."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from farm.errors import JobError
from farm.store.result_store import Store

if TYPE_CHECKING:
    from farm.results.report.run_report import Report
    from farm.run.driver import Request
    from farm.run.flow.executor import FlowExecutor
    from farm.run.flow.tls import Tls
    from farm.run.run_state import Executor


def option(metavar: str, help: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **limits)


JobPath = Annotated[Path, typer.Argument(metavar="JOB", help="The job file.", readable=False)]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run's results.", readable=False)]
Out = Annotated[Path, option("DIR", "The folder for results. What it already holds is reused.")]
Only = Annotated[list[str] | None, option("GLOB", "Take only sims whose id matches. Repeatable.")]
Set = Annotated[list[str] | None, option("KEY.PATH=VALUE", "Set a job key. Repeatable.", "--set")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Workers = Annotated[int | None, option("N", "How many sims run at once. Default: one a core.", min=1)]
Threads = Annotated[int | None, option("N", "Threads for each sim. They help large garments.", min=1)]
Scheduler = Annotated[str | None, option("ADDRESS", "Use this Dask scheduler, not a local one.")]
Budget = Annotated[str | None, option("TIME", "Stop after this long, as in 6h. Failing and changed sims go first.")]
Webhook = Annotated[str | None, option("URL", "Post a summary of the run to this address.")]
TlsCa = Annotated[
    Path | None, option("PEM", "The certificate of the cluster's TLS authority.", "--tls-ca-file", exists=True)
]
TlsCert = Annotated[Path | None, option("PEM", "This process's TLS certificate.", exists=True)]
TlsKey = Annotated[Path | None, option("PEM", "The TLS key, if in its own file.", exists=True)]


def store_at(out: Path) -> Store:
    return Store(Path(os.path.realpath(out)))


def overrides_of(
    given: Sequence[str] | None, threads: int | None = None, budget: str | None = None, webhook: str | None = None
) -> list[str]:
    """The `--set` overrides, with those that `--threads`, `--budget` and `--webhook` stand for."""
    short = {"solver.threads": threads, "farm.budget": budget, "farm.webhook": webhook and json.dumps(webhook)}
    return [*(given or ()), *(f"{key}={value}" for key, value in short.items() if value is not None)]


def tls_of(address: str | None, ca: Path | None, cert: Path | None, key: Path | None) -> "Tls | None":
    from farm.run.flow.tls import Tls

    if not (ca or cert or key):
        return None
    if not (ca and cert and address and address.startswith("tls://")):
        raise JobError("TLS needs --tls-ca-file, --tls-cert, and a scheduler's address that starts with tls://")
    return Tls(str(ca.absolute()), str(cert.absolute()), str((key or cert).absolute()))


def flow_executor(workers: int | None, scheduler: str | None, *files: Path | None) -> "FlowExecutor":
    from farm.run.flow.executor import FlowExecutor

    return FlowExecutor(workers, scheduler, tls_of(scheduler, *files) if files else None)


def run_and_exit(request: "Request", executor: "Executor | None", as_json: bool, hint: str = "") -> NoReturn:
    """Run the request, print its report and then any `hint`, and exit with its status."""
    from farm.results.films import FILMS
    from farm.results.report.tables import print_report
    from farm.results.report.writers import LATEST
    from farm.run.driver import run_request

    def show(report: "Report") -> None:
        if as_json:
            print(report.json, end="")
        else:
            print_report(report)

    report = run_request(request, executor, show)
    if not (as_json or request.is_part):
        print(f"Report: {request.store.root / LATEST}")
        if any(sim.files for sim in report.sims):
            print(f"Caches: {request.store.root / 'caches'}")
        if any(sim.film for sim in report.sims):
            print(f"Films: {request.store.root / FILMS}")
    if hint:
        print(hint, file=sys.stderr if as_json else sys.stdout)
    raise typer.Exit(report.exit_status)
