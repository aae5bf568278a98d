"""Each kind of failure, out of the solver itself: nothing is planted, but the job asks for trouble."""

import numpy as np
import pytest

from tests.farm.scenes import NO_PREROLL, skirt, spiked, still, write_obj, write_pc2

FABRIC, LOOSE = "garments.skirt.fabric.", "garments.skirt.constraints=[]"
ONE_PIN = "garments.skirt.constraints.0.where={vertices: [364]}"
HEM_INSIDE = "shots.sway.start.pose.skirt=inside.obj"

FAILURES = {
    "explode": ("gravity beyond reason", still(4), skirt(), ["solver.gravity=[0, -1e12, 0]"]),
    "snag": ("lead that hangs from one pin", still(24), skirt(), [FABRIC + "density=60", ONE_PIN]),
    "stretch": ("lead that hangs from its waistband", still(8), skirt(), [FABRIC + "density=300"]),
    "jitter": ("an offset wider than the waist", still(30), skirt(), ["solver.body_offset=0.1"]),
    "pop": ("legs that twitch", spiked(), skirt(), []),
    "ooze": ("no pins, in treacle", still(40), skirt(), [LOOSE, FABRIC + "drag=30000"]),
    "poke_through": ("a saved pose with its hem inside", still(12), skirt(hem=0.126), [NO_PREROLL, HEM_INSIDE]),
    "tangle": (
        "silk in a gale, and no self contact",
        still(30),
        skirt(hem=0.4),
        ["solver.self_contact=false", "solver.gravity=[20, -5, 0]", FABRIC + "preset=silk"],
    ),
    "slip": ("no pins", still(8), skirt(), [LOOSE]),
}


@pytest.mark.parametrize("kind", FAILURES)
def test_a_real_sim_fails_by(kind, simulate, job):
    _, motion, garment, overrides = FAILURES[kind]
    write_pc2(job.parent / "sway.pc2", motion)
    write_obj(job.parent / "skirt.obj", *garment)
    write_obj(job.parent / "inside.obj", *skirt(hem=0.115))
    sim = simulate(*overrides)["sway/form"]
    (finding,) = (finding for finding in sim.findings if finding["kind"] == kind)
    assert (sim.status, finding["garment"]) == ("failed", "skirt")
    assert finding["frame"] <= finding["worst_frame"] <= finding["last_frame"]
    assert finding["value"] is None or finding["value"] > finding["limit"]
    assert 0 <= np.min(finding["vertices"]) <= np.max(finding["vertices"]) < len(garment[0])


def test_the_same_scene_without_the_trouble_passes(simulate, job):
    write_pc2(job.parent / "sway.pc2", still(60))
    sim = simulate()["sway/form"]
    assert (sim.status, sim.remarks) == ("passed", [])


def test_the_most_particular_limit_wins(simulate):
    def stretch_limits(*overrides):
        findings = simulate(FABRIC + "density=300", *overrides)["sway/form"].findings
        return [finding["limit"] for finding in findings if finding["kind"] == "stretch"]

    layers = ["checks.stretch=1.2", "garments.skirt.checks.stretch=1.21", "shots.sway.checks.stretch=1.22"]
    assert [stretch_limits(*layers[:count]) for count in range(4)] == [[1.12], [1.2], [1.21], [1.22]]
    assert stretch_limits(*layers, "shots.sway.cast.form.checks.stretch=off") == []
