"""Which prims of a studio's stages some simulated meshes are, and their points in those prims' own spaces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pxr import UsdGeom

from rigs.errors import listing
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.space import Space
from rigs.formats.usd.shapes import walk
from rigs.formats.usd.stage import open_stage, space_of
from rigs.formats.usd.values import at_rest, transform_of


class LayerMesh(NamedTuple):
    name: str
    source: SourceMesh
    animation: Path  # of its character
    is_body: bool = False


class SourceStage:
    def __init__(self, path: Path) -> None:
        self.path, self.stage = path, open_stage(path)[0]
        shapes = (each.prim for each in walk(path, self.stage) if not each.instances)
        prims = [prim for prim in shapes if prim.IsA(UsdGeom.PointBased)]
        self._prims = [(prim, len(at_rest(prim.GetAttribute("points")) or ())) for prim in prims]

    def prim_like(self, name: str, vertices: int) -> Any:
        """The one prim of that size whose path ends most like this one: a shot references an asset under a new root."""
        steps, alike = name.split("/")[::-1], dict[int, list[Any]]()
        for prim in (prim for prim, count in self._prims if count == vertices):
            pairs = zip(steps, str(prim.GetPath()).split("/")[::-1], strict=False)
            alike.setdefault(len([*takewhile(lambda pair: pair[0] == pair[1], pairs)]), []).append(prim)
        best = alike[max(alike)] if any(alike) else []
        return best[0] if len(best) == 1 else None


class _Piece(NamedTuple):
    mesh: int
    rows: slice  # of that mesh, for all of the prim's vertices
    used: np.ndarray  # those of the prim's vertices that are in that mesh's polygons


@dataclass
class Target:
    source: SourceStage
    prim: Any
    space: Space  # of the stage
    pieces: list[_Piece] = field(default_factory=list)

    def points(self, points_of: Callable[[int], np.ndarray], seconds: float) -> np.ndarray:
        """In its own space, from the meshes' points in the world. A later piece overrides the vertices that it uses."""
        first, *others = self.pieces
        points = points_of(first.mesh)[first.rows].copy()
        for piece in others:
            points[piece.used] = points_of(piece.mesh)[piece.rows][piece.used]
        stage = self.source.stage
        to_world = space_of(stage)[1] * transform_of(self.prim, round(seconds * stage.GetTimeCodesPerSecond(), 6))
        return (self.space.to_file(points) - to_world[:3, 3]) @ np.linalg.pinv(to_world[:3, :3]).T


def targets_of(meshes: Sequence[LayerMesh], *, with_bodies: bool) -> tuple[list[Target], list[str]]:
    """The prims, and warnings. They are on the stage of the animation if it has them, and else on their own file's.

    A body is left to a stage that animates it, unless `with_bodies`, but for its share of a prim that has cloth too.
    """
    opened, targets, warnings = cache(SourceStage), dict[str, Target](), []
    for number, mesh in sorted(enumerate(meshes), key=lambda each: not each[1].is_body):
        source, start, missing = mesh.source, 0, []
        is_used = np.bincount(source.corners, minlength=len(source.points)) > 0
        stages = [opened(path) for path in (mesh.animation, source.path) if _is_usd(path) and _is_usd(source.path)]
        for name, count in source.objects.items():
            rows = slice(start, start := start + count)
            found = (_target(each, prim, source) for each in stages if (prim := each.prim_like(name, count)))
            target = next(found, None)
            if target and (known := targets.setdefault(str(target.prim.GetPath()), target)).source is target.source:
                known.pieces.append(_Piece(number, rows, np.flatnonzero(is_used[rows])))
            else:
                missing.append(name)
        if not mesh.is_body and (missing or not source.objects):
            what = f"{listing(missing, 4)} of {mesh.name}" if stages and missing else mesh.name
            remedy = "it takes meshes as a USD file has them, each with a path of its own"
            warnings.append(f"{source.path}: the layer is without {what}; {remedy}")
    for target in targets.values():
        body, vertices = meshes[(first := target.pieces[0]).mesh], first.rows.stop - first.rows.start
        is_cloth = np.isin(np.arange(vertices), np.concatenate([[], *(each.used for each in target.pieces[1:])]))
        is_animated = not with_bodies and target.source.path == body.animation
        if body.is_body and (is_cloth.all() or (is_animated and not is_cloth.any())):
            del target.pieces[0]
    return [each for each in targets.values() if each.pieces], warnings


def _target(stage: SourceStage, prim: Any, source: SourceMesh) -> Target:
    """The job may have overruled the units of the mesh's own file."""
    return Target(stage, prim, source.space if stage.path == source.path else space_of(stage.stage)[0])


def _is_usd(path: Path) -> bool:
    return path.suffix.lower().startswith(".usd")
