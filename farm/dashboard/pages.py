"""The pages as HTML. They link to each other by relative paths, so the same ones serve from a folder on disk."""

import shlex
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader

from farm.dashboard import overview
from farm.dashboard.grid import grids, parts_of
from farm.dashboard.heat_map import heat_map
from farm.dashboard.media import has_picture, inside, preview_file, stored_file
from farm.dashboard.results_index import ResultsIndex, slug
from farm.dashboard.search import search_names, search_record
from farm.job.quantities import time_in_words
from farm.preview import ABOUT
from farm.results.fault_logs import FaultLogs
from farm.results.films import stored_films
from farm.results.history import FAILING, PASSING, differences
from farm.results.report.wording import (
    call_in_words,
    cause_in_words,
    changes_in_words,
    counted,
    pixels_in_words,
    printable,
    severity_in_words,
    verdict,
)
from farm.results.sim_result import SimResult
from farm.results.wedge_mosaics import SUFFIXES, WEDGES
from farm.store.result_store import RECORD
from farm.store.severity import AT_REST

STATIC = Path(__file__).with_name("static")
MARKS = {"passed": "✓", "repaired": "R", "waived": "W", "failed": "✕", "error": "!", "not_run": "-"}
# The unit that each kind's value is shown in, and what to multiply by for it.
UNITS = {
    "explode": ("", 1),
    "snag": ("\N{MULTIPLICATION SIGN}", 1),
    "stretch": ("\N{MULTIPLICATION SIGN}", 1),
    "jitter": ("mm", 1000),
    "pop": ("cm", 100),
    "ooze": ("mm/s", 1000),
    "poke_through": ("%", 1),
    "tangle": ("%", 1),
    "slip": ("cm", 100),
}
LOG_BYTES = 100_000
_VIEWED = ("kind", "garment", "frame", "worst_frame", "last_frame", "severity")  # what the viewer needs of a finding


def _measure(value: float | None, kind: str) -> str:
    unit, scale = UNITS.get(kind, ("", 1))
    return "not finite" if value is None else f"{value * scale:.3g}\N{NO-BREAK SPACE}{unit}".strip()


def _finding_id(finding: dict[str, Any]) -> str:
    """Its name in an address. A garment has at most one finding of each kind."""
    return f"{finding['kind']}:{finding['garment']}"


def _finding_query(finding: dict[str, Any], frame: str = "worst_frame") -> str:
    return "?" + urlencode({"finding": _finding_id(finding), "frame": finding[frame]}, safe=":")


def _when(stamp: str) -> str:
    with suppress(ValueError, TypeError):
        return f"{datetime.fromisoformat(stamp).astimezone():%a %d %b, %H:%M}"
    return "an unknown time"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "page": lambda name: f"{quote(slug(name))}.html",
    "words": lambda name: str(name).replace("_", " "),
    "sentence": lambda text: f"{text.rstrip('.')}.",
    "duration": lambda seconds: time_in_words(seconds) if seconds else "0 s",
    "measure": _measure,
    "when": _when,
    "counted": counted,
    "verdict": verdict,
    "changes": changes_in_words,
    "parts": parts_of,
    "printable": printable,
    "call": call_in_words,
    "cause": cause_in_words,
    "severity": severity_in_words,
    "pixels": pixels_in_words,
    "finding_id": _finding_id,
    "finding_query": _finding_query,
    "search_record": search_record,
}
_TEMPLATES.tests["new_in"] = lambda sim, index: index.is_new(sim)
_TEMPLATES.globals |= {"MARKS": MARKS, "UNITS": UNITS, "AT_REST": AT_REST, "pass_rate": overview.pass_rate}


