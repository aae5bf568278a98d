"""The part of a delivered mesh that is inside the body as it is rendered, and so is hidden by skin."""

import numpy as np

from farm.checks.closed_mesh import Sunk
from farm.checks.delivered import Affected
from farm.checks.mesh_probes import MeshProbes
from farm.checks.penetration import DEPTH
from farm.checks.scene import CheckedScene
from farm.checks.subject import ClothSubject, HairSubject, Subject
from farm.frame import Frame
from rigs.garment.cached_faces import TOUCHING

EVERY = 1 / 4  # s between tests against the full body, while next to nothing is inside it or the collision body
IN_CREASE = 0.5  # what cloth counts for where skin closes over it, as in an armpit, and only the full body reaches it


class InBody:
    """The full body costs a skinning of all its vertices, and differs from the collision body only in its details."""

    def __init__(self, scene: CheckedScene, subject: Subject, probes: MeshProbes) -> None:
        self._scene, self._subject, self.probes, self._skin = scene, subject, probes, scene.delivered.skin
        self._last_share, self._depth = 0.0, DEPTH * scene.size
        self._is_excused = self._excused_at_rest()

    def on(self, frame: Frame, notable: float) -> Affected:
        """The probes are posed on `frame`. While less than a share `notable` is inside, the full body is sampled."""
        skin, scene = self._skin, self._scene
        is_due = frame.fraction == 1 and (frame.number - scene.first_frame) % scene.frames_in(EVERY) == 0
        if not (skin and (skin.is_union or is_due or self._last_share > notable)):
            found = self.probes.affected(self._counted(frame, self._in_collision_body(frame.body, self._depth)))
            if not skin or found.share <= notable:
                return found
        probes = self._counted(frame, self._in_full_body(skin.points_on(frame), self._depth))
        self._last_share = float(self.probes.shares[probes].sum())
        return self._less_creases(frame, probes) if self._last_share > notable else self.probes.affected(probes)

    def between(self, before: Frame, after: Frame, share: float) -> Affected:
        """A share of the way along the straight path between two frames."""
        start, end = map(self.probes.mesh.points_on, (before, after))
        self.probes.pose(start + share * (end - start))
        if (skin := self._skin) and skin.is_union:
            start, end = skin.points_on(before), skin.points_on(after)
            sunk = self._in_full_body(start + share * (end - start), self._depth)
            return self._less_creases(after, self._counted(after, sunk))
        body = before.body + share * (after.body - before.body)
        return self.probes.affected(self._counted(after, self._in_collision_body(body, self._depth)))

    def _in_collision_body(self, body: np.ndarray, least: float) -> Sunk:
        return self._scene.collision_body.sunk(body, self.probes, least)

    def _in_full_body(self, points: np.ndarray, least: float) -> Sunk:
        assert self._skin is not None
        solid = self._skin.solid
        sunk = self._scene.full_body.sunk(solid.closed(points), self.probes, least)
        return sunk._replace(vertices=solid.nearest[sunk.vertices])

    def _less_creases(self, frame: Frame, probes: np.ndarray) -> Affected:
        """Of probes that are inside the full body."""
        found, scene = self.probes.affected(probes), self._scene
        if not len(clear := np.setdiff1d(probes, self.probes.inside(frame.body, scene.collision_body.triangles))):
            return found
        pinched = clear[scene.penetration.pinched(frame.pose.points, self.probes.places(clear))]
        return found._replace(share=found.share - (1 - IN_CREASE) * float(self.probes.shares[pinched].sum()))

    def _counted(self, frame: Frame, sunk: Sunk) -> np.ndarray:
        """Which body another program's cloth met is unknown, so that counts only where it is inside both."""
        if not len(probes := sunk.probes):
            return probes
        counts = ~(self._is_excused[probes] | self._scene.is_ignored[sunk.vertices])
        if isinstance(self._subject, ClothSubject):
            for cloth, through in frame.cues.through_body:
                counts &= ~(cloth[self._subject.rows][self.probes.drivers[probes]].any(axis=1) & through[sunk.vertices])
        probes = probes[counts]
        probes = probes[~self._scene.penetration.in_ignored(frame.body, self.probes.places(probes))]
        if not self._scene.simulated:
            probes = probes[self._scene.penetration.exposed(frame.pose.points, self.probes.places(probes))]
        return probes

    def _excused_at_rest(self) -> np.ndarray:
        """What was modelled inside the body. A sim mesh must still come out of the body that it collides with."""
        probes, mesh, touching = self.probes, self.probes.mesh, TOUCHING * self._scene.size
        if mesh.is_tucked is not None:
            return mesh.is_tucked[probes.faces]
        probes.pose(mesh.rest)
        inside = self._in_collision_body(self._scene.body.points, touching).probes
        in_detail = self._in_full_body(self._skin.solid.rest, touching).probes if self._skin else inside[:0]
        if mesh.rest is not self._subject.points:
            return np.isin(probes.faces, probes.faces[np.union1d(in_detail, inside)])
        is_excused = np.isin(probes.faces, probes.faces[np.setdiff1d(in_detail, inside)])
        if isinstance(self._subject, HairSubject):
            is_excused |= self._subject.in_scalp[probes.drivers[:, 1]]
        return is_excused
