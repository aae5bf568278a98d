import numpy as np
import pytest

from farm.job.reader import read_job
from farm.plan.planner import plan_job
from farm.sim.pipeline import run_sim
from farm.store.records import SimRecord
from farm.store.result_store import Store
from tests.farm.scenes import skirt, spiked, still, write_obj, write_pc2

PEAK = 30


@pytest.fixture
def judged(job):
    """The form swells inside a tight skirt up to frame 30, and shrinks again. Gives the record, and each frame run."""
    growth = 1 + np.interp(np.arange(48), [PEAK - 7, PEAK - 1, PEAK + 5], [0, 0.1, 0])
    write_pc2(job.parent / "sway.pc2", still(48) * np.column_stack([growth, np.ones(48), growth])[:, None])
    write_obj(job.parent / "skirt.obj", *skirt(0.125, 0.125))

    def with_limit(limit):
        (sim,) = plan_job(read_job(job, ["output.previews=false", f"checks.stretch={limit}"]))
        store, frames = Store(job.parent / "out"), []
        assert run_sim(sim.stage, store, frames.append) is None
        return SimRecord.find(store, "sim", sim.stage.key), frames[frames.index(48) + 1 :]

    return with_limit


def test_a_steady_measure_is_run_again_only_near_its_limit_and_holds(judged):
    (finding,) = judged(1.01)[0].findings
    strain = finding.value - 1

    clear, reruns = judged(1 + 1.2 * strain)
    assert (clear.findings, clear.marginal, reruns) == ([], None, [])

    near, reruns = judged(1 + 1.04 * strain)
    assert (near.findings, near.marginal) == ([], None)
    assert (min(reruns), max(reruns), reruns.count(PEAK)) == (PEAK - 16, PEAK + 4, 2)

    just_over, _ = judged(1 + strain / 1.2)
    assert (len(just_over.findings), just_over.marginal) == (1, None)


def test_poke_through_is_run_again_with_its_subframes(job, simulate):
    """A sphere goes through the pinned skirt between two frames."""
    ball = "colliders.ball={type: sphere, radius: 0.06, position: {12: [-0.6, 0.66, 0.2], 13: [0.6, 0.66, 0.2]}}"
    write_pc2(job.parent / "sway.pc2", still(16))
    keys = "garments.skirt.constraints.0.where.top=1", "output={subframes: 2, previews: false}"
    sim = simulate(ball, *keys)["sway/form"]
    (finding,) = (each for each in sim.findings if each["kind"] == "poke_through")
    assert (finding["evidence"][0].endswith("it fails on frame 13."), sim.marginal) == (True, None)


def test_a_measure_that_reruns_move_past_its_limit_is_marginal_on_either_side(job, simulate):
    def with_limit(limit):
        checks = f"checks={{snag: off, stretch: off, jitter: off, poke_through: off, tangle: off, pop: {limit}}}"
        return simulate("output.previews=false", checks)["sway/form"]

    write_pc2(job.parent / "sway.pc2", spiked())
    (pop,) = (firm := with_limit(0.02)).findings
    assert firm.marginal is None
    for share, status in ((1.0002, "passed"), (0.9998, "failed")):
        sim = with_limit(share * pop["value"])
        assert sim.status == status
        assert sim.marginal.startswith(f"pop of skirt measures {pop['value']:.4g} on frame 13")
