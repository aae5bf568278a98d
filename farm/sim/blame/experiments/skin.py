"""Rigging: skin that collapses or tears near the failure gets its shape at rest back.

The patch is rebuilt from the skin around it, as in Poisson mesh editing (Yu et al. 2004): that skin's rotations are
interpolated across the patch, and its points are fitted to the edges at rest, so turned. Nothing of the patch's own
skinning is left.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

import rigs
from farm.checks.blame.remark import Remark
from farm.frame import Frame
from farm.sim.blame.experiment import Experiment
from farm.sim.blame.failure import Failure
from farm.sim.blame.resimulation import Change
from farm.store.records import Advice
from solver.geometry.graph import adjacency
from solver.geometry.measures import length, sum_by
from solver.geometry.rotations import nearest_rotations, rotate
from solver.geometry.topology import sides, unique_edges

TORN, COLLAPSED = 2.0, 0.4  # an edge's length over its length at rest
MARGIN = 0.08  # m along the skin from such edges, that the patch takes in
ANCHORING = 1e-6  # toward the animated points, for a patch that is a whole piece of the body


def skin_restored(failure: Failure, least: float, most: float = np.inf) -> Iterator[Experiment]:
    """Only for skin that is out of shape by between so many metres."""
    return _restored(failure, failure.peak, least, most)


def skin_restored_before_glitches(failure: Failure, least: float) -> Iterator[Experiment]:
    """Skin with wrong weights can carry a harmless glitch of a hand or a foot to the cloth."""
    if failure.glitches:
        glitch = min(each.intervals[0][0] for each in failure.glitches)
        for before in [frame for frame in failure.frames if frame.number < glitch][-1:]:
            yield from _restored(failure, before, least, np.inf)


def _restored(failure: Failure, peak: Frame, least: float, most: float) -> Iterator[Experiment]:
    """`peak` is the frame on which the skin's shape is measured."""
    body, size = failure.scene.body, failure.scene.size
    edges, near = unique_edges(sides(body.triangles))[0], failure.skin_near(peak)
    rest, posed = (length(points[edges[:, 0]] - points[edges[:, 1]]) for points in (body.points, peak.pose.points))
    distorted = np.unique(edges[((posed > TORN * rest) | (posed < COLLAPSED * rest)) & near[edges].any(axis=1)])
    if not len(distorted):
        return
    paths = adjacency(edges, len(body.points), rest + 1e-9)
    distances = csgraph.dijkstra(paths, indices=distorted, min_only=True, limit=MARGIN * size)
    patch = Patch(body.points, edges, np.isfinite(distances))
    errors = length(patch.restored(peak.pose.points) - peak.pose.points) * near
    if not least * size <= (error := float(errors.max())) < most * size:
        return
    vertex = int(errors.argmax())
    # Regions follow the weights, so the patch's own may be as wrong as those.
    away = np.where(np.isfinite(distances), np.inf, length(body.points - body.points[vertex]))
    region = str(body.vertex_regions[away.argmin()])
    cause = Remark(
        kind="distorted_skin",
        call="rigging",
        message=f"the skin of the {region} is {100 * error:.0f} cm out of shape on frame {peak.number}",
        region=region,
        value=error,
        intervals=[(failure.defect.first, failure.defect.interval_end)],
        worst_frame=peak.number,
    )
    change = Change(frames=failure.with_skin(patch.restored(frame.pose.points) for frame in failure.frames))
    advice = Advice(
        message=f"Mend the skinning of the {region} in the pose of frame {peak.number}.{_joints(body, vertex)}"
    )
    yield Experiment(f"the skin of the {region} restored to its shape", change, cause, advice)


class Patch:
    """Some of a mesh's vertices, which can be rebuilt from the others."""

    def __init__(self, rest: np.ndarray, edges: np.ndarray, is_free: np.ndarray) -> None:
        links = adjacency(edges, len(rest))
        self._rest, self._free = rest, np.flatnonzero(is_free)
        self._to_fixed = links[self._free] @ sparse.diags_array(1.0 * ~is_free)
        self._border = np.unique(self._to_fixed.nonzero()[1])
        self._within, self._around = links[self._free].tocoo(), links[self._border].tocoo()
        laplacian = sparse.diags_array(links.sum(axis=1) + ANCHORING) - links
        self._solve = splu(sparse.csc_array(laplacian.tocsr()[self._free][:, self._free])).solve

    def restored(self, points: np.ndarray) -> np.ndarray:
        free, rest, count = self._free, self._rest, len(points)
        own, other = self._border[self._around.row], self._around.col
        products = (points[own] - points[other])[:, :, None] * (rest[own] - rest[other])[:, None, :]
        rotations = np.zeros((count, 3, 3))
        np.add.at(rotations, own, products)
        rotations[self._border] = nearest_rotations(rotations[self._border])
        rotations[free] = nearest_rotations(self._solve(self._to_fixed @ rotations.reshape(-1, 9)).reshape(-1, 3, 3))
        own, other = free[self._within.row], self._within.col
        spans = rotate((rotations[own] + rotations[other]) / 2, rest[own] - rest[other])
        known = self._to_fixed @ points + ANCHORING * points[free]
        restored = points.copy()
        restored[free] = self._solve(sum_by(self._within.row, spans, len(free)) + known)
        return restored


def _joints(body: rigs.Body, vertex: int) -> str:
    if not (skin := body.skin):
        return ""
    weights = sorted(zip(skin.weights[vertex], skin.influences[vertex], strict=True), reverse=True)
    listed = ", ".join(f"{skin.skeleton.names[joint]} {weight:.2f}" for weight, joint in weights if weight >= 0.05)
    return f" The weights there are {listed}."
