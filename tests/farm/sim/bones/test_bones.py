import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pxr import Usd
from scipy.spatial import KDTree

import rigs
from farm.errors import JobError
from farm.results.prune import remove, stale_folders
from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.result_store import Store
from rigs.character.bone_rig import BoneRig
from rigs.formats.contents.baked_bones import SkinnedMesh, homogeneous
from rigs.formats.fbx.blender import VARIABLE, blender_command
from rigs.formats.gltf.bones import write_gltf_bones
from rigs.formats.loading.meshes import read_mesh
from solver.geometry.rotations import from_vector, pose_of
from tests.farm.scenes import dress_form, read_pc2, write_scene
from tests.farm.sim.hair.wigs import strands, write_strands

JOB = """\
garments:
  skirt: {mesh: skirt.obj, constraints: [{type: pin, where: {top: 0.012}}]}
grooms:
  bob: {curves: bob.obj, cards: {width: 0.02}, bones: {count: 4, guides: 8}}
characters:
  form: {body: form.glb, wears: [skirt, bob]}
preroll: {blend: 2, settle: 4}
shots:
  sway: {cast: {form: {animation: "form.glb#sway"}}}
  cycle: {loop: true, cast: {form: {animation: "form.glb#cycle"}}}
bones: {form: 8}
output: {caches: [pc2], previews: false}
repair: false
"""
JOINTS = ["base", "waist", "neck", "socket"]
AXES = np.array([pose_of([0, height, 0], [20 * at, 90, 0]) for at, height in enumerate([0, 0.8, 1.3, 1.7])])


def write_form(path):
    """The dress form on joints with axes of their own, of which the first and the last move no skin."""
    points, triangles = dress_form()
    upper = ((points[:, 1] - 1.1) / 0.3).clip(0, 1)[:, None]
    source = rigs.SourceMesh(path, points, np.full(len(triangles), 3), triangles.ravel())
    mesh = SkinnedMesh("form", source, np.tile([1, 2, 0, 0], (len(points), 1)), [1, 0, 0, 0] + upper * [-1, 1, 0, 0])
    phases = np.r_[np.arange(12) / 3, np.linspace(0, 2 * np.pi, 11)]
    transforms = np.tile(np.eye(3, 4), (len(phases), 4, 1, 1))
    transforms[:, 1:, 0, 3] = 0.08 * (1 - np.cos(phases))[:, None]
    transforms[:, 2:, :, :3] = from_vector(np.outer(0.4 * np.sin(phases), [0, 1, 0]))[:, None]
    rig = BoneRig(JOINTS, np.arange(-1, 3), homogeneous(AXES), transforms, [mesh])
    write_gltf_bones(path, rig.baked("form", {"sway": np.arange(12), "cycle": np.arange(12, 23)}, 24))


def run(folder, *overrides, only=()):
    request = Request(folder / "job.yaml", Store(folder / "out"), only, overrides)
    return {sim.id: sim for sim in run_request(request, run_locally, lambda _: None).sims}


def played(file, mesh, take):
    return np.array(list(rigs.read_cache(file, mesh, fps=24, playback=rigs.Playback(take=take))))


