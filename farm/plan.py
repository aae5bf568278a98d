"""From a job to its sims, each with its keyed stages."""

import os
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from farm.digests import Digests
from farm.errors import FarmError, JobError
from farm.job.direction import OFF, Changes, Direction, merged
from farm.job.frames import FrameRange
from farm.job.paths import clip_names, file_and_take
from farm.job.reader import JobFile
from farm.job.schema import MeshSection
from farm.job.section import files_in, suggest
from farm.keys import InputFile
from farm.stages.keyed import BodyStage, GarmentInput, MeshInput, SimStage
from farm.studio import studio_checks
from rigs.playback import Playback

_ALL_FRAMES = FrameRange()
_UNNUMBERED = (".bvh", ".amc", ".pc2")  # so that shots with other numbers share a body on these


@dataclass(frozen=True)
class Sim:
    """One character, with all that it wears, on one clip or in one shot."""

    names: tuple[str, ...]
    place: tuple[str, ...]  # in the job file, for settings of its own
    direction: Direction
    stage: SimStage | None  # None when an input cannot be read
    problem: str | None = None

    @property
    def id(self) -> str:
        return "/".join(self.names)

    @property
    def may_be_repaired(self) -> bool:
        wanted = self.place[0] == "shots" if self.direction.repair is None else self.direction.repair
        return wanted and self.stage is not None and not self.stage.only_checks

    def stage_with(self, changes: Changes) -> SimStage:
        """The stage that this sim would have, were these settings written in its place."""
        assert self.stage is not None
        if not changes:
            return self.stage
        body, cloth = _directed(self.direction.changed(changes))
        return replace(self.stage, body=replace(self.stage.body, **body), **cloth)


@dataclass(frozen=True)
class _Take:
    """A sim as the job asks for it, before any file is opened."""

    names: tuple[str, ...]
    place: tuple[str, ...]
    character: str
    animation: Path
    sections: tuple[Direction, ...]  # that say more than the job does, the most particular last
    frames: FrameRange = _ALL_FRAMES
    max_frames: int | None = None
    theirs: Mapping[str, Path] = field(default_factory=dict)
    keeps_passing: bool = True


class Shard(NamedTuple):
    number: int  # from 1
    of: int


def plan_job(source: JobFile, only: Sequence[str] = (), shard: Shard | None = None) -> list[Sim]:
    """The job's sims in its own order, or those whose id matches one of the patterns in `only`."""
    takes = _takes(source, only)
    chosen = _share(source, takes, shard) if shard else takes
    planner = _Planner(source)
    try:
        return [planner.sim(take) for id_, take in takes.items() if id_ in chosen]
    finally:
        planner.digests.save()


def sim_ids(source: JobFile, only: Sequence[str] = ()) -> set[str]:
    """Without opening any file."""
    return set(_takes(source, only))


def _takes(source: JobFile, only: Sequence[str]) -> dict[str, _Take]:
    takes: dict[str, _Take] = {}
    for take in (*_stability_takes(source), *_shot_takes(source)):
        if takes.setdefault(id_ := "/".join(take.names), take) is not take:
            raise JobError(f"{source.document.name}: two sims would have the id '{id_}'; rename a shot or character")
    chosen: set[str] = set()
    for pattern in only:
        if not (matched := _matching(pattern, takes)):
            raise JobError(f"--only {pattern}: matches no sim of {source.document.name}; {suggest(pattern, takes)}")
        chosen.update(matched)
    return {id_: take for id_, take in takes.items() if id_ in chosen} if only else takes


