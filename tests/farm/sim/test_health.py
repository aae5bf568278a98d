import json

from farm.sim.health import curves_of
from tests.farm.scenes import spiked, still, write_pc2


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

    again = simulate("solver.quality=draft", "checks.pop=0.03")["sway/form"]
    assert ("cloth" in again.reused_stages, remark in again.remarks, curves_in(again, job)) == (True, True, curves)


def test_the_cycles_of_a_loop_are_merged():
    rows = [{"frame": frame, "steps": 3, "contacts": 10 * frame} for frame in range(5)]
    assert curves_of(rows, first=1, cycle=2) == {"frame": [0, 1, 2], "steps": [3, 6, 6], "contacts": [0, 30, 40]}
