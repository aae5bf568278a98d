"""Undoing with the cloth solver the crossings that fitting leaves where layers have no room, as in an armpit."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

import solver
from rigs.garment.dressing.outfit import WornMesh

FPS, MOST_FRAMES = 24, 24
KNIT = solver.Fabric(density=0.2, warp=60, weft=60, shear=30, bend=1e-5, friction=0)


def relaxed(worn: WornMesh, points: np.ndarray, order: np.ndarray, heartbeat: Callable[[], None]) -> np.ndarray:
    """Simulate from `points`, as a weightless and slippery knit, until nothing crosses; or else return them unchanged.

    The rest shape is the outfit as it was made, so edges that fitting has crushed get their lengths back.
    """
    skin, inside = worn.skin, worn.inside(points, 0).sum()
    settings = solver.ClothSettings(gravity=(0, 0, 0), thickness=worn.gap, body_offset=worn.gap, freeze_speed=0)
    garments, scale = [*_knits(worn, order)], worn.gap / solver.ClothSettings.body_offset
    cloth = solver.Cloth(
        garments, skin.points, skin.triangles, fps=FPS, settings=settings, ignored=skin.ignored, scale=scale
    )
    cues = solver.Cues(through_body=worn.through_body, through_cloth=worn.through_cloth)
    cloth.restart(skin.points, points)
    for _ in range(MOST_FRAMES):
        heartbeat()
        moved = np.where(worn.is_fixed[:, None], points, np.vstack(cloth.advance(skin.points, cues)))
        if not np.isfinite(moved).all():
            break
        if not np.any(worn.crossed(moved)) and worn.inside(moved, 0).sum() <= inside:
            return moved
    return points


def _knits(worn: WornMesh, order: np.ndarray) -> Iterator[solver.Garment]:
    for garment in np.unique(worn.garment):
        own = np.flatnonzero(worn.garment == garment)
        yield solver.Garment(
            points=worn.points[own],
            triangles=worn.triangles[worn.garment[worn.triangles[:, 0]] == garment] - own[0],
            fabric=replace(KNIT, order=order[own]),  # type: ignore[arg-type]
            pinned=np.flatnonzero(worn.is_fixed[own]),
        )
