"""The dashboard as a folder of files that opens from disk."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from farm.dashboard import media
from farm.dashboard.pages import STATIC, Pages
from farm.dashboard.results_index import IndexLoader, slug
from farm.errors import FarmError, FileConflict
from farm.preview import FOLDER, PICTURES
from farm.store.own_files import OwnFiles
from farm.store.result_store import Store
from rigs.atomic_write import atomic_write

MANIFEST = ".drapefarm-export"


def export(store: Store, to: Path, *, with_passed: bool, say: Callable[[str], None] = print) -> Path:
    """Returns the first page. Without `with_passed`, sims that passed get a page, and no pictures or viewer."""
    pages = Pages(index := IndexLoader(store).current(), served=False, with_passed=with_passed)
    if not index.sims:
        raise FarmError(f"{store.root}: holds no report; give the folder that a run had as its --out")
    own, written = OwnFiles(to / MANIFEST), set()
    try:
        if to.exists() and any(to.iterdir()) and not own.manifest.exists():
            raise FarmError(f"{to}: holds other files; export into a new or empty folder")
        to.mkdir(parents=True, exist_ok=True)
        own.manifest.touch()
        is_unlisted = not own.manifest.stat().st_size  # an export that kept no list of its files
        for name, contents in _files(pages):
            written.add(path := to / name)
            own.adopt([path] * is_unlisted)
            try:
                if own.claim(path, contents):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with atomic_write(path) as draft:
                        draft.write_bytes(contents)
            except FileConflict as problem:
                say(f"warning: {problem}")
        for path in filter(own.is_ours, set(to.rglob("*")) - written):
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
    except OSError as error:
        where = error.filename or to
        raise FarmError(f"{where}: cannot be exported to ({error.strerror}); choose another --to") from None
    return to / "index.html"


def _files(pages: Pages) -> Iterator[tuple[str, bytes]]:
    index = pages.index
    for file in STATIC.iterdir():
        yield f"static/{file.name}", file.read_bytes()
    for name in index.garments:
        yield f"garment/{slug(name)}.html", pages.garment(name).encode()
    for name in index.wedges:
        yield f"wedge/{slug(name)}.html", pages.wedge(name).encode()
        yield from ((f"wedge/{file.name}", file.read_bytes()) for file in pages.mosaics(name).values())
    for sim in index.sims.values():
        yield f"sim/{slug(sim.id)}.html", pages.sim(sim).encode()
        for key in filter(None, [pages.ghost(sim), *(each["key"] for each in pages.attempts(sim))]):
            yield from _previews(index.store, key)
    for file in filter(None, {*map(pages.film, index.sims.values())}):
        yield f"film/{file.parent.name}/{file.name}", file.read_bytes()
    yield "grid.html", pages.grid().encode()
    yield "index.html", pages.overview().encode()


def _previews(store: Store, key: str) -> Iterator[tuple[str, bytes]]:
    for name in sorted({*PICTURES, *(path.name for path in (store.folder("sim", key) / FOLDER).iterdir())}):
        if Path(name).suffix in media.PICTURE_TYPES:
            if contents := media.picture(store, key, name):
                yield f"media/{key}/{name}", contents
        elif file := media.preview_file(store, key, name):
            yield f"media/{key}/{name}.js", media.as_script(key, file)
