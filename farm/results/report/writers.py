"""The report as files: JSON, CSV for a spreadsheet, and JUnit XML for a build server."""

import csv
import io
from collections.abc import Callable
from xml.etree import ElementTree

from farm.errors import FileConflict
from farm.results.report.run_report import Report, report_path
from farm.results.report.wording import explanation, printable, verdict
from farm.store.own_files import OutputFiles
from farm.store.result_store import Store

LATEST = "report.json"
REPORT_FILES = ("report.csv", "report.xml", LATEST)
_OF_SIM = ("id", "status", "change", "frames", "cpu_seconds", "reused")
_OF_FINDING = ("kind", "garment", "region", "frame", "worst_frame", "value", "limit", "call")
_JUNIT = {"failed": "failure", "error": "error", "waived": "skipped", "not_run": "error"}


def save_report(report: Report, store: Store, say: Callable[[str], None] = print) -> None:
    """Keep the report under `reports/`, and write it as the folder's latest in each format."""
    if not (kept := report_path(store, report.name)).exists():  # a run may be gathered twice
        store.write_file(kept, report.json.encode())
    forms, outputs = (as_csv(report).encode("utf-8-sig"), as_junit(report), report.json.encode()), OutputFiles(store)
    for name, contents in zip(REPORT_FILES, forms, strict=True):
        try:
            outputs.write(store.root / name, contents)
        except FileConflict as problem:
            say(f"warning: {problem}")


def as_csv(report: Report) -> str:
    """A row for each sim, with its worst finding."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_OF_SIM, *_OF_FINDING, "summary", "severity"])
    for sim in report.sims:
        finding = next(iter(sim.worst_first), {})
        row = *(getattr(sim, name) for name in _OF_SIM), *map(finding.get, _OF_FINDING), verdict(sim), sim.severity
        writer.writerow([_no_formula(cell) if isinstance(cell, str) else cell for cell in row])
    return text.getvalue()


def as_junit(report: Report) -> bytes:
    """A sim that was not run is an error, as in the exit status. GitLab shows an element's text, and not `message`."""
    counts, suites = report.counts, ElementTree.Element("testsuites")
    totals = {
        "name": printable(report.job.stem),
        "tests": len(report.sims),
        "failures": counts["failed"],
        "errors": counts["error"] + counts["not_run"],
        "skipped": counts["waived"],
        "time": report.heading().wall_seconds,
        "timestamp": f"{report.started:%Y-%m-%dT%H:%M:%S}",
    }
    suite = ElementTree.SubElement(suites, "testsuite", {name: str(value) for name, value in totals.items()})
    for sim in report.worst_first:
        name, text = printable(sim.id), printable("\n".join(filter(None, [verdict(sim), *explanation(sim)])))
        case = ElementTree.SubElement(
            suite, "testcase", classname=name.rpartition("/")[0], name=name, time=str(sim.cpu_seconds)
        )
        if sim.is_marginal:
            marginal = {"name": "marginal", "value": printable(str(sim.marginal))}
            ElementTree.SubElement(ElementTree.SubElement(case, "properties"), "property", marginal)
        if sim.status in _JUNIT:
            ElementTree.SubElement(case, _JUNIT[sim.status], message=printable(verdict(sim))).text = text
        elif text:
            ElementTree.SubElement(case, "system-out").text = text
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "utf-8", xml_declaration=True)


def _no_formula(text: str) -> str:
    """Escape a cell that a spreadsheet would run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
