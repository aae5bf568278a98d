"""The solver, driven through a sim: its start, its keyframed settings, and its inner layers."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

import rigs
import solver
from farm.controls.staging import Staging
from farm.errors import FarmError
from farm.job.keyframes import at
from farm.stages.body import BodyFrame
from farm.stages.keyed import ClothStage
from farm.stages.layers import InnerLayers
from farm.stages.start import opening_of


def ignored_vertices(regions: Sequence[str], body: rigs.Body) -> np.ndarray:
    ignored = np.isin(np.array(body.region_names)[body.regions], regions)
    if ignored[body.triangles].any(axis=1).all():
        raise FarmError(f"{body.source.path}: `solver.ignore` leaves nothing of it to collide with; list fewer regions")
    return np.flatnonzero(ignored)


class Simulation:
    def __init__(self, stage: ClothStage, staging: Staging, inner: InnerLayers, state: Any = None) -> None:
        self._stage, self._staging, self._inner, body = stage, staging, inner, staging.body
        garments = [worn.for_solver for worn in staging.outfit]
        self._fabrics = [garment.fabric for garment in garments]
        self.last_bodies: deque[BodyFrame] = deque(maxlen=2)
        self.cloth = solver.Cloth(
            garments,
            body.points,
            body.triangles,
            fps=staging.fps,
            settings=at(stage.settings, staging.first_frame),
            threads=stage.threads,
            ignored=ignored_vertices(stage.ignore, body),
        )
        if state:
            self.cloth.restore(state)

    def skip(self, number: int, body: BodyFrame) -> None:
        """A frame that its checkpoint has been through."""
        self._inner.move_on(number, body)
        self.last_bodies.append(body)

    def advance(self, number: int, body: BodyFrame, cues: solver.Cues) -> list[np.ndarray]:
        """All the garments' points at each subframe."""
        cloth, is_first = self.cloth, not self.last_bodies
        self.skip(number, body)
        cloth.settings = at(self._stage.settings, number)
        if (fabrics := [at(garment.fabric, number) for garment in self._stage.garments]) != self._fabrics:
            cloth.set_fabrics(fabrics)
            self._fabrics = fabrics
        if is_first:
            opening = opening_of(self._stage, self._staging, body)
            cloth.restart(opening.body, opening.points, opening.velocities)
            for points in opening.lead_in:
                cloth.advance(points, cues)
        else:
            cloth.advance(body.points, self._inner.held(cues))
        between = [cloth.points] * (cues.subframes - 1) if is_first else cloth.between
        return self._inner.laid_in([np.vstack(garments) for garments in (*between, cloth.points)])
