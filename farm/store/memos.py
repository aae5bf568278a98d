"""What the user's cache remembers about a folder, to save time. A lost memo is only worked out again."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from farm.errors import FarmError
from farm.locations import cache_folder
from farm.store.keys import key_of
from rigs.atomic_write import atomic_write


def read_memo(subject: str, folder: Path) -> dict[str, Any]:
    """What the user's cache remembers of a folder. It is empty if that is missing or damaged."""
    with suppress(OSError, ValueError, TypeError, FarmError):
        return dict(json.loads(_memo_file(subject, folder).read_bytes()))
    return {}


def write_memo(subject: str, folder: Path, memo: dict[str, Any]) -> None:
    with suppress(OSError, FarmError):
        (file := _memo_file(subject, folder)).parent.mkdir(exist_ok=True)
        with atomic_write(file) as draft:
            draft.write_text(json.dumps(memo))


def _memo_file(subject: str, folder: Path) -> Path:
    return cache_folder() / "digests" / f"{key_of(subject, str(folder.absolute()))}.json"
