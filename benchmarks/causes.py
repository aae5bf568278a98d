"""Causes of failure to plant in a sound sim, by the department that is to blame for them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scenes import WAISTBAND
from farm.store.demo_assets import cached_demo_assets
from rigs.demo.mannequin import BUILDS, Mannequin
from rigs.formats.bvh.reader import read_clip
from rigs.formats.bvh.writer import write_clip
from rigs.formats.contents.skeleton import Skin
from rigs.formats.gltf.writer import write_skinned_mesh
from solver.geometry.measures import length, smoothstep
from solver.geometry.rotations import from_vector

FPS, FRAMES = 24, 16
OPENING = 3  # frames, for a cause that shows at once
Job = dict[str, Any]


@dataclass(frozen=True)
class Scene:
    build: str
    garment: str
    fabric: str
    clip: Path
    start: int  # the clip's first frame that is played, from 0

    @property
    def job(self) -> Job:
        assets, pin = cached_demo_assets(), {"type": "pin", "where": {"top": WAISTBAND}}
        mesh = assets / f"garments/{self.build}_{self.garment}.obj"
        garment = {"mesh": str(mesh), "fabric": self.fabric, "constraints": [pin] * (self.garment != "shirt")}
        return {
            "garments": {"worn": garment},
            "characters": {"ana": {"body": str(assets / f"bodies/{self.build}.glb"), "wears": "worn"}},
            "stability": {"clips": str(self.clip), "max_frames": FRAMES},
            "clip": {"frames": [self.start + 1, read_clip(self.clip).frames]},
            "output": {"caches": [], "previews": False},
        }


def spike(scene: Scene, rng: np.random.Generator, folder: Path) -> Job:
    """A limb is flung out for one frame."""
    frame = rng.integers(4, FRAMES - 6)
    return _turned(scene, folder, _limb(scene, rng), _any_turn(rng, 70, 100), lambda at: abs(at - frame) < 0.5)


def cut(scene: Scene, rng: np.random.Generator, folder: Path) -> Job:
    """A limb jumps and stays there."""
    frame = rng.integers(4, FRAMES - 6)
    return _turned(scene, folder, _limb(scene, rng), _any_turn(rng, 50, 70), lambda at: at > frame - 0.5)


def overlap(scene: Scene, rng: np.random.Generator, folder: Path) -> Job:
    """An arm is pressed smoothly into the trunk, or a leg through the other."""
    joint = _limb(scene, rng) if scene.garment == "trousers" else f"{rng.choice(['Left', 'Right'])}Arm"
    turn = np.radians([0, 0, rng.uniform(50, 70)]) * (-1 if joint.startswith("Left") else 1)
    return _turned(scene, folder, joint, turn, lambda at: smoothstep(np.clip((at - 2) / 10, 0, 1)))


def tight(scene: Scene, rng: np.random.Generator, _: Path) -> Job:
    """The garment is cut too small over one part of the body."""
    parts = (
        [["belly"], ["chest"]] if scene.garment == "shirt" else [["pelvis"], ["pelvis", "left_thigh", "right_thigh"]]
    )
    material = {"where": {"region": parts[rng.integers(2)], "falloff": 0.04}, "shrink": rng.uniform(0.22, 0.3)}
    return {"garments": {"worn": {"materials": [material]}}}


def unpinned(scene: Scene, rng: np.random.Generator, _: Path) -> Job:
    """The garment is loose at its top, and nothing holds it."""
    loose = {"where": {"top": 0.15, "falloff": 0.05}, "shrink": -rng.uniform(0.1, 0.3)}
    return {"garments": {"worn": {"constraints": [], "materials": [loose]}}}


def stray_weights(scene: Scene, rng: np.random.Generator, folder: Path) -> Job:
    """A patch of skin under the garment partly follows a hand or a foot."""
    joint = f"{rng.choice(['Left', 'Right'])}{rng.choice(['Hand', 'Foot'])}"
    heights = (1.1, 1.35) if scene.garment == "shirt" else (0.8, 0.98)
    return _reweighted(scene, rng, folder, heights, joint, rng.uniform(0.7, 1))


def missing_weights(scene: Scene, rng: np.random.Generator, folder: Path) -> Job:
    """A patch of skin under the garment was never painted, and stays with the hips."""
    return _reweighted(scene, rng, folder, (1.3, 1.42) if scene.garment == "shirt" else (0.5, 0.7), "Hips", 1)


def no_preroll(*_: object) -> Job:
    return {"preroll": {"blend": 0, "settle": 0}, "stability": {"max_frames": OPENING}}


def hurried_preroll(*_: object) -> Job:
    return {"preroll": {"blend": 1, "settle": 0}, "stability": {"max_frames": OPENING}}


def thin_offset(*_: object) -> Job:
    return {"solver": {"body_offset": 0.0005}}


def draft_quality(*_: object) -> Job:
    return {"solver": {"quality": "draft"}}


CAUSES: dict[str, list[Callable[[Scene, np.random.Generator, Path], Job]]] = {
    "animation": [spike, overlap, cut],
    "tailoring": [tight, unpinned],
    "rigging": [stray_weights, missing_weights],
    "simulation": [no_preroll, hurried_preroll, thin_offset, draft_quality],
}


def _limb(scene: Scene, rng: np.random.Generator) -> str:
    return f"{rng.choice(['Left', 'Right'])}{'Arm' if scene.garment == 'shirt' else 'UpLeg'}"


def _any_turn(rng: np.random.Generator, least: float, most: float) -> np.ndarray:
    heading = rng.uniform(0, 2 * np.pi)
    return np.radians(rng.uniform(least, most)) * np.array([np.cos(heading), 0, np.sin(heading)])


def _turned(scene: Scene, folder: Path, joint: str, turn: np.ndarray, share: Callable[[np.ndarray], Any]) -> Job:
    """`share` is how much of the turn the joint has, by the sim's frames from 0."""
    clip = read_clip(scene.clip)
    rotations, offsets = clip.decode(numbers := np.arange(clip.frames))
    shares, at = share((numbers - scene.start) * FPS / clip.fps), clip.skeleton.names.index(joint)
    rotations[:, at] = from_vector(np.outer(shares, turn)) @ rotations[:, at]
    write_clip(path := folder / scene.clip.name, clip.skeleton, offsets[:, 0], rotations, clip.fps)
    return {"stability": {"clips": str(path)}}


def _reweighted(
    scene: Scene, rng: np.random.Generator, folder: Path, heights: tuple[float, float], joint: str, most: float
) -> Job:
    points, triangles, skin = _skinned(scene.build)
    centre = rng.choice(points[(points[:, 1] > heights[0]) & (points[:, 1] < heights[1]) & (abs(points[:, 0]) < 0.22)])
    shares = most * smoothstep(np.clip(1.5 - 1.5 * length(points - centre) / rng.uniform(0.1, 0.15), 0, 1))
    influences, weights, rows = skin.influences.copy(), skin.weights.copy(), shares > 0
    weights[rows, :3] *= ((1 - shares[rows]) / weights[rows, :3].sum(axis=1))[:, None]
    influences[rows, 3], weights[rows, 3] = skin.skeleton.names.index(joint), shares[rows]
    write_skinned_mesh(folder / "body.glb", points, triangles, replace(skin, influences=influences, weights=weights))
    return {"characters": {"ana": {"body": str(folder / "body.glb")}}}


@cache
def _skinned(build: str) -> tuple[np.ndarray, np.ndarray, Skin]:
    return Mannequin(BUILDS[build]).skinned_mesh()
