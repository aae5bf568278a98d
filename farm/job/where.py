"""`where`: the one way to choose vertices of a garment. A new kind is a key of `Where` and a row of `SELECTORS`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from farm.errors import FarmError
from farm.job.section import OneOrMany, Section

if TYPE_CHECKING:
    from rigs import GarmentMesh


def _top(depth: float, mesh: GarmentMesh) -> np.ndarray:
    height = mesh.points[:, 1]
    return np.flatnonzero(height >= height.max() - depth)


def _vertices(numbers: tuple[int, ...], mesh: GarmentMesh) -> np.ndarray:
    if max(numbers) >= len(mesh.sim_index):
        raise FarmError(f"where.vertices has {max(numbers)}, but the mesh has vertices 0 to {len(mesh.sim_index) - 1}")
    chosen = mesh.sim_index[list(numbers)]
    return np.unique(chosen[chosen >= 0])


SELECTORS: dict[str, Callable[[Any, GarmentMesh], np.ndarray]] = {"top": _top, "vertices": _vertices}


class Where(Section):
    top: float | None = Field(default=None, ge=0)  # m below the garment's highest point, at rest
    vertices: Annotated[OneOrMany[Annotated[int, Field(ge=0)]], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"chooses nothing; give {' or '.join(SELECTORS)}")
        return self

    def select(self, mesh: GarmentMesh) -> np.ndarray:
        """The sim mesh's vertices that meet every kind that is given."""
        chosen = np.arange(len(mesh.points))
        for kind, selector in SELECTORS.items():
            if (value := getattr(self, kind)) is not None:
                chosen = np.intersect1d(chosen, selector(value, mesh))
        if not len(chosen):
            raise FarmError("a `where` chooses no vertex that a face uses; widen it")
        return chosen
