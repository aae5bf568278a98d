"""A mesh as its file holds it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rigs.motion.skeleton import Skin
from rigs.space import Space


@dataclass(frozen=True, eq=False)
class SourceMesh:
    """The vertices and polygons of a file, in its own count and order. Caches are written against it."""

    path: Path
    points: np.ndarray  # (n, 3); metres and Y up, once `in_space` has been applied
    counts: np.ndarray  # corners of each polygon
    corners: np.ndarray  # the vertex at each corner, polygon after polygon
    uvs: np.ndarray | None = None  # (len(corners), 2)
    skin: Skin | None = None
    space: Space = field(default_factory=Space)  # the file's own units and up axis
    warnings: tuple[str, ...] = ()

    def in_space(self, space: Space) -> "SourceMesh":
        """Convert a mesh that a reader has just returned, whose numbers are in `space`."""
        skin = self.skin
        if skin is not None:
            skin = replace(skin, skeleton=replace(skin.skeleton, joints=space.to_world(skin.skeleton.joints)))
        return replace(self, points=space.to_world(self.points), skin=skin, space=space)
