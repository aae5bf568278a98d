"""Names in a job that must be those of its other parts."""

from collections.abc import Collection, Iterator

from farm.job.direction import Direction
from farm.job.document import Place
from farm.job.schema import Job, Particular, ShotSection
from farm.job.section import parts_in, suggest
from farm.job.where import Where

Problems = Iterator[tuple[Place, str]]
_OF_ONE_CHARACTER = {"animation", "clip", "joints", "place", "garments", "checks", "finished"}


def broken_references(job: Job, shots: Collection[str]) -> Problems:
    for name, character in job.characters.items():
        for at, garment in enumerate(character.wears):
            yield from _among(("characters", name, "wears", at), garment, job.garments, "the garments")
            if garment in character.wears[:at]:
                yield ("characters", name, "wears", at), f"'{garment}' is worn twice; list it once"
    for at, name in enumerate((job.stability and job.stability.characters) or ()):
        yield from _among(("stability", "characters", at), name, job.characters, "the characters")
    for name in job.sequences:
        if not any(name in job.sequences_of(shot) for shot in shots):
            yield ("sequences", name), "has no shot; list its `shots`, or start their names with its own"
    for name, shot in job.shots.items():
        yield from _of_shot(job, ("shots", name), shot, shots)
    garments = {
        *job.garments,
        *(f"{who}.{each}" for who, character in job.characters.items() for each in character.wears),
    }
    for place, section in _directions(job):
        for key, name in _garments_named(section):
            yield from _among((*place, key), name, job.garments if key == "garments" else garments, "the garments")
    if not job.shots and not (job.stability and job.characters):
        yield (), "the job has nothing to run; it needs `characters`, and `stability` or `shots`"


def _among(place: Place, name: str, names: Collection[str], what: str) -> Problems:
    if name not in names:
        yield place, f"'{name}' is not one of {what}; {suggest(name, names)}"


def _of_shot(job: Job, place: Place, shot: ShotSection, shots: Collection[str]) -> Problems:
    grouped = [name for group in shot.together for name in group] if isinstance(shot.together, tuple) else []
    for at, name in enumerate(grouped):
        yield from _among((*place, "together"), name, shot.cast, "its cast")
        if name in grouped[:at]:
            yield (*place, "together"), f"has '{name}' twice; join those groups into one"
    alone = shot.groups()
    for name, role in shot.cast.items():
        own = (*place, "cast", name)
        yield from _among(own, name, job.characters, "the characters")
        for key in ("check", "finished") if name in job.characters else ():
            for garment in getattr(role, key):
                yield from _among((*own, key, garment), garment, job.characters[name].wears, "its garments")
        for key in () if name in alone else sorted(role.model_fields_set - _OF_ONE_CHARACTER):
            yield (*own, key), "cannot be one character's own in a sim that it shares; set it on the shot"
        if role.check and role.finished:
            yield (*own, "finished"), "cannot go with `check`, which simulates nothing; keep one"
    for own, start in (
        (place, shot.start),
        *(((*place, "cast", name), role.start) for name, role in shot.cast.items()),
    ):
        if start and start.shot:
            yield from _among((*own, "start"), start.shot, shots, "the shots")
        for name in start.pose if start else ():
            yield from _among((*own, "start", "pose", name), name, job.garments, "the garments")


def _directions(job: Job) -> Iterator[tuple[Place, Direction]]:
    yield (), job
    if job.stability:
        yield ("stability",), job.stability
        yield from ((("stability", "sims", name), each) for name, each in job.stability.sims.items())
    yield from ((("sequences", name), each) for name, each in job.sequences.items())
    for name, shot in job.shots.items():
        yield ("shots", name), shot
        yield from ((("shots", name, "cast", who), role) for who, role in shot.cast.items())


def _garments_named(section: Direction) -> Iterator[tuple[str, str]]:
    """Each with the key that it is under."""
    for key in sorted(section.model_fields_set & Direction.model_fields.keys()):
        yield from ((key, name) for where in parts_in(getattr(section, key), Where) for name in where.garment or ())
    yield from (("layers", name) for layer in section.layers for name in layer)
    yield from (
        ("fixes", name) for fix in section.fixes for key in ("shapes", "caches") for name in getattr(fix, key, ())
    )
    if isinstance(section, Particular):
        yield from (("garments", name) for name in section.garments)
