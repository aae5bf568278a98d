"""Where a sim's cloth comes from, frame by frame: the solver, or another program's caches."""

from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rigs
import solver
from farm.errors import FarmError
from farm.stages.body import BodyFrame, BodyMotion
from farm.stages.checkpoints import Checkpoints
from farm.stages.keyed import GarmentInput, SimStage
from farm.stages.packing import packed, unpacked
from rigs.caches import CacheFrames

# The shot's frame number, the body, and the points of each garment.
ClothFrames = Generator[tuple[int, BodyFrame, list[np.ndarray]], None, None]


class Worn(NamedTuple):
    """A garment, loaded and fitted with its fabric and constraints."""

    name: str
    mesh: rigs.GarmentMesh
    garment: solver.Garment
    theirs: tuple[Path, CacheFrames] | None

    @property
    def file_vertices(self) -> np.ndarray:
        """For each sim vertex, the first of the file's that was welded into it."""
        sim_vertex, file_vertex = np.unique(self.mesh.sim_index, return_index=True)
        return file_vertex[sim_vertex >= 0]

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.mesh.warnings + (self.theirs[1].warnings if self.theirs else ())


def dress(garment: GarmentInput, body: rigs.Body) -> Worn:
    mesh = rigs.load_garment(garment.mesh.file.path, units=garment.mesh.units, up=garment.mesh.up, body=body)
    pinned = np.empty(0, np.int64)
    for at, pin in enumerate(garment.constraints):
        try:
            pinned = np.union1d(pinned, pin.where.select(mesh))
        except FarmError as problem:
            raise FarmError(f"{garment.mesh.file.path}: garments.{garment.name}.constraints[{at}]: {problem}") from None
    fitted = solver.Garment(
        points=mesh.points, triangles=mesh.triangles, fabric=garment.fabric, uvs=mesh.uvs, pinned=pinned
    )
    theirs = (garment.theirs.path, rigs.read_cache(garment.theirs.path, mesh.source)) if garment.theirs else None
    return Worn(garment.name, mesh, fitted, theirs)


def ignored_vertices(stage: SimStage, body: rigs.Body) -> np.ndarray:
    ignored = np.isin(np.array(body.region_names)[body.regions], stage.ignore)
    if ignored[body.triangles].any(axis=1).all():
        raise FarmError(f"{body.source.path}: `solver.ignore` leaves nothing of it to collide with; list fewer regions")
    return np.flatnonzero(ignored)


def simulated(
    stage: SimStage, motion: BodyMotion, outfit: Sequence[Worn], beat: Callable[[int], None], checkpoints: Checkpoints
) -> ClothFrames:
    """Every frame, preroll included. Without a preroll, the first is the cloth as the skin carries it there.

    Fresh frames pass through their checkpointed form too, so that resuming changes no bit of a sim.
    """
    body, animation, garments = motion.body, motion.animation, [worn.garment for worn in outfit]
    options: dict[str, Any] = {
        "settings": stage.settings,
        "threads": stage.threads,
        "ignored": ignored_vertices(stage, body),
    }
    cloth = solver.Cloth(garments, body.points, body.triangles, fps=stage.body.fps, **options)
    if checkpoints.done:
        cloth.restore(checkpoints.state())
    elif animation.preroll_frames:
        cloth.restart(animation.start.points)
    replayed, borders = checkpoints.frames(), np.cumsum([len(garment.points) for garment in garments[:-1]], dtype=int)
    for number, frame in _numbered(stage, motion, beat):
        if (data := next(replayed, None)) is None:
            if starts := number == stage.first_frame and not animation.preroll_frames:
                cloth.restart(frame.points)
            data = packed(np.vstack(cloth.points if starts else cloth.advance(frame.points)), frame.points)
            checkpoints.add(data, cloth.save)
        yield number, frame, np.split(unpacked(data), borders)


def played_back(
    stage: SimStage, motion: BodyMotion, outfit: Sequence[Worn], beat: Callable[[int], None]
) -> ClothFrames:
    """The frames of the `check:` caches, which have no preroll."""
    caches = [_their_frames(stage, motion, worn) for worn in outfit]
    for number, frame in _numbered(stage, motion, beat):
        if number >= stage.first_frame:
            yield number, frame, [frame.placement.undo(next(cache)) for cache in caches]


def _numbered(stage: SimStage, motion: BodyMotion, beat: Callable[[int], None]) -> Iterator[tuple[int, BodyFrame]]:
    for number, frame in enumerate(motion.frames(), stage.first_frame - motion.animation.preroll_frames):
        beat(number)
        yield number, frame


def _their_frames(stage: SimStage, motion: BodyMotion, worn: Worn) -> Iterator[np.ndarray]:
    assert worn.theirs is not None
    (path, cache), needed = worn.theirs, motion.animation.frames
    if len(cache) < needed or (len(cache) > needed and not stage.body.frames):
        raise FarmError(
            f"{path}: has {len(cache)} frames, but {stage.body.animation.path} has {needed}; "
            "cache the same range, or give the shot `frames` that both cover"
        )
    chosen = worn.file_vertices
    return (points[chosen] - motion.animation.origin for points in cache)
