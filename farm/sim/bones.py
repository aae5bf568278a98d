"""The bones stage: a character with its cloth and hair fitted with bones, from the caches of its finished sims."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

import rigs
from farm.errors import FarmError
from farm.job.bones import SUFFIXES
from farm.plan.bones import BonesStage
from farm.plan.resolve import cache_space_of
from farm.plan.stages import MeshInput, SimStage
from farm.sim.body import BodyMotion
from farm.sim.garment.outfit_mesh import OutfitMesh, load_outfit
from farm.sim.groom_instance import GroomInstance
from farm.sim.hair_delivery import HairDelivery
from farm.sim.looping import as_a_loop
from farm.sim.storage import commit
from farm.store.records import BonesRecord, FitError, SimRecord
from farm.store.result_store import Store, file_name
from rigs.character.autorig.rigging import with_skeleton
from rigs.character.bone_rig import BoneRig, MovingMesh, body_rig, rest_of
from rigs.character.collision_body.left_out import without_worn
from rigs.character.shot_scale import UNSCALED
from rigs.formats.contents.baked_bones import BakedBones
from rigs.formats.fbx.writer import write_fbx
from rigs.formats.gltf.bones import write_gltf_bones
from rigs.formats.loading.caches import read_recording
from rigs.formats.loading.meshes import read_mesh
from rigs.formats.usd.bones import write_usd_bones
from rigs.groom.card_weights import skinned_to_chains

BODY = "body"


def make_bones(stage: BonesStage, store: Store) -> BonesRecord:
    """Fit, write and store the stage's files. Raises FarmError or InputError."""
    started, takes = time.process_time(), [_Take(name, sim, store) for name, sim in stage.takes]
    rig, moving, warnings = _fitted(takes, stage.count, stage.scale)
    rows, errors, start = {}, dict[str, dict[str, FitError]](), 0
    for take in takes:
        own = np.arange(start, start := start + take.record.frames)
        rows[take.name] = np.append(own, own[0]) if take.stage.body.loop else own  # an engine plays up to the last key
    for mesh, frames in zip(rig.meshes, moving, strict=True):
        distances = rig.distances(mesh, frames)
        for take in takes:
            errors.setdefault(take.name, {})[mesh.name] = _error_of(islice(distances, take.record.frames))
    first, own_space = takes[0].stage, takes[0].motion.body.source.space
    with store.draft() as draft:
        paths = {kind: draft / f"{file_name(stage.name)}{suffix}" for kind, suffix in SUFFIXES.items()}
        baked = rig.baked(stage.name, rows, first.body.fps)
        warnings += _write(baked, paths, stage.formats, cache_space_of(first.output, own_space, own_space))
        record = BonesRecord(
            cpu_seconds=round(time.process_time() - started, 3),
            written={kind: paths[kind].name for kind in stage.formats},
            joints=len(rig.bones),
            errors=errors,
            warnings=warnings,
        )
        commit(stage, store, draft, record)
    return record


