"""The `drapefarm` command. Each subcommand imports only what it needs, so that it starts fast."""

import io
import sys

import typer

from farm.cli import files, folder, hosts, pages, running, tailoring
from farm.errors import FarmError, JobError
from farm.threads import one_thread
from rigs.errors import InputError

UNREADABLE_JOB, NOT_RUN = 2, 3

app = typer.Typer(
    help="Simulate cloth and hair on animated characters, and report where it fails.",
    epilog="Exit status: 0 all passed, were repaired or are waived; 1 a sim failed a check; 2 the job cannot be read; "
    "3 a sim could not be run.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(running.demo, running.run, running.sim, running.plan, running.nightly),
    *(folder.status, folder.report, folder.rerun, folder.waive, folder.prune),
    *(files.inspect, files.init, files.schema, tailoring.drape),
    *(pages.dashboard, pages.export),
    *(hosts.worker, hosts.compile_),
):
    app.command(command.__name__.rstrip("_"))(command)


def main() -> None:
    one_thread()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a farm's locale is often plain ASCII
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="drapefarm")
    except (JobError, FarmError, InputError) as problem:
        from farm.report.words import printable

        print(printable(str(problem)), file=sys.stderr)
        sys.exit(UNREADABLE_JOB if isinstance(problem, JobError) else NOT_RUN)
