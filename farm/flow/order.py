"""The order in which sims are started."""

from collections.abc import Sequence

from farm.stages.keyed import SimStage


def longest_first(sims: Sequence[tuple[str, SimStage]]) -> list[tuple[str, SimStage]]:
    """Longest first, so that no long sim starts last. But a sim that shares a body waits, so as to find it stored."""
    leaders: list[tuple[str, SimStage]] = []
    followers: list[tuple[str, SimStage]] = []
    bodies = set()
    for sim_id, stage in sorted(sims, key=lambda sim: -_cost(sim[1])):
        (followers if stage.body.key in bodies else leaders).append((sim_id, stage))
        bodies.add(stage.body.key)
    return [*leaders, *followers]


def _cost(stage: SimStage) -> float:
    """Frames times vertices, going by the sizes of the files, so that the driver need not parse a library."""
    body = stage.body
    is_cache = body.animation.path.suffix.lower() == ".pc2"
    # A frame of a point cache is about a sixth of its OBJ's size; a second of mocap is about 90 kB.
    frames = body.animation.size * (6 / max(body.mesh.file.size, 1) if is_cache else body.fps / 90e3)
    frames = body.frames or min(frames, body.max_frames or frames)
    return (frames + body.preroll.blend + body.preroll.settle) * sum(worn.mesh.file.size for worn in stage.garments)
