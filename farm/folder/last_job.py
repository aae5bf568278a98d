"""The job that a folder was last used for, so that `report` and `rerun` need only the folder."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from farm.errors import FarmError
from farm.folder.history import DAMAGE, History
from farm.store import FORMAT, Store

NOTE = "job.json"


def note_job(store: Store, job: Path, overrides: Sequence[str]) -> None:
    """Every run and every part of one does, before it starts."""
    contents = json.dumps({"format": FORMAT, "job": str(job), "set": lasting(overrides)}).encode()
    with suppress(OSError):
        if (store.root / "store" / NOTE).read_bytes() == contents:
            return
    with suppress(FarmError):  # the run itself says so
        store.write_file(store.root / "store" / NOTE, contents)


def last_job(store: Store) -> tuple[Path, list[str]]:
    try:
        note = json.loads((store.root / "store" / NOTE).read_bytes())
        return Path(note["job"]), list(note["set"])
    except DAMAGE:
        run = History(store).last_run
        return Path(run["job"]), list(run["set"])


def lasting(overrides: Sequence[str]) -> list[str]:
    """Those that shape results. The rest are one run's own, and a webhook's address is often a secret."""
    return [each for each in overrides if not each.startswith(("farm.", "farm="))]
