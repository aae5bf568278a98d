"""From a job to its sims, each with its keyed stages."""

import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import rigs
from farm.errors import FarmError
from farm.job.controls.handling import HANDS
from farm.job.keyframes import key_frames
from farm.job.paths import file_and_take
from farm.job.reader import JobFile
from farm.job.sim_settings import Changes, SimSettings
from farm.plan.inputs import Inputs
from farm.plan.resolve import body_settings_of, cloth_settings_of, crowd_output_of, playback_of
from farm.plan.sim_digests import digest_of_inputs
from farm.plan.sim_specs import CastMember, SimSpec, WedgeVariant, specs_of, with_predecessors
from farm.plan.stages import Actor, BodyStage, CameraInput, GarmentInput, GroomInput, SimStage, Start
from farm.store.file_digests import FileStamp
from farm.store.plugins import plugin_checks
from rigs.formats import may_be_numbered
from rigs.formats.loading.look_files import look_files

MOST_LAYERS = 3  # more garments than this are taken to be on different parts of the body
_FROM_REST = Start()


@dataclass(frozen=True)
class Sim:
    """One character, or several that touch, with all that they wear, on one clip or in one shot."""

    names: tuple[str, ...]
    place: tuple[str, ...]  # in the job file, for settings of its own
    settings: SimSettings
    stage: SimStage | None  # None when an input cannot be read
    problem: str | None = None
    follows: str | None = None  # the id of the sim that it starts from
    wedge: WedgeVariant | None = None

    @property
    def id(self) -> str:
        return "/".join(self.names)

    @property
    def may_be_repaired(self) -> bool:
        """By default stability sims are not, nor are wedges, which are there to show what their own values do."""
        by_default = self.place[0] != "stability" and not self.wedge
        is_wanted = by_default if self.settings.repair is None else self.settings.repair
        return is_wanted and self.settings.simulate and self.stage is not None and not self.stage.only_checks

    def stage_with(self, changes: Changes) -> SimStage:
        """The stage that this sim would have, were these settings written in its place."""
        assert self.stage is not None
        return _with_solver_settings(self.stage, self.settings.changed(changes)) if changes else self.stage

    def after(self, previous: SimStage) -> "Sim":
        """This sim, starting from a given attempt at the sim that it follows."""
        hair = {each.groom.name: each.key for each in previous.hair}
        start = Start(previous.cloth.key, hair=hair, previous_inputs=digest_of_inputs(previous))
        return replace(self, stage=self.stage and replace(self.stage, start=start))


class Shard(NamedTuple):
    number: int  # from 1
    of: int


def plan_job(source: JobFile, only: Sequence[str] = (), shard: Shard | None = None) -> list[Sim]:
    """The job's sims, or those whose id matches a pattern in `only`. Each comes after the one that it starts from."""
    specs, planner = specs_of(source, only), _Planner()
    sims: dict[str, Sim] = {}
    try:
        for id_, spec in (with_predecessors(specs, _ids_in_shard(specs, shard)) if shard else specs).items():
            sims[id_] = sim = planner.sim(spec)
            if spec.follows and (previous := sims[spec.follows].stage):
                sims[id_] = sim.after(previous)
            elif spec.follows:
                sims[id_] = replace(sim, stage=None, problem=sim.problem or cannot_follow(spec.follows))
        return list(sims.values())
    finally:
        planner.inputs.digests.save()


def cannot_follow(id_: str) -> str:
    return f"it starts from {id_}, which could not be run; mend that first"


