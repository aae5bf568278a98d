"""What a shot gets once its whole cast has a verdict: a USD stage of them all, and a published version."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from farm.errors import FarmError
from farm.folder.history import GOOD, History
from farm.folder.publishing import publish
from farm.job.reader import JobFile
from farm.report.results import SimResult
from farm.store import Store, file_name

Cast = Mapping[str, SimResult]


def handed_over(source: JobFile, store: Store, sims: Sequence[SimResult], history: History) -> list[SimResult]:
    """The sims, with their shots' stages and versions. Cast that this run left out is taken from earlier ones."""
    results, shots = {sim.id: sim for sim in sims}, source.job.shots
    casts = {
        name: {who: f"{name}/{who}" for who, group in shot.groups().items() if not shot.cast[group[0]].check}
        for name, shot in shots.items()
    }
    casts = {name: cast for name, cast in casts.items() if not results.keys().isdisjoint(cast.values())}
    absent = [id_ for cast in casts.values() for id_ in cast.values() if id_ not in results and id_ in history.sims]
    known = {sim.id: sim for sim in history.latest(absent)} | results
    for name, ids in casts.items():
        cast = {who: known[id_] for who, id_ in ids.items() if id_ in known and known[id_].caches}
        with suppress(FarmError):  # like the links beside it, it only points to what the report lists
            if stage := _stage(source, name, cast):
                path = store.root / "caches" / file_name(name) / _stage_name(name)
                if not (path.is_file() and path.read_bytes() == stage):
                    store.write_file(path, stage)
                results |= {sim.id: replace(sim, stage=str(path)) for sim in cast.values() if sim.id in results}
        if template := source.job.output.publish:
            alone = "{character}" in template
            for together in [{who: sim} for who, sim in cast.items()] if alone else [cast] * (len(cast) == len(ids)):
                outcome = _published(source, store, name, together, alone)
                results |= {
                    sim.id: replace(results[sim.id], **outcome) for sim in together.values() if sim.id in results
                }
    return list(results.values())


def version_folders(source: JobFile, store: Store, shot: str, character: str) -> Path:
    """With `{version}` still in its last step."""
    place = ("output", "publish")
    text = str(source.file(str(source.job.output.publish), place))
    folder = Path(text.replace("{shot}", file_name(shot)).replace("{character}", file_name(character)))
    if Path(os.path.realpath(folder)).is_relative_to(store.root / "store"):
        raise source.document.error(place, f"is inside {store.root / 'store'}, which `prune` clears; choose another")
    return folder


def _published(source: JobFile, store: Store, shot: str, cast: Cast, alone: bool) -> dict[str, Any]:
    files = {Path("" if alone else file_name(who), file.name): file for who, sim in cast.items() for file in sim.files}
    stage = _stage(source, shot, cast, in_folders=not alone)
    about = {
        "job": str(source.path),
        "sims": {sim.id: {"key": sim.key, "status": sim.status} for sim in cast.values()},
    }
    try:
        version = publish(
            version_folders(source, store, shot, next(iter(cast))),
            files | ({Path(_stage_name(shot)): stage} if stage else {}),
            about,
            is_good=all(sim.status in (*GOOD, "waived") for sim in cast.values()),
        )
    except FarmError as problem:
        return {"status": "error", "cause": "storage", "message": str(problem), "findings": [], "attempts": []}
    return {"published": version}


def _stage_name(shot: str) -> str:
    return f"{file_name(shot)}.usda"


def _stage(source: JobFile, shot: str, cast: Cast, *, in_folders: bool = True) -> bytes | None:
    if not (
        cast := {who: sim for who, sim in cast.items() if all("usd" in each for each in sim.shown_caches.values())}
    ):
        return None
    from rigs.formats.usd_shot import Reference, shot_stage
    from rigs.space import Space

    members = {}
    for who, sim in cast.items():
        folder = f"./{file_name(who)}/" if in_folders else "./"
        meshes = {name: formats["usd"] for name, formats in (*sim.shown_caches.items(), ("_body", sim.body)) if formats}
        members[who] = [
            Reference(name, folder + Path(file).name, Space(**sim.spaces.get(name, {})))
            for name, file in meshes.items()
        ]
    first = source.job.shots[shot].frames.first
    return shot_stage(
        shot, members, source.job.fps, first, first + max(sim.frames for sim in cast.values()) - 1
    ).encode()