def _share(source: JobFile, takes: Mapping[str, _Take], shard: Shard) -> set[str]:
    """An equal run of the sims, in an order that keeps those with one body and clip together, and mixes the clips."""

    def place(id_: str) -> tuple[int, str]:
        take = takes[id_]
        return zlib.crc32(os.fsencode(f"{source.job.characters[take.character].body}/{take.animation.name}")), id_

    start, end = (len(takes) * number // shard.of for number in (shard.number - 1, shard.number))
    return set(sorted(takes, key=place)[start:end])


def _stability_takes(source: JobFile) -> Iterator[_Take]:
    if (stability := source.job.stability) is None:
        return
    found = (source.files(pattern, ("stability", "clips", at)) for at, pattern in enumerate(stability.clips))
    clips = list({os.path.normpath(clip): clip for matches in found for clip in matches}.values())
    names = clip_names([Path(os.path.normpath(clip)) for clip in clips])
    ids = {
        "/".join((character, *name)): (("stability", character, *name), clip)
        for character in stability.characters or source.job.characters
        for clip, name in zip(clips, names, strict=True)
    }
    own: dict[str, tuple[Direction, ...]] = {}
    for pattern, section in sorted(stability.sims.items(), key=lambda item: item[0] in ids):  # an exact name wins
        if not (matched := _matching(pattern, ids)):
            raise source.document.error(("stability", "sims", pattern), f"matches no sim; {suggest(pattern, ids)}")
        own |= {id_: (*own.get(id_, ()), section) for id_ in matched}
    for id_, (steps, clip) in ids.items():
        sections = stability, *own.get(id_, ())
        yield _Take(
            steps,
            ("stability", "sims", id_),
            steps[1],
            clip,
            sections,
            max_frames=stability.max_frames,
            keeps_passing=stability.keep == "all",
        )


def _shot_takes(source: JobFile) -> Iterator[_Take]:
    for name, shot in source.job.shots.items():
        for character, role in shot.cast.items():
            place = ("shots", name, "cast", character)
            animation = source.file(role.animation, (*place, "animation"))
            theirs = {garment: source.file(path, (*place, "check", garment)) for garment, path in role.check.items()}
            yield _Take((name, character), place, character, animation, (shot, role), shot.frames, theirs=theirs)


def _matching(pattern: str, ids: Collection[str]) -> list[str]:
    return [pattern] if pattern in ids else [id_ for id_ in ids if fnmatchcase(id_, pattern)]


def _directed(direction: Direction) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields of the body's stage and of the sim's that a direction sets."""
    solver = direction.solver
    body = {"preroll": direction.preroll.resolved(), "settings": solver.for_body(), "despike": direction.despike}
    return body, {
        "settings": solver.for_cloth(),
        "ignore": tuple(sorted(set(solver.ignore))),
        "floor": None if direction.floor == OFF else direction.floor,
        "threads": solver.threads,
    }


class _Outfit(NamedTuple):
    """All that a character's sims share, whatever the clip."""

    direction: Direction
    mesh: MeshInput
    garments: tuple[GarmentInput, ...]
    playback: Playback
    body_fields: dict[str, Any]
    sim_fields: dict[str, Any]


class _Planner:
    """Turns takes into stages, reading each file once."""

    def __init__(self, source: JobFile) -> None:
        self.source, self.job = source, source.job
        self.digests = Digests()
        self.files: dict[Path, InputFile] = {}
        self.outfits: dict[tuple[object, ...], _Outfit] = {}

    def sim(self, take: _Take) -> Sim:
        try:
            if (shared := (take.character, *map(id, take.sections))) not in self.outfits:
                self.outfits[shared] = self.outfit(take)
            path, named_take = file_and_take(take.animation)
            outfit, animation = self.outfits[shared], self.file(path)
        except FarmError as problem:
            return Sim(take.names, take.place, self.job, None, str(problem))
        length: dict[str, Any] = {
            "frames": take.frames.count,
            "max_frames": take.max_frames,
            "playback": outfit.playback,
        }
        if named_take:
            length["playback"] = replace(outfit.playback, take=named_take)
        if "first" in take.frames.model_fields_set and path.suffix.lower() not in _UNNUMBERED:
            length["playback"] = replace(
                length["playback"], shot=(take.frames.first, take.frames.last or take.frames.first)
            )
        body = BodyStage(mesh=outfit.mesh, animation=animation, fps=self.job.fps, **length, **outfit.body_fields)
        stage = SimStage(
            body=body,
            garments=outfit.garments,
            first_frame=take.frames.first,
            studio_checks=studio_checks(),
            output=self.job.output,
            keeps_passing=take.keeps_passing,
            checkpoint_seconds=self.job.farm.checkpoint,
            **outfit.sim_fields,
        )
        return Sim(take.names, take.place, outfit.direction, stage)

    def outfit(self, take: _Take) -> _Outfit:
        character = self.job.characters[take.character]
        path = self.source.file(character.body, ("characters", take.character, "body"))
        mesh = self.mesh(character, path, joints=tuple(character.joints.items()))
        garments = tuple(self.garment(name, take) for name in character.wears if name in take.theirs or not take.theirs)
        direction = self.job.changed(*(section.changes() for section in take.sections))
        return _Outfit(direction, mesh, garments, direction.playback(), *_directed(direction))

    def garment(self, name: str, take: _Take) -> GarmentInput:
        garment = self.job.garments[name]
        path = self.source.file(garment.mesh, ("garments", name, "mesh"))
        mesh = self.mesh(garment, path, weld=garment.weld, carry_trim=garment.trim == "carry")
        files = self.files_named(garment.constraints, ("garments", name, "constraints"))
        layers = self.job.checks, garment.checks, *(section.checks for section in take.sections)
        limits = merged(*(layer.limits() for layer in layers))
        theirs = self.file(take.theirs[name]) if name in take.theirs else None
        return GarmentInput(name, mesh, garment.fabric.resolved(), garment.constraints, limits, theirs, files)

    def mesh(self, section: MeshSection, path: Path, **options: Any) -> MeshInput:
        return MeshInput(self.file(path), section.units, section.up, (("parts", section.parts), *options.items()))

    def files_named(self, sections: Any, place: tuple[str, ...]) -> dict[str, InputFile]:
        return {str(name): self.file(self.source.file(name, place)) for name in files_in(sections)}

    def file(self, path: Path) -> InputFile:
        if path not in self.files:
            self.files[path] = InputFile.read(path, self.digests)
        return self.files[path]
