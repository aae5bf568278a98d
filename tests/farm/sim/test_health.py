import json

from farm.sim.health import curves_of
from solver.cloth.health import ClothHealth
from tests.farm.scenes import drapefarm, spiked, still, write_pc2


def curves_in(sim, job):
    (health,) = json.loads((job.parent / "out/store/sim" / sim.key / "record.json").read_text())["health"]
    return health["curves"]


def test_each_frame_has_its_counts_and_calm_cloth_gets_no_remark(simulate, job):
    write_pc2(job.parent / "sway.pc2", still(4))
    curves = curves_in(sim := simulate("solver.substeps=7")["sway/form"], job)
    assert (curves["frame"][-4:], curves["steps"][-4:], curves["rounds"][-1]) == ([1, 2, 3, 4], [7] * 4, 14)
    assert (sum(curves["unsettled"]), sum(curves["rejected"]), sim.remarks) == (0, 0, [])
    assert min(curves["milliseconds"]) > 0


def test_unsettled_steps_are_remarked_on_also_when_the_cloth_is_reused(simulate, job):
    write_pc2(job.parent / "sway.pc2", spiked())
    curves = curves_in(sim := simulate("solver.quality=draft")["sway/form"], job)
    (remark,) = (each for each in sim.remarks if each["kind"] == "unsettled")
    assert 13 <= remark["frame"] <= remark["worst_frame"] <= 15
    assert remark["message"].startswith(f"{sum(curves['unsettled'])} of {sum(curves['steps'])} steps of the cloth")
    assert remark["value"] == max(curves["correction"]) > 0.005
    assert curves["contacts"][curves["frame"].index(13)] > curves["contacts"][curves["frame"].index(12)]

    assert "Some steps ended unsettled in 1 sim" in drapefarm("report", job.parent / "out").stdout

    again = simulate("solver.quality=draft", "checks.pop=0.03")["sway/form"]
    assert ("cloth" in again.reused_stages, remark in again.remarks, curves_in(again, job)) == (True, True, curves)


def test_a_step_that_cannot_be_halved_again_is_forced_and_one_that_can_is_rejected():
    health = ClothHealth()
    health.add_step(2, 0.001, 0.003, False, must_accept=False)
    health.add_step(6, 0.005, 0.003, False, must_accept=False)
    health.add_step(3, 0.05, 0.003, True, must_accept=False)
    health.add_step(6, 0.02, 0.003, True, must_accept=True)
    assert health == ClothHealth(steps=3, rejected=1, rounds=17, unsettled=2, forced=1, correction=0.02)


def test_the_cycles_of_a_loop_are_merged():
    rows = [{"frame": frame, "steps": 3, "contacts": 10 * frame} for frame in range(5)]
    assert curves_of(rows, first=1, cycle=2) == {"frame": [0, 1, 2], "steps": [3, 6, 6], "contacts": [0, 30, 40]}
