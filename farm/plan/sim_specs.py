"""A job's sims as it specifies them, before any input file is opened."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from farm.errors import JobError
from farm.job.camera import CameraSection
from farm.job.frames import FrameRange
from farm.job.garments import SimOverrides
from farm.job.paths import clip_names
from farm.job.reader import JobFile
from farm.job.schema import Job, RoleSection, StartSection
from farm.job.section import suggest
from farm.job.wedge import as_text, count_of, label_of, variants_of
from farm.plan.crowd_agents import agents_of, clips_of
from farm.plan.outfits import Outfit, count_outfits, outfits_of

MOST_SIMS = 1_000_000  # in a job, with each agent of a crowd as one
_ALL_FRAMES = FrameRange()


class CastMember(NamedTuple):
    """One character in a sim."""

    character: str
    animation: Path
    role: RoleSection | None = None
    extras: tuple[str, ...] = ()  # garments from a wardrobe, over its own


class WedgeVariant(NamedTuple):
    of: str  # the sim's id without the label
    label: str
    values: dict[str, str]


@dataclass(frozen=True)
class SimSpec:
    source: JobFile  # with its wedge's values written in
    names: tuple[str, ...]
    place: tuple[str, ...]
    parts: tuple[CastMember, ...]
    sections: tuple[SimOverrides, ...]  # that override the job's settings, the most specific last
    frames: FrameRange = _ALL_FRAMES
    max_frames: int | None = None
    keeps_passing: bool = True
    start: StartSection | None = None
    follows: str | None = None  # the id of the sim that it starts from
    wedge: WedgeVariant | None = None
    camera: CameraSection | None = None
    others: tuple["SimSpec", ...] = ()  # the shot's other sims, if it has a camera


def specs_of(source: JobFile, only: Sequence[str] = ()) -> dict[str, SimSpec]:
    """The specs by id: all of them, or those that match a pattern in `only` and those that they start from."""
    specs: dict[str, SimSpec] = {}
    for spec in _specs(source):
        if specs.setdefault(id_ := "/".join(spec.names), spec) is not spec:
            raise JobError(f"{source.document.name}: two sims would have the id '{id_}'; rename a shot or character")
    specs |= {id_: _following(spec, specs) for id_, spec in specs.items() if spec.start and spec.start.shot}
    chosen: set[str] = set()
    for pattern in only:
        variants = (id_ for id_, spec in specs.items() if spec.wedge and spec.wedge.of == pattern)
        if not (matched := _matching(pattern, specs) or list(variants)):
            raise JobError(f"--only {pattern}: matches no sim of {source.document.name}; {suggest(pattern, specs)}")
        chosen.update(matched)
    return with_predecessors(specs, chosen if only else specs)


def with_predecessors(specs: Mapping[str, SimSpec], chosen: Collection[str]) -> dict[str, SimSpec]:
    """The chosen specs and those that they start from. They keep the job's order, but follow-on shots go last."""
    links: dict[str, list[str]] = {}
    for id_ in chosen:
        while (previous := specs[id_].follows) and id_ not in links:
            links[id_], id_ = [previous], previous
    try:
        linked = dict.fromkeys(TopologicalSorter(dict(sorted(links.items()))).static_order())
    except CycleError as error:
        spec, circle = specs[error.args[1][0]], " after ".join(reversed(error.args[1]))
        raise spec.source.document.error((*spec.place, "start"), f"goes in a circle, {circle}; remove one") from None
    first = {id_: spec for id_, spec in specs.items() if (id_ in chosen or id_ in linked) and not spec.follows}
    return first | {id_: specs[id_] for id_ in linked}


def _specs(source: JobFile) -> Iterator[SimSpec]:
    for values in (variants := variants_of(source.job.wedge)):
        varied = source.varied(values, None) if values else source
        clips = _stability_clips(varied)
        if (count := len(variants) * _count_sims(varied.job, len(clips))) > MOST_SIMS:
            problem = f"the job has {count:,} sims and agents, and may have {MOST_SIMS:,}"
            raise JobError(f"{source.document.name}: {problem}; split it, or use fewer outfits, clips or wedge values")
        yield from _wedged(_stability_specs(varied, clips), values, -1)
        for name in varied.job.crowds:
            yield from _wedged(_crowd_specs(varied, name), values, 0)
        for name, shot in varied.job.shots.items():
            for own in variants_of(shot.wedge):
                yield from _wedged(_shot_specs(varied.varied(own, name) if own else varied, name), values | own, 0)


def _count_sims(job: Job, stability_clips: int) -> int:
    """Count the sims without listing them, leaving out the job's own wedge."""
    outfits = len(bodies := job.stability_characters())
    if wardrobe := job.stability and job.stability.outfits:
        outfits = count_outfits(bodies, wardrobe.bottoms, wardrobe.tops, pairs=wardrobe.cover == "pairs")
    in_shots = sum(count_of(shot.wedge) * len(shot.groups()) for shot in job.shots.values())
    return outfits * stability_clips + in_shots + sum(crowd.agents or 1 for crowd in job.crowds.values())


