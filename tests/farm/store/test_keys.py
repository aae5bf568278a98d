"""A key changes with all that shapes a result, and with little else."""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from farm.errors import FarmError
from farm.job.reader import read_job
from farm.locations import CODE
from farm.plan.planner import plan_job
from farm.plan.sim_digests import digests_of
from farm.sim.pipeline import run_sim
from farm.store import file_digests
from farm.store.code_version import LIBRARIES, OWN, dependencies_of
from farm.store.keys import digest_of
from farm.store.result_store import Store
from solver import ClothSettings
from tests.farm.scenes import install_plug_in, sway, write_pc2

PRINT_KEYS = """\
import json, sys
from pathlib import Path
from farm.job.reader import read_job
from farm.plan.planner import plan_job
stage = plan_job(read_job(Path(sys.argv[1]), sys.argv[2:]))[0].stage
hair = {"hair": each.key for each in stage.hair}
print(json.dumps({"body": stage.body.key, "cloth": stage.cloth.key, "sim": stage.key, **hair}))
"""
SILK_WITH_A_HEM = "garments.skirt.fabric=silk", "garments.skirt.materials=[{where: {top: 0.2}, friction: 0.3}]"


def stage_of(job, *overrides):
    return plan_job(read_job(job, overrides))[0].stage


def keys_in_a_new_process(job, *overrides, path=(), **variables):
    folders = os.pathsep.join(map(str, [*path, CODE]))
    command = [sys.executable, "-P", "-c", PRINT_KEYS, job, *overrides]
    return json.loads(subprocess.check_output(command, env=os.environ | variables | {"PYTHONPATH": folders}))


def differing(before, after):
    return {stage for stage in before if before[stage] != after[stage]}


@pytest.mark.parametrize(
    ("name", "text", "part", "contents"),
    [
        ("skirt.usda", "#usda 1.0\n(subLayers = [@./cut/hem.usda@])\n", "cut/hem.usda", "#usda 1.0\n# {}\n"),
        ("skirt.usda", '#usda 1.0\ndef "a" (references = @hem.usda@) {}\n', "hem.usda", "#usda 1.0\n# {}\n"),
        ("skirt.gltf", '{"buffers": [{"uri": "skirt.bin"}]}', "skirt.bin", "{}"),
    ],
    ids=["sublayer", "reference", "buffer"],
)
def test_a_part_that_was_missing_at_first_is_watched(job, name, text, part, contents):
    (job.parent / name).write_text(text)
    (job.parent / part).parent.mkdir(exist_ok=True)
    time.sleep(2 * file_digests.FINE_TICK)
    stages = [stage_of(job, f"garments.skirt.mesh={name}")]
    for length in ("short", "long"):
        (job.parent / part).write_text(contents.format(length))
        stages.append(stage_of(job, f"garments.skirt.mesh={name}"))
    assert len({stage.key for stage in stages}) == 3
    with pytest.raises(FarmError, match="changed while the job ran"):
        stages[0].confirm_inputs()


def test_a_materials_preset_counts_even_if_it_is_the_default(simulate):
    simulate(*SILK_WITH_A_HEM)
    cotton = (*SILK_WITH_A_HEM, "garments.skirt.materials.0.preset=cotton")
    sim, fresh = (simulate(*cotton, out=out)["sway/form"] for out in ("out", "fresh"))
    assert not sim.reused
    assert sim.files[0].read_bytes() == fresh.files[0].read_bytes()
    assert sim.inputs != simulate(*SILK_WITH_A_HEM)["sway/form"].inputs


def test_a_cards_width_counts_even_if_it_is_the_default(job):
    hair = "characters.form.wears=bob", "grooms.bob={grow: 4, cards: {camera: [0, 1, 3]}}"
    assert stage_of(job, *hair).key != stage_of(job, *hair, "grooms.bob.cards.width=0.02").key


def test_a_default_that_is_written_out_changes_no_key(job):
    defaults = "solver.quality=normal", "fps=24", "garments.skirt.fabric={preset: cotton}", "output.subframes=1"
    assert stage_of(job, *defaults).key == stage_of(job).key


def test_the_order_of_panels_counts(job):
    square = {"points": [[0, 0], [0.3, 0], [0.3, 0.3], [0, 0.3]]}
    panels = {"a": square, "b": square | {"position": [0, 0, 0.2]}}
    first, second = (
        stage_of(job, f"garments.skirt={json.dumps({'pattern': {'panels': each}})}")
        for each in (panels, dict(reversed(panels.items())))
    )
    assert (first.key != second.key, digests_of(first) == digests_of(second)) == (True, True)


