"""A library of outfits: both bodies in two and three layers over every clip, with each frame's crossings counted."""

import json
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rigs
from benchmarks.jobs import COMMAND
from benchmarks.scenes import WAISTBAND
from benchmarks.tables import table
from farm.api import read_report
from farm.job.reader import read_job
from farm.plan.planner import plan_job
from farm.plan.stages import SimStage
from farm.results.sim_result import SimResult
from farm.sim.body import BodyMotion
from farm.store.demo_assets import cached_demo_assets
from farm.store.result_store import Store
from solver import Surface

# Each outfit's body, and the fabrics of its garments from the inside out.
OUTFITS = {
    "slim_two": ("slim", {"skirt": "cotton", "shirt": "jersey"}),
    "heavy_two": ("heavy", {"trousers": "jersey", "shirt": "cotton"}),
    "slim_three": ("slim", {"trousers": "jersey", "shirt": "jersey", "jacket": "wool"}),
    "heavy_three": ("heavy", {"skirt": "cotton", "shirt": "jersey", "jacket": "wool"}),
}
HEADING = [
    "Outfit", "Sims", "Cloth never crosses cloth", "Nor the cleaned body", "Most pairs: cloth", "Cleaned body",
    "Cached body", "Exploded", "Passed", "CPU ms a frame",
]  # fmt: skip

_MovingMesh = tuple[list[np.ndarray], np.ndarray]  # its points on each frame, and its triangles


class CountedSim(NamedTuple):
    sim: SimResult
    with_cloth: int  # pairs of triangles that cross, on the worst frame
    with_body: int  # the cleaned collision body, which the cloth met
    with_cached_body: int  # the file's own mesh, which follows that

    @property
    def exploded(self) -> bool:
        return any(finding["kind"] == "explode" for finding in self.sim.findings)

    @property
    def is_uncrossed(self) -> bool:
        return not (self.with_cloth or self.exploded)


def report(data: Path | None, outfits: Sequence[str], clips: Sequence[str], frames: int, keep: Path | None) -> str:
    """`outfits` and `clips` are patterns of names. The job and its results are left in `keep`, if that is given."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        (job := folder / "job.yaml").write_text(json.dumps(job_of(OUTFITS, data and data.resolve(), frames), indent=1))
        only = [f"--only=stability/{outfit}/{clip}" for outfit in outfits for clip in clips]
        done = subprocess.run([*COMMAND, "sim", job, "--out", folder / "results", *only], stdout=subprocess.DEVNULL)
        if done.returncode not in (0, 1):
            raise SystemExit(f"drapefarm sim ended with status {done.returncode}, so some sims have no verdict")
        stages, store = {sim.id: sim.stage for sim in plan_job(read_job(job))}, Store(folder / "results")
        counted = [_counted(sim, stages[sim.id], store) for sim in read_report(store.root).sims.values()]

    by_outfit = {name: [each for each in counted if each.sim.id.split("/")[1] == name] for name in OUTFITS}
    rows = [_row(name, sims) for name, sims in (by_outfit | {"All": counted}).items() if sims]
    faulty = [
        [each.sim.id, *map(str, each[1:]), ", ".join(sorted({finding["kind"] for finding in each.sim.findings}))]
        for each in counted
        if any(each[1:]) or each.sim.findings
    ]
    return f"{table(HEADING, rows)}\n\n{table(['Sim', *HEADING[4:7], 'Findings'], faulty)}"


def job_of(outfits: Mapping[str, tuple[str, dict[str, str]]], data: Path | None, frames: int) -> dict[str, Any]:
    assets = data or cached_demo_assets()
    garments: dict[str, Any] = {}
    characters: dict[str, Any] = {}
    for outfit, (body, fabrics) in outfits.items():
        worn = {f"{outfit}_{name}": _garment(data, body, name) | {"fabric": fabrics[name]} for name in fabrics}
        garments |= worn
        characters[outfit] = {"body": str(assets / f"bodies/{body}.glb"), "wears": list(worn)}
    if data:
        characters["makehuman"] = {"body": str(data / "wild/garments/makehuman/base.obj"), "parts": ["body"]}
    return {
        "garments": garments,
        "characters": characters,
        "stability": {"clips": str(assets / "mocap/**/*.bvh"), "max_frames": frames},
        "output": {"caches": ["usd"], "body": True, "previews": False},
    }


def _garment(data: Path | None, body: str, name: str) -> dict[str, Any]:
    """Its cache is of the sim mesh, without trim that is modelled through the cloth. The demo's jacket is a shirt."""
    if name == "jacket" and data:
        suit = str(data / "wild/outfits/male_elegantsuit01.obj")
        return {"mesh": suit, "parts": ["top"], "made_for": "makehuman", "render": "sim"}
    mesh = (data or cached_demo_assets()) / f"garments/{body}_{'shirt' if name == 'jacket' else name}.obj"
    pins = [{"type": "pin", "where": {"top": WAISTBAND}}] if name in ("skirt", "trousers") else []
    return {"mesh": str(mesh), "constraints": pins, "render": "sim"}


def _counted(sim: SimResult, stage: SimStage | None, store: Store) -> CountedSim:
    if not (sim.frames and stage):
        return CountedSim(sim, 0, 0, 0)
    garments, motion = [_cached(files["usd"]) for files in sim.caches.values()], BodyMotion(stage.body, store)
    shown = (frame for frame in motion.frames(lambda _: None) if frame.is_shown)
    cleaned = [frame.placement.apply(frame.body) + motion.animation.origin for frame in shown]
    with_cloth, with_body = _most_pairs(garments, (cleaned[: sim.frames], motion.body.triangles))
    return CountedSim(sim, with_cloth, with_body, _most_pairs(garments, _cached(sim.body["usd"]))[1])


def _cached(path: str) -> _MovingMesh:
    mesh = rigs.load_garment(path, weld=0, carry_trim=False)
    return list(rigs.read_cache(path, mesh.source)), mesh.triangles


def _most_pairs(garments: Sequence[_MovingMesh], body: _MovingMesh) -> tuple[int, int]:
    """The most pairs that cross on one frame: of cloth with cloth, and of cloth with this body."""
    motions, faces = zip(*garments, body, strict=True)
    starts = np.cumsum([0, *(len(motion[0]) for motion in motions)])
    triangles = np.vstack([each + start for each, start in zip(faces, starts, strict=False)])
    surface = Surface(np.vstack([motion[0] for motion in motions]), triangles)
    most = np.zeros(3, int)  # by how many triangles of a pair are the body's
    for frame in zip(*motions, strict=False):
        of_body = triangles[surface.crossings(np.vstack(frame)), 0] >= starts[-2]
        most = np.maximum(most, np.bincount(of_body.sum(axis=1), minlength=3))
    return int(most[0]), int(most[1])


def _row(name: str, sims: Sequence[CountedSim]) -> list[str | float]:
    counts = (
        len(sims),
        sum(each.is_uncrossed for each in sims),
        sum(each.is_uncrossed and not each.with_body for each in sims),
        max(each.with_cloth for each in sims),
        max(each.with_body for each in sims),
        max(each.with_cached_body for each in sims),
        sum(each.exploded for each in sims),
        sum(each.sim.status == "passed" for each in sims),
    )
    preroll = rigs.Preroll().frames
    seconds, frames = sum(each.sim.cpu_seconds for each in sims), sum(preroll + each.sim.frames for each in sims)
    return [name, *(f"{count:,}" for count in counts), 1000 * seconds / frames]
