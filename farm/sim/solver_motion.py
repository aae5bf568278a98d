"""What the cloth and hair stages share: frames come from the store or from checkpoints, and else from the solver."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

import rigs
from farm.errors import FarmError
from farm.frame import Frame
from farm.job.controls import Controls
from farm.job.default_lengths import sized
from farm.plan.stages import ClothStage, HairStage
from farm.sim.checkpoints import Checkpoints
from farm.sim.controls.evaluator import ControlEvaluator
from farm.sim.scene import SimScene
from farm.sim.start import save_ending
from farm.sim.storage import POINTS, commit, packed, solved_frames, unpacked
from farm.store.records import FrameHealth, SolverRecord
from solver import Cloth, Cues, Hair


class SolverMotion:
    solver: Cloth | Hair  # set by `set_up`
    controls: ControlEvaluator  # set by `frames`

    def __init__(self, stage: ClothStage | HairStage, scene: SimScene, controls: Controls, keep: bool) -> None:
        """With `keep`, its frames are stored. The caller closes `checkpoints`, and clears them once it is done."""
        self.stage, self.scene, self._controls, self._store = stage, scene, controls, scene.motion.store
        self.checkpoints = Checkpoints(stage, self._store, scene.motion.checkpoint_seconds)
        record = SolverRecord.find(self._store, stage.kind, stage.key)
        self.reused, self._keep = record is not None, keep and record is None
        self.cpu_seconds = record.cpu_seconds if record else self.checkpoints.cpu_seconds
        self.health = record.health if record else self.checkpoints.health
        self.last_frames: deque[Frame] = deque(maxlen=2)

    def set_up(self) -> Any:
        """Make the solver, at rest."""
        raise NotImplementedError

    def follow(self, frame: Frame) -> None:
        """Keep up with a frame, whether it is simulated or replayed from a checkpoint."""
        raise NotImplementedError

    def restart(self, before: Frame, last: Frame) -> np.ndarray:
        """Go on from two finished frames in a row, whose only hair is this stage's. Returns its points on the last."""
        raise NotImplementedError

    def evaluator(self, subframes: int) -> ControlEvaluator:
        return ControlEvaluator(sized(self._controls, self.scene.body.scale), self.scene, subframes)

    def advance(self, frame: Frame, cues: Cues, is_first: bool) -> list[np.ndarray]:
        """Simulate up to a frame, and return the points of each of its samples."""
        raise NotImplementedError

    def filled_in(self, sample: Frame, points: np.ndarray, cues: Cues) -> Frame:
        """A frame or subframe with this stage's points."""
        raise NotImplementedError

    def solver_counts(self) -> FrameHealth:
        """What the solver has counted since the last frame."""
        return {}

    def frames(self, frames: Iterable[Frame]) -> Generator[Frame, None, None]:
        """A sim that stops before their end stores nothing."""
        stage, points = self.stage, None
        controls = self.controls = self.evaluator(stage.subframes)
        replayed = solved_frames(stage, self._store) if self.reused else self._resume()
        with ExitStack() as stack:
            draft = stack.enter_context(self._store.draft()) if self._keep else None
            file = stack.enter_context((draft / POINTS).open("a+b")) if draft else None
            for frame in frames:
                cues = controls.cues(frame, points)
                data = next(replayed) if self.reused else self._solved(frame, cues, next(replayed, None), file)
                samples = np.split(unpacked(data), stage.subframes)
                points = samples[-1]
                if draft and frame.number == self.scene.motion.last_frame and not frame.hidden:
                    save_ending(draft, self.scene, self.last_frames, points, self.solver.velocities.reshape(-1, 3))
                yield Frame.of_samples(self.filled_in(*each, cues) for each in zip(frame.samples, samples, strict=True))
            if draft and file and points is not None:
                file.close()
                self._commit(draft)

    def _resume(self) -> Iterator[bytes]:
        """Set the solver to the last checkpoint, if there is one, and return the frames that lead up to that."""
        self.solver = self.set_up()
        if self.checkpoints.done:
            self.solver.restore(self.checkpoints.state)
        return self.checkpoints.frames()

    def _solved(self, frame: Frame, cues: Cues, data: bytes | None, file: IO[bytes] | None) -> bytes:
        """`data` is the frame as a checkpoint has it, if one does. It is written to `file`, where the stage has one."""
        started, is_first = time.thread_time(), not self.last_frames
        self.last_frames.append(frame)
        self.follow(frame)
        if data is None:
            data = packed(np.vstack(self.advance(frame, cues, is_first)), frame.body)
            milliseconds = round(1000 * (time.thread_time() - started), 1)
            self.health.append({"frame": frame.number, **self.solver_counts(), "milliseconds": milliseconds})
            self.cpu_seconds += time.thread_time() - started
            if frame.number <= self.scene.motion.last_frame:  # a resumed sim needs the solver's state on that frame
                self.checkpoints.add(data, self.solver.save, file)
                return data
        if file:
            file.write(data)
        return data

    def _commit(self, draft: Path) -> None:
        record = SolverRecord(vertices=self.scene.vertex_counts(), cpu_seconds=self.cpu_seconds, health=self.health)
        commit(self.stage, self._store, draft, record)


def ignored_vertices(regions: Sequence[str], body: rigs.Body) -> np.ndarray:
    """The body's vertices that nothing collides with."""
    ignored = body.in_regions(regions)
    if ignored[body.triangles].any(axis=1).all():
        raise FarmError(f"{body.source.path}: `solver.ignore` leaves nothing of it to collide with; list fewer regions")
    return np.flatnonzero(ignored)
