"""One sim from its inputs to the store: body, cloth, fixes, hair, checks and caches, a frame at a time."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from farm import preview
from farm.checks.verdict import Verdict
from farm.errors import FarmError, Fault, Stopped
from farm.frame import Frame, with_subframes
from farm.job.keyframes import key_frames
from farm.plan.dressing import dressings_of
from farm.plan.stages import CollisionBodyStage, SimStage
from farm.preview.recorder import Recorder
from farm.sim.blame.investigation import Investigation
from farm.sim.dressing import Unwearable, moved_far
from farm.sim.external_cache import with_external_caches
from farm.sim.faults import fault_of
from farm.sim.fixes.stack import with_fixes
from farm.sim.health import health_of, unsettled_remarks
from farm.sim.loading import LoadedSim
from farm.sim.looping import as_a_loop
from farm.sim.misfit_picture import misfit_picture
from farm.sim.outputs.caches import Caches
from farm.sim.storage import commit
from farm.store.records import RootMotion, SimRecord
from farm.store.result_store import Store


def run_sim(stage: SimStage, store: Store, heartbeat: Callable[[int], None]) -> Fault | None:
    """Store the sim's result, or return why it could not be run. `heartbeat` is called with each frame's number."""
    last_frame = None

    def on_frame(number: int) -> None:
        nonlocal last_frame
        heartbeat(last_frame := number)

    try:
        if not store.find(stage.kind, stage.key):  # another run may have made it since this one was planned
            stage.confirm_host()
            stage.confirm_inputs()
            with store.draft() as draft, ExitStack() as stack:
                _simulate(_loaded(stage, store, on_frame, stack), draft)
    except Stopped:
        raise
    except Exception as error:  # one sim's fault must not end the run
        return fault_of(error, last_frame)
    return None


def _loaded(stage: SimStage, store: Store, heartbeat: Callable[[int], None], stack: ExitStack) -> LoadedSim:
    try:
        return LoadedSim(stage, store, heartbeat, stack)
    except Unwearable as error:
        path = store.root / "unwearable" / f"{error.stage.key}.png"
        store.write_file(path, misfit_picture(error.worn, error.misfit))
        raise FarmError(f"{error}. It is drawn in {path}") from None


def _simulate(sim: LoadedSim, folder: Path) -> None:
    with ExitStack() as stack:
        stage, frames, scene = sim.stage, _body_and_cloth(sim, stack), sim.checked_scene()
        verdict = Verdict(scene, sim.motion.animation, stage.body.despike, stage.plugin_checks)
        investigation, recorder = Investigation(sim, verdict), None
        if stage.output.previews or stage.is_wedged:
            wanted = {"keeps_passing": stage.keeps_passing, "with_tile": stage.is_wedged}
            recorder = stack.enter_context(closing(Recorder(scene, folder / preview.FOLDER, **wanted)))
        caches = Caches(sim, folder, stack)
        for frame in _finished(sim, frames, investigation, stack):
            verdict.watch(frame)
            if recorder:
                recorder.watch(frame, verdict.checks.exploded)
            if verdict.checks.exploded:
                break
            caches.watch(frame)
        caches.finish()
        if recorder:
            recorder.finish(verdict.checks.all, verdict.defects)
    if not (stage.keeps_passing or verdict.defects):
        caches.discard()
    commit(stage, sim.motion.store, folder, _record_of(sim, verdict, investigation, caches))
    for solved in sim.solved:
        solved.checkpoints.clear()


def frames_of(sim: LoadedSim, stack: ExitStack) -> Iterator[Frame]:
    """A sim's finished frames, without its checks and its caches."""
    return _finished(sim, _body_and_cloth(sim, stack), None, stack)


def _body_and_cloth(sim: LoadedSim, stack: ExitStack) -> Iterator[Frame]:
    """The first stages, chained. They are closed with `stack`, which drops unfinished results.

    With threads, the body and the cloth each have one, and the rest of the sim follows on the caller's.
    """
    stage = sim.stage
    frames: Iterator[Frame] = stack.enter_context(closing(sim.motion.frames(sim.heartbeat, stage.threads)))
    frames = with_external_caches(frames, sim) if stage.only_checks else with_subframes(frames, stage.output.subframes)
    return stack.enter_context(sim.cloth.frames_ahead(frames)) if sim.cloth else frames


