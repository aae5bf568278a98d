"""A first job for a folder: its bodies, each garment and groom on the body that it fits, and what animates them."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

import rigs
from farm.cli.inspection.classify import DressedParts, dressed_parts, is_a_body
from farm.cli.inspection.pins import pins_for
from farm.cli.inspection.takes import own_take
from farm.errors import FarmError
from farm.job.paths import clip_names
from farm.store.demo_assets import ASSETS_VARIABLE
from rigs import formats
from rigs.character.autorig.rigging import with_skeleton
from rigs.errors import listing
from rigs.formats.files import sequence
from rigs.formats.loading.caches import read_recording, rows_for
from rigs.formats.loading.meshes import read_curves, read_mesh
from rigs.groom.loading import groom_of, read_hair
from rigs.groom.scalp import Scalp
from solver.geometry.measures import dot, vertex_normals
from solver.geometry.topology import border_vertices

MOCAP = (".bvh", ".amc")  # there may be thousands, and they are not opened
ON_THE_BODY = 0.06  # of its height: how far the nearest tenth of a garment may be from the skin
ROOTED = 0.01  # of its height: how far a groom's median root may be from the scalp
FIRST_FRAMES, STILL_FRAMES = 96, 24
BUILT_IN_WALK = f"${{{ASSETS_VARIABLE}}}/mocap/walk.bvh"

_Entries = dict[str, dict[str, Any]]


class FolderScan:
    """`folder` may also be a single file."""

    def __init__(self, folder: Path, job: Path, say: Callable[[str], None]) -> None:
        self._folder, self._job, self._say = folder, job, say
        self._bodies: dict[Path, rigs.Body] = {}
        self._dressed: dict[Path, DressedParts] = {}  # for each of the bodies
        self._takes: dict[Path, str] = {}  # of the bodies that their own file animates
        self._garments: list[Path] = []
        self._grooms: list[Path] = []
        self._clips: list[Path] = []
        self._caches: dict[Path, rigs.PointCache] = {}
        self._doubtful: list[Path] = []  # bodies that are dressed only if no other file is a garment
        for path in chain(_files(folder) if folder.is_dir() else [folder], self._doubtful):
            try:
                self._classify(path)
            except rigs.InputError as problem:
                say(f"left out: {problem}")
        for path in [path for path, body in self._bodies.items() if self._may_be_a_garment(body)]:
            body = self._bodies.pop(path)
            if self._fitted(path):
                self._garments.append(path)
            else:
                self._bodies[path] = body

    def job(self) -> dict[str, Any]:
        job: dict[str, Any] = {"version": 1, "fps": 24, "garments": {}, "grooms": {}, "characters": {}}
        shots: _Entries = {}
        on_clips = []
        for name, body, garments, grooms in self._outfits():
            job["garments"] |= garments
            job["grooms"] |= grooms
            keys = self._mesh("body", body.source, self._dressed[body.source.path].body)
            job["characters"][name] = {**keys, "wears": [*garments, *grooms]}
            on_clips += [name] * bool(self._clips and with_skeleton(body).is_person)
            for shot, role in self._roles(body).items():
                shots.setdefault(shot, {"cast": {}})["cast"][name] = role
        if not job["characters"]:
            raise FarmError(self._why_nothing_is_worn())
        if on_clips:
            job["stability"] = {"characters": on_clips, "clips": self._patterns(), "max_frames": FIRST_FRAMES}
        if any(role.get("still") for role in shots.get("still", {"cast": {}})["cast"].values()):
            shots["still"]["frames"] = f"1-{STILL_FRAMES}"
        return {key: each for key, each in (job | {"shots": shots}).items() if each}

    def _roles(self, body: rigs.Body) -> _Entries:
        """A body's role in each shot: its caches and its own take; else, if there are no clips, a walk or a stand."""
        path, caches = body.source.path, zip(_names(list(self._caches)), self._caches.items(), strict=True)
        roles = {
            shot: {"animation": self._relative(file)}
            for shot, (file, cache) in caches
            if rows_for(cache, body.source) is not None
        }
        if path in self._takes and path not in self._clips:
            shot = _plain_name(self._takes[path].rpartition("|")[2]) or "animation"
            roles[shot] = {"animation": self._relative(path) + self._takes[path]}
        if roles:
            return roles
        if with_skeleton(body).is_person:
            return {} if self._clips else {"walk": {"animation": BUILT_IN_WALK}}
        self._say(f"warning: {path}: nothing animates it, so it stands still; give it an `animation`, or its `joints`")
        return {"still": {"still": True}}

    def _why_nothing_is_worn(self) -> str:
        if not self._bodies:
            return f"{self._folder}: has no character; a job needs a body, and a garment or a groom on its rest pose"
        path, body = next(iter(self._bodies.items()))
        names = [*(body.source.objects or body.source.groups), *body.source.materials]
        return (
            f"{path}: no object, loose piece or material of it is taken for cloth, and no other file has a garment "
            "that lies on it. If only a texture sets its clothes apart, give their faces a material with a name "
            "such as Shirt or Skirt, or export them as separate objects. Else add a garment's file to the folder, or "
            f"write a garment whose `parts` are from {listing(dict.fromkeys(names))}"
        )

    def _outfits(self) -> Iterator[tuple[str, rigs.Body, _Entries, _Entries]]:
        """Each character's name and body, and the job's entries for its garments and grooms.

        A dressed character wears what its own file holds. A garment or a groom in a separate file gets a
        character to itself, so that it cannot make another one fail.
        """
        paths = [*(path for path, parts in self._dressed.items() if parts.is_dressed), *self._garments, *self._grooms]
        for name, path in zip(_names(paths), paths, strict=True):
            if body := self._bodies.get(path):
                garments = self._own(name, body, self._dressed[path].garments, self._own_garment)
                grooms = self._own(name, body, [[part] for part in self._dressed[path].hair], self._own_hair)
                if garments or grooms:
                    yield name, body, garments, grooms
            elif path in self._grooms and (rooted := self._groom_fit(path)):
                yield name, rooted[0], {}, {name: rooted[1]}
            elif path in self._garments and (fit := self._fitted(path)):
                yield name, fit[0], {name: self._garment_keys(*fit)}, {}
            else:
                self._say(f"left out: {path}: lies on the rest pose of none of the bodies")

    def _own(
        self,
        name: str,
        body: rigs.Body,
        worn: Sequence[Sequence[str]],
        keys_of: Callable[[rigs.Body, Sequence[str]], dict[str, Any]],
    ) -> _Entries:
        """The entries for the garments or grooms of a body's own file. `worn` has the parts of each."""
        entries: _Entries = {}
        for parts in worn:
            label = f"{name}_{_plain_name(parts[0].removeprefix(name)) or len(entries) + 1}"
            try:
                entries[label + f"_{len(entries) + 1}" * (label in entries)] = keys_of(body, parts)
            except rigs.InputError as problem:
                self._say(f"left out: {parts[0]!r} of {problem}")
        return entries

    def _own_garment(self, body: rigs.Body, parts: Sequence[str]) -> dict[str, Any]:
        space = body.source.space
        keys = self._garment_keys(body, rigs.load_garment(body.source.path, **vars(space), parts=parts), parts)
        if parts[0] in self._dressed[body.source.path].body:  # a hem that rode up would show that the skin is missing
            keys["constraints"] = [*keys.get("constraints", ()), {"type": "follow"}]
            keys["fabric"] = "jersey"  # it is joined to the skin at both ends, and has to stretch as skin does
        return keys

    def _own_hair(self, body: rigs.Body, parts: Sequence[str]) -> dict[str, Any]:
        cards = read_hair(body.source.path, body, as_cards=True, **vars(body.source.space), parts=parts)
        return self._mesh("cards", groom_of(cards, body).source, parts)

    def _classify(self, path: Path) -> None:
        if path.suffix.lower() in MOCAP:
            self._clips.append(path)
            return
        mesh = recording = None
        if formats.can_read(path, formats.ANIMATION):
            try:
                recording = read_recording(path)
            except rigs.InputError:
                if not formats.can_read(path, formats.MESH):
                    raise
        curves = formats.can_read(path, formats.CURVES) and read_curves(path)
        with suppress(*[rigs.InputError] * bool(recording or curves)):
            mesh = read_mesh(path, "a mesh")
        dressed = dressed_parts(mesh) if mesh else DressedParts()
        if dressed.is_doubtful and path not in self._doubtful:
            self._doubtful.append(path)  # to be classified after the other files
            return
        if dressed.is_doubtful and self._garments:
            dressed = DressedParts()
        if mesh and (dressed.is_dressed or is_a_body(mesh)):
            for warning in dressed.warnings:
                self._say(f"warning: {warning}")
            self._bodies[path] = body = rigs.load_body(path, parts=dressed.body, worn=dressed.worn)
            self._dressed[path] = dressed
            if recording and (take := own_take(path, recording)) is not None:
                self._takes[path] = take
            if recording and recording.clip and (dressed.is_dressed or not body.is_person):
                return  # its animation is played in a shot of its own
        elif mesh:
            self._garments += [path] * (recording is None or recording.clip is not None)
        elif curves:
            self._grooms.append(path)
        if recording and recording.clip:
            self._clips.append(path)
        elif recording and recording.points:
            self._caches[path] = recording.points

    def _may_be_a_garment(self, body: rigs.Body) -> bool:
        """A fine suit with narrow openings is as nearly closed as a dress form is. Only a wearer tells them apart."""
        is_bare = not self._dressed[body.source.path].is_dressed
        return is_bare and "head" not in body.region_names and len(border_vertices(body.pieces[1])) > 0

    def _garment_keys(self, body: rigs.Body, mesh: rigs.GarmentMesh, parts: Sequence[str] = ()) -> dict[str, Any]:
        keys: dict[str, Any] = {**self._mesh("mesh", mesh.source, parts), "fabric": "cotton"}
        return {**keys, "constraints": pins} if (pins := pins_for(mesh, body)) else keys

    def _groom_fit(self, path: Path) -> tuple[rigs.Body, dict[str, Any]] | None:
        fits = []
        for body in self._bodies.values():
            with suppress(rigs.InputError):
                groom = groom_of(read_hair(path, body), body)
                if (gap := np.median(np.abs(Scalp(body).heights(groom.guides[:, 0]))) / body.height) < ROOTED:
                    fits.append((self._rank(body, gap), body, self._mesh("curves", groom.source)))
        return min(fits, key=lambda fit: fit[0])[1:] if fits else None

    def _rank(self, body: rigs.Body, misfit: float) -> tuple[bool, float, bool]:
        """Among bodies that fit alike, one that is animated wins, and then one that needs no other program."""
        is_driven = bool(self._clips) and with_skeleton(body).is_person
        is_driven |= any(rows_for(cache, body.source) is not None for cache in self._caches.values())
        return not is_driven, round(misfit, 3), body.source.path.suffix.lower() == ".fbx"

    def _fitted(self, path: Path) -> tuple[rigs.Body, rigs.GarmentMesh] | None:
        fits = []
        for body in self._bodies.values():
            with suppress(rigs.InputError):
                mesh = rigs.load_garment(path, body=body)
                if (misfit := _misfit(mesh.points, body)) < np.inf:
                    fits.append((self._rank(body, misfit), body, mesh))
        return min(fits, key=lambda fit: fit[0])[1:] if fits else None

    def _mesh(self, key: str, source: rigs.SourceMesh, parts: Sequence[str] = ()) -> dict[str, Any]:
        is_plain = source.space == (source.stated or rigs.Space())
        keys = {key: self._relative(source.path), **({} if is_plain else vars(source.space))}
        return {**keys, "parts": list(parts)} if parts else keys

    def _patterns(self) -> list[str]:
        by_kind = defaultdict(list)
        for clip in self._clips:
            by_kind[clip.suffix.lower()].append(clip)
        patterns: list[str] = []
        for suffix, clips in by_kind.items():
            top = glob.escape(self._relative(Path(os.path.commonpath([clip.parent for clip in clips]))))
            patterns += [f"{top}/**/*{suffix}"] if suffix in MOCAP else map(self._relative, clips)
        return patterns

    def _relative(self, path: Path) -> str:
        return os.path.relpath(os.path.realpath(path.parent) / Path(path.name), os.path.realpath(self._job.parent))


