"""The report and the plan, for people. Names are shown as text, never read as markup or terminal codes."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from farm.plan import Sim
from farm.report.results import Report, SimResult
from farm.store import Store

_STYLES = {"passed": "green", "repaired": "yellow", "failed": "red", "error": "magenta"}


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def console_on(stream: TextIO) -> Console:
    """In a log nothing is wrapped, so that a sim is one line to grep."""
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 100_000)


def verdict(sim: SimResult) -> str:
    """What went wrong, in a line."""
    findings = "; ".join(_in_words(finding) for finding in sim.first_findings if not finding["part_of"])
    cure = f"cured by: {changes_in_words(sim.attempts[-1]['changes'])}" if sim.status == "repaired" else None
    return "; ".join(filter(None, [findings, cure, sim.message]))


def print_report(report: Report, console: Console) -> None:
    table = _table("sim", "status", "frames", "cpu s", "findings")
    for sim in report.sims:
        status = Text(sim.status + (" (reused)" if sim.reused else ""), _STYLES[sim.status])
        findings = verdict(sim) if sim.first_findings else ""
        table.add_row(printable(sim.id), status, str(sim.frames), f"{sim.cpu_seconds:.1f}", printable(findings))
    console.print(table)
    for sim in report.sims:
        if lines := list(_account(sim)):
            console.print(printable("\n  ".join([f"\n{sim.id}", *lines])), soft_wrap=True)
    if shared := [group.summary for group in report.groups if len(group.sims) > 1]:
        console.print(printable("\n  ".join(["\nAcross the run", *shared])), soft_wrap=True)
    counts = ", ".join(f"{count} {name}" for name, count in report.counts.items() if count)
    console.print(f"\n{_sims(len(report.sims))}: {counts}")


def print_plan(sims: Sequence[Sim], store: Store | None, console: Console) -> None:
    table = _table("sim", "does", "garments", "body key", "sim key")
    for sim in sims:
        if (stage := sim.stage) is None:
            table.add_row(printable(sim.id), Text("error", _STYLES["error"]))
            continue
        does = "reuse" if store and store.find(stage.kind, stage.key) else "check" if stage.only_checks else "simulate"
        garments = ", ".join(garment.name for garment in stage.garments)
        table.add_row(printable(sim.id), does, printable(garments), stage.body.key[:10], stage.key[:10])
    console.print(table)
    console.print(_sims(len(sims)))


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, justify="right" if header in ("frames", "cpu s") else "left", overflow="fold")
    return table


def _sims(count: int) -> str:
    return f"{count} sim" + "s" * (count != 1)


def _in_words(finding: dict[str, Any]) -> str:
    measure = "not finite" if finding["value"] is None else f"{finding['value']:.3g} > {finding['limit']:.3g}"
    return f"{finding['kind']}: {finding['garment']} at {finding['region']} from frame {finding['frame']} ({measure})"


def changes_in_words(changes: dict[str, Any], prefix: str = "") -> str:
    return ", ".join(
        changes_in_words(value, f"{prefix}{key}.") if isinstance(value, dict) else f"{prefix}{key}={json.dumps(value)}"
        for key, value in changes.items()
    )


def _account(sim: SimResult) -> Iterator[str]:
    """Whom to call, and what was tried. Of a sim that passed, only the glitches in its animation are news."""
    causes = [finding["cause"]["message"] for finding in sim.first_findings if finding["cause"]]
    for finding in sim.first_findings:
        if not finding["part_of"]:
            why = finding["cause"]["message"] if finding["cause"] else "no fault of the input explains it"
            yield f"{finding['kind']} of {finding['garment']}: call {finding['call']}: {why}"
    for remark in sim.remarks:
        if remark["kind"] in ("teleport", "spike") and remark["message"] not in causes:
            yield f"{remark['kind']}: call animation: {remark['message']}"
    for attempt in sim.attempts[1:]:
        kinds = ", ".join(dict.fromkeys(finding["kind"] for finding in attempt["findings"]))
        yield f"tried {changes_in_words(attempt['changes'])}: {attempt['status']}" + (f" ({kinds})" if kinds else "")
    if sim.fix:
        yield "To keep the cure, merge this into the job:"
        yield from (f"  {line}" for line in sim.fix.splitlines())
