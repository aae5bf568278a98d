"""From a job to its sims, each with its keyed stages."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from farm.errors import FarmError, JobError
from farm.job.paths import clip_names
from farm.job.reader import JobFile
from farm.job.schema import FrameRange, MeshSection, PrerollSection
from farm.job.section import suggest
from farm.keys import InputFile
from farm.stages.keyed import BodyStage, GarmentInput, MeshInput, SimStage


@dataclass(frozen=True)
class Sim:
    """One character, with all that it wears, on one clip or in one shot."""

    names: tuple[str, ...]
    stage: SimStage | None  # None when an input cannot be read
    problem: str | None = None

    @property
    def id(self) -> str:
        return "/".join(self.names)


@dataclass(frozen=True)
class _Take:
    """A sim as the job asks for it, before any file is opened."""

    names: tuple[str, ...]
    character: str
    animation: Path
    preroll: PrerollSection
    frames: FrameRange = field(default_factory=FrameRange)
    max_frames: int | None = None
    theirs: Mapping[str, Path] = field(default_factory=dict)


def plan_job(source: JobFile, only: Sequence[str] = ()) -> list[Sim]:
    """The job's sims in its own order, or those whose id matches one of the patterns in `only`."""
    takes: dict[str, _Take] = {}
    for take in (*_stability_takes(source), *_shot_takes(source)):
        if takes.setdefault(id_ := "/".join(take.names), take) is not take:
            raise JobError(f"{source.document.name}: two sims would have the id '{id_}'; rename a shot or character")
    chosen = set() if only else set(takes)
    for pattern in only:
        if not (matched := {id_ for id_ in takes if id_ == pattern or fnmatchcase(id_, pattern)}):
            raise JobError(f"--only {pattern}: matches no sim of {source.document.name}; {suggest(pattern, takes)}")
        chosen |= matched
    planner = _Planner(source)
    return [planner.sim(take) for id_, take in takes.items() if id_ in chosen]


def _stability_takes(source: JobFile) -> Iterator[_Take]:
    if (stability := source.job.stability) is None:
        return
    found = (source.files(pattern, ("stability", "clips", at)) for at, pattern in enumerate(stability.clips))
    clips = list({os.path.normpath(clip): clip for matches in found for clip in matches}.values())
    names = clip_names([Path(os.path.normpath(clip)) for clip in clips])
    for character in dict.fromkeys(stability.characters or source.job.characters):
        for clip, name in zip(clips, names, strict=True):
            names_ = ("stability", character, *name)
            yield _Take(names_, character, clip, stability.preroll, max_frames=stability.max_frames)


def _shot_takes(source: JobFile) -> Iterator[_Take]:
    for name, shot in source.job.shots.items():
        for character, role in shot.cast.items():
            place = ("shots", name, "cast", character)
            animation = source.file(role.animation, (*place, "animation"))
            theirs = {garment: source.file(path, (*place, "check", garment)) for garment, path in role.check.items()}
            yield _Take((name, character), character, animation, shot.preroll, shot.frames, theirs=theirs)


class _Planner:
    """Turns takes into stages, reading each file once."""

    def __init__(self, source: JobFile) -> None:
        self.source, self.job = source, source.job
        self.cloth_settings, self.body_settings = self.job.solver.for_cloth(), self.job.solver.for_body()
        self.fabrics = {name: garment.fabric.resolved() for name, garment in self.job.garments.items()}
        self.files: dict[Path, InputFile] = {}

    def sim(self, take: _Take) -> Sim:
        worn = [name for name in self.job.characters[take.character].wears if name in take.theirs or not take.theirs]
        try:
            body = self.body(take)
            garments = tuple(self.garment(name, take.theirs.get(name)) for name in worn)
        except FarmError as problem:
            return Sim(take.names, None, str(problem))
        stage = SimStage(
            body, garments, self.cloth_settings, take.frames.first, self.job.output, self.job.solver.threads
        )
        return Sim(take.names, stage)

    def body(self, take: _Take) -> BodyStage:
        character = self.job.characters[take.character]
        return BodyStage(
            mesh=self.mesh(character, self.source.file(character.body, ("characters", take.character, "body"))),
            animation=self.file(take.animation),
            fps=self.job.fps,
            preroll=take.preroll.resolved(),
            frames=take.frames.count,
            max_frames=take.max_frames,
            settings=self.body_settings,
        )

    def garment(self, name: str, theirs: Path | None) -> GarmentInput:
        garment = self.job.garments[name]
        mesh = self.mesh(garment, self.source.file(garment.mesh, ("garments", name, "mesh")))
        return GarmentInput(name, mesh, self.fabrics[name], garment.constraints, self.file(theirs) if theirs else None)

    def mesh(self, section: MeshSection, path: Path) -> MeshInput:
        return MeshInput(self.file(path), section.units, section.up)

    def file(self, path: Path) -> InputFile:
        if path not in self.files:
            self.files[path] = InputFile.read(path)
        return self.files[path]
