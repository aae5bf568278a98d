"""The part of a delivered mesh that is inside a prop or another character, or under the floor."""

import numpy as np
from scipy.spatial import KDTree

import solver
from farm.checks.closed_mesh import ClosedMesh
from farm.checks.delivered import UNAFFECTED, Affected, most_affected
from farm.checks.mesh_probes import MeshProbes
from farm.checks.penetration import DEPTH
from farm.checks.subject import ClothSubject, Subject
from farm.frame import Frame
from solver.cloth.obstacles import OPEN
from solver.collision.primitives import primitive_during
from solver.collision.probes import Probes
from solver.cues import MeshProp, Prop, during
from solver.geometry.measures import length

PRESSING = 0.015  # m: skin that is nearer to a prop leaves no room for cloth, and the skin wins


class InProps:
    def __init__(self, body_vertices: int, size: float) -> None:
        self._size, self._meshes = size, dict[str, ClosedMesh]()
        self._skin = Probes.at_vertices(body_vertices)

    def on(self, frame: Frame, probes: MeshProbes, subject: Subject) -> Affected:
        """The probes are posed on `frame`. Hair is tested against the props that have no `where`.

        Near skin that presses on a prop, the solver lets the prop give way, so what sinks in there is excused.
        """
        worst = UNAFFECTED
        for prop in frame.cues.props:
            inside, depths = self._sunk(prop, frame.fraction, probes)
            if prop.touches is not None:
                if not isinstance(subject, ClothSubject):
                    continue
                is_met = prop.touches[subject.rows][probes.drivers[inside]].all(axis=1)
                inside, depths = inside[is_met], depths[is_met]
            if len(inside) and probes.shares[inside].sum() > worst.share:
                gaps = KDTree(self._pressing(prop, frame)).query(probes.places(inside))[0]
                found = probes.affected(inside[gaps > OPEN * self._size + depths], prop.name)
                worst = most_affected([worst, found])
        return worst

    def in_other(self, other: MeshProp, probes: MeshProbes) -> Affected:
        """The cloth has not met another sim's character, so nothing of it is excused."""
        return probes.affected(self._sunk(other, 1, probes)[0], other.name)

    def _sunk(self, prop: Prop | MeshProp, share: float, probes: MeshProbes) -> tuple[np.ndarray, np.ndarray]:
        """The probes inside a prop at a fraction of the frame, the deepest first, and their depths."""
        if isinstance(prop, MeshProp):
            return self._mesh_of(prop).sunk(during(prop.points, share), probes, DEPTH * self._size)[:2]
        depths = probes.depths_in(primitive_during(prop, prop.poses, share, share))
        inside = np.flatnonzero(depths > DEPTH * self._size)
        inside = inside[np.argsort(-depths[inside], kind="stable")]
        return inside, depths[inside]

    def _pressing(self, prop: Prop | MeshProp, frame: Frame) -> np.ndarray:
        """The body's points that are in a prop, or all but touch it."""
        body, share, near = frame.body, frame.fraction, PRESSING * self._size
        self._skin.pose(body)
        if isinstance(prop, Prop):
            return body[self._skin.depths_in(primitive_during(prop, prop.poses, share, share)) > -near]
        mesh, points = self._mesh_of(prop), during(prop.points, share)
        is_pressing = ((body > points.min(axis=0) - near) & (body < points.max(axis=0) + near)).all(axis=1)
        is_pressing[is_pressing] = length(mesh.closest(points, body[is_pressing])[0] - body[is_pressing]) < near
        is_pressing[self._skin.inside(points, mesh.triangles)] = True
        return body[is_pressing]

    def _mesh_of(self, prop: MeshProp) -> ClosedMesh:
        if prop.name not in self._meshes:
            self._meshes[prop.name] = ClosedMesh(solver.Surface(prop.rest, prop.triangles))
        return self._meshes[prop.name]
