"""Poke-through: cloth or hair inside the body that it collides with."""

from farm.checks.check import Check, Reading
from farm.frame import Frame

SHARE = 0.25  # % of the garment's area
SHARE_OF_HAIR = 1.0  # % of its length: a few guides among hundreds are lost in the rest


class PokeThrough(Check):
    kind = "poke_through"

    def default_limit(self) -> float:
        return SHARE if self.subject in self.scene.garments else SHARE_OF_HAIR

    def read(self, frame: Frame) -> Reading:
        share, inside = self.scene.poking(frame, self.subject)
        return Reading(share, inside if share > self.limit else None)
