"""A sim's `inputs` in the report: digests of what the user supplied, in the parts that tell one run from the last.

Waivers store these. What goes into each, and in what order, must not change from release to release.
"""

from dataclasses import replace
from functools import lru_cache, partial

import rigs
from farm.job.fabric import DEFAULT_PRESET
from farm.plan.stages import Actor, GarmentInput, GroomInput, SimStage
from farm.store.keys import digest_of, memoised

OUTPUT, CODE = "output", "drapefarm"  # the two digests that are not of the sim's inputs

_digest, _digest_of_settings = partial(memoised, digest_of), lru_cache(maxsize=64)(digest_of)


def digests_of(stage: SimStage) -> dict[str, str]:
    body, actors = stage.body, stage.body.actors
    timing = body.fps, body.preroll, body.frames, body.max_frames, body.cuts, body.loop, stage.first_frame
    handles = [body.handles] * any(body.handles)
    played = tuple((_playback(actor), _digest(actor.place)) for actor in actors)
    digests = {
        "body": _digest_of_settings(*(_digest(actor.mesh) for actor in actors)),
        "animation": digest_of([actor.animation for actor in actors]) if actors[1:] else body.animation.digest,
    }
    for each in stage.worn:
        digests[f"mesh of {each.name}"], digests[f"settings of {each.name}"] = memoised(_mesh_and_settings, each)
    digests["settings"] = _digest_of_settings(
        timing, played, body.settings, body.despike, stage.settings, stage.ignore, stage.plugin_checks, *handles
    )
    start = stage.start
    if start.previous:  # keys hash code too
        start = replace(start, previous=start.previous_inputs, hair={})
    digests["controls"] = _digest_of_settings(*map(_digest, (stage.controls, stage.files, start)))
    if stage.fixes:
        digests["fixes"] = digest_of(stage.fixes, stage.fix_files)
    digests[OUTPUT] = _digest_of_settings(stage.output, stage.keeps_passing)
    digests[CODE] = _digest_of_settings(stage.code, *sorted({file.reader for file in stage.inputs}))
    return {name: digest[:10] for name, digest in digests.items()}


def digest_of_inputs(stage: SimStage) -> str:
    return digest_of({name: digest for name, digest in digests_of(stage).items() if name not in (OUTPUT, CODE)})


def _playback(actor: Actor) -> rigs.Playback:
    """For these formats, the shot's frames are digested only with the timing."""
    is_plain = actor.playback.shot and actor.animation.path.suffix.lower() in (".bvh", ".amc", ".pc2")
    return replace(actor.playback, shot=None) if is_plain else actor.playback


def _mesh_and_settings(worn: GarmentInput | GroomInput) -> tuple[str, str]:
    if isinstance(worn, GroomInput):
        own = worn.section
        mesh = worn.files.get(own.file or ""), own.grow, own.units, own.up, own.parts, own.scale, own.move, own.points
        return digest_of(mesh, worn.external_cache), digest_of(own, worn.files, worn.limits)
    steps = [(step.mesh, step.tessellate, step.pattern, step.files) for step in worn.tailoring.steps]
    files = worn.external_cache, worn.finished, worn.bends_from, worn.render_mesh
    settings = worn.digested_fabric, worn.materials, worn.constraints, worn.limits, worn.files, worn.layer, worn.render
    # A material that names the default preset must differ from one that names none, whose fields read the same.
    named = [at for at, each in enumerate(worn.materials) if worn.presets[at] and each.preset == DEFAULT_PRESET]
    return digest_of(steps, *files), digest_of(settings, *named)
