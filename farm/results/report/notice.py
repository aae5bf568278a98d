"""A report in a few lines, to be sent somewhere: to Prefect as Markdown, or to a webhook."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from farm.results.report.run_report import Report
from farm.results.report.wording import printable, summary, verdict, worst_in_words

MOST_LISTED = 20
LONGEST_LINE = 300  # characters


@dataclass(frozen=True)
class Notice:
    headline: str
    sections: Mapping[str, Sequence[str]]  # items, by their title
    fields: Mapping[str, Any] = field(default_factory=dict)  # the same facts, for a program to read

    @classmethod
    def of_report(cls, report: Report) -> Self:
        by_id = {sim.id: sim for sim in report.sims}
        sections = {"Worst": [*filter(None, [worst_in_words(report)])]} | {
            change.replace("_", " ").capitalize(): [f"{id_}: {verdict(by_id[id_])}".rstrip(": ") for id_ in ids]
            for change, ids in report.changes.items()
        }
        sections["Across the run"] = [group.summary for group in report.groups if len(group.sims) > 1]
        sections["Advice"] = [advice.summary for advice in report.advice]
        sections["Marginal"] = [f"{sim.id}: {sim.status}: {sim.marginal}" for sim in report.marginal]
        fields = {name: value for name, value in report.heading().plain().items() if name != "set"}
        fields["changes"] = {change: ids[:MOST_LISTED] for change, ids in report.changes.items()}
        fields["marginal"] = [sim.id for sim in report.marginal[:MOST_LISTED]]
        return cls(f"{report.job.name}: {summary(report)}", sections, fields)

    @classmethod
    def of_error(cls, job: Path, message: str) -> Self:
        """The notice of a run that ended without a report."""
        sections = {"Reason": message.splitlines()}
        return cls(f"{job.name}: the run ended without a report", sections, {"job": str(job), "error": message})

    def lines(self, escaped: Callable[[str], str], heading: str = "{}:", most: int = MOST_LISTED) -> list[str]:
        """The notice as lines of text, with at most `most` items in each section."""
        lines = [escaped(_one_line(self.headline))]
        for title, items in self.sections.items():
            more = [f"and {len(items) - most:,} more"] * (len(items) > most)
            if items:
                lines += [heading.format(title), *(f"- {escaped(_one_line(item))}" for item in (*items[:most], *more))]
        return lines


def as_markdown(report: Report) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[^\w ,;]|_", lambda mark: f"&#{ord(mark[0])};", text)

    return "\n".join(Notice.of_report(report).lines(escaped, heading="\n## {}\n"))


def _one_line(text: str) -> str:
    line = printable(text).replace("\n", " ")
    return line if len(line) <= LONGEST_LINE else f"{line[: LONGEST_LINE - 1]}…"
