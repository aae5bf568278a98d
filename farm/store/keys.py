"""The two hashes of settings and inputs: a key names a stored result, and a digest says what a user has changed."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from typing import Any, TypeVar

INFERRED = {"inferred": True}  # marks a dataclass's field that the plan works out: it is in keys, and not in digests
_Hash = TypeVar("_Hash")
_MOST_MEMOISED = 8192
_memo: dict[tuple[int, Any], tuple[Any, Any]] = {}  # holding a value keeps its identity from being used again


def key_of(*parts: Any) -> str:
    """Hash plain values, dataclasses, job sections and input files, with everything that could shape a result."""
    return _hashed(json.dumps(parts, default=lambda value: getattr(value, "key", None) or _plain(value, True)))


def digest_of(*parts: Any) -> str:
    """Hash only what the user supplied: neither Drapefarm's code nor the order of a mapping counts.

    Waivers store these, so equal inputs must give equal digests in every release.
    """
    text = json.dumps(parts, default=lambda each: getattr(each, "digest", None) or _plain(each, False), sort_keys=True)
    return _hashed(text)


def memoised(hashed: Callable[[Any], _Hash], value: Any) -> _Hash:
    """Hash an immutable value once, by its identity. Thousands of sims may share it."""
    if (known := _memo.get((id(value), hashed))) is None:
        if len(_memo) > _MOST_MEMOISED:
            _memo.clear()
        known = _memo[id(value), hashed] = value, hashed(value)
    return known[1]


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _plain(value: Any, with_inferred: bool) -> Any:
    if not dataclasses.is_dataclass(value):
        return value.key_fields() if with_inferred else value.model_dump()
    fields = (each for each in dataclasses.fields(value) if each.compare and (with_inferred or _is_given(each, value)))
    return {each.name: getattr(value, each.name) for each in fields}


def _is_given(field: dataclasses.Field[Any], owner: Any) -> bool:
    """Whether a digest holds a field. One that is marked optional counts only while it differs from its default."""
    return getattr(owner, field.name) != field.default if field.metadata.get("optional") else not field.metadata
