"""Where a sim's cloth comes from, frame by frame: the solver, or another program's caches."""

from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rigs
import solver
from farm.errors import FarmError
from farm.stages.body import BodyFrame, BodyMotion
from farm.stages.checkpoints import Checkpoints
from farm.stages.choosing import Canvas
from farm.stages.keyed import GarmentInput, SimStage
from farm.stages.packing import packed, unpacked
from rigs.caches import CacheFrames


class Simulated(NamedTuple):
    number: int  # in the shot
    body: BodyFrame
    cloth: list[np.ndarray]  # the points of each garment
    between: Sequence[list[np.ndarray]] = ()  # the same, at even steps since the frame before


ClothFrames = Generator[Simulated, None, None]


class Worn(NamedTuple):
    """A garment, loaded and fitted with its fabric and constraints."""

    name: str
    mesh: rigs.GarmentMesh
    garment: solver.Garment
    canvas: Canvas

    @property
    def file_vertices(self) -> np.ndarray:
        """For each sim vertex, the first of the file's that was welded into it."""
        sim_vertex, file_vertex = np.unique(self.mesh.sim_index, return_index=True)
        return file_vertex[sim_vertex >= 0]


def dress(garment: GarmentInput, body: rigs.Body) -> Worn:
    mesh = rigs.load_garment(**garment.mesh.arguments, body=body)
    canvas = Canvas(mesh, body, garment.files)
    pinned = np.empty(0, np.int64)
    for at, pin in enumerate(garment.constraints):
        try:
            pinned = np.union1d(pinned, canvas.vertices(pin.where))
        except FarmError as problem:
            raise FarmError(f"{garment.mesh.file.path}: garments.{garment.name}.constraints[{at}]: {problem}") from None
    fitted = solver.Garment(
        points=mesh.points, triangles=mesh.triangles, fabric=garment.fabric, uvs=mesh.uvs, pinned=pinned
    )
    return Worn(garment.name, mesh, fitted, canvas)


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
    samples = stage.output.subframes
    cues = solver.Cues(props=[] if stage.floor is None else [solver.Prop.floor(stage.floor)], subframes=samples)
    for number, frame in _numbered(stage, motion, beat):
        if (data := next(replayed, None)) is None:
            if number == stage.first_frame and not animation.preroll_frames:
                cloth.restart(frame.points)
            else:
                cloth.advance(frame.points, cues)
            moments = [*(cloth.between or [cloth.points] * (samples - 1)), cloth.points]
            checkpoints.add(data := packed(np.vstack([*chain(*moments)]), frame.points), cloth.save)
        *between, now = (np.split(points, borders) for points in np.split(unpacked(data), samples))
        yield Simulated(number, frame, now, between)


def their_caches(stage: SimStage, outfit: Sequence[Worn]) -> list[tuple[Path, CacheFrames]]:
    """Those that `check:` names."""
    shot = rigs.Playback(
        shot=(stage.first_frame, stage.first_frame + (stage.body.frames or 1) - 1)
        if stage.body.frames or stage.first_frame != 1
        else None
    )
    return [
        (garment.theirs.path, rigs.read_cache(garment.theirs.path, worn.mesh.source, fps=stage.body.fps, playback=shot))
        for garment, worn in zip(stage.garments, outfit, strict=True)
        if garment.theirs
    ]


def played_back(
    stage: SimStage,
    motion: BodyMotion,
    outfit: Sequence[Worn],
    beat: Callable[[int], None],
    theirs: list[tuple[Path, CacheFrames]],
) -> ClothFrames:
    """The frames of the `check:` caches, which have no preroll."""
    caches = [_their_frames(stage, motion, worn, *cache) for worn, cache in zip(outfit, theirs, strict=True)]
    for number, frame in _numbered(stage, motion, beat):
        if number >= stage.first_frame:
            yield Simulated(number, frame, [frame.placement.undo(next(cache)) for cache in caches])


def _numbered(stage: SimStage, motion: BodyMotion, beat: Callable[[int], None]) -> Iterator[tuple[int, BodyFrame]]:
    for number, frame in enumerate(motion.frames(), stage.first_frame - motion.animation.preroll_frames):
        beat(number)
        yield number, frame


def _their_frames(
    stage: SimStage, motion: BodyMotion, worn: Worn, path: Path, cache: CacheFrames
) -> Iterator[np.ndarray]:
    needed = motion.animation.frames
    if len(cache) < needed or (len(cache) > needed and not stage.body.frames):
        raise FarmError(
            f"{path}: has {len(cache)} frames, but {stage.body.animation.path} has {needed}; "
            "cache the same range, or give the shot `frames` that both cover"
        )
    chosen = worn.file_vertices
    return (points[chosen] - motion.animation.origin for points in cache)
