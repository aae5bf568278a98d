"""Reports and status for the terminal. No line is wrapped, so that a sim is one line to grep."""

from collections.abc import Sequence

import typer

from farm.job.quantities import time_in_words
from farm.results.report.run_report import Report
from farm.results.report.wording import (
    advice_in_words,
    counted,
    counts_in_words,
    explanation,
    printable,
    summary,
    verdict,
    worst_in_words,
)
from farm.results.sim_result import SimResult, by_severity
from farm.results.status import FolderStatus

MOST_DETAILS = 40
_COLOURS = {"passed": "green", "repaired": "yellow", "waived": "cyan", "failed": "red", "error": "magenta"}
_MARKS = {"new_failures": " (new)", "fixed": " (fixed)"}
_NUMBERS = ("frames", "cpu s")


def print_report(report: Report) -> None:
    print_sims(report.worst_first, marked=report.previous is not None)
    details = [lines for sim in report.worst_first if len(lines := [f"\n{sim.id}", *explanation(sim)]) > 1]
    if len(details) > MOST_DETAILS:
        details[MOST_DETAILS:] = [[f"\nThe report has details of {counted(len(details) - MOST_DETAILS)} more."]]
    if shared := [group.summary for group in report.groups if len(group.sims) > 1]:
        details.append(["\nAcross the run", *shared])
    if report.advice:
        details.append(["\nAdvice", *advice_in_words(report)])
    if report.set_aside:
        details.append(["\nNot used", *(f"{host}: {reason}" for host, reason in report.set_aside.items())])
    if unsettled := sum(any(each["kind"] == "unsettled" for each in sim.remarks) for sim in report.sims):
        details.append([f"\nSome steps ended unsettled in {counted(unsettled)}; the report's remarks say where."])
    if len(report.sims) > 1 and (worst := worst_in_words(report)):  # a long table's top has scrolled away
        details.append(["\nWorst", worst])
    for lines in details:
        typer.echo(printable("\n  ".join(lines)))
    typer.echo(f"\n{summary(report)}")


def print_sims(sims: Sequence[SimResult], marked: bool = True) -> None:
    rows = []
    for sim in sims:
        status = sim.status + (_MARKS.get(sim.change or "", "") if marked else "")
        status += " (marginal)" * sim.is_marginal + " (reused)" * sim.reused
        rows.append((sim.id, status, str(sim.frames), f"{sim.cpu_seconds:.1f}", verdict(sim)))
    print_table(("sim", "status", "frames", "cpu s", "findings"), rows)


def print_status(status: FolderStatus) -> None:
    for _, state, is_alive in status.live:
        where = f"{state.job}, since {state.started} on {state.host.partition('+')[0]}"
        done = f"Done, of {counted(state.sims)}: {counts_in_words(state.counts) or 'none'}"
        if is_alive:
            left = f", {time_in_words(state.seconds_left)} left" if state.seconds_left else ""
            lines = [f"Running: {where}", done + left, *state.running]
        else:
            lines = [f"Died: {where}", done, "Run the same command to resume it."]
        typer.echo(printable("\n  ".join(lines)))
    if run := status.last_run:
        typer.echo(printable(f"Last run: {run.job}, at {run.started}: {counts_in_words(run.counts)}"))
        if status.sims:
            print_sims(by_severity(status.sims))
        typer.echo(f"Now, of {counted(sum(status.counts.values()))}: {counts_in_words(status.counts) or 'no verdict'}")


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print aligned columns. The second is a status, and is coloured."""
    cells = [heading, *([printable(cell).replace("\n", " ") for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = [
            cell.rjust(width) if name in _NUMBERS else cell.ljust(width * (name != heading[-1]))
            for name, cell, width in zip(heading, row, widths, strict=True)
        ]
        if colour := _COLOURS.get(row[1].partition(" ")[0]):
            padded[1] = typer.style(padded[1], fg=colour)
        lines.append("  ".join(padded).rstrip())
    typer.echo("\n".join([typer.style(lines[0], bold=True), *lines[1:]]))
