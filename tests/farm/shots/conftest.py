import json

import numpy as np
import pytest

from tests.farm.scenes import read_pc2, still, write_pc2


@pytest.fixture
def shoot(job, simulate):
    """Simulate the skirt on a motion of the form, with these keys on its shot. The result has its frames as `cloth`."""

    class Shot:
        def __init__(self, motion=16, *overrides, id="sway/form", **keys):
            write_pc2(job.parent / "sway.pc2", still(motion) if isinstance(motion, int) else motion)
            sets = [f"shots.sway.{key}={json.dumps(value)}" for key, value in keys.items()]
            self.sims = simulate("output.previews=false", *sets, *overrides)
            self.sim = self.sims.get(id)
            self.kinds = self.sim and [finding["kind"] for finding in self.sim.findings]

        def of(self, garment):
            assert self.sim.status != "error", self.sim.message
            return read_pc2(self.sim.caches[garment]["pc2"])

        @property
        def cloth(self):
            return self.of("skirt")

        @property
        def hem(self):
            return self.cloth[:, :28]

        @property
        def flare(self):
            """The hem's mean distance from its own middle, on each frame."""
            return np.linalg.norm(self.hem - self.hem.mean(axis=1, keepdims=True), axis=2).mean(axis=1)

    return Shot
