"""The short forms of a report that are sent somewhere: Markdown for Prefect, and JSON for a webhook."""

import http.client
import json
import re
import urllib.request
from collections.abc import Callable
from urllib.parse import urlsplit

from farm.errors import FarmError
from farm.report.results import Report
from farm.report.words import printable, summary, verdict

MOST_LISTED = 20
POST_SECONDS = 5


def as_markdown(report: Report) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[^\w ,;]|_", lambda mark: f"&#{ord(mark[0])};", printable(text))

    return "\n".join(_lines(report, escaped, heading="\n## {}\n"))


def check_webhook(url: str) -> None:
    """Raises ValueError. The address is often a secret, so no message repeats it."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address that starts with https:// or http://")


def post(report: Report, url: str) -> None:
    """`text` is what Slack, Mattermost and Google Chat show."""

    def escaped(text: str) -> str:
        return printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    changes = {change: ids[:MOST_LISTED] for change, ids in report.changes.items()}
    heading = {name: value for name, value in report.heading().items() if name != "set"}
    body = {"text": "\n".join(_lines(report, escaped, heading="{}:")), **heading, "changes": changes}
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    try:
        urllib.request.urlopen(request, timeout=POST_SECONDS).close()
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = getattr(error, "reason", type(error).__name__)
        raise FarmError(
            f"the webhook at {urlsplit(url).hostname} took no summary ({reason}); check `farm.webhook`"
        ) from None


def _lines(report: Report, escaped: Callable[[str], str], heading: str) -> list[str]:
    by_id = {sim.id: sim for sim in report.sims}
    sections = {
        change.replace("_", " ").capitalize(): [f"{id_}: {verdict(by_id[id_])}".rstrip(": ") for id_ in ids]
        for change, ids in report.changes.items()
    }
    sections["Across the run"] = [group.summary for group in report.groups if len(group.sims) > 1]
    lines = [escaped(f"{report.job.name}: {summary(report)}")]
    for title, items in sections.items():
        more = [f"and {len(items) - MOST_LISTED:,} more"] * (len(items) > MOST_LISTED)
        if items:
            lines += [heading.format(title), *(f"- {escaped(item)}" for item in (*items[:MOST_LISTED], *more))]
    return lines
