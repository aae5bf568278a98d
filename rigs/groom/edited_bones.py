"""A groom's guides as an animator has posed its chains of bones."""

import re
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from rigs.errors import InputError
from rigs.formats.contents.baked_bones import homogeneous
from rigs.formats.contents.space import UNITS, UP_AXES, Space
from rigs.formats.loading.caches import read_recording
from rigs.groom.sampling import without_zero_segments
from solver.geometry.measures import length, unit

_NEIGHBOURS = 3  # chains that move a guide with none of its own
_SAME_PLACE = 0.02  # of the groom's size, within which a chain starts at its guide's root


class EditedBones:
    """Chains are found by their bones' names, and read relative to the bone that they hang from.

    So the result is a shape of the styled groom, whatever the file's meshes and the character's own motion are.
    """

    def __init__(self, path: Path, take: str | None, name: str, guides: np.ndarray, fps: float) -> None:
        recording = read_recording(path, take)
        names = recording.clip.skeleton.names if recording.clip else ()
        chains = _chains(names, name) or _chains(names, "hair")
        if recording.clip is None or not chains:
            problem = f"it has no chains of bones with names such as {name}_0_0 or hair_0_0"
            raise InputError.at(path, problem, "Export the armature that the groom's `bones` gave, with its names")
        self.warnings, self._clip, self._guides = recording.warnings, recording.clip, guides
        self._step, self._chained = recording.clip.fps / fps, np.array(list(chains))
        self._space = self._matching_space(path, [bones[0] for bones in chains.values()])
        shares = np.arange(guides.shape[1]) / (guides.shape[1] - 1)
        self._bones = np.array(
            [np.take(bones, (shares * len(bones)).astype(int), mode="clip") for bones in chains.values()]
        )
        ends = guides[:, [0, -1]].reshape(-1, 6)
        distances, self._nearest = KDTree(ends[self._chained]).query(ends, range(1, min(_NEIGHBOURS, len(chains)) + 1))
        self._weights = (distances + 1e-6) ** -2.0
        self._weights /= self._weights.sum(axis=1, keepdims=True)

    def guides_on(self, frame: float, first: int) -> np.ndarray:
        """The guides on the rest pose, so many frames into a shot. They keep their roots and their lengths.

        A take that is numbered, and has the shot's `first` frame, plays from there. Any other plays from its start.
        """
        start = first * self._step - self._clip.first
        start *= self._clip.is_numbered and 0 <= start < self._clip.frames
        matrices = homogeneous(self._clip.matrices(start + frame * self._step))
        parents = self._clip.skeleton.parents[self._bones[:, :1]]
        local = np.linalg.inv(np.vstack([matrices, np.eye(4)[None]])[parents]) @ matrices[self._bones]
        rest = self._space.to_file(self._guides[self._chained])
        moves = self._space.to_world(np.einsum("cpij,cpj->cpi", local[..., :3, :3], rest) + local[..., :3, 3] - rest)
        moved = self._guides + np.einsum("gk,gkpi->gpi", self._weights, moves[self._nearest])
        edges = unit(np.diff(moved, axis=1)) * length(np.diff(self._guides, axis=1))[..., None]
        return without_zero_segments(np.concatenate([self._guides[:, :1], edges], axis=1).cumsum(axis=1))

    def _matching_space(self, path: Path, firsts: list[int]) -> Space:
        """The units and up axis in which the chains start at their guides' roots."""
        joints, tolerance = self._clip.skeleton.joints[firsts], _SAME_PLACE * np.ptp(self._guides, axis=(0, 1)).max()
        for space in (Space(units, up) for units in UNITS for up in UP_AXES):
            is_known = self._chained.max() < len(self._guides)
            if is_known and length(space.to_world(joints) - self._guides[self._chained, 0]).max() < tolerance:
                return space
        problem = "at rest, its chains of bones do not start at the roots of this groom's guides"
        raise InputError.at(path, problem, "Edit bones that were made from this groom, and only their pose")


def _chains(names: tuple[str, ...], prefix: str) -> dict[int, list[int]]:
    """Each chain's bones from its root on, by its guide's number. USD spells other characters as underscores."""
    pattern = re.compile(re.sub(r"\W", ".", prefix) + r"_(\d{1,9})_(\d{1,9})")
    chains: dict[int, list[int]] = {}
    found = ((match, bone) for bone, name in enumerate(names) if (match := pattern.fullmatch(name)))
    for guide, _, bone in sorted((int(match[1]), int(match[2]), bone) for match, bone in found):
        chains.setdefault(guide, []).append(bone)
    return chains
