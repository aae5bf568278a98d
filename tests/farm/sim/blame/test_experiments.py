import numpy as np
import pytest
import yaml

from farm.job.sim_settings import merged
from farm.results.report.wording import explanation
from farm.sim.blame.experiments.skin import Patch
from rigs.formats.bvh.reader import read_clip
from rigs.formats.bvh.writer import write_clip
from solver.geometry.measures import smoothstep
from solver.geometry.rotations import from_vector
from solver.geometry.topology import sides, unique_edges
from tests.farm.scenes import dress_form, read_pc2, skirt, spiked, still, turned, write_obj, write_pc2
from tests.farm.sim.hair.wigs import strands, write_strands

UNCHECKED = "{snag: off, stretch: off, jitter: off, pop: off, poke_through: off, tangle: off}"
COAT = (
    "garments.coat={mesh: coat.obj, fabric: cotton, constraints: {type: pin, where: {top: 0.012}}}",
    "characters.form.wears=[skirt, coat]",
)


@pytest.fixture
def blamed(simulate):
    def worst_finding(*overrides):
        sim = simulate("output.previews=false", *overrides)["sway/form"]
        assert sim.status == "failed", sim.message
        return sim.finding_families[0].lead

    return worst_finding


@pytest.fixture
def follow(job, simulate):
    """Merge a finding's advice into the job, and return the sim's status."""

    def status_after(finding, *overrides):
        job.write_text(
            yaml.safe_dump(merged(yaml.safe_load(job.read_text()), yaml.safe_load(finding["advice"]["yaml"])))
        )
        return simulate("output.previews=false", *overrides)["sway/form"].status

    return status_after


def cause_of(finding):
    return finding["call"], finding["cause"] and finding["cause"]["kind"]


def swelling(frames, by):
    """The form grows evenly round the skirt, from frame 10 to frame 20."""
    growth = 1 + by * np.interp(np.arange(frames), [10, 20], [0, 1])
    return still(frames) * np.column_stack([growth, np.ones(frames), growth])[:, None]


@pytest.mark.parametrize("fixes", ["[]", "[{type: push_out}]"])
def test_a_spike_is_the_cause_if_filtering_it_cures(job, blamed, follow, fixes):
    write_pc2(job.parent / "sway.pc2", spiked())
    finding = blamed(f"fixes={fixes}")
    assert (*cause_of(finding), finding["cause"]["frame"]) == ("animation", "spike", 13)
    control, filtered = finding["evidence"]
    assert "nothing changed: it fails on frame" in control
    assert filtered.startswith("With the spike on frame 13 filtered out: it is cured")
    assert follow(finding) == "passed"


def test_a_spike_that_only_coincides_with_a_tight_garment_is_not_blamed(job, blamed, follow):
    motion = swelling(24, 0.2)
    motion[17, :, 0] += 0.1 * (motion[17, :, 1] > 1.4)
    write_pc2(job.parent / "sway.pc2", motion)
    write_obj(job.parent / "skirt.obj", *skirt(0.125, 0.125))
    finding = blamed()
    assert (finding["kind"], *cause_of(finding)) == ("stretch", "tailoring", "tight")
    assert list(finding["advice"]["ease"]["girths"].values()) == [pytest.approx(2 * np.pi * 0.125, abs=0.01)]
    assert finding["evidence"][1].startswith("With the spike on frame 18 filtered out: it fails")
    assert follow(finding) == "passed"


def test_ease_is_advised_for_the_worst_pose_and_not_only_the_first(job, blamed, follow):
    growth = 1 + np.interp(np.arange(44), [2, 8, 14, 26, 38], [0, 0.15, 0, 0, 0.35])
    write_pc2(job.parent / "sway.pc2", still(44) * np.column_stack([growth, np.ones(44), growth])[:, None])
    write_obj(job.parent / "skirt.obj", *skirt(0.125, 0.125))
    finding = blamed()
    first, *_, last = (line for line in finding["evidence"] if "it is cured" in line)
    assert ("4 % larger" in first, "where it is worst, with skirt 32 % larger" in last) == (True, True)
    assert follow(finding) == "passed"


@pytest.mark.parametrize(
    "keys",
    [
        ("shots.sway.loop=true",),
        ("grooms.bob={curves: bob.obj}", "characters.form.wears=[skirt, bob]", "garments.skirt.checks=" + UNCHECKED),
        ("layers=[skirt, coat]", *COAT, "garments.skirt.checks=" + UNCHECKED),
        ("layers=[skirt, coat]", *COAT, "garments.coat.checks=" + UNCHECKED),
        ("grabs.it={parent: root, position: [0, -0.25, 0.18], reach: 0.03, frames: 1-24}", "solver.gravity=[0, -9, 0]"),
    ],
    ids=["loop", "hair", "outer layer", "inner layer", "grab"],
)
def test_every_kind_of_sim_is_run_again(job, blamed, keys):
    motion = spiked()
    motion[12, :, 0] += 0.25 * (motion[12, :, 1] > 1.2) * ("bob" in keys[0])
    write_pc2(job.parent / "sway.pc2", motion)
    write_obj(job.parent / "coat.obj", *skirt(0.145, 0.2))
    write_strands(job.parent / "bob.obj", strands())
    finding = blamed(*keys)
    assert cause_of(finding) == ("animation", "spike"), finding["evidence"]
    assert "nothing changed: it fails on frame" in finding["evidence"][-2]
    assert "filtered out: it is cured" in finding["evidence"][-1]


