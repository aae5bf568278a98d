"""What a review film costs at 1920 x 1080, for casts of several sizes."""

import json
import tempfile
from pathlib import Path

from benchmarks.tables import table
from farm.locations import CONFIGS
from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.records import FilmRecord
from farm.store.result_store import Store

CLOTHES = ("skirt", "blouse")
CASTS = ((1, CLOTHES), (12, CLOTHES), (1, (*CLOTHES, "hair")))


def report(frames: int, keep: Path | None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        rows = [_row(count, wears, frames, (keep or Path(scratch)).resolve()) for count, wears in CASTS]
    return table(["Characters", "Wearing", "CPU ms a frame", "Their sims' CPU ms a frame", "kB a frame"], rows)


def _row(count: int, wears: tuple[str, ...], frames: int, folder: Path) -> list[str | float]:
    """Each character spins in its own place."""
    ana = {"body": "${DEMO_ASSETS}/bodies/slim.glb", "wears": wears}
    cast = {
        f"ana{at}": {
            "animation": "${DEMO_ASSETS}/mocap/spin.bvh",
            "place": {"move": [1.5 * (at % 6), 0, -2 * (at // 6)]},
        }
        for at in range(count)
    }
    job = {
        "include": str(CONFIGS / "shots/wardrobe.yaml"),
        "grooms": {"hair": {"curves": "${DEMO_ASSETS}/hair/long.obj", "children": {"count": 12}}},
        "characters": dict.fromkeys(cast, ana),
        "shots": {f"cast_of_{count}": {"frames": [1, frames], "cast": cast}},
        "output": {"film": True, "caches": []},
        "preroll": {"blend": 8, "settle": 0},
        "repair": False,
    }
    folder.mkdir(exist_ok=True)
    (path := folder / "film.yaml").write_text(json.dumps(job))
    sims = run_request(Request(path, store := Store(folder / "out")), run_locally, lambda _: None).sims
    film = Path(str(sims[0].film))
    record = FilmRecord.model_validate(store.find("film", film.parent.name))
    costs = 1000 * record.cpu_seconds, 1000 * sum(sim.cpu_seconds for sim in sims), film.stat().st_size / 1000
    return [str(count), ", ".join(wears), *(cost / frames for cost in costs)]
