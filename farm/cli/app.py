"""The table of subcommands."""

import typer

from farm.cli import dashboard_commands, file_commands, film_command, host_commands, job_commands, results_commands
from farm.cli.exit_status import exit_status

app = typer.Typer(
    help="Simulate cloth and hair on animated characters, and report where it fails.",
    epilog="Exit status: 0 all passed, were repaired or are waived; 1 a sim failed a check; 2 the job cannot be read; "
    "3 a sim could not be run, or the command failed in any other way.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(job_commands.demo, job_commands.run, job_commands.sim, job_commands.plan, job_commands.nightly),
    *(results_commands.status, results_commands.report, results_commands.rerun),
    *(results_commands.waive, results_commands.prune),
    *(file_commands.inspect, file_commands.init, file_commands.schema, job_commands.drape),
    *(film_command.film, dashboard_commands.dashboard, dashboard_commands.export),
    *(host_commands.worker, host_commands.keys, host_commands.compile_),
):
    app.command(command.__name__.rstrip("_"))(exit_status(typer.Exit)(command))