def test_a_later_failure_at_the_same_place_tries_the_earlier_ones_cure_first(job, simulate):
    write_pc2(job.parent / "sway.pc2", swelling(24, 0.2))
    write_obj(job.parent / "skirt.obj", *skirt(0.125, 0.125))
    write_obj(job.parent / "coat.obj", *skirt(0.131, 0.131))
    first, later = (each for each in simulate(*COAT)["sway/form"].findings if not each["part_of"])
    assert cause_of(first) == cause_of(later) == ("tailoring", "tight")
    assert ["quality" in each["evidence"][1] for each in (first, later)] == [True, False]


def test_skin_that_is_torn_out_of_shape_is_the_riggers_fault(job, blamed):
    motion, rest = still(24), dress_form()[0]
    patch = np.linalg.norm(rest - [0.12, 0.9, 0], axis=1) < 0.06
    motion[:, patch, 0] += np.interp(np.arange(24), [8, 20], [0, 0.2])[:, None]
    write_pc2(job.parent / "sway.pc2", motion)
    finding = blamed()
    assert cause_of(finding) == ("rigging", "distorted_skin")
    assert finding["cause"]["value"] == pytest.approx(0.2, abs=0.06)


def test_a_garment_that_nothing_holds_is_pinned(job, blamed, follow):
    job.write_text(job.read_text().replace("\n      - {type: pin, where: {top: 0.012}}", " []"))
    finding = blamed()
    assert (finding["kind"], *cause_of(finding)) == ("slip", "tailoring", "unpinned")
    assert follow(finding) == "passed"


def test_a_start_in_mid_stride_needs_a_preroll(job, blamed, follow):
    mannequin = (
        "garments.skirt.mesh=${DEMO_ASSETS}/garments/slim_skirt.obj",
        "characters.form.body=${DEMO_ASSETS}/bodies/slim.glb",
        "shots.sway={frames: 1-4, cast: {form: {animation: '${DEMO_ASSETS}/mocap/run.bvh'}}}",
    )
    finding = blamed(*mannequin, "preroll={blend: 0, settle: 0}")
    assert cause_of(finding) == ("simulation", "short_preroll")
    assert follow(finding, *mannequin) == "passed"


def test_what_nothing_cures_is_unknown_and_shows_all_that_was_tried(simulate):
    sim = simulate("garments.skirt.fabric.density=3000")["sway/form"]
    finding = sim.findings[0]
    assert (*cause_of(finding), finding["advice"]) == ("unknown", None, None)
    assert all("it fails on frame" in line for line in finding["evidence"])
    assert any("quality set to final" in line for line in finding["evidence"])
    assert {f"  {line}" for line in finding["evidence"]} <= set(explanation(sim))


def test_blame_is_the_same_from_stored_cloth_and_leaves_the_cache_alone(job, simulate):
    write_pc2(job.parent / "sway.pc2", spiked())
    passed = simulate(f"checks={UNCHECKED}")["sway/form"]
    assert passed.status == "passed"
    reused, fresh = simulate()["sway/form"], simulate(out="fresh")["sway/form"]
    assert "cloth" in reused.reused_stages
    assert reused.findings == fresh.findings
    np.testing.assert_array_equal(*(read_pc2(sim.caches["skirt"]["pc2"]) for sim in (passed, fresh)))


def test_a_patch_is_rebuilt_from_the_skin_around_it():
    rest, triangles = dress_form()
    is_free = np.linalg.norm(rest - [0.12, 0.9, 0], axis=1) < 0.15
    posed = turned(rest, 2.0) + np.array([1, 2, 3])
    torn = posed + 0.3 * (np.linalg.norm(rest - [0.12, 0.9, 0], axis=1) < 0.06)[:, None]
    np.testing.assert_allclose(Patch(rest, unique_edges(sides(triangles))[0], is_free).restored(torn), posed, atol=1e-4)


def test_a_leg_that_goes_into_the_other_is_the_animators_fault(job, blamed, shared_data):
    clip = read_clip(shared_data / "mocap/cmu/09_01.bvh")
    rotations, offsets = clip.decode(numbers := np.arange(clip.frames))
    inward = from_vector(np.outer(smoothstep(np.clip((numbers - 33) / 50, 0, 1)), np.radians([0, 0, 57])))
    thigh = clip.skeleton.names.index("RightUpLeg")
    rotations[:, thigh] = inward @ rotations[:, thigh]
    write_clip(job.parent / "crossed.bvh", clip.skeleton, offsets[:, 0], rotations, clip.fps)
    finding = blamed(
        "garments.skirt.mesh=${DEMO_ASSETS}/garments/slim_trousers.obj",
        "characters.form.body=${DEMO_ASSETS}/bodies/slim.glb",
        "shots.sway={frames: 1-18, clip: {frames: 14-149}, cast: {form: {animation: crossed.bvh}}}",
    )
    assert cause_of(finding) == ("animation", "overlap"), finding["evidence"]
    assert " leg " in finding["advice"]["message"]