class _Take:
    """A finished sim."""

    def __init__(self, name: str, stage: SimStage, store: Store) -> None:
        self.name, self.stage, self._folder = name, stage, store.folder(stage.kind, stage.key)
        self.motion = BodyMotion(stage.body, store, first_frame=stage.first_frame)
        if (record := SimRecord.find(store, stage.kind, stage.key)) is None:
            raise FarmError(f"{self._folder}: was removed while the job ran; run it again")
        if (scale := self.motion.members[0].shot_scale) != UNSCALED:
            raise FarmError(f"the character is {scale} in {name}; list only its other `sims`")
        self.record = record

    @property
    def cached_frames(self) -> range:
        """Those of its caches that are the shot's own, and not handles."""
        return range(before := self.stage.body.handles[0], before + self.record.frames)

    def body_frames(self) -> np.ndarray:
        """The file's own vertices as they were animated, in the world."""
        motion, frames = self.motion, self.motion.frames(lambda _: None)
        shown: Iterable = frames
        if motion.travel is not None:
            shown = as_a_loop(frames, motion.first_frame, motion.animation.frames // 2, motion.travel)
        points = (each.placement.apply(each.pose.source_points()) for each in shown if each.is_shown)
        return np.array([(each + motion.animation.origin).astype(np.float32) for each in points])

    def file(self, cache: str, kind: str | None = None) -> Path:
        if not (files := self.record.caches.get(cache)):
            raise FarmError(f"{self.name} has no cache of {cache}; list only `sims` that have the same caches")
        return self._folder / files[kind or ("usd" if "usd" in files else min(files))]

    def frames_of(self, cache: str, source: rigs.SourceMesh) -> np.ndarray:
        path, space = self.file(cache), self.record.spaces[cache]
        if path.is_dir():  # of OBJ files, with those of subframes too
            path /= f"{path.name.removesuffix('_obj')}.####.obj"
        playback = rigs.Playback(units=space["units"], up=space["up"])
        frames = rigs.read_cache(path, source, fps=self.stage.body.fps, playback=playback)
        return np.array([frames.at(frame).astype(np.float32) for frame in self.cached_frames])


def _fitted(takes: Sequence[_Take], count: int, scale: bool) -> tuple[BoneRig, list[np.ndarray], list[str]]:
    """The rig, the simulated frames of each of its meshes, and warnings."""
    stage, motion, warnings = takes[0].stage, takes[0].motion, []

    def moving(cache: str, source: rigs.SourceMesh) -> MovingMesh:
        return MovingMesh(cache, source, np.vstack([take.frames_of(cache, source) for take in takes]))

    character = _character(stage.body.actors[0].mesh, motion.body)
    body = MovingMesh(BODY, character, np.vstack([take.body_frames() for take in takes]))
    rig, outfit = body_rig(body), load_outfit(stage, motion, stage.files | stage.fix_files, lambda _: None)
    joints = np.unique(rig.meshes[0].influences[rig.meshes[0].weights > 0])
    cloth = [moving(each.name, source) for each in outfit.garments if (source := each.given.cached_mesh())]
    frames = [body.frames]
    for groom, surface in _grooms(stage, motion, outfit):
        mesh = moving(*surface) if surface else None
        if groom.section.bones:
            chains = _chains(groom.name, takes)
            frames += [mesh.frames] if mesh else []
            rig = rig.with_child(chains._replace(meshes=[skinned_to_chains(mesh, chains)] if mesh else []), joints)
        elif mesh:
            cloth.append(mesh)
        else:
            warnings.append(f"{groom.name} is only curves, and is left out; give it `cards`, `tubes` or `bones`")
    if cloth:
        rig = rig.with_cloth(cloth, body.frames, count, scale=scale)
    return rig, [*frames, *(each.frames for each in cloth)], warnings


def _character(mesh: MeshInput, body: rigs.Body) -> rigs.SourceMesh:
    """The body's file with its own hierarchy of joints, and with what it holds, which the sims leave out."""
    whole = read_mesh(mesh.file.path, "a body", mesh.arguments["parts"], mesh.worn).in_space(body.source.space)
    return replace(without_worn(whole, mesh.worn, ()), skin=whole.skin or with_skeleton(body).source.skin)


def _grooms(
    stage: SimStage, motion: BodyMotion, outfit: OutfitMesh
) -> Iterator[tuple[GroomInstance, tuple[str, rigs.SourceMesh] | None]]:
    """Each groom, with the name and the mesh of its cache of cards or tubes."""
    for index, settings in enumerate(stage.grooms):
        groom = GroomInstance(settings, motion)
        delivery = HairDelivery(groom, index, motion.body, outfit, np.empty(0, bool), 0)
        suffix = ".tubes" if delivery.cards is None else delivery.cards
        yield groom, (groom.name + suffix, delivery.driven[suffix].source) if suffix in delivery.driven else None


def _chains(groom: str, takes: Sequence[_Take]) -> BoneRig:
    """A groom's chains, from its sims' own files of them, with its name in their bones' names."""
    clips = [clip for take in takes if (clip := read_recording(take.file(f"{groom}.bones", "glb")).clip)]
    skeleton = clips[0].skeleton
    if any(clip.skeleton.names != skeleton.names for clip in clips):
        raise FarmError(f"{groom} has other `bones` in some takes; list only `sims` that have the same")
    frames = ((clip, frame) for clip, take in zip(clips, takes, strict=True) for frame in take.cached_frames)
    fps = takes[0].stage.body.fps
    transforms = np.array([clip.matrices(frame * clip.fps / fps) for clip, frame in frames])
    names = [f"{groom}_{name.removeprefix('hair_')}" for name in skeleton.names]
    return BoneRig(names, skeleton.parents, rest_of(skeleton, rigs.Space()), transforms, [])


def _error_of(distances: Iterable[np.ndarray]) -> FitError:
    squares, worst = np.transpose([(np.square(each).mean(), each.max()) for each in distances])
    return FitError(rms=round(np.sqrt(squares.mean()), 6), worst=round(worst.max(), 6))


def _write(baked: BakedBones, paths: dict[str, Path], formats: Sequence[str], space: rigs.Space) -> list[str]:
    """Returns warnings. The FBX is made from the GLB."""
    warnings = write_gltf_bones(paths["glb"], baked) if {"glb", "fbx"} & {*formats} else []
    if "usd" in formats:
        write_usd_bones(paths["usd"], baked, space)
    if "fbx" in formats:
        write_fbx(paths["fbx"], paths["glb"], baked.fps)
    if "glb" not in formats:
        paths["glb"].unlink(missing_ok=True)
    return warnings
