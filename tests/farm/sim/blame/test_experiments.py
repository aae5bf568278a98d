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


@pytest.fixture
def blamed(simulate):
    def first_finding(*overrides):
        sim = simulate("output.previews=false", *overrides)["sway/form"]
        assert sim.status == "failed", sim.message
        return sim.findings[0]

    return first_finding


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
    assert finding["evidence"][1].startswith("With the spike on frame 18 filtered out: it fails")
    assert follow(finding) == "passed"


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
    lenient = ", ".join(f"{kind}: off" for kind in ("snag", "stretch", "jitter", "pop", "poke_through", "tangle"))
    passed = simulate(f"checks={{{lenient}}}")["sway/form"]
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