def cached(sim, name):
    assert sim.status != "error", sim.message
    return read_pc2(sim.caches[name]["pc2"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_scene(folder := tmp_path_factory.mktemp("bones")).write_text(JOB)
    write_form(folder / "form.glb")
    write_strands(folder / "bob.obj", strands())
    return folder


@pytest.fixture(scope="module")
def sims(folder):
    return run(folder)


@pytest.fixture(scope="module")
def files(sims):
    assert sims["sway/form"].bones, sims["sway/form"].message
    return {kind: Path(file) for kind, file in sims["sway/form"].bones["form"]["files"].items()}


@pytest.fixture(scope="module")
def skirt(folder):
    return read_mesh(folder / "skirt.obj", "")


@pytest.fixture(scope="module")
def blender(folder, sims):
    """A folder with what Blender has made of the files."""
    if (command := blender_command(Path(__file__).with_name("edit_in_blender.py"))) is None:
        pytest.skip(f"needs Blender: put it on the PATH, or set {VARIABLE} to a Python with bpy")
    sim = run(folder, "bones.form={count: 8, formats: [glb, usd, fbx]}")["sway/form"]
    assert sim.bones, sim.message
    shutil.copytree(folder / "out/caches/form.bones", own := folder / "blender")
    subprocess.run([*command, own], check=True, timeout=300)
    return own


def from_blender(file, skirt):
    rest, *frames = np.load(file)
    return np.array(frames)[:, KDTree(rest).query(skirt.points)[1]]


@pytest.mark.parametrize("kind", ["glb", "usd"])
def test_the_files_play_each_sim_with_the_error_that_the_report_gives(sims, files, skirt, kind):
    for take in ("sway", "cycle"):
        fit, cloth = sims[f"{take}/form"].bones["form"], cached(sims[f"{take}/form"], "skirt")
        distances = np.linalg.norm(played(files[kind], skirt, take)[: len(cloth)] - cloth, axis=2)
        measured = {"rms": np.sqrt(np.square(distances).mean()), "worst": distances.max()}
        assert (fit["take"], fit["errors"]["skirt"]) == (take, pytest.approx(measured, abs=5e-6))
        assert measured["rms"] < 0.003
        assert fit["errors"]["body"]["worst"] < 2e-5


@pytest.mark.parametrize("kind", ["glb", "usd"])
def test_the_bones_are_added_to_the_characters_own_skeleton(files, kind):
    skin = (mesh := read_mesh(files[kind], "")).skin
    names, parents = skin.skeleton.names, skin.skeleton.parents
    own = [names.index(name) for name in JOINTS]
    np.testing.assert_allclose(skin.skeleton.axes[own], AXES[:, :, :3], atol=1e-5)
    assert parents[own].tolist() == [-1, *own[:-1]]
    assert {names[parents[at]] for at, name in enumerate(names) if name.startswith("skirt")} == {"waist"}
    assert (names[parents[names.index("bob_head")]], len(names)) == ("neck", 4 + 8 + 1 + 8 * 4)
    assert (skin.weights.shape[1], len(mesh.objects)) == (4, 3)


def test_a_loop_ends_on_its_first_key(files, skirt):
    frames = played(files["glb"], skirt, "cycle")
    assert len(frames) == 11
    np.testing.assert_allclose(frames[-1], frames[0], atol=1e-6)


def test_a_variant_chooses_the_take_in_usd(files):
    stage = Usd.Stage.Open(str(files["usd"]))
    stage.SetEditTarget(stage.GetSessionLayer())
    stage.GetDefaultPrim().GetVariantSet("take").SetVariantSelection("cycle")
    assert stage.GetRelationshipAtPath("/form/bones.skel:animationSource").GetTargets() == ["/form/bones/cycle"]


def test_a_grooms_own_bones_carry_its_cards(sims):
    sim = sims["sway/form"]
    reported = sim.bones["form"]["errors"]["bob.cards"]["rms"]  # of weights that suit the other take too
    for file in map(Path, sim.caches["bob.bones"].values()):
        mesh, cards = read_mesh(file, ""), cached(sim, "bob.cards")
        distances = np.linalg.norm(played(file, mesh, None) - cards, axis=2)
        assert (distances.mean() < 0.004, np.sqrt(np.square(distances).mean()) < reported < 0.01) == (True, True)


def test_the_glb_passes_the_validator_of_khronos(files, sims):
    script = "require('gltf-validator').validateBytes(new Uint8Array(fs.readFileSync(process.argv[1])))"
    if not shutil.which("node") or subprocess.run(["node", "-e", "require('gltf-validator')"]).returncode:
        pytest.skip("needs node, and npm's gltf-validator on NODE_PATH")
    for file in files["glb"], sims["sway/form"].caches["bob.bones"]["glb"]:
        command = ["node", "-e", f"{script}.then(report => console.log(JSON.stringify(report.issues)))", file]
        issues = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues


def test_another_count_simulates_nothing_and_prune_keeps_only_the_latest(folder, sims):
    again = run(folder, "bones.form=3", only=["sway/form"])["sway/form"]
    assert (again.reused, again.bones["form"]["joints"]) == (True, sims["sway/form"].bones["form"]["joints"] - 5)
    assert len(rigs.formats.loading.caches.read_recording(folder / "out/caches/form.bones/form.glb").takes) == 2
    shutil.copytree(folder / "out", copy := folder / "copy", symlinks=True)
    remove(Store(copy), stale_folders(Store(copy), 1))
    assert Store(copy).keys("bones") == [again.bones["form"]["key"]]


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("bones.from=4", "did you mean 'form'"),
        ("bones.form={sims: swya/form}", "did you mean 'sway/form'"),
        ("output.caches=[]", "is fitted to caches"),
    ],
)
def test_a_wrong_entry_is_refused_before_any_sim(folder, override, words):
    with pytest.raises(JobError, match=words):
        run(folder, override)


@pytest.mark.parametrize(
    "overrides",
    [
        ["output={caches: pc2, subframes: 2, units: cm, up: z}", "fps=30"],
        ["output={caches: mdd, subframes: 2}", "garments.skirt.render={subdivide: loop, thickness: 0.002}"],
        ["output={caches: obj, subframes: 2}", "grooms.bob={curves: bob.obj, tubes: true, mode: fast}"],
        ["characters.form.body=form.obj", "shots.sway.cast.form.animation=sway.pc2", "shots.sway.frames=1001-1008"],
    ],
)
def test_any_kind_of_cache_and_of_body_can_be_fitted(folder, overrides):
    sim = run(folder, "bones.form={count: 16, sims: sway/form}", *overrides, only=["sway/form"])["sway/form"]
    assert sim.bones, sim.message
    errors = (fit := sim.bones["form"])["errors"]
    assert (len(errors), errors["body"]["worst"] < 1e-4, errors["skirt"]["rms"] < 0.002) == (3, True, True)
    for file in map(Path, fit["files"].values()):
        frames = np.array(list(rigs.read_cache(file, rigs.load_body(file).source)))
        assert (len(frames), frames[..., 1].max()) == (sim.frames, pytest.approx(1.7, abs=0.001))


