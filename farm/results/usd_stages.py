"""The USD stages that reference the caches of a shot's cast or a crowd's agents, and a shot's published version."""

import os
from collections.abc import Mapping
from pathlib import Path

from farm.job.reader import JobFile
from farm.plan.crowd_agents import agents_of
from farm.results.cache_links import layer_path, stage_path
from farm.results.publishing import publish
from farm.results.sim_result import PublishedVersion, SimResult
from farm.store.result_store import Store, file_name

Cast = Mapping[str, SimResult]


def version_folders(source: JobFile, store: Store, shot: str, character: str) -> Path:
    """The path of a shot's published versions, with `{version}` still in its last step."""
    place = ("output", "publish")
    text = str(source.file(str(source.job.output.publish), place))
    folder = Path(text.replace("{shot}", file_name(shot)).replace("{character}", file_name(character)))
    if Path(os.path.realpath(folder)).is_relative_to(store.root / "store"):
        raise source.document.error(place, f"is inside {store.root / 'store'}, which `prune` clears; choose another")
    return folder


def publish_shot(source: JobFile, store: Store, shot: str, cast: Cast, *, alone: bool) -> PublishedVersion:
    """Publish the stage, the film and each character's caches: in a subfolder, unless `alone`. Raises FarmError."""
    files: dict[Path, Path | bytes] = {
        Path("" if alone else file_name(who), file.name): file for who, sim in cast.items() for file in sim.files
    }
    files |= {Path(Path(sim.film).name): Path(sim.film) for sim in cast.values() if sim.film}
    if stage := shot_stage_of(source, shot, cast, in_folders=not alone):
        files[Path(stage_path(store, shot).name)] = stage
    if layer := shot_layer_of(source, cast, in_folders=not alone):
        files[Path(layer_path(store, shot).name)] = layer
    return publish(version_folders(source, store, shot, next(iter(cast))), files, source.path, [*cast.values()])


def shot_stage_of(source: JobFile, shot: str, cast: Cast, *, in_folders: bool = True) -> bytes | None:
    cast = {who: sim for who, sim in cast.items() if {"usd" in each for each in sim.shown_caches.values()} == {True}}
    if not cast:
        return None
    from rigs.formats.contents.space import Space
    from rigs.formats.usd.authoring import CacheReference
    from rigs.formats.usd.shot import shot_stage

    members = {}
    for who, sim in cast.items():
        folder = f"./{file_name(who)}/" if in_folders else "./"
        meshes = {name: formats["usd"] for name, formats in (*sim.shown_caches.items(), ("_body", sim.body)) if formats}
        members[who] = [
            CacheReference(name, folder + Path(file).name, Space(**sim.spaces.get(name, {})))
            for name, file in meshes.items()
        ]
    first, (before, after) = source.job.shots[shot].frames.first, source.job.output.handles
    last = first + max(sim.frames for sim in cast.values()) - 1
    return shot_stage(shot, members, source.job.fps, first - before, last + after).encode()


def shot_layer_of(source: JobFile, cast: Cast, *, in_folders: bool = True) -> bytes | None:
    """A layer that has the layers of all the characters as its sublayers."""
    if not (cast := {who: sim for who, sim in cast.items() if "_layer" in sim.caches}):
        return None
    from rigs.formats.contents.space import Space
    from rigs.formats.usd.layer import shot_layer

    files = [f"./{file_name(who)}/_layer.usdc" if in_folders else "./_layer.usdc" for who in cast]
    return shot_layer(files, Space(**next(iter(cast.values())).spaces["_layer"]), source.job.fps).encode()


def crowd_stage_of(source: JobFile, name: str, results: Mapping[str, SimResult], folder: Path) -> bytes | None:
    """The stage's text, for a file in `folder`. An agent whose sim has no result, or exploded, is left out."""
    from rigs.formats.usd.crowd import AgentInstance, AgentPrototype, crowd_stage

    agents = [("/".join(agent.sim(name)), agent) for agent in agents_of(source, name)]
    prototypes = {}
    for id_ in dict(agents):
        sim = results.get(id_)
        if sim and sim.frames and sim.root and all(finding["kind"] != "explode" for finding in sim.findings):
            start, travel = tuple(sim.root["start"]), sim.root["travel"] and tuple(sim.root["travel"])
            prototypes[id_] = AgentPrototype(_meshes(sim, folder), sim.frames, 0, start, travel)
    frames = source.job.crowds[name].frames
    placed, first, last = [], frames.first, frames.last or frames.first
    for id_, agent in (each for each in agents if each[0] in prototypes):
        prototype = prototypes[id_]
        room = prototype.frames if prototype.travel else max(prototype.frames - (last - first + 1), 0)
        offset = int(agent.phase * room) if agent.offset is None else agent.offset % prototype.frames
        placed.append(AgentInstance(agent.name, prototype._replace(offset=offset), agent.position, agent.turn))
    return crowd_stage(name, placed, source.job.fps, first, last).encode() if placed else None


def _meshes(sim: SimResult, folder: Path) -> tuple[tuple[str, str], ...]:
    return tuple(
        (name, os.path.relpath(files["usd"], folder)) for name, files in (*sim.shown_caches.items(), ("body", sim.body))
    )
