"""Poke-through: cloth inside the body that it collides with."""

from farm.checks.check import Check, Reading
from farm.checks.scene import Frame

SHARE = 0.25  # % of the garment's area


class PokeThrough(Check):
    kind = "poke_through"

    def usual_limit(self) -> float:
        return SHARE

    def read(self, frame: Frame) -> Reading:
        inside = frame.sunk(self.subject)
        share = 100 * float(self.subject.areas[inside].sum())
        return Reading(share, inside if share > self.limit else None)