def _files(folder: Path) -> Iterator[Path]:
    """Three or more OBJ files that are numbered in a row are a sequence. Folders of results are passed over."""
    for top, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if not (name.startswith(".") or Path(top, name, "store/sim").is_dir())
        )
        files = [Path(top, name) for name in sorted(names) if not name.startswith(".")]
        sequences = {pattern for pattern in set(map(sequence.pattern_of, files)) if pattern and _is_a_sequence(pattern)}
        for path in (*(file for file in files if sequence.pattern_of(file) not in sequences), *sorted(sequences)):
            if any(formats.can_read(path, what) for what in (formats.MESH, formats.ANIMATION, formats.CURVES)):
                yield path


def _is_a_sequence(pattern: Path) -> bool:
    frames = sequence.frames_of(pattern)
    sizes = [file.stat().st_size for file in frames.values()]
    return max(frames) - min(frames) + 1 == len(frames) >= 3 and max(sizes) < 1.1 * min(sizes)


def _names(paths: list[Path]) -> list[str]:
    return ["_".join(steps) for steps in clip_names(paths)]


def _plain_name(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_")


def _misfit(garment: np.ndarray, body: rigs.Body) -> float:
    """How far a garment's closest part is from the skin, plus a large penalty for the share that is inside."""
    distances, nearest = KDTree(body.points).query(garment)
    heights = dot(garment - body.points[nearest], vertex_normals(body.points, body.triangles)[nearest])
    close, sunk = np.quantile(distances, 0.1) / body.height, np.mean(heights < -0.005 * body.height)
    return float(close + sunk) if close < ON_THE_BODY and sunk < 0.3 else np.inf
