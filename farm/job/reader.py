"""Reads a job file, and says on which line it is wrong."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from farm.errors import JobError
from farm.job.document import Document, LocatedDict, Place
from farm.job.includes import read_with_includes
from farm.job.keyframes import is_keyframed
from farm.job.overrides import apply_override, write_value
from farm.job.paths import expand, matching_files
from farm.job.references import broken_references
from farm.job.schema import Job, SequenceIndex, ShotSection
from farm.job.wedge import as_text
from rigs.garbage_collection import collection_paused

MAX_PROBLEMS = 10

_EXPECTED = {
    "model_type": "keys and values (key: value)",
    "dict_type": "names, each with its settings (name: ...)",
    "tuple_type": "a list",
    "string_type": "one name or path",
    "float_parsing": "a number such as 0.5 or 5e-6, with no unit",
    "float_type": "a number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


@dataclass(frozen=True)
class JobFile:
    """A valid job, and what it takes to turn its paths into files."""

    path: Path
    job: Job
    document: Document
    variables: Mapping[str, str]
    overrides: Sequence[str]

    @cached_property
    def sequences(self) -> SequenceIndex:
        return SequenceIndex(self.job.sequences)

    def varied(self, values: Mapping[str, Any], shot: str | None) -> "JobFile":
        """The job with a wedge's values. A shot's own wedge leaves out the other shots, which may be thousands."""
        document = replace(self.document, overrides=dict(self.document.overrides))
        if shot is not None:
            document.data = copy.copy(document.data)
            for kind, kept in (("shots", [shot]), ("sequences", self.sequences.of(shot))):
                named = (name for key in values for name in _names_under(kind, key))
                document.data[kind] = _only(document.data.get(kind) or {}, [*kept, *named])
        for key, value in values.items():
            write_value(document, key, value, f"the wedge's {key}={as_text(value)}")
        return replace(self, job=_validated(document, None if shot is None else self.job.shots), document=document)

    def file(self, text: str, place: Place) -> Path:
        with self.document.errors_at(place):
            return self.path.parent / expand(text, self.variables)

    def files(self, pattern: str, place: Place) -> list[Path]:
        with self.document.errors_at(place):
            return matching_files(self.path.parent, expand(pattern, self.variables))


@collection_paused()
def read_job(
    path: Path, overrides: Sequence[str] = (), variables: Mapping[str, str] = os.environ, *, is_whole: bool = True
) -> JobFile:
    """Raises JobError. A job with nothing to run is accepted only if `is_whole` is false."""
    document = read_with_includes(path, variables)
    for override in overrides:
        apply_override(document, override)
    job = _validated(document)
    if is_whole and not (job.shots or job.crowds or (job.stability and job.stability_characters())):
        remedy = "it needs dressed `characters`, and `stability` or `shots`"
        raise document.error((), f"the job has nothing to run; {remedy}")
    return JobFile(path.absolute(), job, document, variables, overrides)


def _names_under(kind: str, key: str) -> list[str]:
    """The names of shots or sequences that a dotted key may lead into. A name may itself hold dots."""
    first, *steps = key.split(".")
    return [".".join(steps[:end]) for end in range(1, len(steps) + 1) if first == kind]


def _only(mapping: Any, names: Sequence[str]) -> LocatedDict:
    """A mapping with only these keys, in this order, which keeps their lines."""
    kept = LocatedDict()
    kept.update({name: mapping[name] for name in names if name in mapping})
    kept.lines, kept.files = getattr(mapping, "lines", {}), getattr(mapping, "files", {})
    return kept


def _validated(document: Document, other_shots: Mapping[str, ShotSection] | None = None) -> Job:
    try:
        job = Job.model_validate(document.data)
        problems = list(islice(broken_references(job, other_shots or job.shots), MAX_PROBLEMS))
    except ValidationError as error:
        problems = _first_causes([_in_plain_words(details) for details in error.errors()[: 2 * MAX_PROBLEMS]])
    if problems:
        raise JobError("\n".join(document.describe(*problem) for problem in problems[:MAX_PROBLEMS]))
    return job


def _first_causes(problems: list[tuple[Place, str]]) -> list[tuple[Place, str]]:
    """Drop a problem that only follows from one inside it: a list whose one item is wrong is also too short."""
    parents = {place[:-steps] for place, _ in problems for steps in range(1, len(place) + 1)}
    return [(place, problem) for place, problem in problems if place not in parents]


def _in_plain_words(error: ErrorDetails) -> tuple[Place, str]:
    place, kind, found = error["loc"], error["type"], error["input"]
    if kind == "fault_at":
        return (*place, error["ctx"]["key"]), error["msg"]
    if kind == "value_error":
        return place, str(error["ctx"]["error"])
    if is_keyframed(found) and kind.startswith(("float", "int", "bool", "tuple")):
        return place, "cannot be keyframed; give one value"
    if kind == "missing":
        return place, "is missing; add it"
    if kind in ("too_short", "string_too_short"):
        return place, "is empty; fill it in"
    if kind == "too_long":
        return place, f"takes {error['ctx']['max_length']} values, not {len(found)}"
    expected = _EXPECTED.get(kind) or error["msg"].removeprefix("Input should be ")
    shown = "a mapping" if isinstance(found, dict) else "a list" if isinstance(found, list) else repr(found)[:60]
    return place, f"must be {expected}, but is {'empty' if found is None else shown}"
