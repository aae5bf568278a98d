"""Makes shots' review films from what is stored, at the end of a run or on request."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from farm.errors import FarmError
from farm.job.output import FilmSection
from farm.job.reader import JobFile
from farm.plan.film_stage import FilmStage
from farm.plan.planner import plan_job
from farm.plan.sim_specs import SimSpec, specs_of
from farm.plan.stages import SimStage
from farm.results.films import FILMS
from farm.results.sim_result import SimResult
from farm.run.sim_state import SimState, sim_states
from farm.store.own_files import OutputFiles
from farm.store.records import FilmRecord
from farm.store.result_store import Store


class ShotFilm(NamedTuple):
    ids: list[str]  # of the shot's sims
    stored: Path | None
    copy: Path | None  # under `films/`
    problems: list[str]


def confirm_encoder() -> None:
    if not find_spec("av"):
        remedy = "install it with `pip install '.[film]'` in Drapefarm's folder"
        raise FarmError(f"a film needs the av package, which is not installed; {remedy}")


def casts_of(source: JobFile) -> dict[str, list[SimSpec]]:
    """The sims of each shot. A wedge's variant is a shot of its own, with its label in its name."""
    casts: dict[str, list[SimSpec]] = {}
    for spec in specs_of(source).values():
        if spec.place[0] == "shots":
            casts.setdefault(spec.names[0], []).append(spec)
    return casts


def with_films(source: JobFile, store: Store, sims: Sequence[SimResult], say: Callable[[str], None]) -> list[SimResult]:
    """Film the shots that these sims have results for, if the job asks for films. Wedges have their mosaics."""
    results = {sim.id: sim for sim in sims}
    ran = {sim.id for sim in sims if sim.key and not sim.wedge}
    casts = casts_of(source).values() if source.job.output.film else ()
    for film in films_of(source, store, [cast for cast in casts if not ran.isdisjoint(_ids(cast))], say):
        for problem in film.problems:
            say(f"warning: {problem}")
        for sim in (results[id_] for id_ in film.ids if id_ in ran):
            path = str(film.stored) if film.stored else None
            results[sim.id] = replace(sim, film=path, warnings=[*sim.warnings, *film.problems])
    return list(results.values())


def films_of(
    source: JobFile, store: Store, casts: Collection[Sequence[SimSpec]], say: Callable[[str], None]
) -> Iterator[ShotFilm]:
    """Find or make the film of each cast, and copy it to `films/`. One shot's fault does not stop the others."""
    store, ids = replace(store, rerun=""), [id_ for cast in casts for id_ in _ids(cast)]
    states = {state.sim.id: state for state in sim_states(plan_job(source, ids), store)} if ids else {}
    for state in states.values():
        state.load_stored()
    for cast in casts:
        shot, stages = cast[0].names[0], [_playable(states[id_], store) for id_ in _ids(cast)]
        left_out = tuple(spec.names[1] for spec, stage in zip(cast, stages, strict=True) if not stage)
        problems, stored, copy = [], None, None
        for who in left_out:
            lack = f"its film is without {who}" if any(stages) else "has no film"
            problems.append(f"{shot}: {lack}, since the sim of {who} {_why_unplayable(states[f'{shot}/{who}'])}")
        if any(stages):
            stage = FilmStage(shot, tuple(filter(None, stages)), left_out, source.job.output.film or FilmSection())
            try:
                stored = store.folder(stage.kind, stage.key) / _found_or_made(stage, store, say).file
                copy = OutputFiles(store).write(store.root / FILMS / stored.name, stored.read_bytes())
            except FarmError as problem:
                problems.append(f"the film of {shot}: {problem}")
        yield ShotFilm(_ids(cast), stored, copy, problems)


def _ids(cast: Sequence[SimSpec]) -> list[str]:
    return ["/".join(spec.names) for spec in cast]


def _playable(state: SimState, store: Store) -> SimStage | None:
    """The attempt that the report shows, if all that it simulated is stored."""
    if not state.stages:
        return None
    stage = state.shown_stage
    solved = [stage.body, *(stage.cloth.layers if stage.garments and not stage.only_checks else ()), *stage.hair]
    return stage if all(store.find(each.kind, each.key) for each in solved) else None


def _why_unplayable(state: SimState) -> str:
    if any(finding["kind"] == "explode" for finding in state.result().findings):
        return "exploded; mend that, and run again"
    return "is not stored whole; rerun it" if state.stages else "has no result for the job as it is now; run it"


def _found_or_made(stage: FilmStage, store: Store, say: Callable[[str], None]) -> FilmRecord:
    if record := FilmRecord.find(store, stage.kind, stage.key):
        return record
    from farm.run.warm_up import warm_up

    warm_up(say)
    from farm.sim.faults import fault_of
    from farm.sim.film.stage import make_film

    say(f"Making the film of {stage.shot}.")
    try:
        return make_film(stage, store)
    except Exception as error:  # the run's report must still be written
        raise FarmError(fault_of(error, None).message) from error
