"""What is assembled once a run's sims have ended: the USD stages of shots and crowds, and published versions."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from farm.errors import FarmError
from farm.job.reader import JobFile
from farm.plan.crowd_agents import agents_of
from farm.plan.planner import plan_job
from farm.results.cache_links import layer_path, link_caches, stage_path
from farm.results.history import History
from farm.results.sim_result import SimResult
from farm.results.usd_stages import crowd_stage_of, publish_shot, shot_layer_of, shot_stage_of
from farm.results.waivers import Waivers
from farm.run.sim_state import sim_states
from farm.store.own_files import OutputFiles
from farm.store.result_store import Store
from rigs.errors import listing

_PARTIAL = b"\n# This stage is partial.\n"


def assemble_and_publish(
    source: JobFile, store: Store, sims: Sequence[SimResult], history: History, say: Callable[[str], None]
) -> list[SimResult]:
    """Returns the sims, with the paths of their stages and versions. Only shots and crowds among them are touched."""
    reported = {sim.id for sim in sims}
    casts = {name: cast for name in source.job.shots if not reported.isdisjoint((cast := _cast(source, name)).values())}
    crowds = {name: {"/".join(agent.sim(name)) for agent in agents_of(source, name)} for name in source.job.crowds}
    crowds = {name: ids for name, ids in crowds.items() if not reported.isdisjoint(ids)}
    assembly = _Assembler(source, store, sims, set().union(*map(dict.values, casts.values()), *crowds.values()), say)
    for name, cast in casts.items():
        assembly.write_shot(name, cast, history)
        assembly.publish(name, cast)
    for name, ids in crowds.items():
        assembly.write_crowd(name, ids)
    return list(assembly.results.values())


def _cast(source: JobFile, name: str) -> dict[str, str]:
    """The id of each character's sim in a shot, leaving out those that only check an external cache."""
    shot = source.job.shots[name]
    return {who: f"{name}/{who}" for who, group in shot.groups().items() if not shot.cast[group[0]].check}


class _Assembler:
    def __init__(
        self, source: JobFile, store: Store, sims: Sequence[SimResult], needed: set[str], say: Callable[[str], None]
    ) -> None:
        """Those of the `needed` sims that have no result in this run are looked for in the store."""
        self._source, self._store, self._outputs, self._say = source, store, OutputFiles(store), say
        self.results = {sim.id: sim for sim in sims}
        self._ran = {sim.id: sim for sim in sims if sim.key}
        self._current = self._ran | self._stored(needed - self._ran.keys())

    def write_shot(self, name: str, ids: dict[str, str], history: History) -> None:
        """Write a stage of the characters that have results for the job as it is now."""
        cast = self._with_caches(ids)
        for who, sim in cast.items():
            if sim.id not in self._ran:
                with suppress(OSError):
                    link_caches(self._store, (name, who), sim.files, history.keys_of(sim.id))
        if layer := shot_layer_of(self._source, cast):
            self._write(layer_path(self._store, name), layer, ids.values())
        if stage := shot_stage_of(self._source, name, cast):
            self._write(stage_path(self._store, name), stage, ids.values())

    def publish(self, name: str, ids: dict[str, str]) -> None:
        """Publish each character alone if the template has `{character}`, and else only the whole cast."""
        if not (template := self._source.job.output.publish):
            return
        cast, alone = self._with_caches(ids), "{character}" in template
        for together in [{who: sim} for who, sim in cast.items()] if alone else [cast] * (len(cast) == len(ids)):
            if ran := [sim.id for sim in together.values() if sim.id in self._ran]:
                try:
                    self._amend(ran, published=publish_shot(self._source, self._store, name, together, alone=alone))
                except FarmError as problem:
                    self._amend(ran, status="error", cause="storage", message=str(problem), findings=[], attempts=[])

    def write_crowd(self, name: str, ids: set[str]) -> None:
        """A stage of only some agents never replaces one of them all: it is written beside it."""
        path = stage_path(self._store, name)
        if stage := crowd_stage_of(self._source, name, self._current, path.parent):
            partial = path.with_suffix(".partial.usda")
            with suppress(OSError, FarmError):
                if ids <= self._current.keys():
                    if self._outputs.is_ours(partial):
                        partial.unlink()
                elif path.exists() and not path.read_bytes().endswith(_PARTIAL):
                    self._warn(ids, f"{path}: is still an earlier run's, since some of its sims have no result")
                    path = partial
            self._write(path, stage, ids)

    def _with_caches(self, ids: dict[str, str]) -> dict[str, SimResult]:
        return {who: sim for who, id_ in ids.items() if (sim := self._current.get(id_)) and sim.caches}

    def _stored(self, ids: Collection[str]) -> dict[str, SimResult]:
        """These sims' stored results for the job as it is now. An earlier report may list outdated ones."""
        states = sim_states(plan_job(self._source, sorted(ids)), self._store) if ids else []
        for state in states:
            state.load_stored()
        finished = (state for state in states if state.sim.id in ids and state.stages and not state.pending)
        return {state.sim.id: Waivers(self._store).applied(state.result()) for state in finished}

    def _write(self, path: Path, stage: bytes, ids: Collection[str]) -> None:
        missing = sorted(id_ for id_ in ids if id_ not in self._current)
        try:
            self._outputs.write(path, stage + _PARTIAL * bool(missing))
        except FarmError as problem:
            self._warn(ids, str(problem))
            return
        self._amend([id_ for id_ in ids if id_ in self._current], stage=str(path))
        if missing:
            self._warn(ids, f"{path}: is without {listing(missing)}; run the whole job to complete it")

    def _warn(self, ids: Collection[str], warning: str) -> None:
        self._say(f"warning: {warning}")
        for id_ in self.results.keys() & ids:
            self._amend([id_], warnings=[*self.results[id_].warnings, warning])

    def _amend(self, ids: Collection[str], **fields: Any) -> None:
        self.results |= {id_: replace(self.results[id_], **fields) for id_ in ids if id_ in self.results}