def _ids_in_shard(specs: Mapping[str, SimSpec], shard: Shard) -> set[str]:
    """An equal slice of the sims, in an order that keeps those with one body and clip together, and mixes clips."""

    def place(id_: str) -> tuple[int, str]:
        job, part = specs[id_].source.job, specs[id_].parts[0]
        return zlib.crc32(os.fsencode(f"{job.characters[part.character].body}/{part.animation.name}")), id_

    start, end = (len(specs) * number // shard.of for number in (shard.number - 1, shard.number))
    return set(sorted(specs, key=place)[start:end])


def _layers_worn(stage: SimStage) -> int:
    """How many garments may lie one over another. Hair cards and other programs' caches need no room."""
    wearers = [each.wearer for each in stage.garments if not (each.tailoring.is_cards or each.external_cache)]
    return min(max(map(wearers.count, wearers), default=1), MOST_LAYERS)


def _with_solver_settings(stage: SimStage, settings: SimSettings) -> SimStage:
    """Set the fields that a repair may change."""
    solver, preroll = settings.solver, rigs.Preroll(**settings.preroll.model_dump())
    body = replace(
        stage.body,
        preroll=preroll,
        settings=body_settings_of(solver),
        default_lengths=solver.body.default_lengths(),
        layers=_layers_worn(stage) if solver.body.default_lengths() else 1,
        despike=settings.despike,
    )
    ignore = tuple(sorted({*solver.ignore, *(HANDS if settings.hands == "capsules" else ())}))
    own, defaults = cloth_settings_of(solver), solver.default_lengths()
    return replace(stage, body=body, settings=own, default_lengths=defaults, ignore=ignore, threads=solver.threads)


class _Planner:
    """Sims that differ only in their clips share a template: their stage, with each body's own file for a clip."""

    def __init__(self) -> None:
        self.inputs = Inputs()
        self._templates: dict[tuple[object, ...], tuple[SimSettings, SimStage]] = {}
        self._may_be_numbered = cache(may_be_numbered)
        self._look_files_of = cache(look_files)

    def sim(self, spec: SimSpec) -> Sim:
        shared = spec.parts[0].character, spec.parts[0].extras, id(spec.source), *map(id, spec.sections)
        try:
            if shared not in self._templates:
                settings = spec.source.job.changed(*(section.changes() for section in spec.sections))
                self._templates[shared] = settings, self._template(spec, settings)
            settings, template = self._templates[shared]
            actors = tuple(self._animated(spec, *each) for each in zip(spec.parts, template.body.actors, strict=True))
            camera = self._camera(spec)
        except FarmError as problem:
            return Sim(spec.names, spec.place, spec.source.job, None, str(problem), spec.follows, spec.wedge)
        stage = replace(template, body=replace(template.body, actors=actors), camera=camera)
        return Sim(spec.names, spec.place, settings, stage, None, spec.follows, spec.wedge)

    def _camera(self, spec: SimSpec) -> CameraInput | None:
        """Another sim that cannot be planned is left out, and says so itself."""
        if not (section := spec.camera):
            return None
        file = self.inputs.file(spec.source.file(section.file, (*spec.place[:2], "camera")))
        others = tuple((each.names[1], stage.body) for each in spec.others if (stage := self.sim(each).stage))
        return CameraInput(section.model_copy(update={"file": ""}), file, others)  # a path is in no key

    def _animated(self, spec: SimSpec, member: CastMember, actor: Actor) -> Actor:
        (path, take), playback = file_and_take(member.animation), actor.playback
        if take:
            playback = replace(playback, take=take)
        # Shots with different frame numbers share a body, unless its clip has frame numbers of its own.
        if "first" in spec.frames.model_fields_set and self._may_be_numbered(path):
            playback = replace(playback, shot=(spec.frames.first, spec.frames.first + (spec.frames.count or 1) - 1))
        return Actor(actor.name, actor.mesh, self.inputs.file(path), playback, actor.place, actor.is_still)

    def _template(self, spec: SimSpec, settings: SimSettings) -> SimStage:
        source, job = spec.source, spec.source.job
        actors = tuple(self._actor(spec, member, settings) for member in spec.parts)
        outfit = self.inputs.outfit(spec, settings)
        start, controls, fixes = self._start(spec), settings.controls(), tuple(filter(None, settings.fixes))
        is_numbered = settings.cuts or key_frames([actor.place for actor in actors])
        is_checked = any(each.external_cache for each in outfit)
        has_handles = spec.place[0] == "shots" and not (settings.loop or is_checked)
        body = BodyStage(
            actors=actors,
            fps=job.fps,
            leads_in=not (spec.follows or start.is_on_first_frame),
            frames=spec.frames.count,
            max_frames=spec.max_frames,
            loop=settings.loop,
            handles=job.output.handles if has_handles else (0, 0),
            cuts=settings.cuts,
            numbered_from=spec.frames.first if is_numbered else None,
        )
        stage = SimStage(
            body=body,
            garments=tuple(each for each in outfit if isinstance(each, GarmentInput)),
            grooms=tuple(each for each in outfit if isinstance(each, GroomInput)),
            controls=controls,
            files=self.inputs.named_in(source, controls, spec.place),
            start=start,
            fixes=fixes,
            fix_files=self.inputs.named_in(source, fixes, spec.place),
            first_frame=spec.frames.first,
            plugin_checks=plugin_checks(),
            output=crowd_output_of(job.output) if spec.place[0] == "crowds" else job.output,
            keeps_passing=spec.keeps_passing,
            keeps_cloth=spec.place[0] == "shots" or bool(fixes),
            is_wedged=bool(spec.wedge),
            checkpoint_seconds=job.farm.checkpoint,
        )
        if spec.place[0] == "shots" and not {"usd", "obj"}.isdisjoint(job.output.caches):
            stage = replace(stage, look_files=self._look_files(stage))
        return _with_solver_settings(stage, settings)

    def _look_files(self, stage: SimStage) -> tuple[tuple[str, int, int], ...]:
        """Caches link to textures, so their places count. Their contents, which may be gigabytes, are not read."""
        meshes = [*(file for each in stage.worn for file in each.inputs), *(stage.body.inputs * stage.output.body)]
        files = {file for each in meshes for file in self._look_files_of(each.path)}
        return tuple(sorted((str(file), (stamp := FileStamp.of(file)).size, stamp.modified) for file in files))

    def _actor(self, spec: SimSpec, member: CastMember, settings: SimSettings) -> Actor:
        role, is_shared, mesh = member.role, len(spec.parts) > 1, self.inputs.body(spec.source, member.character)
        own = settings.changed(role.changes()) if role and is_shared else settings
        name = member.character if is_shared else ""
        return Actor(name, mesh, mesh.file, playback_of(own), own.place, bool(role and role.still))

    def _start(self, spec: SimSpec) -> Start:
        if not (spec.start and spec.start.pose):
            return _FROM_REST
        files = self.inputs.named_in(spec.source, spec.start, spec.place)
        poses = {name: files[file] for name, file in spec.start.pose.items()}
        return Start(None, poses, spec.start.fits == "first_frame")
