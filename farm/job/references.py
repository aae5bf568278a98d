"""Finds names in a job that refer to no garment, character, region or shot of it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, filterfalse
from typing import Any

from farm.job.controls.fields import Pressure
from farm.job.document import Place
from farm.job.garments import SimOverrides
from farm.job.schema import Job, SequenceIndex, ShotSection
from farm.job.section import RegionName, Section, parts_in, suggest
from farm.job.sim_settings import SimSettings
from farm.job.wedge import MOST_VARIANTS, count_of
from farm.job.where import Where
from rigs.character.humanoid.roles import REGIONS

Problems = Iterator[tuple[Place, str]]
_OF_ONE_CHARACTER = {"animation", "clip", "joints", "place", "garments", "grooms", "checks", "finished", "still"}
_REACH_HAIR = ("colliders", "fields", "tame")


def broken_references(job: Job, shots: Collection[str]) -> Problems:
    """`shots` are all that the job file has. For a shot's own wedge, `job` has only that shot."""
    yield from _of_characters(job)
    yield from _of_wardrobes(job)
    yield from _of_grooms(job)
    yield from _of_regions(job)
    if len(shots) == len(job.shots):
        yield from _of_sequences(job)
    for name, shot in job.shots.items():
        yield from _of_shot(job, ("shots", name), shot, shots)
    yield from _of_selections(job)


def _wearable(job: Job) -> str:
    return "the garments or grooms" if job.grooms else "the garments"


def _of_characters(job: Job) -> Problems:
    wardrobe = job.garments | job.grooms
    for name, character in job.characters.items():
        for at, garment in enumerate(character.wears):
            yield from _check_name(("characters", name, "wears", at), garment, wardrobe, _wearable(job))
            if garment in character.wears[:at]:
                yield ("characters", name, "wears", at), f"'{garment}' is worn twice; list it once"
    for at, name in enumerate((job.stability and job.stability.characters) or ()):
        yield from _check_name(("stability", "characters", at), name, job.characters, "the characters")
    for name, own in job.garments.items():
        if own.made_for:
            yield from _check_name(("garments", name, "made_for"), own.made_for, job.characters, "the characters")
    for name, fit in job.bones.items():
        yield from _check_name(("bones", name), fit.character or name, job.characters, "the characters")
        if not job.output.caches:
            yield ("bones", name), "is fitted to caches, but `output.caches` lists no format; add one"


def _of_regions(job: Job) -> Problems:
    regions = (*REGIONS, *(name for character in job.characters.values() for name in character.collision.regions))
    for place, region in _regions_in(job, ()):
        yield from _check_name(place, region, regions, "the regions")


def _of_sequences(job: Job) -> Problems:
    filled = set(chain.from_iterable(map(SequenceIndex(job.sequences).of, job.shots)))
    for name in filterfalse(filled.__contains__, job.sequences):
        yield ("sequences", name), "has no shot; list its `shots`, or start their names with its own"


def _of_selections(job: Job) -> Problems:
    """The garments and grooms that controls, layers, fixes and each `where` name."""
    hair = {name for name, groom in job.grooms.items() if groom.mode != "cloth"}
    garments, grooms = (_as_worn(job, names) for names in ({*job.garments, *job.grooms} - hair, hair))
    worn, wearable = garments | grooms, _wearable(job)
    for place, section in _settings_sections(job):
        for key, name in _garments_named(section):
            if name not in grooms:
                yield from _check_name((*place, key), name, job.garments if key == "garments" else worn, wearable)
            elif key not in _REACH_HAIR:
                yield (*place, key), f"'{name}' is hair, which only {', '.join(_REACH_HAIR)} and `grooms` can direct"
        for name, field in section.fields.items():
            if isinstance(field, Pressure) and field.where and not grooms.isdisjoint(field.where.garment or ()):
                yield (*place, "fields", name), "is a pressure, which hair has no surface to feel; use a `radial` field"
    for name, own in job.garments.items():
        for other in (each for where in parts_in(own, Where) for each in where.garment or ()):
            yield from _check_name(("garments", name), other, garments, "the garments")


def _check_name(place: Place, name: str, names: Collection[str], what: str) -> Problems:
    if name not in names:
        yield place, f"'{name}' is not one of {what}; {suggest(name, names)}"


def _as_worn(job: Job, names: set[str]) -> set[str]:
    """The names, and each also as `character.name`."""
    return names | {f"{who}.{each}" for who, own in job.characters.items() for each in own.wears if each in names}


