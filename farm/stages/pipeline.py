"""One sim from its inputs to the store: body, cloth, checks and caches, a frame at a time."""

import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import rigs
from farm.errors import FarmError
from farm.stages.body import BodyMotion
from farm.stages.caches import Caches
from farm.stages.cloth import dress, played_back, simulated
from farm.stages.keyed import SimStage
from farm.stages.verdict import Verdict, scene_of
from farm.store import Store


def run_sim(stage: SimStage, store: Store, beat: Callable[[int], None]) -> str | None:
    """Store the sim's result, or return why it could not be run. `beat` hears each frame's number."""
    try:
        with store.draft() as draft:
            record = _stream(stage, store, draft, beat)
            for source in stage.inputs:
                source.confirm_unchanged()
            store.commit(stage.kind, stage.key, draft, record)
    except (FarmError, rigs.InputError) as problem:
        return str(problem)
    except Exception as bug:  # one sim's trouble must not end the night
        place = traceback.extract_tb(bug.__traceback__)[-1]
        return f"internal error at {Path(place.filename).name}:{place.lineno}: {type(bug).__name__}: {bug}"
    return None


def _stream(stage: SimStage, store: Store, draft: Path, beat: Callable[[int], None]) -> dict[str, Any]:
    started = time.process_time()
    motion = BodyMotion(stage.body, store)
    outfit = [dress(garment, motion.body) for garment in stage.garments]
    verdict = Verdict(scene_of(stage, motion.body, outfit), motion.animation, stage.body.despike)
    source = played_back if stage.only_checks else simulated
    frames = 0
    with ExitStack() as stack:
        caches = Caches(stage, motion, outfit, draft, stack)
        for number, body, cloth in stack.enter_context(closing(source(stage, motion, outfit, beat))):
            verdict.watch(number, body, cloth)
            if verdict.inspection.exploded:
                break
            if number >= stage.first_frame:
                caches.write(body, cloth)
                frames += 1
    return {
        "frames": frames,
        **verdict.plain(),
        "cpu_seconds": round(time.process_time() - started + (motion.cpu_seconds if motion.reused else 0), 3),
        "warnings": [
            *motion.body.warnings,
            *motion.animation.warnings,
            *(line for worn in outfit for line in worn.warnings),
            *(
                f"{stage.body.mesh.file.path}: has no {region} to ignore; it has {', '.join(motion.body.region_names)}"
                for region in stage.ignore
                if region not in motion.body.region_names
            ),
        ],
        "caches": caches.garment_files,
        "body": caches.body_files,
        "body_key": stage.body.key,
    }
