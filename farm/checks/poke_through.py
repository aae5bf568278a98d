"""Poke-through: delivered cloth or hair inside the body, a prop, the floor or another character."""

from collections.abc import Iterator

from farm.checks.check import Check, Reading
from farm.checks.delivered import Affected, most_affected
from farm.checks.in_body import InBody
from farm.checks.mesh_probes import MeshProbes
from farm.checks.scene import CheckedScene
from farm.checks.subject import Subject
from farm.frame import Frame

SHARE = 0.25  # % of the garment's area
SHARE_OF_HAIR = 1.0  # % of its length: a few guides among hundreds are lost in the rest
NOTABLE = 0.25  # of the limit, from which every sample is tested against the full body


class PokeThrough(Check):
    kind = "poke_through"

    def __init__(self, scene: CheckedScene, subject: Subject) -> None:
        super().__init__(scene, subject)
        self.in_body = [InBody(scene, subject, MeshProbes(mesh, scene.size)) for mesh in scene.meshes_of(subject)]

    def default_limit(self) -> float:
        return SHARE if self.subject in self.scene.garments else SHARE_OF_HAIR

    def read(self, frame: Frame) -> Reading:
        samples = (frame,) if frame.number == self.scene.first_frame else frame.samples  # as the caches have them
        share, vertices, obstacle = most_affected(found for each in samples for found in self._on(each))
        self.subject.marked[self.kind] = vertices
        return Reading(share, vertices if share > self.limit else None, obstacle=obstacle)

    def _on(self, sample: Frame) -> Iterator[Affected]:
        shot = self.scene.delivered.shot
        others = shot.others_on(sample) if shot and sample.fraction == 1 else ()
        for in_body in self.in_body:
            probes = in_body.probes
            probes.pose(probes.mesh.points_on(sample))
            yield in_body.on(sample, NOTABLE * self.limit)
            if sample.cues.props:
                yield self.scene.in_props.on(sample, probes, self.subject)
            yield from (self.scene.in_props.in_other(other, probes) for other in others)
