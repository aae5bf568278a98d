"""The dashboard as a folder of files that opens from disk."""

import shutil
from pathlib import Path

from farm.dashboard import media
from farm.dashboard.board import Boards, slug
from farm.dashboard.pages import STATIC, Pages
from farm.errors import FarmError
from farm.preview import FOLDER
from farm.store import Store

SIGN = ".drapefarm-export"  # in a folder that an export may replace
PARTS = ("sim", "garment", "wedge", "media", "static")


def export(store: Store, to: Path, *, with_passed: bool) -> Path:
    """Returns the first page. Without `with_passed`, sims that passed get a page, and no pictures or viewer."""
    pages = Pages(board := Boards(store).current(), served=False, with_passed=with_passed)
    if not board.sims:
        raise FarmError(f"{store.root}: holds no report; give the folder that a run had as its --out")
    try:
        if to.exists() and any(to.iterdir()) and not (to / SIGN).exists():
            raise FarmError(f"{to}: holds other files; export into a new or empty folder")
        for part in PARTS:
            shutil.rmtree(to / part, ignore_errors=True)
            (to / part).mkdir(parents=True)
        (to / SIGN).touch()
        for file in STATIC.iterdir():
            shutil.copyfile(file, to / "static" / file.name)
        for name in board.garments:
            (to / "garment" / f"{slug(name)}.html").write_bytes(pages.garment(name).encode())
        for name in board.wedges:
            (to / "wedge" / f"{slug(name)}.html").write_bytes(pages.wedge(name).encode())
            for file in pages.mosaics(name).values():
                shutil.copyfile(file, to / "wedge" / file.name)
        for sim in board.sims.values():
            (to / "sim" / f"{slug(sim.id)}.html").write_bytes(pages.sim(sim).encode())
            for key in filter(None, [pages.ghost(sim), *(take["key"] for take in pages.takes(sim))]):
                _copy_preview(store, key, to / "media" / key)
        (to / "grid.html").write_bytes(pages.grid().encode())
        (to / "index.html").write_bytes(pages.overview().encode())
    except OSError as error:
        raise FarmError(
            f"{error.filename or to}: cannot be exported to ({error.strerror}); choose another --to"
        ) from None
    return to / "index.html"


def _copy_preview(store: Store, key: str, to: Path) -> None:
    to.mkdir(exist_ok=True)
    for name in (path.name for path in (store.folder("sim", key) / FOLDER).iterdir()):
        if (file := media.preview_file(store, key, name)) and name.endswith(media.PICTURES):
            shutil.copyfile(file, to / name)
        elif file:
            (to / f"{name}.js").write_bytes(media.as_script(key, file))
