"""`drapefarm nightly`: a Prefect deployment that runs a job on a schedule. Import it once Prefect has a server."""

import asyncio
import logging
import os
import re
import signal
import threading
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.states import Completed, Failed, State
from prefect.types.entrypoint import EntrypointType

from farm.errors import FarmError, JobError
from farm.flow.executor import OnTheFarm, Tls
from farm.report.notices import as_markdown
from farm.report.tables import print_report
from farm.report.words import printable, summary
from farm.request import Request, fulfil
from farm.store import Store, has_ended, this_host

_SERVER = "DRAPEFARM_NIGHTLY"  # the id of the process that serves the deployment
POLL_SECONDS = 5


@flow(name="drapefarm-nightly", persist_result=False)
def night(
    job: str,
    out: str,
    only: list[str],
    overrides: list[str],
    workers: int | None,
    scheduler: str | None,
    tls: list[str | None] | None,
) -> State[Any]:
    """One run of the job, which is read anew. Cloth that fails is a verdict, and no failure of the flow."""
    if _SERVER in os.environ:
        threading.Thread(target=_stop_with, args=[int(os.environ[_SERVER])], daemon=True).start()
    farm = OnTheFarm(workers, scheduler, Tls._make(tls) if tls else None)
    try:
        report = fulfil(Request(Path(job), Store(Path(out)), only, overrides), farm, print_report)
    except (JobError, FarmError) as problem:
        print(printable(str(problem)), flush=True)
        return Failed(message=str(problem))
    create_markdown_artifact(as_markdown(report), key=_slug(report.job), description="What changed since the last run")
    print(end="", flush=True)
    return (Failed if report.counts["error"] else Completed)(message=summary(report))


def check_cron(cron: str) -> None:
    try:
        Cron(cron)
    except ValueError:
        raise JobError(f"--cron '{cron}': give minute, hour, day, month and weekday, as in '0 22 * * *'") from None


def serve(request: Request, farm: OnTheFarm, cron: str, timezone: str, announce: Callable[[str], None]) -> None:
    """Until interrupted. One night at a time: a run that is due waits for the one before it."""
    parameters = {
        "job": str(request.job.absolute()),
        "out": str(request.store.root),
        "only": list(request.only),
        "overrides": list(request.overrides),
        "workers": farm.workers,
        "scheduler": farm.scheduler,
        "tls": farm.tls and list(farm.tls),
    }
    name = f"{_slug(request.job)}-{zlib.crc32(os.fsencode(request.store.root)):08x}"
    os.environ[_SERVER] = str(os.getpid())
    logging.getLogger("prefect.runner").setLevel(logging.ERROR)

    async def run() -> None:
        runner = Runner(name=name, query_seconds=POLL_SECONDS, prefetch_seconds=POLL_SECONDS, limit=1)
        schedule, entry = Cron(cron, timezone=timezone), EntrypointType.MODULE_PATH
        await runner.aadd_flow(night, name, schedule=schedule, parameters=parameters, entrypoint_type=entry)
        announce(f"{night.name}/{name}")
        await runner.start()

    asyncio.run(run())


def _slug(job: Path) -> str:
    return re.sub(r"[^a-z0-9]+", "-", job.stem.lower()).strip("-") or "job"


def _stop_with(server: int) -> None:
    while not has_ended(this_host(), server):
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