def _wedged(specs: Iterator[SimSpec], values: dict[str, Any], step: int) -> Iterator[SimSpec]:
    """The variant's label goes after that step of the id."""
    for spec in specs:
        if values:
            names, label = list(spec.names), label_of(values)
            names[step] += f"@{label}"
            variant = WedgeVariant("/".join(spec.names), label, {key: as_text(each) for key, each in values.items()})
            spec = replace(spec, names=tuple(names), wedge=variant)
        yield spec


def _following(spec: SimSpec, specs: Mapping[str, SimSpec]) -> SimSpec:
    """A variant follows on from the same variant, if the shot before has it."""
    assert spec.start is not None
    shot, who = spec.start.shot, spec.names[1]
    for id_ in (f"{shot}@{spec.wedge and spec.wedge.label}/{who}", f"{shot}/{who}"):
        if id_ in specs and not any(part.role and part.role.check for part in specs[id_].parts):
            return replace(spec, follows=id_)
    problem = f"there is no sim {shot}/{who} to start from; that shot needs the same cast, and no wedge of its own"
    raise spec.source.document.error((*spec.place, "start"), problem)


def _stability_clips(source: JobFile) -> list[Path]:
    patterns = source.job.stability.clips if source.job.stability else ()
    found = (source.files(pattern, ("stability", "clips", at)) for at, pattern in enumerate(patterns))
    return list({os.path.normpath(clip): clip for matches in found for clip in matches}.values())


def _stability_specs(source: JobFile, clips: Sequence[Path]) -> Iterator[SimSpec]:
    if (stability := source.job.stability) is None:
        return
    names = clip_names([Path(os.path.normpath(clip)) for clip in clips])
    bodies, wardrobe = source.job.stability_characters(), stability.outfits
    outfits = [*map(Outfit, bodies)]
    if wardrobe:
        outfits = outfits_of(bodies, wardrobe.bottoms, wardrobe.tops, pairs=wardrobe.cover == "pairs")
    ids = {
        "/".join((outfit.name, *name)): ((outfit.name, *name), CastMember(outfit.body, clip, None, outfit.extras))
        for outfit in outfits
        for clip, name in zip(clips, names, strict=True)
    }
    own: dict[str, tuple[SimOverrides, ...]] = {}
    for pattern, section in sorted(stability.sims.items(), key=lambda item: item[0] in ids):  # an exact name wins
        if not (matched := _matching(pattern, ids)):
            raise source.document.error(("stability", "sims", pattern), f"matches no sim; {suggest(pattern, ids)}")
        own |= {id_: (*own.get(id_, ()), section) for id_ in matched}
    most, keeps_passing = stability.max_frames, stability.keep == "all"
    for id_, (steps, part) in ids.items():
        place, sections = ("stability", "sims", id_), (stability, *own.get(id_, ()))
        yield SimSpec(source, ("stability", *steps), place, (part,), sections, _ALL_FRAMES, most, keeps_passing)


def _crowd_specs(source: JobFile, name: str) -> Iterator[SimSpec]:
    """One sim for each set of equal agents."""
    crowd, clips, rigged = source.job.crowds[name], clips_of(source, name), SimOverrides(simulate=False)
    played = {clip: SimOverrides.model_construct(clip=entry.clip) for clip, (_, entry) in clips.items()}
    for steps, agent in {agent.sim(name): agent for agent in agents_of(source, name)}.items():
        part = CastMember(agent.outfit.body, clips[agent.clip][0], None, agent.outfit.extras)
        sections = crowd, played[agent.clip], *[rigged] * (not agent.is_near)
        yield SimSpec(source, steps, ("crowds", name), (part,), sections)


def _shot_specs(source: JobFile, name: str) -> Iterator[SimSpec]:
    shot, sequences = source.job.shots[name], [source.job.sequences[each] for each in source.sequences.of(name)]
    specs = []
    for label, group in shot.groups().items():
        parts = tuple(CastMember(who, _animation(source, name, who), shot.cast[who]) for who in group)
        own = (shot.cast[label],) if len(group) == 1 else ()
        place = ("shots", name, "cast", label) if own else ("shots", name)
        start = (own[0].start if own else None) or shot.start
        specs.append(SimSpec(source, (name, label), place, parts, (*sequences, shot, *own), shot.frames, start=start))
    for spec in specs:
        others = tuple(each for each in specs if each is not spec) if shot.camera else ()
        yield replace(spec, camera=shot.camera, others=others)


def _animation(source: JobFile, shot: str, who: str) -> Path:
    """A character's clip. For one that stands still, that is its body's file."""
    if file := source.job.shots[shot].cast[who].animation:
        return source.file(file, ("shots", shot, "cast", who, "animation"))
    return source.file(source.job.characters[who].body, ("characters", who, "body"))


def _matching(pattern: str, ids: Collection[str]) -> list[str]:
    return [pattern] if pattern in ids else [id_ for id_ in ids if fnmatchcase(id_, pattern)]
