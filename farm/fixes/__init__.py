"""Post-sim fixes: a stack that works on the cloth's frames as they stream to the checks and the caches."""

from farm.fixes.delta_mush import DeltaMush
from farm.fixes.jiggle import Jiggle
from farm.fixes.jitter_filter import JitterFilter
from farm.fixes.push_out import PushOut
from farm.fixes.relax import Relax
from farm.fixes.sculpt import Sculpt
from farm.fixes.slide_relax import SlideRelax
from farm.fixes.warp import Warp

FIXES = (Relax, DeltaMush, SlideRelax, JitterFilter, Warp, Sculpt, PushOut, Jiggle)
