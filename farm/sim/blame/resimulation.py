"""Simulates an excerpt again from its checkpoint: layers of cloth, fixes and hair. Nothing is stored."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import numpy as np

from farm.frame import Frame, with_subframes
from farm.plan.stages import SimStage
from farm.sim.blame.excerpt import Checkpoint, Excerpt
from farm.sim.body import BodyMotion
from farm.sim.cloth import ClothMotion
from farm.sim.fixes.stack import with_fixes
from farm.sim.hair import HairMotion
from farm.sim.layers import HeldGarments
from farm.sim.loading import LoadedSim
from farm.sim.solver_motion import SolverMotion
from solver import Cues, Passage

_Motion = TypeVar("_Motion", bound=SolverMotion)
CueChange = Callable[[Frame, Cues], Cues]


def _unchanged(_: Frame, cues: Cues) -> Cues:
    return cues


@dataclass(frozen=True, kw_only=True)
class Change:
    """How a rerun differs from the sim. What is left out is as the sim had it."""

    stage: SimStage | None = None
    frames: Iterable[Frame] | None = None  # of the body, in place of the excerpt's
    motion: BodyMotion | None = None  # that those come from; the rerun then goes from its start
    cues: CueChange = _unchanged  # for the solver of the garment or groom that is checked


class Resimulation:
    """The solvers are set up once, and serve all the reruns of a sim."""

    def __init__(self, sim: LoadedSim) -> None:
        self._sim, self._cloth, self._hair = sim, cache(self._set_up_cloth), cache(self._set_up_hair)

    def frames(self, excerpt: Excerpt, change: Change) -> Iterator[Frame]:
        """What lies under the checked garment or groom keeps its recorded frames, unless the change reaches it."""
        sim, index = self._sim, excerpt.subject.index
        stage, motion = change.stage or sim.stage, change.motion or sim.motion
        if excerpt.check.kind != "poke_through":  # no other check looks between frames
            stage = replace(stage, output=stage.output.model_copy(update={"subframes": 1}))
        checkpoint, subframes = None if change.motion else excerpt.checkpoint, stage.output.subframes
        reaches_all = bool(change.stage or change.frames or subframes > 1)
        frames = with_subframes((replace(frame, hair=()) for frame in change.frames or excerpt.frames), subframes)
        if stage.garments and (reaches_all or not excerpt.is_of_hair):
            own = None if excerpt.is_of_hair else stage.garments[index].layer
            layers = sorted({each.layer for each in stage.garments if not each.finished})
            (cloth := self._cloth(motion)).stage = stage.cloth
            if change.motion and len(layers) > 1:
                frames = (replace(frame, cloth=cloth.scene.on_skin(frame.body)) for frame in frames)
            for layer in (each for each in layers if reaches_all or own is None or each >= own):
                frames = self._layer(cloth, layer, frames, checkpoint, change.cues if layer == own else None)
                frames = frames if layer == layers[-1] else iter(list(frames))  # the next layer needs the solver
            frames = with_fixes(frames, stage, motion, sim.outfit) if stage.fixes else frames
        if excerpt.is_of_hair:
            own = index - len(stage.garments)
            for at, hair in enumerate(self._hair(motion)[: own + 1]):
                hair.stage = stage.hair[at]
                start = checkpoint and Checkpoint(*(replace(each, hair=each.hair[at : at + 1]) for each in checkpoint))
                frames = _solved(hair, sim.hair[at], frames, start, change.cues if at == own else _unchanged)
        return frames

    def _layer(
        self,
        cloth: ClothMotion,
        layer: int,
        frames: Iterator[Frame],
        checkpoint: Checkpoint | None,
        change: CueChange | None,
    ) -> Iterator[Frame]:
        """The other layers are held to the frames' points, and this one passes through those that are over it.

        Only the checked garment's layer has a `change`, and only its cues go on to the checks.
        """
        garments, counts, own = cloth.stage.garments, np.diff(self._sim.outfit.starts), self._sim.cloth
        assert own is not None
        is_held = np.repeat([bool(each.finished) or each.layer != layer for each in garments], counts)
        is_over = np.repeat([not each.finished and each.layer > layer for each in garments], counts)
        cloth.inner, passages = HeldGarments(is_held, cloth.scene), [Passage(is_over, ~is_over)] * int(is_over.any())
        checked: list[Cues] = []

        def changed(frame: Frame, cues: Cues) -> Cues:
            checked[:] = [change(frame, cues) if change else frame.cues]
            cues = checked[0] if change else cues
            return replace(cues, through_cloth=[*cues.through_cloth, *passages])

        for frame in _solved(cloth, own, frames, checkpoint, changed):
            yield replace(frame, cues=checked[0])

    def _set_up_cloth(self, motion: BodyMotion) -> ClothMotion:
        return _ready(ClothMotion(self._sim.stage.cloth, motion, self._sim.outfit, keep=False))

    def _set_up_hair(self, motion: BodyMotion) -> list[HairMotion]:
        return [*map(_ready, self._sim.hair_motions(self._sim.stage, motion, keep=False))]


def _ready(motion: _Motion) -> _Motion:
    motion.scene.is_partial = True  # a grab that misses the changed cloth is no error of the job
    with motion.checkpoints:  # those on the disk are of the sim itself
        motion.solver = motion.set_up()
    return motion


def _solved(
    motion: SolverMotion, own: SolverMotion, frames: Iterable[Frame], checkpoint: Checkpoint | None, change: CueChange
) -> Iterator[Frame]:
    """`own` is the stage as the sim itself ran it."""
    controls, points = motion.evaluator(motion.stage.subframes), None
    controls.keep_grabs_of(own.controls)
    motion.last_frames.clear()
    if checkpoint:
        motion.last_frames.append(checkpoint.last)
        motion.follow(checkpoint.last)
        controls.cues(checkpoint.last, points := motion.restart(*checkpoint))
    for frame in frames:
        cues = change(frame, controls.cues(frame, points))
        motion.last_frames.append(frame)
        motion.follow(frame)
        samples = motion.advance(frame, cues, is_first=points is None)
        points = samples[-1]
        yield Frame.of_samples(motion.filled_in(*each, cues) for each in zip(frame.samples, samples, strict=True))
