"""Long hair over a shirt and a raised collar: what crosses the cloth or is inside the body, and what it costs."""

import time
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import rigs
from benchmarks.scenes import cleaned_body
from benchmarks.tables import table
from farm.job.fabric import FabricSection
from farm.plan.resolve import fabric_of
from farm.store.demo_assets import cached_demo_assets
from rigs.groom.children import Children
from rigs.groom.groom import Groom
from rigs.groom.guide_meshes import ribbons
from rigs.groom.push_out import ROOTED, PushOut
from rigs.groom.settings import ChildSettings
from solver import Cloth, Garment, Hair, HairSettings, Surface
from solver.cues import Pair
from solver.geometry.measures import length

EVERY = 4  # frames between counts
TRIES = 3
CHILDREN = 2  # for each guide
HEADING = [
    "Clip",
    "Mode",
    "Time over that with no cloth",
    "Guides' segments through cloth",
    "through skin",
    "Children's segments through cloth",
    "Points inside the body: guides",
    "children",
    "cards",
]


def report(groom: Groom, clips: Sequence[str], frames: int) -> str:
    """Each count is that of the worst frame."""
    rows: list[list[str | float]] = []
    for clip in clips:
        body, poses = cleaned_body("slim", clip, frames)
        rest, worn = _outfit(body, poses)
        for settings in (HairSettings(mode="rods"), HairSettings(mode="fast")):
            dressed = [_simulated(groom, poses, rest, worn, settings) for _ in range(TRIES)]
            bare = [_simulated(groom, poses, [], [[]] * len(poses), settings) for _ in range(TRIES)]
            ratio = min(seconds for seconds, _ in dressed) / min(seconds for seconds, _ in bare)
            counts = _counts(groom, rest, list(zip(dressed[0][1], poses[1:], worn[1:], strict=True))[::-EVERY])
            rows.append([clip, settings.mode, ratio, *map(str, counts)])
    return table(HEADING, rows)


def crossing_segments(curves: np.ndarray, points: np.ndarray, triangles: np.ndarray) -> int:
    """How many segments of (curves, points, 3) pass through a mesh, by signed volumes and with none of the solver."""
    starts, ends, corners = curves[:, :-1].reshape(-1, 3), curves[:, 1:].reshape(-1, 3), points[triangles]
    centres = corners.mean(axis=1)
    radii = length(corners - centres[:, None]).max(axis=1) + length(ends - starts).max() / 2
    near = KDTree((starts + ends) / 2).query_ball_point(centres, radii)
    segments = np.concatenate([*near, []]).astype(int)
    p, q, (a, b, c) = starts[segments], ends[segments], corners.repeat([*map(len, near)], axis=0).swapaxes(0, 1)

    def sign(o: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return np.sign((np.cross(x - o, y - o) * (z - o)).sum(axis=1))

    is_inside = np.abs(sign(p, q, a, b) + sign(p, q, b, c) + sign(p, q, c, a)) == 3
    return len(np.unique(segments[is_inside & (sign(a, b, c, p) * sign(a, b, c, q) < 0)]))


def _outfit(body: rigs.Body, poses: list[np.ndarray]) -> tuple[list[Pair], list[list[np.ndarray]]]:
    """A simulated shirt, and a stiff collar that rides on the shoulders: at rest, and their points on each pose."""
    shirt = rigs.load_garment(cached_demo_assets() / "garments/slim_shirt.obj")
    garment = Garment(points=shirt.points, triangles=shirt.triangles, fabric=fabric_of(FabricSection(preset="jersey")))
    (cloth := Cloth([garment], body.points, body.triangles, fps=24)).restart(poses[0])
    base = shirt.points[:, 1].max()
    neck = body.points[np.abs(body.points[:, 1] - base - 0.02) < 0.01]
    rises, angles = np.meshgrid(np.linspace(0, 1, 7), np.linspace(0.6, 2 * np.pi - 0.6, 40), indexing="ij")
    radii = np.ptp(neck[:, 0]) / 2 + 0.01 + 0.04 * rises
    collar = np.stack([radii * np.sin(angles), 0.05 * rises - 0.03, radii * np.cos(angles)], axis=2).reshape(-1, 3)
    collar += neck.mean(axis=0)
    quads = np.arange(7 * 40).reshape(7, 40)[:-1, :-1].reshape(-1, 1)
    faces = (quads + np.array([0, 1, 41, 0, 41, 40])).reshape(-1, 3)
    shoulders = (np.abs(body.points[:, 1] - base + 0.04) < 0.04) & (np.abs(body.points[:, 0]) < 0.1)
    collars = (_carried(collar, body.points[shoulders], pose[shoulders]) for pose in poses)
    shirts = [cloth.points[0], *(cloth.advance(pose)[0] for pose in poses[1:])]
    return [(shirt.points, shirt.triangles), (collar, faces)], [[*each] for each in zip(shirts, collars, strict=True)]


def _carried(points: np.ndarray, rest: np.ndarray, posed: np.ndarray) -> np.ndarray:
    """The points, moved rigidly as a part of the body has been."""
    rotation = Rotation.align_vectors(posed - posed.mean(axis=0), rest - rest.mean(axis=0))[0]
    return rotation.apply(points - rest.mean(axis=0)) + posed.mean(axis=0)


def _simulated(
    groom: Groom, poses: list[np.ndarray], rest: list[Pair], worn: list[list[np.ndarray]], settings: HairSettings
) -> tuple[float, list[np.ndarray]]:
    """The CPU seconds, and the guides on each pose after the first."""
    hair = Hair(groom.guides, groom.body.points, groom.body.triangles, fps=24, settings=settings, cloth=rest)
    hair.restart(poses[0], cloth=worn[0])
    started = time.process_time()
    frames = [hair.advance(pose, cloth=cloth) for pose, cloth in zip(poses[1:], worn[1:], strict=True)]
    return time.process_time() - started, frames


def _counts(groom: Groom, rest: list[Pair], frames: list[tuple[np.ndarray, np.ndarray, list[np.ndarray]]]) -> list[int]:
    body, (shirt, collar) = (groom.body.points, groom.body.triangles), rest
    faces, skin = np.vstack([shirt[1], collar[1] + len(shirt[0])]), Surface(*body)
    push_out = PushOut(groom, body, (np.vstack([shirt[0], collar[0]]), faces), np.empty(0, int))
    driven = Children(groom, ChildSettings(count=CHILDREN, roughness=0.002)), ribbons(groom, 0.02, 0.5)
    counts = []
    for guides, pose, worn in frames:
        cloth, posed = np.vstack(worn), groom.posed(guides, pose)
        made = [push_out.applied(each.to_source(posed), each.on_guides, guides, pose, cloth) for each in driven]
        off_roots = [each.on_guides.rows % guides.shape[1] + each.on_guides.shares > ROOTED for each in driven]
        inside = guides[:, 1:].reshape(-1, 3), *(points[mask] for points, mask in zip(made, off_roots, strict=True))
        counts.append(
            [
                crossing_segments(guides, cloth, faces),
                crossing_segments(guides[:, 1:], pose, body[1]),
                crossing_segments(made[0].reshape(CHILDREN * len(guides), -1, 3), cloth, faces),
                *(skin.contains(pose, points).sum() for points in inside),
            ]
        )
    return [*map(int, np.max(counts, axis=0))]
