"""Results in words, for the terminal, the files and the messages alike."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from farm.results.report.run_report import Report
from farm.results.sim_result import SimResult


def printable(text: str) -> str:
    """Escape control characters, so that a name is never read as terminal codes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str = "sim") -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def counts_in_words(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)


def summary(report: Report) -> str:
    line = f"{counted(len(report.sims))}: {counts_in_words(report.counts)}".rstrip(": ")
    if marginal := len(report.marginal):
        line += f" ({marginal:,} marginal)"
    new, fixed, still = map(len, report.changes.values())
    if report.previous is None or not new + fixed + still:
        return line
    return f"{line}. Since the last run: {counted(new, 'new failure')}, {fixed:,} fixed, {still:,} still failing"


def worst_in_words(report: Report) -> str | None:
    """The worst finding of the sims that failed."""
    failed = (sim for sim in report.worst_first if sim.status == "failed")
    return next((f"{sim.id}: {finding_in_words(sim.worst_first[0])}" for sim in failed), None)


def verdict(sim: SimResult) -> str:
    """What went wrong, in a line, worst first. A finding that is part of another is left out unless it is worse."""
    leads = {(each["garment"], each["kind"]): each["severity"] for each in sim.first_findings}
    shown = (each for each in sim.worst_first if each["severity"] > leads.get((each["garment"], each["part_of"]), 0))
    return "; ".join([*map(finding_in_words, shown), *outcome(sim)])


def outcome(sim: SimResult) -> Iterator[str]:
    """What cured a sim, why it is marginal or was waived, or what went wrong in running it."""
    if sim.status == "repaired":
        yield f"cured by {changes_in_words(sim.attempts[-1]['changes'])}"
    if sim.is_marginal:
        yield f"marginal: {sim.marginal}"
    if sim.waiver:
        yield from (f"waived: {each['reason']}" for each in (sim.waiver, *sim.waiver.get("later", ())))
    if sim.message:
        yield sim.message


def call_in_words(department: str) -> str:
    return "cause unknown" if department == "unknown" else f"call {department}"


def cause_in_words(finding: Mapping[str, Any]) -> str:
    if finding["cause"]:
        return str(finding["cause"]["message"])
    return "no experiment cures it" if finding.get("evidence") else "no fault of the input explains it"


def blame_in_words(finding: Mapping[str, Any]) -> Iterator[str]:
    """Its cause, and then a line for each piece of evidence and of its advice."""
    yield cause_in_words(finding)
    yield from finding.get("evidence", ())
    if advice := finding.get("advice"):
        yield f"advice: {advice['message']}"
        yield from (f"  {line}" for line in (advice["yaml"] or "").splitlines())


def advice_in_words(report: Report) -> Iterator[str]:
    """The advice that sims share, each with the lines of its YAML."""
    for advice in report.advice:
        yield f"{call_in_words(advice.call)}: {advice.summary}"
        yield from (f"  {line}" for line in (advice.yaml or "").splitlines())


def finding_in_words(finding: Mapping[str, Any]) -> str:
    measure = "not finite" if finding["value"] is None else f"{finding['value']:.3g} > {finding['limit']:.3g}"
    inside = f" in {finding['obstacle']}" if finding.get("obstacle") else ""
    place = f"{finding['garment']}{inside} at {finding['region']} from frame {finding['frame']}"
    lead = f", part of its {finding['part_of']}" if finding["part_of"] else ""
    seen = "" if finding.get("pixels") is None else f", {pixels_in_words(finding['pixels'])}"
    return f"{finding['kind']}: {place} ({measure}, severity {severity_in_words(finding['severity'])}{lead}{seen})"


def pixels_in_words(pixels: int) -> str:
    return f"seen in {counted(pixels, 'pixel')}" if pixels else "not seen by the camera"


def severity_in_words(severity: float) -> str:
    return f"{severity:.{2 if severity < 1.095 else 1 if severity < 9.95 else 0}f}"


def changes_in_words(changes: Mapping[str, Any], prefix: str = "") -> str:
    return ", ".join(
        changes_in_words(value, f"{prefix}{key}.") if isinstance(value, dict) else f"{prefix}{key}={json.dumps(value)}"
        for key, value in changes.items()
    )


def explanation(sim: SimResult) -> Iterator[str]:
    """Lines that say whom to call and what was tried. Of a sim that passed, only glitches and forced steps."""
    causes = [finding["cause"]["message"] for finding in sim.first_findings if finding["cause"]]
    for lead, parts in sim.finding_families:
        others = ", ".join(each["kind"] for each in parts)
        what = f"{lead['kind']} of {lead['garment']}" + (f", with {others}" if others else "")
        why, *more = blame_in_words(lead)
        yield f"{what}: {call_in_words(lead['call'])}: {why}"
        yield from (f"  {line}" for line in more)
    for remark in sim.remarks:
        if remark["kind"] in ("teleport", "spike", "forced") and remark["message"] not in causes:
            yield f"{remark['kind']}: call {remark['call']}: {remark['message']}"
    for attempt in sim.attempts[1:]:
        kinds = ", ".join(dict.fromkeys(finding["kind"] for finding in attempt["findings"]))
        yield f"tried {changes_in_words(attempt['changes'])}: {attempt['status']}" + (f" ({kinds})" if kinds else "")
    if sim.fix:
        yield "To keep the cure, merge this into the job:"
        yield from (f"  {line}" for line in sim.fix.splitlines())
    if version := sim.published:
        yield f"published as {version['folder']}" + (", the latest" if version["is_latest"] else "; `latest` stays")
    if sim.log:
        yield f"log: {sim.log}"
