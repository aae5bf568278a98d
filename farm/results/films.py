"""The review films that a folder of results holds."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from farm.errors import MALFORMED, StorageError
from farm.store.records import FilmRecord
from farm.store.result_store import Store

FILMS = "films"  # the folder that has a copy of each shot's latest


def stored_films(store: Store) -> dict[str, Path]:
    """By a sim's key, the newest film that it is in."""
    return _films_among(store, tuple(store.keys("film")))


@lru_cache(maxsize=1)
def _films_among(store: Store, keys: tuple[str, ...]) -> dict[str, Path]:
    found = []
    for key in keys:
        with suppress(*MALFORMED, StorageError):
            if record := FilmRecord.find(store, "film", key):
                file = store.folder("film", key) / record.file
                found.append((file.stat().st_mtime, file, record.sim_keys))
    return {sim: file for _, file, sims in sorted(found) for sim in sims}