class Pages:
    """The pages of one index. `served` pages can update themselves and change the folder; exported ones cannot."""

    def __init__(self, index: ResultsIndex, *, served: bool, with_passed: bool = True) -> None:
        self.index, self._with_passed = index, with_passed
        self._common = {"index": index, "served": served, "picture": self._picture}

    def overview(self) -> str:
        index = self.index
        return self._render(
            "overview",
            "",
            **{status: index.with_status(status) for status in ("failed", "repaired", "waived")},
            new=sum(map(index.is_new, index.sims.values())),
            fixed=[sim for sim in index.sims.values() if sim.change == "fixed"],
            marginal=[sim for sim in index.sims.values() if sim.is_marginal],
            ranks=overview.garment_ranks(index),
            departments=overview.departments(index),
            errors=overview.errors(index),
            trend=overview.trend(index),
        )

    def grid(self) -> str:
        return self._render("grid", "", grids=grids(self.index), names=search_names(self.index))

    def sim(self, sim: SimResult) -> str:
        index, latest = self.index, self.index.history.sims.get(sim.id)
        good = latest.last_pass if latest and sim.status not in PASSING else None
        run = index.run_of(sim)
        sets = [f"--set={each}" for each in run.set]
        commands = {
            "Run it again": ["rerun", str(index.store.root), "--here", "--", sim.id],
            "Reproduce it in a new folder": ["sim", run.job, "--out", "repro", f"--only={sim.id}", *sets],
        }
        return self._render(
            "sim",
            "../",
            sim=sim,
            run=run,
            latest=latest,
            good=good and {"run": index.history.runs.get(good.run), "changed": differences(good.inputs, sim.inputs)},
            viewer={"attempts": [*map(self._with_health, self.attempts(sim))], "ghost": self.ghost(sim)},
            has_record=stored_file(index.store, sim.key, RECORD) and index.store.find("sim", str(sim.key)),
            film=self.film(sim),
            place=self._places.get(sim.id),
            log=self._log(sim),
            commands={title: shlex.join(["drapefarm", *words]) for title, words in commands.items()},
            waive_command=(shlex.join(["drapefarm", "waive", str(index.store.root)]), shlex.quote(sim.id)),
            downloadable=lambda path: stored_file(index.store, sim.key, Path(path).name) and quote(Path(path).name),
        )

    def garment(self, name: str) -> str:
        index = self.index
        return self._render(
            "garment",
            "../",
            name=name,
            sims=index.garments[name],
            groups=[group for group in index.groups if group.garment == name],
            advice=[each for each in index.advice if each.garment == name],
            found=index.findings.get(name, []),
            heat=self.heat(name),
        )

    def wedge(self, name: str) -> str:
        return self._render("wedge", "../", name=name, sims=self.index.wedges[name], mosaics=self.mosaics(name))

    def mosaics(self, wedge: str) -> dict[str, Path]:
        """The files of a wedge's mosaics that exist, by kind."""
        store, about = self.index.store, dict(self.index.wedges[wedge][-1].wedge or {})
        files = {kind: inside(store, store.root / WEDGES / Path(str(about.get(kind))).name) for kind in SUFFIXES}
        return {kind: file for kind, file in files.items() if file}

    def film(self, sim: SimResult) -> Path | None:
        """The newest review film that shows this result."""
        file = stored_films(self.index.store).get(str(sim.key))
        return inside(self.index.store, file) if file else None

    def missing(self, root: str, message: str) -> str:
        return self._render("missing", root, message=message)

    def locked(self, root: str, query: list[tuple[str, str]]) -> str:
        """Asks for the token, and shows nothing of the folder."""
        return self._render("locked", root, query=query)

    def heat(self, garment: str) -> dict[str, Any] | None:
        return heat_map(self.index.store, garment, [*filter(self._has_media, self.index.garments[garment])])

    def attempts(self, sim: SimResult) -> list[dict[str, Any]]:
        """The results that its viewer can show, the reported one first."""
        results: dict[str | None, tuple[str, list[dict[str, Any]]]] = {sim.key: ("The sim", sim.findings)}
        for attempt in sim.attempts:
            label = f"{attempt['rung'] or 'as the job has it'}: {attempt['status']}".capitalize()
            results[attempt.get("key")] = label, attempt["findings"]
        return [
            {
                "key": key,
                "label": label,
                "findings": [{"id": _finding_id(each)} | {name: each[name] for name in _VIEWED} for each in findings],
                "is_first": findings == sim.first_findings,
            }
            for key, (label, findings) in results.items()
            if self._has_media(sim) and preview_file(self.index.store, key, ABOUT)
        ]

    def ghost(self, sim: SimResult) -> str | None:
        """The key of the sim's last passing result, which the viewer can overlay."""
        latest = self.index.history.sims.get(sim.id)
        key = latest.last_pass.key if latest and latest.last_pass else None
        return key if key != sim.key and preview_file(self.index.store, key, "frames-0.bin") else None

    def _with_health(self, attempt: dict[str, Any]) -> dict[str, Any]:
        store, key = self.index.store, attempt["key"]
        record = store.find("sim", key) if stored_file(store, key, RECORD) else None
        return attempt | {"health": (record or {}).get("health", [])}

    def _has_media(self, sim: SimResult) -> bool:
        return self._with_passed or sim.status != "passed"

    def _picture(self, sim: SimResult, name: str, *, as_failed: bool = False) -> str | None:
        key = sim.attempts[0].get("key") if as_failed and sim.attempts else sim.key
        return f"media/{key}/{name}" if self._has_media(sim) and has_picture(self.index.store, key, name) else None

    @cached_property
    def _places(self) -> dict[str, dict[str, Any]]:
        """For each sim of the review, the failing sims before and after it, and its number among them if it is one."""
        order = overview.review_order(self.index)
        failing, places, before = [sim for sim in order if sim.status in FAILING], {}, 0
        for sim in order if failing else ():
            after = before + (is_failing := sim.status in FAILING)
            neighbours = {"previous": failing[before - 1], "next": failing[after % len(failing)]}
            places[sim.id], before = neighbours | {"at": after if is_failing else None, "of": len(failing)}, after
        return places

    def _log(self, sim: SimResult) -> str:
        if sim.log and (path := inside(self.index.store, FaultLogs(self.index.store).path(sim.id))):
            with suppress(OSError):
                return path.read_bytes()[-LOG_BYTES:].decode(errors="replace")
        return ""

    def _render(self, template: str, root: str, **values: Any) -> str:
        text = _TEMPLATES.get_template(f"{template}.html").render(**self._common, root=root, page=template, **values)
        return text.encode(errors="replace").decode()  # a file's name may hold bytes that are no text
