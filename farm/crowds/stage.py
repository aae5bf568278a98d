"""Once a crowd's sims have their verdicts: one USD stage of all its agents."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from farm.crowds.agents import agents_of
from farm.errors import FarmError
from farm.folder.history import History
from farm.job.reader import JobFile
from farm.report.results import SimResult
from farm.store import Store, file_name


def with_crowd_stages(source: JobFile, store: Store, sims: Sequence[SimResult], history: History) -> list[SimResult]:
    """Sims that this run left out are taken from earlier ones. An agent whose sim broke off is left out."""
    results = {sim.id: sim for sim in sims}
    for name, crowd in source.job.crowds.items():
        from rigs.formats.usd_crowd import Placed, Role, crowd_stage

        agents = [("/".join(agent.sim(name)), agent) for agent in agents_of(source, name)]
        ids, path = {id_ for id_, _ in agents}, store.root / "caches" / file_name(name) / f"{file_name(name)}.usda"
        known = {
            sim.id: sim for sim in history.latest([id_ for id_ in ids - results.keys() if id_ in history.sims])
        } | results
        roles = {
            id_: Role(
                _meshes(sim, path.parent),
                sim.frames,
                0,
                tuple(sim.root["start"]),
                sim.root["travel"] and tuple(sim.root["travel"]),
            )
            for id_ in ids
            if (sim := known.get(id_)) and sim.frames and sim.root and not _exploded(sim)
        }
        placed, (first, last) = [], (crowd.frames.first, crowd.frames.last or crowd.frames.first)
        for id_, agent in (each for each in agents if each[0] in roles):
            role = roles[id_]
            room = role.frames if role.travel else max(role.frames - (last - first + 1), 0)
            offset = int(agent.phase * room) if agent.offset is None else agent.offset % role.frames
            placed.append(Placed(agent.name, role._replace(offset=offset), agent.position, agent.turn))
        with suppress(FarmError):  # it only points to what the report lists
            if placed and not ids.isdisjoint(results):
                store.write_file(path, crowd_stage(name, placed, source.job.fps, first, last).encode())
                results |= {id_: replace(results[id_], stage=str(path)) for id_ in ids & results.keys()}
    return list(results.values())


def _exploded(sim: SimResult) -> bool:
    return any(finding["kind"] == "explode" for finding in sim.findings)


def _meshes(sim: SimResult, folder: Path) -> tuple[tuple[str, str], ...]:
    return tuple(
        (name, os.path.relpath(files["usd"], folder)) for name, files in (*sim.shown_caches.items(), ("body", sim.body))
    )
