"""A wedge's variants side by side with their labels, as a still and as a film."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from farm.errors import FarmError
from farm.preview import FOLDER, TILE
from farm.results.sim_result import SimResult
from farm.store.keys import key_of
from farm.store.result_store import Store, file_name

if TYPE_CHECKING:
    from PIL.Image import Image

WEDGES = "wedges"
SUFFIXES = {"still": ".jpg", "film": ".webp"}
WIDEST, MOST_STILLS = 1800, 96  # pixels across, and pictures in the film
STILL_AT = 2 / 3  # of the shot
BACKDROP, INK, BAD = (36, 40, 48), (232, 236, 242), (255, 140, 20)


def wedges_of(sims: Iterable[SimResult]) -> dict[str, list[SimResult]]:
    wedges: dict[str, list[SimResult]] = {}
    for sim in sims:
        if sim.wedge:
            wedges.setdefault(sim.wedge["of"], []).append(sim)
    return wedges


def mosaic_files(store: Store, name: str, sims: Sequence[SimResult]) -> dict[str, Path]:
    """The names hash the sims that they show, so the mosaics of earlier reports stay as they were."""
    stem = f"{file_name(name)}.{key_of([(sim.id, sim.key, sim.status) for sim in sims])[:8]}"
    return {kind: store.root / WEDGES / (stem + suffix) for kind, suffix in SUFFIXES.items()}


def with_mosaics(store: Store, sims: Sequence[SimResult]) -> list[SimResult]:
    results = {sim.id: sim for sim in sims}
    for name, variants in wedges_of(sims).items():
        files = mosaic_files(store, name, variants)
        with suppress(FarmError, OSError):  # the report is complete without a mosaic
            if all(map(Path.exists, files.values())) or _draw(store, variants, files):
                still, film = map(str, files.values())
                for sim in variants:
                    results[sim.id] = replace(sim, wedge=sim.wedge and {**sim.wedge, "still": still, "film": film})
    return list(results.values())


def _draw(store: Store, sims: Sequence[SimResult], files: dict[str, Path]) -> bool:
    from PIL import Image

    from farm.preview.film import encoded_film, stills_of

    with ExitStack() as stack:
        tiles = [store.folder("sim", str(sim.key)) / FOLDER / TILE for sim in sims]
        films = [stack.enter_context(Image.open(tile)) if tile.is_file() else None for tile in tiles]
        if not (timings := [[end for end, _ in stills_of(film)] for film in films if film]):
            return False
        longest = max(timings, key=lambda ends: ends[-1])
        step = max(min(b - a for a, b in zip([0, *longest], longest, strict=False)), longest[-1] / MOST_STILLS, 1)
        times = [step * (at + 0.5) for at in range(max(round(longest[-1] / step), 1))]
        players = [_played(stills_of(film) if film else iter(()), times) for film in films]
        size = next(film.size for film in films if film)
        stills = [_laid_out(sims, cells, size) for cells in zip(*players, strict=True)]
    stills[int(STILL_AT * len(stills))].save(still := io.BytesIO(), "jpeg", quality=88)
    store.write_file(files["still"], still.getvalue())
    store.write_file(files["film"], encoded_film(stills, step))
    return True


def _played(stills: Iterator[tuple[int, "Image"]], times: Sequence[float]) -> Iterator["Image | None"]:
    """The picture to show at each time. A film that ends early holds its last picture."""
    end, still = -1.0, None
    for time in times:
        while end < time:
            end, still = next(stills, (math.inf, still))
        yield still


def _laid_out(sims: Sequence[SimResult], cells: Sequence["Image | None"], size: tuple[int, int]) -> "Image":
    """Tile one picture of each variant. If the wedge has several keys, the last one varies along each row."""
    from PIL import Image, ImageDraw

    wedges = [sim.wedge for sim in sims if sim.wedge]
    across = len({[*wedge["values"].values()][-1] for wedge in wedges})
    across = across if 1 < across <= 8 else math.ceil(math.sqrt(1.5 * len(sims)))
    width, height = (round(side * min(WIDEST / (across * size[0]), 1)) for side in size)
    mosaic = Image.new("RGB", (across * width, math.ceil(len(sims) / across) * height), BACKDROP)
    pen = ImageDraw.Draw(mosaic)
    for at, (sim, cell) in enumerate(zip(sims, cells, strict=True)):
        x, y = at % across * width, at // across * height
        if cell:
            mosaic.paste(cell.resize((width, height)), (x, y))
        lines = re.split(r",(?=[^,=]+=)", wedges[at]["label"])
        pen.multiline_text((x + 8, y + 6), "\n".join(lines), INK, font_size=max(width // 21, 9))
        if sim.status != "passed":
            verdict = ", ".join(dict.fromkeys([sim.status, *(finding["kind"] for finding in sim.findings)]))
            pen.text((x + 8, y + height - 6), verdict, BAD, anchor="ld", font_size=max(width // 21, 9))
    return mosaic