def _of_grooms(job: Job) -> Problems:
    for name, groom in job.grooms.items():
        if name in job.garments:
            yield ("grooms", name), "is also the name of a garment; rename one"
        yield from ((("grooms", name, *keys), problem) for keys, problem in groom.faults())
    for place, section in _settings_sections(job):
        for name in section.grooms if isinstance(section, SimOverrides) else ():
            yield from _check_name((*place, "grooms"), name, job.grooms, "the grooms")


def _regions_in(value: Any, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(value, RegionName):
        yield place, value
    elif isinstance(value, Section):
        for key in sorted(value.model_fields_set):
            yield from _regions_in(getattr(value, key), (*place, key))
    elif isinstance(value, dict | tuple):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _regions_in(item, (*place, step))


def _of_wardrobes(job: Job) -> Problems:
    wardrobes: list[tuple[Place, Any, Sequence[str]]] = [
        (("crowds", name), each, each.bodies) for name, each in job.crowds.items()
    ]
    if job.stability:
        wardrobes.append((("stability", "outfits"), job.stability.outfits, job.stability.characters or ()))
    wardrobes += [(("shots", name, "cast"), None, list(shot.cast)) for name, shot in job.shots.items()]
    for place, wardrobe, bodies in wardrobes:
        drawn = [(key, name) for key in ("tops", "bottoms") for name in getattr(wardrobe, key, ())]
        for key, name in drawn:
            yield from _check_name((*place, key), name, job.garments, "the garments")
        for name in bodies:
            if place[0] == "crowds":
                yield from _check_name((*place, "bodies"), name, job.characters, "the characters")
            if name in job.characters and not (drawn or job.characters[name].wears):
                yield ("characters", name, "wears"), "is empty; fill it in"


def _of_shot(job: Job, place: Place, shot: ShotSection, shots: Collection[str]) -> Problems:
    grouped = [name for group in shot.together for name in group] if isinstance(shot.together, tuple) else []
    for at, name in enumerate(grouped):
        yield from _check_name((*place, "together"), name, shot.cast, "its cast")
        if name in grouped[:at]:
            yield (*place, "together"), f"has '{name}' twice; join those groups into one"
    alone = shot.groups()
    for name, role in shot.cast.items():
        own = (*place, "cast", name)
        yield from _check_name(own, name, job.characters, "the characters")
        for key in ("check", "finished") if name in job.characters else ():
            for garment in getattr(role, key):
                yield from _check_name((*own, key, garment), garment, job.characters[name].wears, "its garments")
        for key in () if name in alone else sorted(role.model_fields_set - _OF_ONE_CHARACTER):
            yield (*own, key), "cannot be one character's own in a sim that it shares; set it on the shot"
        if role.still and shot.frames.count is None:
            yield (*own, "still"), "needs the shot's `frames`, as in 1-48"
        for groom in sorted(role.finished.keys() & job.grooms.keys()):
            yield (*own, "finished", groom), "is hair, which no garment is layered over; give the groom an `edit`"
        if role.check and role.finished:
            yield (*own, "finished"), "cannot go with `check`, which simulates nothing; keep one"
    starts = {place: shot.start} | {(*place, "cast", name): role.start for name, role in shot.cast.items()}
    for own, start in starts.items():
        if start and start.shot:
            yield from _check_name((*own, "start"), start.shot, shots, "the shots")
        for name in start.pose if start else ():
            yield from _check_name((*own, "start", "pose", name), name, job.garments, "the garments")
    if (count := count_of(job.wedge) * count_of(shot.wedge)) > MOST_VARIANTS:
        problem = f"has {count:,} combinations with the job's own `wedge`, and may have {MOST_VARIANTS}"
        yield (*place, "wedge"), f"{problem}; try fewer keys or values"


def _settings_sections(job: Job) -> Iterator[tuple[Place, SimSettings]]:
    yield (), job
    if job.stability:
        yield ("stability",), job.stability
        yield from ((("stability", "sims", name), each) for name, each in job.stability.sims.items())
    yield from ((("crowds", name), each) for name, each in job.crowds.items())
    yield from ((("sequences", name), each) for name, each in job.sequences.items())
    for name, shot in job.shots.items():
        yield ("shots", name), shot
        yield from ((("shots", name, "cast", who), role) for who, role in shot.cast.items())


def _garments_named(section: SimSettings) -> Iterator[tuple[str, str]]:
    """Each garment that a section names, with the key that it is under."""
    for key in sorted(section.model_fields_set & SimSettings.model_fields.keys()):
        yield from ((key, name) for where in parts_in(getattr(section, key), Where) for name in where.garment or ())
    yield from (("layers", name) for layer in section.layers for name in layer)
    yield from (
        ("fixes", name) for fix in section.fixes for key in ("shapes", "caches") for name in getattr(fix, key, ())
    )
    if isinstance(section, SimOverrides):
        yield from (("garments", name) for name in section.garments)
