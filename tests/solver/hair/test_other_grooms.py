import numpy as np
import pytest

from solver import Hair
from tests.solver.hair.test_clothes import LIMP
from tests.solver.hair.test_hair import PEG, straight

LOCK = np.random.default_rng(0).uniform(-0.01, 0.01, (16, 1, 3)) + straight([0, -0.3, 0], 13)


def curtain(count, x=-0.06):
    return np.random.default_rng(1).uniform(-1, 1, (count, 1, 3)) * [0.01, 0, 0.06] + straight(
        [0, -0.35, 0], 15, (x, 0, 0)
    )


def furthest_swing(grooms):
    hair = Hair(LOCK, *PEG, fps=24, fibre=LIMP, grooms=grooms)
    hair.restart(PEG[0], LOCK[:, :1] + straight([0.21, -0.21, 0], 13), grooms=grooms)
    return min(hair.advance(PEG[0], grooms=grooms)[:, -1, 0].mean() for _ in range(24))


@pytest.mark.parametrize("count", [30, 300])
def test_a_lock_is_stopped_by_another_groom_however_many_guides_that_has(count):
    assert furthest_swing([]) < -0.12
    assert -0.05 < furthest_swing([curtain(count)]) < -0.02


@pytest.mark.parametrize("x", [-0.06, -0.02, 0])
def test_grooms_that_were_styled_beside_or_in_one_another_stay_still(x):
    hair = Hair(LOCK, *PEG, fps=24, fibre=LIMP, grooms=[other := curtain(100, x)])
    assert np.abs([hair.advance(PEG[0], grooms=[other]) - LOCK for _ in range(48)]).max() < 0.0005
