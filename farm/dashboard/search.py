"""What the grid's search knows of each sim. `static/grid.js` matches the words."""

from typing import Any

from farm.dashboard.results_index import ResultsIndex
from farm.results.report.failure_groups import VERBS
from farm.results.report.wording import blame_in_words, outcome
from farm.results.sim_result import SimResult


def search_record(sim: SimResult) -> dict[str, Any]:
    """Each finding has `names`, which a word has to equal, and `text`, in which any other word may be found."""
    findings = [
        {
            "names": [each["garment"], each["kind"], each["call"]],
            "text": " ".join([each["region"], VERBS.get(each["kind"], ""), *blame_in_words(each)]),
        }
        for each in sim.first_findings
    ]
    return {"text": " ".join([sim.status, *outcome(sim)]), "wears": sim.garments, "findings": findings}


def search_names(index: ResultsIndex) -> list[str]:
    """The garments, kinds and departments. A word that is one of these is not looked for in sentences."""
    findings = [each.finding for found in index.findings.values() for each in found]
    return sorted({*index.garments, *VERBS, *(each[key] for each in findings for key in ("kind", "call"))})
