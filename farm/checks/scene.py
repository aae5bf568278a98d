"""What the checks look at, and what they say."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

import rigs
import solver

ADULT = 1.7  # m; lengths in limits are for a character of this size, and scale with it
SLIVER = 0.005  # m; a shorter edge is measured as if it were this long


class Finding(NamedTuple):
    kind: str
    frame: int  # the first bad one, in the shot's numbering
    garment: str
    region: str  # of the body
    value: float | None  # None where it is not finite
    limit: float


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


class Subject:
    """A garment at rest, with its edges."""

    def __init__(self, name: str, garment: solver.Garment, size: float) -> None:
        self.name, self.garment = name, garment
        pairs = np.sort(garment.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64), axis=1)
        self.tails, self.heads = np.divmod(np.unique(pairs @ [len(garment.points), 1]), len(garment.points))
        at_rest = self.edge_lengths(garment.points - garment.points.mean(axis=0))
        self.rest_lengths = np.maximum(at_rest, np.float32(SLIVER * size))

    def edge_lengths(self, points: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # an explosion overflows
            compact = points.astype(np.float32)
            return lengths(compact.take(self.heads, axis=0) - compact.take(self.tails, axis=0))


@dataclass(frozen=True)
class Scene:
    """What stays the same through a sim."""

    body: rigs.Body
    subjects: tuple[Subject, ...]
    fps: float
    size: float  # 1 for an adult

    @classmethod
    def of(cls, body: rigs.Body, garments: Mapping[str, solver.Garment], fps: float) -> Self:
        # A prop may be lower than the cloth on it is long.
        size = float(max(body.height, *(np.ptp(garment.points, axis=0).max() for garment in garments.values()))) / ADULT
        return cls(body, tuple(Subject(name, garment, size) for name, garment in garments.items()), fps, size)

    def region(self, body_vertex: int) -> str:
        return self.body.region_names[self.body.regions[body_vertex]]

    def region_near(self, body: np.ndarray, point: np.ndarray) -> str:
        return self.region(int(lengths(body - point).argmin()))


class Frame:
    def __init__(self, scene: Scene, number: int, body: np.ndarray, cloth: Sequence[np.ndarray]) -> None:
        self.number, self.body, self.cloth = number, body, cloth
        self.edge_lengths = [
            subject.edge_lengths(points) for subject, points in zip(scene.subjects, cloth, strict=True)
        ]


class Check:
    kind: ClassVar[str]

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.findings: dict[int, Finding] = {}  # by the garment's position in the scene

    def watch(self, frame: Frame) -> None:
        raise NotImplementedError

    def unflagged(self) -> Iterator[tuple[int, Subject]]:
        """The garments that are still worth looking at."""
        return ((at, subject) for at, subject in enumerate(self.scene.subjects) if at not in self.findings)

    def flag(self, at: int, frame: int, region: str, value: float, limit: float) -> None:
        shown = round(float(value), 4) if math.isfinite(value) else None
        self.findings[at] = Finding(
            self.kind, frame, self.scene.subjects[at].name, region, shown, round(float(limit), 4)
        )
