"""Makes the job's `bones` once their sims have ended, unless they are stored, and adds them to those sims' results."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from farm.errors import FarmError
from farm.job.reader import JobFile
from farm.plan.bones import BonesStage, takes_of
from farm.plan.planner import plan_job
from farm.plan.stages import SimStage
from farm.results.cache_links import link_caches
from farm.results.sim_result import SimResult
from farm.run.sim_state import sim_states
from farm.run.warm_up import warm_up
from farm.sim.faults import fault_of
from farm.store.records import BonesRecord
from farm.store.result_store import RECORD, Store
from rigs.errors import listing
from rigs.formats.fbx.blender import blender_version


def with_bones(source: JobFile, store: Store, sims: Sequence[SimResult], say: Callable[[str], None]) -> list[SimResult]:
    """An entry is made only if one of its sims has a result here. Its other sims are looked for in the store."""
    results = {sim.id: sim for sim in sims}
    for name in source.job.bones:
        takes = takes_of(source, name)
        if not (ran := [results[id_] for id_ in takes if id_ in results and results[id_].key]):
            continue
        try:
            results |= {sim.id: sim for sim in _with_entry(source, store, name, takes, ran, say)}
        except Exception as error:  # the sims' own results must still be reported
            cause, message = (fault := fault_of(error, None)).cause, f"bones.{name}: {fault.message}"
            for sim in ran:
                results[sim.id] = replace(sim, status="error", cause=cause, message=message, findings=[], attempts=[])
    return list(results.values())


def _with_entry(
    source: JobFile, store: Store, name: str, takes: Mapping[str, str], ran: list[SimResult], say: Callable[[str], None]
) -> list[SimResult]:
    section, stages = source.job.bones[name], _finished_stages(source, store, takes)
    warnings = []
    if missing := [id_ for id_ in takes if id_ not in stages]:
        warnings = [f"has no take of {listing(missing)}, which exploded or has no caches for the job as it is now"]
    if stages:
        formats, own = tuple(sorted({*section.formats})), tuple((takes[id_], each) for id_, each in stages.items())
        blender = blender_version() if "fbx" in formats else None
        stage = BonesStage(name, section.count, section.scale, formats, own, blender)
        record, folder = _made(stage, store, say), store.folder(stage.kind, stage.key)
        with suppress(OSError):
            link_caches(store, [f"{name}.bones"], (each for each in folder.iterdir() if each.name != RECORD))
        entry = {"files": {kind: str(folder / file) for kind, file in record.written.items()}}
        warnings += record.warnings
        say(_summary(name, record))
        for at, sim in enumerate(ran):
            if errors := record.model_dump()["errors"].get(takes[sim.id]):
                fit = entry | {"take": takes[sim.id], "joints": record.joints, "errors": errors, "key": stage.key}
                ran[at] = replace(sim, bones=sim.bones | {name: fit})
    for line in (warnings := [f"bones.{name}: {line}" for line in warnings]):
        say(f"warning: {line}")
    return [replace(sim, warnings=[*sim.warnings, *warnings]) for sim in ran]


def _finished_stages(source: JobFile, store: Store, takes: Mapping[str, str]) -> dict[str, SimStage]:
    """By id, the stored attempt of each sim that has whole caches. They must all have one outfit."""
    stages = {}
    for state in sim_states(plan_job(source, list(takes)), store):
        state.load_stored()
        if state.sim.id in takes and state.stages and not state.pending:
            result = state.result()
            if result.caches and all(finding["kind"] != "explode" for finding in result.findings):
                stages[result.id] = next(each for each in state.stages if each.key == result.key)
    outfits = {
        (each.body.fps, *(garment.tailoring.key for garment in each.garments), *(worn.name for worn in each.worn)): id_
        for id_, each in stages.items()
    }
    if len(outfits) > 1:
        raise FarmError(f"{listing(outfits.values())} differ in their garments or frame rate; list `sims` that do not")
    return stages


def _made(stage: BonesStage, store: Store, say: Callable[[str], None]) -> BonesRecord:
    if record := BonesRecord.find(store, stage.kind, stage.key):
        return record
    warm_up(say)
    from farm.sim.bones import make_bones

    return make_bones(stage, store)


def _summary(name: str, record: BonesRecord) -> str:
    rms, mesh, take = max((each.rms, mesh, take) for take, own in record.errors.items() for mesh, each in own.items())
    return f"bones.{name}: {record.joints} joints; the largest error is {1e3 * rms:.1f} mm RMS, of {mesh} in {take}"