def test_the_clips_of_a_stability_pass_are_takes(folder):
    sims = run(folder, "shots=", "stability={clips: 'form.glb#sway', max_frames: 3}", "characters.form.wears=skirt")
    assert [sim.bones["form"]["take"] for sim in sims.values()] == ["sway"]


def test_fbx_without_blender_is_an_error_that_says_so(folder, sims, monkeypatch):
    monkeypatch.setenv(VARIABLE, "no-such-blender")
    sim = run(folder, "bones.form={count: 2, formats: fbx}")["sway/form"]
    assert (sim.status, "form.fbx: it is written through Blender" in sim.message) == ("error", True)


@pytest.mark.parametrize("name", ["form.glb", "form.usdc", "form.fbx"])
def test_blender_plays_what_was_computed(blender, skirt, name):
    ours = played(blender / "form.glb", skirt, "sway")
    assert np.abs(from_blender(blender / f"{name}.npy", skirt) - ours).max() < 1e-4


@pytest.mark.parametrize("name", ["edited.glb#sway", "edited.fbx#sway", "edited.usdc"])
def test_an_edit_comes_back_as_the_motion(folder, blender, sims, skirt, name):
    file, edited = f"'blender/{name}'", from_blender(blender / "edited.npy", skirt)
    keys = f"shots.sway.cast.form.finished.skirt={file}", f"shots.sway.grooms.bob.edit={file}"
    sim = run(folder, "bones=", *keys, only=["sway/form"])["sway/form"]
    assert np.abs(edited - cached(sims["sway/form"], "skirt")).max() > 0.02
    np.testing.assert_allclose(cached(sim, "skirt"), edited, atol=5e-4 if "usd" in name else 1e-4)  # half precision
    tips = [cached(each, "bob").reshape(12, 24, 9, 3)[-1, :, -1] for each in (sim, sims["sway/form"])]
    moved = np.linalg.norm(tips[0] - tips[1], axis=1)
    assert (moved[0] > 0.08, moved[12] < 0.005) == (True, True)


def test_an_edit_comes_back_as_a_target(folder, blender, sims, skirt):
    def pulled(strength, apply):
        follow = {"type": "follow", "cache": "blender/edited.glb#sway", "strength": strength}
        keys = {"garments": {"skirt": {"constraints": [{"type": "pin", "where": {"top": 0.012}}, follow]}}}
        keys["grooms"] = {"bob": {"edit": {"file": "blender/edited.glb#sway", "apply": apply}}}
        sets = (f"shots.sway.{key}={json.dumps(value)}" for key, value in keys.items())
        return run(folder, "bones=", *sets, only=["sway/form"])["sway/form"]

    free, drawn, held = sims["sway/form"], pulled(0.5, "target"), pulled(1, "motion")
    edited, tip = from_blender(blender / "edited.npy", skirt), cached(held, "bob")[-1, 8]
    cloth = [np.abs(cached(each, "skirt") - edited).mean() for each in (free, drawn, held)]
    hair = [np.linalg.norm(cached(each, "bob")[-1, 8] - tip) for each in (free, drawn)]
    assert cloth[0] > cloth[1] > cloth[2]
    assert 0.001 < hair[1] < 0.8 * hair[0]


def test_a_grooms_own_bones_come_back_by_their_frame_numbers(folder):
    keys = "bones=", "shots.sway.frames=101-110", "output.handles=2", "grooms.bob.bones.guides=24"
    sim = run(folder, *keys, only=["sway/form"])["sway/form"]
    back = run(folder, *keys, f"grooms.bob.edit='{sim.caches['bob.bones']['glb']}'", only=["sway/form"])["sway/form"]
    tips = [cached(each, "bob")[2:12, 8::9] for each in (sim, back)]
    assert np.linalg.norm(tips[0] - tips[1], axis=2).mean() < 0.003


def test_an_edit_of_another_groom_is_refused(folder, files):
    sim = run(
        folder, "bones=", f"grooms.bob.edit='{files['glb']}#sway'", "grooms.bob.move=[0, -0.1, 0]", only=["sway/form"]
    )
    assert "do not start at the roots of this groom's guides" in sim["sway/form"].message


def test_a_mesh_is_found_in_a_rigged_file_whatever_the_order_of_its_vertices(files, skirt):
    order = np.random.default_rng(0).permutation(len(skirt.points))
    shuffled = replace(skirt, points=skirt.points[order], corners=np.argsort(order)[skirt.corners])
    np.testing.assert_array_equal(played(files["glb"], shuffled, "sway"), played(files["glb"], skirt, "sway")[:, order])
