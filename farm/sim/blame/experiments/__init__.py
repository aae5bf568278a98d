"""The experiments. Each is a function that proposes changes for a failure, and none where it has nothing to change."""

from functools import partial

from farm.sim.blame.experiment import Proposal
from farm.sim.blame.experiments.clearance import further_from_the_skin, wider_gap
from farm.sim.blame.experiments.convergence import converged
from farm.sim.blame.experiments.ease import SHARES, eased
from farm.sim.blame.experiments.glitches import glitches_filtered
from farm.sim.blame.experiments.limbs import limb_kept_out
from farm.sim.blame.experiments.pins import pinned
from farm.sim.blame.experiments.preroll import longer_preroll
from farm.sim.blame.experiments.skin import skin_restored, skin_restored_before_glitches

# The first that cures a failure names its cause. So those that remove a plain fault come first, then those that leave
# the inputs alone, then the large changes, which would cure a failure of almost any cause, and last those that
# only make room for a fault.
EXPERIMENTS: tuple[Proposal, ...] = (
    partial(skin_restored_before_glitches, least=0.08),
    glitches_filtered,
    pinned,
    partial(skin_restored, least=0.08),
    longer_preroll,
    converged,
    partial(eased, shares=SHARES[:1]),
    partial(skin_restored, least=0.03, most=0.08),
    limb_kept_out,
    partial(eased, shares=SHARES[1:]),
    wider_gap,
    further_from_the_skin,
)
# The settings that may get a sim past a fault of its clip or its rig, for repair.
WORKAROUNDS: tuple[Proposal, ...] = (converged, wider_gap, further_from_the_skin)
