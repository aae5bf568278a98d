"""Some frames of a finished sim, with the checkpoint from which they can be run again."""

from collections.abc import Sequence
from typing import NamedTuple

from farm.checks.check import Check
from farm.frame import Frame
from farm.sim.loading import LoadedSim


class Checkpoint(NamedTuple):
    """Two frames in a row, which give points and velocities. It has no history of contacts."""

    before: Frame
    last: Frame


class Excerpt:
    def __init__(self, sim: LoadedSim, check: Check, recorded: Sequence[Frame], begin: int, end: int) -> None:
        """It has those of the `recorded` frames that are numbered from `begin` to `end`, for one check to watch."""
        self.sim, self.check, self.scene, self.subject = sim, check, check.scene, check.subject
        self.is_of_hair = self.subject in self.scene.grooms
        start = next(index for index, frame in enumerate(recorded) if frame.number >= begin)
        self.checkpoint: Checkpoint | None = None  # None for the sim's own start
        if start < 2 and recorded[0].number == sim.motion.preroll_start and not sim.stage.body.loop:
            start = 0
        else:
            start = max(start, 2)
            self.checkpoint = Checkpoint(*recorded[start - 2 : start])
        self.frames = [frame for frame in recorded[start:] if frame.number <= end]

    @property
    def repeats_the_sim(self) -> bool:
        """Whether a rerun with nothing changed is sure to be the sim over again. Layers are sampled less often."""
        return self.checkpoint is None and self.sim.stage.cloth.under is None

    @property
    def in_words(self) -> str:
        return f"{self.frames[0].number} to {self.frames[-1].number}"
