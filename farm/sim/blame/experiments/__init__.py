"""The experiments. Each is a function that proposes changes for a failure, and none where it has nothing to change."""

from collections.abc import Callable, Iterator
from functools import partial

from farm.sim.blame.experiment import Experiment
from farm.sim.blame.experiments.convergence import converged
from farm.sim.blame.experiments.ease import eased
from farm.sim.blame.experiments.glitches import glitches_filtered
from farm.sim.blame.experiments.limbs import limb_kept_out
from farm.sim.blame.experiments.pins import pinned
from farm.sim.blame.experiments.preroll import longer_preroll
from farm.sim.blame.experiments.skin import skin_restored
from farm.sim.blame.failure import Failure

# The first that cures a failure names its cause. So those that remove a plain fault come first, then those that leave
# the inputs alone, and last the large changes, which would cure a failure of almost any cause.
EXPERIMENTS: tuple[Callable[[Failure], Iterator[Experiment]], ...] = (
    glitches_filtered,
    pinned,
    partial(skin_restored, least=0.08),
    longer_preroll,
    converged,
    partial(eased, shares=[0.04]),
    partial(skin_restored, least=0.03, most=0.08),
    limb_kept_out,
    partial(eased, shares=[0.08, 0.16, 0.32]),
)
