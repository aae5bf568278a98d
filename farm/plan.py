"""From a job to its sims, each with its keyed stages."""

import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from farm.controls.hands import HANDS
from farm.digests import Digests
from farm.errors import FarmError
from farm.job.direction import Changes, Direction, merged
from farm.job.keyframes import key_frames
from farm.job.paths import file_and_take
from farm.job.reader import JobFile
from farm.job.schema import MeshSection
from farm.job.section import FileName, parts_in
from farm.keys import InputFile
from farm.stages.keyed import Actor, BodyStage, GarmentInput, MeshInput, SimStage, Start
from farm.studio import studio_checks
from farm.takes import Part, Take, takes_of, with_those_before

_UNNUMBERED = (".bvh", ".amc", ".pc2")  # so that shots with other numbers share a body on these
_FROM_REST = Start()


@dataclass(frozen=True)
class Sim:
    """One character, or several that touch, with all that they wear, on one clip or in one shot."""

    names: tuple[str, ...]
    place: tuple[str, ...]  # in the job file, for settings of its own
    direction: Direction
    stage: SimStage | None  # None when an input cannot be read
    problem: str | None = None
    follows: str | None = None  # the id of the sim that it starts from
    wedge: Mapping[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return "/".join(self.names)

    @property
    def may_be_repaired(self) -> bool:
        """A wedge is there to show what its own values do."""
        wanted = self.place[0] == "shots" and not self.wedge if self.direction.repair is None else self.direction.repair
        return wanted and self.stage is not None and not self.stage.only_checks

    def stage_with(self, changes: Changes) -> SimStage:
        """The stage that this sim would have, were these settings written in its place."""
        assert self.stage is not None
        if not changes:
            return self.stage
        body, cloth = _directed(self.direction.changed(changes))
        return replace(self.stage, body=replace(self.stage.body, **body), **cloth)

    def after(self, previous: SimStage) -> "Sim":
        """Starting from that attempt at the sim that it follows."""
        return replace(self, stage=self.stage and replace(self.stage, start=Start(previous.cloth.key)))


class Shard(NamedTuple):
    number: int  # from 1
    of: int


def plan_job(source: JobFile, only: Sequence[str] = (), shard: Shard | None = None) -> list[Sim]:
    """The job's sims, or those whose id matches a pattern in `only`. Each comes after the one that it starts from."""
    takes, planner = takes_of(source, only), _Planner()
    sims: dict[str, Sim] = {}
    try:
        for id_, take in (with_those_before(takes, _share(takes, shard)) if shard else takes).items():
            sims[id_] = sim = planner.sim(take)
            if take.follows and (previous := sims[take.follows].stage):
                sims[id_] = sim.after(previous)
            elif take.follows:
                sims[id_] = replace(sim, stage=None, problem=sim.problem or cannot_follow(take.follows))
        return list(sims.values())
    finally:
        planner.digests.save()


def cannot_follow(id_: str) -> str:
    return f"it starts from {id_}, which could not be run; mend that first"


def sim_ids(source: JobFile, only: Sequence[str] = ()) -> set[str]:
    """Without opening any file."""
    return set(takes_of(source, only))


def _share(takes: Mapping[str, Take], shard: Shard) -> set[str]:
    """An equal run of the sims, in an order that keeps those with one body and clip together, and mixes the clips."""

    def place(id_: str) -> tuple[int, str]:
        job, part = takes[id_].source.job, takes[id_].parts[0]
        return zlib.crc32(os.fsencode(f"{job.characters[part.character].body}/{part.animation.name}")), id_

    start, end = (len(takes) * number // shard.of for number in (shard.number - 1, shard.number))
    return set(sorted(takes, key=place)[start:end])


def _directed(direction: Direction) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields of the body's stage and of the sim's that a repair may change."""
    solver = direction.solver
    body = {"preroll": direction.preroll.resolved(), "settings": solver.for_body(), "despike": direction.despike}
    ignore = {*solver.ignore, *(HANDS if direction.hands == "capsules" else ())}
    return body, {"settings": solver.for_cloth(), "ignore": tuple(sorted(ignore)), "threads": solver.threads}


class _Outfit(NamedTuple):
    """All that a cast's sims share, whatever the clip."""

    direction: Direction
    actors: list[dict[str, Any]]
    body_fields: dict[str, Any]
    sim_fields: dict[str, Any]


class _Planner:
    """Turns takes into stages, reading each file once."""

    def __init__(self) -> None:
        self.digests = Digests()
        self.files: dict[Path, InputFile] = {}
        self.outfits: dict[tuple[object, ...], _Outfit] = {}

    def sim(self, take: Take) -> Sim:
        about: dict[str, Any] = {"follows": take.follows, "wedge": take.wedge}
        try:
            if (shared := (take.parts[0].character, id(take.source), *map(id, take.sections))) not in self.outfits:
                self.outfits[shared] = self.outfit(take)
            outfit = self.outfits[shared]
            actors = tuple(self.actor(take, *each) for each in zip(take.parts, outfit.actors, strict=True))
        except FarmError as problem:
            return Sim(take.names, take.place, take.source.job, None, str(problem), **about)
        stage = SimStage(body=BodyStage(actors=actors, **outfit.body_fields), **outfit.sim_fields)
        return Sim(take.names, take.place, outfit.direction, stage, **about)

    def actor(self, take: Take, part: Part, own: dict[str, Any]) -> Actor:
        (path, named_take), playback = file_and_take(part.animation), own["playback"]
        if named_take:
            playback = replace(playback, take=named_take)
        if "first" in take.frames.model_fields_set and path.suffix.lower() not in _UNNUMBERED:
            playback = replace(playback, shot=(take.frames.first, take.frames.last or take.frames.first))
        return Actor(**own | {"playback": playback}, animation=self.file(path))

    def outfit(self, take: Take) -> _Outfit:
        source, job, is_shared = take.source, take.source.job, len(take.parts) > 1
        direction = job.changed(*(section.changes() for section in take.sections))
        actors, garments = [], []
        for at, (name, _, role) in enumerate(take.parts):
            character, own = (
                job.characters[name],
                direction.changed(role.changes()) if role and is_shared else direction,
            )
            path = source.file(character.body, ("characters", name, "body"))
            mesh = self.mesh(character, path, joints=tuple(character.joints.items()))
            actors.append({"name": name * is_shared, "mesh": mesh, "playback": own.playback(), "place": own.place})
            worn = (each for each in character.wears if not (role and role.check) or each in role.check)
            garments += [self.garment(each, take, at, direction) for each in worn]
        (body, sim), start = _directed(direction), self.start(take)
        is_numbered = direction.cuts or key_frames([actor["place"] for actor in actors])
        body |= {
            "fps": job.fps,
            "leads_in": not (take.follows or start.is_on_first_frame),
            "frames": take.frames.count,
            "max_frames": take.max_frames,
            "cuts": direction.cuts,
            "numbered_from": take.frames.first if is_numbered else None,
        }
        fixes = tuple(filter(None, direction.fixes))
        sim |= {
            "garments": tuple(garments),
            "controls": (controls := direction.controls()),
            "files": self.files_named(source, controls, take.place),
            "start": start,
            "fixes": fixes,
            "fix_files": self.files_named(source, fixes, take.place),
            "first_frame": take.frames.first,
            "studio_checks": studio_checks(),
            "output": job.output,
            "keeps_passing": take.keeps_passing,
            "keeps_cloth": take.place[0] == "shots" or bool(fixes),
            "is_wedged": bool(take.wedge),
            "checkpoint_seconds": job.farm.checkpoint,
        }
        return _Outfit(direction, actors, body, sim)

    def start(self, take: Take) -> Start:
        if not (take.start and take.start.pose):
            return _FROM_REST
        files = self.files_named(take.source, take.start, take.place)
        return Start(
            None, {name: files[file] for name, file in take.start.pose.items()}, take.start.fits == "first_frame"
        )

    def garment(self, name: str, take: Take, wearer: int, direction: Direction) -> GarmentInput:
        source, (who, _, role), is_shared = take.source, take.parts[wearer], len(take.parts) > 1
        garment = source.job.garments[name]
        fabric, constraints, checks = garment.fabric, garment.constraints, [source.job.checks, garment.checks]
        for section in (*take.sections, *([role] if role and is_shared else ())):
            checks.append(section.checks)
            if own := section.garments.get(name):
                fabric = fabric.changed(own.fabric)
                constraints = own.constraints if "constraints" in own.model_fields_set else constraints
                checks.append(own.checks)
        theirs, finished = (
            self.file(source.file(caches[name], take.place)) if name in caches else None
            for caches in ((role.check, role.finished) if role else ({}, {}))
        )
        path, label = source.file(garment.mesh, ("garments", name, "mesh")), f"{who}." * is_shared + name
        layer = next((at for at, names in enumerate(direction.layers) if name in names or label in names), 0)
        return GarmentInput(
            name=label,
            mesh=self.mesh(garment, path, weld=garment.weld, carry_trim=garment.trim == "carry"),
            fabric=fabric.resolved(),
            constraints=constraints,
            limits=merged(*(each.limits() for each in checks)),
            theirs=theirs,
            files=self.files_named(source, constraints, ("garments", name, "constraints")),
            wearer=wearer,
            layer=-1 if finished else layer,
            finished=finished,
        )

    def mesh(self, section: MeshSection, path: Path, **options: Any) -> MeshInput:
        return MeshInput(self.file(path), section.units, section.up, (("parts", section.parts), *options.items()))

    def files_named(self, source: JobFile, sections: Any, place: tuple[str, ...]) -> dict[str, InputFile]:
        return {str(name): self.file(source.file(name, place)) for name in parts_in(sections, FileName)}

    def file(self, path: Path) -> InputFile:
        if path not in self.files:
            self.files[path] = InputFile.read(path, self.digests)
        return self.files[path]
