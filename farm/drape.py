"""`drapefarm drape`: each character's garments let fall on its rest pose, and saved as poses to start from."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

import rigs
from farm.errors import JobError
from farm.inputs import Inputs
from farm.job.direction import Direction
from farm.job.reader import read_job
from farm.job.section import suggest
from farm.report.results import Report
from farm.store import Store, file_name

_LEFT_OUT = (
    "stability",
    "crowds",
    "sequences",
    "shots",
    *Direction.model_fields.keys() - {"solver", "checks", "layers"},
)


def draping(
    job: Path, store: Store, overrides: Sequence[str], characters: Sequence[str], name: str, frames: int
) -> list[str]:
    """The overrides that turn a job into one shot, of that name, in which they stand still."""
    bare = [*overrides, *(f"{key}=" for key in _LEFT_OUT)]
    source = read_job(job, bare, is_whole=False)
    dressed = [who for who, character in source.job.characters.items() if character.wears]
    for who in characters or dressed or [""]:
        if who not in dressed:
            raise JobError(f"{job}: has no character '{who}' that wears anything; {suggest(who, dressed)}")
    cast = {}
    for who in characters or dressed:
        body = Inputs().body(source, who)
        mesh = rigs.load_body(**body.arguments).source
        with store.draft() as draft:
            with rigs.open_cache("pc2", draft / "still.pc2", mesh, fps=source.job.fps) as cache:
                for _ in range(frames):
                    cache.write(mesh.points)
            still = store.write_file(
                store.root / "poses" / ".still" / f"{file_name(who)}.pc2", (draft / "still.pc2").read_bytes()
            )
        cast[who] = {"animation": str(still), "clip": {"fps": source.job.fps}}
    shot = {"cast": cast, "preroll": {"blend": 0, "settle": 24}, "fields": {"calm": {"type": "drag", "rate": 6}}}
    return [
        *bare,
        f"shots={json.dumps({name: shot})}",
        "output={caches: obj, units: m, up: y}",
        *(f"garments.{garment}.render=sim" for garment in source.job.garments),
    ]


def saved_poses(report: Report, store: Store, name: str) -> Iterator[str]:
    """Copy each last frame out, and give the lines that start a role from them."""
    for sim in (each for each in report.sims if each.frames):
        who, poses = sim.id.removeprefix(f"{name}/"), {}
        for garment, files in sim.caches.items():
            pose = store.root / "poses" / file_name(name) / file_name(who) / f"{file_name(garment)}.obj"
            poses[garment] = str(store.write_file(pose, max(Path(files["obj"]).iterdir()).read_bytes()))
        yield yaml.safe_dump({who: {"start": {"pose": poses}}}, allow_unicode=True, width=1000)
