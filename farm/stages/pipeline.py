"""One sim from its inputs to the store: body, cloth, checks and caches, a frame at a time."""

import shutil
import socket
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import rigs
from farm import preview
from farm.errors import FarmError, Fault, Stopped, StorageError
from farm.preview.recorder import Recorder
from farm.stages.body import BodyMotion
from farm.stages.caches import Caches
from farm.stages.checkpoints import Checkpoints
from farm.stages.cloth import dress, played_back, simulated, their_caches
from farm.stages.keyed import SimStage
from farm.stages.verdict import Verdict, scene_of
from farm.store import Store


def run_sim(stage: SimStage, store: Store, beat: Callable[[int], None]) -> Fault | None:
    """Store the sim's result, or return why it could not be run. `beat` hears each frame's number."""
    last_frame = None

    def heard(number: int) -> None:
        nonlocal last_frame
        beat(last_frame := number)

    if store.find(stage.kind, stage.key):  # another run has made it since this one was planned
        return None
    try:
        with store.draft() as draft, Checkpoints(stage, store, stage.checkpoint_seconds) as checkpoints:
            record = _stream(stage, store, draft, heard, checkpoints)
            if not (record["findings"] or stage.keeps_passing):
                record |= {"caches": {}, "body": {}}
                for cache in set(draft.iterdir()) - {draft / preview.FOLDER}:
                    (shutil.rmtree if cache.is_dir() else Path.unlink)(cache)
            for source in stage.inputs:
                source.confirm_unchanged()
            store.commit(stage.kind, stage.key, draft, record)
            checkpoints.clear()
    except Stopped:
        raise
    except (FarmError, rigs.InputError) as problem:
        return Fault("storage" if isinstance(problem, StorageError) else "input", str(problem), last_frame)
    except MemoryError:
        return Fault("memory", "the sim asked for more memory than its host would give", last_frame)
    except Exception as bug:  # one sim's trouble must not end the night
        place = traceback.extract_tb(bug.__traceback__)[-1]
        message = f"internal error at {Path(place.filename).name}:{place.lineno}: {type(bug).__name__}: {bug}"
        return Fault("bug", message, last_frame, log=traceback.format_exc())
    return None


def _stream(
    stage: SimStage, store: Store, draft: Path, beat: Callable[[int], None], checkpoints: Checkpoints
) -> dict[str, Any]:
    started = time.process_time() - checkpoints.cpu_seconds
    motion = BodyMotion(stage.body, store, stage.checkpoint_seconds)
    outfit = [dress(garment, motion.body) for garment in stage.garments]
    verdict = Verdict(
        scene := scene_of(stage, motion.body, outfit), motion.animation, stage.body.despike, stage.studio_checks
    )
    recorder = Recorder(scene, draft / preview.FOLDER) if stage.output.previews else None
    theirs = their_caches(stage, outfit)
    source = partial(played_back, theirs=theirs) if theirs else partial(simulated, checkpoints=checkpoints)
    frames = 0
    with ExitStack() as stack:
        caches = Caches(stage, motion, outfit, draft, stack)
        for number, body, cloth, between in stack.enter_context(closing(source(stage, motion, outfit, beat))):
            frame = verdict.watch(number, body, cloth)
            if recorder:
                recorder.watch(frame, verdict.inspection.exploded)
            if verdict.inspection.exploded:
                break
            if number >= stage.first_frame:
                caches.write(body, cloth, between)
                frames += 1
    if recorder:
        recorder.finish(
            verdict.inspection.checks, verdict.troubles, keeps_motion=stage.keeps_passing or bool(verdict.troubles)
        )
    return {
        "frames": frames,
        **verdict.plain(),
        "cpu_seconds": round(time.process_time() - started + (motion.cpu_seconds if motion.reused else 0), 3),
        "warnings": [
            *motion.body.warnings,
            *motion.animation.warnings,
            *(line for worn in outfit for line in worn.mesh.warnings),
            *(line for _, cache in theirs for line in cache.warnings),
            *(
                f"{stage.body.mesh.file.path}: has no {region} to ignore; it has {', '.join(motion.body.region_names)}"
                for region in stage.ignore
                if region not in motion.body.region_names
            ),
        ],
        "caches": caches.garment_files,
        "body": caches.body_files,
        "spaces": caches.spaces,
        "resumed_at": stage.first_frame - motion.animation.preroll_frames + checkpoints.done
        if checkpoints.done
        else None,
        "host": socket.gethostname(),
        "body_key": stage.body.key,
    }
