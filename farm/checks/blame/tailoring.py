"""Faults of the garments as they were modelled, on the body's rest pose."""

from collections.abc import Iterator

import numpy as np

from farm.checks.blame.remark import Remark
from farm.checks.scene import CheckedScene
from farm.checks.subject import Subject


def tailoring_faults(scene: CheckedScene) -> Iterator[Remark]:
    rest = scene.at_rest()
    for subject in scene.subjects:
        if len(crossed := scene.crossed(rest, subject)):
            vertices = np.unique(subject.triangles[crossed])
            share = 100 * float(subject.triangle_areas[crossed].sum())
            yield _fault(scene, subject, "starts_crossed", "crossed with cloth", vertices, share)
        is_cloth = subject in scene.garments
        inside = scene.penetration.inside(rest.body, subject.points) if is_cloth else scene.penetrating(rest, subject)
        if len(inside):
            share = 100 * float(subject.areas[inside].sum())
            yield _fault(scene, subject, "starts_inside", "inside the body", inside, share)


def _fault(scene: CheckedScene, subject: Subject, kind: str, how: str, vertices: np.ndarray, share: float) -> Remark:
    region = scene.region_of(subject.nearest_skin[vertices])
    message = f"{share:.2g} % of {subject.name} starts {how}, at the {region}"
    return Remark(
        kind=kind, call="tailoring", message=message, region=region, value=share, subject=subject, vertices=vertices
    )
