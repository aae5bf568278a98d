"""What controls and fixes may ask about a sim. Vertices are numbered through all of its garments."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import rigs
import solver
from farm.errors import FarmError
from farm.frame import Frame
from farm.job.keyframes import key_frames
from farm.job.section import parts_in, suggest
from farm.job.where import Where
from farm.sim.body import BodyMotion
from farm.sim.garment.outfit_mesh import OutfitMesh
from farm.sim.input_caches import read_input_cache
from farm.sim.selection import SELECTED
from farm.store.input_file import InputFile
from rigs.character.anchor import Anchor, anchor_names
from rigs.character.merging import MergedCharacter


class SimScene:
    def __init__(
        self, motion: BodyMotion, outfit: OutfitMesh, files: Mapping[str, InputFile], *, is_partial: bool = False
    ) -> None:
        """An outfit `is_partial` if it is only the inner layers, in which a `where` need not find its cloth."""
        self.motion, self.outfit, self.is_partial, self._files = motion, outfit, is_partial, files
        self.body, self.fps, self.first_frame = motion.body, motion.stage.fps, motion.first_frame
        self.garments, self.anchors = outfit.garments, BodyAnchors(motion.members)
        self._weights = lru_cache(maxsize=64)(self._select)
        self.rigged = lru_cache(maxsize=2)(self._rigged)  # each frame's end is the next one's start

    @property
    def rest(self) -> np.ndarray:
        return self.outfit.rest

    @cached_property
    def skin(self) -> solver.Surface:
        return solver.Surface(self.body.points, self.body.triangles)

    def on_skin(self, body: np.ndarray) -> np.ndarray:
        """The rest points, bound to the skin of a posed body."""
        return self.outfit.binding.follow(body)

    def vertex_counts(self) -> dict[str, int]:
        return {garment.name: len(garment.mesh.points) for garment in self.garments}

    def rows_of(self, name: str) -> list[slice]:
        """The vertices of each garment that has this name."""
        return [rows for _, rows in self.outfit.named(name)]

    def applies(self, where: Where | None) -> bool:
        """False if it only names garments that are not in this scene."""
        return any(garment.is_named_in(where) for garment in self.garments)

    def weights(self, where: Where | None) -> np.ndarray:
        return self._weights(where, False)

    def strengths(self, where: Where | None) -> np.ndarray:
        """Weights that are 1 or 0, except in the falloff."""
        return self._weights(where, True)

    def mask(self, where: Where | None) -> np.ndarray:
        return self.weights(where) >= SELECTED

    def selected(self, where: Where | None, strength: float) -> tuple[np.ndarray, np.ndarray]:
        """The vertices that have any strength, and that times `strength`."""
        vertices = np.flatnonzero(strengths := self.strengths(where))
        return vertices, strength * strengths[vertices]

    def confirm(self, section: Any) -> None:
        """Raise if a `where` in the section applies to this scene, but selects nothing on any frame."""
        for where in () if self.is_partial else filter(self.applies, parts_in(section, Where)):
            if not any(self.weights(where.at(frame)).any() for frame in key_frames(where) or [0]):
                raise FarmError("its `where` chooses no vertex that a face uses; widen it")

    def path(self, name: str) -> Path:
        """Of a file as the job names it."""
        return self._files[name].path

    def cache(self, name: str, source: rigs.SourceMesh) -> rigs.CacheFrames:
        return read_input_cache(self.motion, self._files[name], source, holds_ends=True)

    def _rigged(self, frame: Frame) -> np.ndarray:
        """The cloth rig's points."""
        return self.outfit.rig.follow(frame.body)

    def _select(self, where: Where | None, crisp: bool) -> np.ndarray:
        """A group or a map need be in only one of the garments."""
        rows = self.outfit.split(weights := np.zeros(len(self.rest)))
        problems: list[FarmError] = []
        named = [(garment, own) for garment, own in zip(self.garments, rows, strict=True) if garment.is_named_in(where)]
        for garment, own in named:
            try:
                own[:] = garment.selection.weights(where, crisp=crisp)
            except FarmError as problem:
                problems.append(FarmError(f"{garment.mesh.source.path}: {problem}"))
        if problems and len(problems) == len(named) and not self.is_partial:
            raise problems[0]
        return weights


class BodyAnchors:
    """The parts of a sim's bodies that a control can have as its `parent`."""

    def __init__(self, members: Sequence[MergedCharacter]) -> None:
        self._members, self.named = members, cache(self._named)

    def of_regions(self, regions: Sequence[str]) -> list[Anchor]:
        """Those of every character that has the region."""
        members = self._members
        return [
            self.named(each.prefix + name) for each in members for name in regions if name in each.body.region_names
        ]

    def _named(self, name: str) -> Anchor:
        known = {each.prefix + part: (each, part) for each in self._members for part in anchor_names(each.body)}
        known["root"] = self._members[0], "root"
        if name not in known:
            raise FarmError(f"the body has no region or joint called '{name}'; {suggest(name, known)}")
        member, part = known[name]
        return Anchor(member.shot_scale.body(member.body), part, member.rows.start)