def test_keys_follow_the_code_that_a_stage_uses(job, tmp_path_factory):
    code = tmp_path_factory.mktemp("code")
    for name in (*OWN, "configs"):
        shutil.copytree(CODE / name, code / name)
    overrides = "garments.skirt.materials=[{preset: denim}]", "output.caches=pc2"
    keys = keys_in_a_new_process(job, *overrides, path=[code])

    def changed_by(*names, edit=lambda text: text + "\nEDITED = True\n"):
        nonlocal keys
        for name in names:
            (code / name).write_text(edit((code / name).read_text()))
        before, keys = keys, keys_in_a_new_process(job, *overrides, path=[code])
        return differing(before, keys)

    unused = "rigs/demo/grooms.py", "rigs/formats/gltf/reader.py", "rigs/formats/mdd.py", "farm/dashboard/server.py"
    assert changed_by(*unused) == set()
    assert changed_by("farm/checks/jitter.py") == {"sim"}
    assert changed_by("solver/cloth/bending.py") == {"cloth", "sim"}
    assert changed_by("farm/job/fabric.py") >= {"cloth", "sim"}
    assert changed_by("rigs/formats/obj/reader.py") == {"body", "cloth", "sim"}
    softer = changed_by("configs/fabrics.yaml", edit=lambda text: text.replace("density: 0.40", "density: 0.30"))
    assert softer == {"cloth", "sim"}

    overrides += "characters.form.wears=[skirt, bob]", "grooms.bob.grow=4", "fixes={type: relax}"
    keys = keys_in_a_new_process(job, *overrides, path=[code])
    assert changed_by("farm/sim/fixes/relax.py") == {"hair", "sim"}  # hair lies on the cloth as its fixes leave it


def test_a_sim_loads_no_code_that_its_key_leaves_out(job):
    script = (
        "import sys, pathlib, pickle; from farm.run.local_executor import warm_up;"
        "from farm.store.result_store import Store;"
        "run_sim = warm_up(print); loaded = set(sys.modules); stage = pickle.load(sys.stdin.buffer);"
        "assert run_sim(stage, Store(pathlib.Path(sys.argv[1])), int) is None; print(*set(sys.modules) - loaded)"
    )
    stage = stage_of(job, "garments.skirt.tessellate.edge=0.06", "output.caches=usd")
    said = subprocess.check_output([sys.executable, "-c", script, job.parent / "out"], input=pickle.dumps(stage))
    formats = (f"rigs.formats.{name}" for name in ("obj.reader", "pc2", "usd.writer"))
    used = dependencies_of(*stage.modules, *formats).modules
    assert {name for name in said.decode().split() if name.startswith(OWN)} <= used.keys()


def test_every_library_that_a_reader_or_a_sim_imports_is_known():
    modules = [
        ".".join(path.relative_to(CODE).with_suffix("").parts) for path in CODE.glob("rigs/formats/**/[a-z]*.py")
    ]
    files = (Path(find_spec(name).origin) for name in dependencies_of("farm.sim.pipeline", *modules).modules)
    imported = {
        name for file in files for name in re.findall(r"^ *(?:from|import) (\w+)[ .\n]", file.read_text(), re.M)
    }
    inert = {"pydantic", "pydantic_core", "yaml", "psutil", "bpy", "bpy_extras"}  # Blender goes by its own version
    assert imported - {*sys.stdlib_module_names, *OWN, *inert} <= LIBRARIES.keys()


@pytest.mark.parametrize(("library", "caches"), [("usd-core", "usd"), ("alembic3d", "abc")])
def test_keys_follow_a_librarys_version(job, library, caches):
    (about := job.parent / f"site/{library.replace('-', '_')}-99.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {library}\nVersion: 99.0\n")
    before, after = (keys_in_a_new_process(job, f"output.caches={caches}", path=path) for path in ([], [about.parent]))
    assert before["sim"] != after["sim"]


def test_keys_follow_blenders_version(job):
    (job.parent / "skirt.fbx").write_text("any")
    keys = []
    for version in ("4.2.1 LTS", "5.0.1"):
        (blender := job.parent / "blender").write_text(f"#!/bin/sh\necho Blender {version}\n")
        blender.chmod(0o755)
        keys.append(keys_in_a_new_process(job, "garments.skirt.mesh=skirt.fbx", DRAPEFARM_BLENDER=str(blender)))
    assert differing(*keys) == {"cloth", "sim"}


def test_keys_follow_a_plug_ins_helpers(job):
    site = install_plug_in(job.parent, scale=1)
    before = keys_in_a_new_process(job, path=[site])
    install_plug_in(job.parent, scale=2.5)
    assert differing(before, keys_in_a_new_process(job, path=[site])) == {"sim"}


def test_a_host_with_other_code_stores_nothing(job):
    vars(stage := stage_of(job))["code"] = "the driver's"
    fault = run_sim(stage, Store(job.parent / "out"), int)
    assert (fault.cause, "other code" in fault.message) == ("farm", True)


def test_no_checkpoint_is_kept_of_a_file_that_changed_meanwhile(job):
    stage, kept = stage_of(job, "farm.checkpoint=0.000001"), set()

    def edit(frame):
        if frame == 2:
            kept.update(job.parent.glob("out/store/checkpoint/*"))
            write_pc2(job.parent / "sway.pc2", sway(reach=0.1))

    assert "changed while the job ran" in run_sim(stage, Store(job.parent / "out"), edit).message
    assert set(job.parent.glob("out/store/checkpoint/*")) == kept != set()


def test_a_later_setting_is_in_a_digest_only_when_it_is_changed():
    released = {name: value for name, value in vars(ClothSettings()).items() if not name.startswith("freeze_")}
    assert digest_of(ClothSettings()) == digest_of(released) != digest_of(ClothSettings(freeze_speed=0))
