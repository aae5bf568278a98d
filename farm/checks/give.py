"""How far a fabric may stretch, as an edge's length over its rest length."""

from typing import NamedTuple

import numpy as np

from solver import Fabric


class Give(NamedTuple):
    overall: float  # for all but the worst hundredth of the garment
    anywhere: float


# By the stiffness of the softer of warp and weft, in N/m; in between, linear in its logarithm.
GIVES = {10.0: Give(2.0, 3.0), 60.0: Give(1.6, 2.5), 2000.0: Give(1.12, 1.6)}
OF_HAIR = Give(1.05, 1.5)


def give_of(fabric: Fabric) -> Give:
    stiffness, known = np.log(min(fabric.warp, fabric.weft)), np.log(list(GIVES))
    return Give(*(float(np.interp(stiffness, known, limits)) for limits in zip(*GIVES.values(), strict=True)))
