"""Delta mush (Mancewicz and others, 2014): smooths the cloth, and puts back the detail that its rest shape has."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from farm.fixes.fix import Fix, Sample
from rigs.motion.rotations import turn

if TYPE_CHECKING:
    from farm.fixes.bench import Bench


class DeltaMush(Fix):
    type: Literal["delta_mush"]
    iterations: int = Field(default=10, ge=1, le=1000)

    def target(self, sample: Sample, bench: "Bench") -> np.ndarray:
        steps = (0.5,) * self.iterations

        def rest_detail() -> np.ndarray:
            mush = bench.smoothed(bench.rest, steps)
            return turn(bench.axes(mush).mT, bench.rest - mush)

        mush = bench.smoothed(sample.points, steps)
        return mush + turn(bench.axes(mush), bench.kept(steps, rest_detail))
