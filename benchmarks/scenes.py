"""Scenes from the demo's assets, baked to plain files so that any solver gets the same moving body."""

import json
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rigs
from farm.demo import cached_demo_assets
from farm.job.reader import read_job
from farm.job.where import Where
from farm.plan import plan_job
from farm.stages.pipeline import run_sim
from farm.store import Store
from rigs.formats.obj import write_mesh
from solver import SkinBinding

WAISTBAND = Where(top=0.012)


class Scene(NamedTuple):
    body: str
    garment: str
    fabric: str
    clip: str

    @property
    def name(self) -> str:
        return f"{self.garment}_{self.clip}"


SCENES = (
    Scene("slim", "skirt", "cotton", "spin"),
    Scene("slim", "shirt", "jersey", "jump"),
    Scene("heavy", "skirt", "cotton", "run"),
    Scene("heavy", "trousers", "jersey", "sit"),
)


def animated_body(name: str, clip: str, frames: int) -> tuple[rigs.Body, rigs.Animation]:
    body = rigs.load_body(cached_demo_assets() / f"bodies/{name}.glb")
    return body, rigs.load_animation(cached_demo_assets() / f"mocap/{clip}.bvh", body, fps=24, max_frames=frames)


def bake(scene: Scene, folder: Path, frames: int) -> Path:
    """Write the body and the garment as OBJ, the body and the garment as its skin carries it as PC2, and a job."""
    folder.mkdir()
    body, animation = animated_body(scene.body, scene.clip, frames)
    garment = rigs.load_garment(cached_demo_assets() / f"garments/{scene.body}_{scene.garment}.obj")
    poses = [animation.start.points, *(pose.points for pose in animation.poses())]
    binding = SkinBinding(garment.points, body.points, body.triangles)
    carried = [binding.follow(points) for points in poses]
    for name, triangles, motion in (("body", body.triangles, poses), ("garment", garment.triangles, carried)):
        write_mesh(folder / f"{name}.obj", motion[0], triangles, None)
        source = rigs.load_garment(folder / f"{name}.obj", units="m", up="y").source
        with rigs.open_cache("pc2", folder / f"{name}.pc2", source, fps=24) as cache:
            for points in motion:
                cache.write(points)

    pins = (np.empty(0, int) if scene.garment == "shirt" else WAISTBAND.select(garment)).tolist()
    constraints = [{"type": "pin", "where": {"vertices": pins}}] if pins else []
    job = {
        "garments": {"garment": {"mesh": "garment.obj", "fabric": scene.fabric, "constraints": constraints}},
        "characters": {"actor": {"body": "body.obj", "wears": ["garment"]}},
        "shots": {"shot": {"preroll": {"blend": 0, "settle": 0}, "cast": {"actor": {"animation": "body.pc2"}}}},
        "output": {"caches": ["pc2"], "body": True},
    }
    (folder / "job.yaml").write_text(json.dumps(job))
    (folder / "scene.json").write_text(json.dumps({"fabric": scene.fabric, "pins": pins, "frames": len(poses)}))
    return folder


def frames_of(scene: Path) -> int:
    return int(json.loads((scene / "scene.json").read_text())["frames"])


def simulate(scene: Path) -> float:
    """CPU milliseconds a frame for the whole sim: reading, set-up, body volume, cloth, checks and writing."""
    stage = plan_job(read_job(scene / "job.yaml", ()))[0].stage
    assert stage is not None
    with tempfile.TemporaryDirectory() as out:
        started = time.process_time()
        if problem := run_sim(stage, Store(Path(out)), lambda _: None):
            raise SystemExit(problem)
        return 1000 * (time.process_time() - started) / frames_of(scene)
