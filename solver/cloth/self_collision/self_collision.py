"""Self-collision through one step: springs keep the cloth's thickness, and no impact that they miss is let through."""

from collections.abc import Callable
from typing import Any

import numpy as np

from solver.cloth.cloth_mesh import ClothMesh
from solver.cloth.self_collision import impact_response
from solver.cloth.self_collision.impacts import find_impacts
from solver.cloth.self_collision.proximity import MARGIN, Gaps, find_contacts
from solver.cloth.self_collision.search import Search
from solver.cloth.self_collision.springs import NO_SPRINGS, SPRING
from solver.cloth.self_collision.untangle import Untangling
from solver.collision.overlapping_triangles import MOST_PAIRS_EACH
from solver.cues import Passage, passing
from solver.geometry.simd_normals import fast_vertex_normals
from solver.kernels.growable_buffer import GrowableBuffer, joined_rows
from solver.kernels.jit import single
from solver.kernels.simd import as_vectors
from solver.kernels.thread_pool import ThreadPool
from solver.settings import ClothSettings

EDGE_GAP = 2 / 3  # of the search's reach for edges: the widest gap between two


class SelfCollision:
    def __init__(self, mesh: ClothMesh, pool: ThreadPool) -> None:
        self._mesh, self._pool, self._search = mesh, pool, Search(mesh, pool)
        self.bvh = self._search.bvh
        self._untangling = Untangling(mesh, self.bvh)
        self._rest = as_vectors(mesh.rest), as_vectors(fast_vertex_normals(mesh.rest, mesh.triangles))
        self._lists = [GrowableBuffer(SPRING, MOST_PAIRS_EACH * len(mesh.triangles)) for _ in range(mesh.parts)]
        self.mobility = impact_response.mobility(mesh)
        self.filters: list[Passage] = []  # with masks by row

    def set_fabric(self, fabric: dict[str, np.ndarray]) -> None:
        self._untangling.set_fabric(fabric)
        self._offsets, self._thickness = np.array([fabric["offset"], fabric["self_offset"]]), np.nan

    @property
    def overflowed(self) -> bool:
        return self._search.overflowed or any(rows.overflowed for rows in self._lists)

    def begin_step(self, start: np.ndarray, drift: np.ndarray, settings: ClothSettings) -> None:
        if (thickness := settings.thickness) != self._thickness:
            self._thickness, offsets = thickness, single(np.nan_to_num(self._offsets, nan=thickness))
            widest = float(offsets[:, self._mesh.used].max()), EDGE_GAP * self._search.edge_reach
            self._gaps = Gaps(*self._rest, self.bvh.normals, self._mesh.garment, offsets, *widest)
        self._start, self._is_on = start, settings.self_contact
        self._untangling_springs: np.ndarray | None = None
        self._search.begin_step(start, drift, self._gaps.widest + MARGIN)

    def springs(self, end: np.ndarray, crossed: np.ndarray) -> np.ndarray:
        """Fit `bvh` to cloth that moves on to `end`, mark what is `crossed`, and return the springs."""
        if not self._is_on:
            self._search.refit(end)
            crossed[:] = 0
            return NO_SPRINGS
        candidates = self._search.update(end)
        if self._untangling_springs is None:
            self._untangling_springs = self._untangling.springs(self._start, self._search.straddling, self._may_collide)
            crossed[:] = self._untangling.contours.mark
        return joined_rows([self._untangling_springs, *self._narrowed(find_contacts, candidates, end, self._gaps)])

    def stop_impacts(self, end: np.ndarray, relax: Callable[[], int]) -> None:
        """Change `end` until nothing that starts the step uncrossed can cross on its way there."""

        def impacts() -> np.ndarray:
            found = joined_rows(self._narrowed(find_impacts, self._search.update(end), end))
            return found[:0] if self.overflowed else found

        if self._is_on:
            impact_response.resolve(impacts, relax, self.mobility, self._start, end)

    def _narrowed(
        self, kernel: Callable[..., int], candidates: list[np.ndarray], end: np.ndarray, *arguments: Any
    ) -> list[np.ndarray]:
        """The springs that a narrow phase makes of each thread's candidates."""

        def narrow(part: int) -> np.ndarray:
            found = self._lists[part].fill(
                kernel, self._start, end, candidates[part], self._untangling.contours, *arguments
            )
            return found.compress(self._may_collide(found["a"], found["d"])) if self.filters else found

        return self._pool.map(narrow, range(len(candidates)))

    def _may_collide(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return ~passing(self.filters, first[:, None], second[:, None])