def _finished(
    sim: LoadedSim, frames: Iterator[Frame], investigation: Investigation | None, stack: ExitStack
) -> Iterator[Frame]:
    """The later stages, chained: fixes, hair and the loop."""
    stage, motion = sim.stage, sim.motion
    if investigation and sim.cloth:
        frames = investigation.solved.watching(frames)
    if stage.fixes and stage.garments:
        frames = with_fixes(frames, stage, motion, sim.outfit)
    for hair in sim.hair:
        frames = stack.enter_context(closing(hair.frames(frames)))
    if motion.travel is not None:
        frames = as_a_loop(frames, stage.first_frame, motion.animation.frames // 2, motion.travel)
    return investigation.finished.watching(frames) if investigation and (sim.hair or stage.body.loop) else frames


def _record_of(sim: LoadedSim, verdict: Verdict, investigation: Investigation, caches: Caches) -> SimRecord:
    stage, motion, health = sim.stage, sim.motion, health_of(sim)
    started = time.process_time()
    findings, marginal = investigation.conclusions()
    blame_seconds = time.process_time() - started
    resumed = max((each.checkpoints.done for each in sim.solved), default=0)
    travel = None if motion.travel is None else motion.travel.round(4).tolist()
    bodies = [actor.mesh for actor in stage.body.actors]
    bodies += [step.body for garment in stage.garments for step in garment.tailoring.steps]
    return SimRecord(
        frames=caches.frames,
        findings=findings,
        marginal=marginal,
        remarks=[*(remark.record() for remark in verdict.remarks), *unsettled_remarks(health)],
        health=health,
        cpu_seconds=round(sim.cpu_seconds, 3),
        blame_seconds=round(blame_seconds, 3),
        reused_stages=list(dict.fromkeys(each.stage.kind for each in sim.reused)),
        warnings=[*_warnings(sim), *caches.warnings],
        inputs=[str(file.path) for file in stage.inputs],
        caches=caches.garment_files,
        body=caches.body_files,
        root=RootMotion(start=caches.root_start.round(4).tolist(), travel=travel),
        spaces=caches.spaces,
        resumed_at=motion.preroll_start + resumed if resumed else None,
        host=socket.gethostname(),
        collision_body_keys=[CollisionBodyStage(mesh).key for mesh in dict.fromkeys(bodies)],
        body_key=stage.body.key,
        garment_keys=[step.key for garment in stage.garments for step in garment.tailoring.steps],
        dressing_keys=[each.key for each in dressings_of(stage)],
        cloth_keys=[layer.key for layer in stage.cloth.layers],
        hair_keys=[each.key for each in stage.hair],
    )


def _warnings(sim: LoadedSim) -> Iterator[str]:
    stage, motion, body = sim.stage, sim.motion, sim.motion.body
    yield from (*body.warnings, *motion.animation.warnings)
    yield from (line for garment in sim.outfit.garments for line in garment.mesh.warnings)
    yield from moved_far(sim.outfit.garments)
    yield from () if stage.only_checks else sim.delivery.warnings()
    passed = (name for each in stage.controls.pass_through.values() for name in getattr(each, "body", None) or ())
    for region in sorted({*stage.ignore, *passed} - set(body.region_names)):
        yield f"{body.source.path}: has no {region} to ignore; it has {', '.join(body.region_names)}"
    worn = [each.fabric for each in stage.garments], [each.section for each in stage.grooms]
    keys = key_frames([stage.controls, stage.settings, stage.fixes, worn])
    first, last = stage.first_frame, motion.last_frame
    if keys and (keys[-1] < motion.preroll_start or keys[0] > last):
        yield f"its keyframes are all from {keys[0]:g} to {keys[-1]:g}, but it has frames {first} to {last}"
    yield from (line for groom in sim.grooms for line in groom.warnings)
    yield from motion.warnings
