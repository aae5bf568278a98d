import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from farm.errors import Stopped
from farm.job.reader import read_job
from farm.plan.planner import plan_job
from farm.sim.pipeline import run_sim
from farm.store.result_store import Store
from tests.farm.scenes import NO_PREROLL, spiked, write_pc2

SETTINGS = "farm.checkpoint=0.000001", "output={caches: [pc2, usd], body: true}"


@pytest.fixture
def stopped(job):
    """Start the sim, with a checkpoint as often as it will take one, and stop it on a frame."""
    motion = spiked()
    motion[6:, :, 0] += 10  # the checks' memory and a teleport's placement have to come back too
    write_pc2(job.parent / "sway.pc2", motion)

    def stop_on(frame, *overrides):
        def beat(number):
            if number == frame:
                raise Stopped

        with pytest.raises(Stopped):
            run_sim(plan_job(read_job(job, SETTINGS + overrides))[0].stage, Store(job.parent / "out"), beat)

    return stop_on


def assert_same(sim, calm):
    assert (sim.findings, sim.remarks, sim.frames) == (calm.findings, calm.remarks, calm.frames)
    assert [*map(Path.read_bytes, sim.files)] == [*map(Path.read_bytes, calm.files)]


@pytest.mark.parametrize("preroll", [(), (NO_PREROLL,)], ids=["preroll", "none"])
def test_a_sim_that_is_stopped_twice_goes_on_to_the_same_bytes(simulate, stopped, job, preroll):
    stopped(9, *preroll)
    stopped(18, *preroll)
    sim, calm = (simulate(*SETTINGS, *preroll, out=out)["sway/form"] for out in ("out", "calm"))
    assert (9 < sim.resumed_at <= 18, calm.resumed_at, calm.status) == (True, None, "failed")
    assert_same(sim, calm)
    assert not list(job.parent.glob("*/store/checkpoint/*"))


def test_a_sim_that_is_stopped_in_its_last_handle_ends_as_a_calm_one(simulate, stopped, job):
    stopped(28, handles := "output.handles=5")
    sim, calm = (simulate(*SETTINGS, handles, out=out)["sway/form"] for out in ("out", "calm"))
    assert sim.resumed_at <= 25
    assert_same(sim, calm)
    resumed, whole = (np.load(next(job.parent.glob(f"{out}/store/cloth/*/ending.npz"))) for out in ("out", "calm"))
    assert np.array_equal(resumed["velocities"], whole["velocities"])


def test_another_outfit_may_finish_the_body_meanwhile(simulate, stopped):
    stopped(15)
    simulate("garments.skirt.fabric=wool")
    sim, calm = (simulate(*SETTINGS, out=out)["sway/form"] for out in ("out", "calm"))
    assert sim.resumed_at
    assert_same(sim, calm)


class Call:
    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("damage", ["cut short", "gone", "a call"])
def test_a_damaged_checkpoint_only_costs_its_frames(simulate, stopped, job, damage):
    stopped(15)
    for first in job.parent.glob("out/store/checkpoint/*-0"):
        state, call = first / "state.pickle", Call()
        call.path = str(job.parent / "called")
        if damage == "gone":
            shutil.rmtree(first)
        else:
            state.write_bytes(pickle.dumps(call).ljust(state.stat().st_size) if damage == "a call" else b"\x80")
    sim, calm = (simulate(*SETTINGS, out=out)["sway/form"] for out in ("out", "calm"))
    assert (sim.resumed_at, (job.parent / "called").exists()) == (None, False)
    assert_same(sim, calm)
