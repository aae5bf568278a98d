"""How exact a skirt and a cape are as 32 bones, and the same fit beside py-dem-bones."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import rigs
from benchmarks.tables import table
from farm.locations import CODE
from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.demo_assets import cached_demo_assets
from farm.store.result_store import Store
from rigs.character.bone_rig import MOST_SCALE, triangles_of
from rigs.formats.loading.meshes import read_mesh
from solver.skinning.decomposition import decompose
from solver.skinning.transforms import blend_matrix, skinned

BONES = 32
MESHES = {"skirt": "garments/slim_skirt.obj", "cape": "shots/cape.obj"}
JOB = f"""\
include: {CODE / "configs/shots/wardrobe.yaml"}
characters: {{ana: {{wears: [skirt, cape]}}}}
shots:
  walk: {{frames: 1-48, cast: {{ana: {{animation: "${{DEMO_ASSETS}}/mocap/walk.bvh"}}}}}}
  run: {{frames: 1-48, cast: {{ana: {{animation: "${{DEMO_ASSETS}}/mocap/run.bvh"}}}}}}
bones: {{ana: {BONES}}}
output: {{previews: false}}
repair: false
"""


def report(peer: str | None) -> str:
    meshes = {name: read_mesh(cached_demo_assets() / file, "a garment") for name, file in MESHES.items()}
    with tempfile.TemporaryDirectory() as name:
        (job := Path(name, "job.yaml")).write_text(JOB)
        sims = run_request(Request(job, Store(Path(name, "out"))), run_locally, lambda _: None).sims
        errors = [[sim.id, *(1e3 * sim.bones["ana"]["errors"][each]["rms"] for each in meshes)] for sim in sims]
        caches = [
            [points for sim in sims for points in rigs.read_cache(sim.caches[each]["usd"], mesh, fps=24)]
            for each, mesh in meshes.items()
        ]
        (skirt, cape), frames = meshes.values(), np.hstack(caches)
        rest = np.vstack([skirt.points, cape.points])
        triangles = np.vstack([triangles_of(skirt), triangles_of(cape) + len(skirt.points)])
        fits = {"Rigid": _ours(rest, triangles, frames, 1), "With scale": _ours(rest, triangles, frames, MOST_SCALE)}
        if peer:
            np.savez(given := Path(name, "given.npz"), rest=rest, triangles=triangles, frames=frames)
            script, result = Path(__file__).with_name("dem_bones.py"), Path(name, "result.npz")
            subprocess.run([peer, "-P", script, given, str(BONES), result], check=True, stdout=subprocess.DEVNULL)
            fits["py-dem-bones"] = np.load(result)["points"], float(np.load(result)["seconds"])
    rows = [[by, 1e3 * np.sqrt(np.square(ours - frames).sum(axis=2).mean()), cpu] for by, (ours, cpu) in fits.items()]
    text = table(["Sim", *(f"{each}, mm RMS" for each in meshes)], errors)
    text += "\n\n" + table(["Without the body's joints", "mm RMS", "CPU s"], rows)
    return text if peer else f"{text}\n\n`--dem-bones PYTHON` names an interpreter that can import py_dem_bones."


def _ours(rest: np.ndarray, triangles: np.ndarray, frames: np.ndarray, most_scale: float) -> tuple[np.ndarray, float]:
    started = time.process_time()
    fit = decompose(rest, triangles, frames, BONES, most_scale=most_scale)
    seconds, blend = time.process_time() - started, blend_matrix(rest, *fit.skin, len(fit.parts))
    return np.array([skinned(blend, each) for each in fit.transforms]), seconds
