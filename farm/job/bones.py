"""`bones`: characters whose cloth and hair are fitted with bones, for a game engine or an animator."""

from typing import Annotated

from pydantic import Field

from farm.job.section import OneOrMany, Section, Text, one_of

SUFFIXES = {"glb": ".glb", "usd": ".usdc", "fbx": ".fbx"}


class BoneFitSection(Section):
    short_forms = ({"type": "number"},)

    count: int = Field(default=32, ge=1, le=256)
    scale: bool = True  # whether they may be scaled, and not only moved and rotated
    character: Text | None = None  # by default, the one of its own name
    sims: OneOrMany[Text] = ()  # ids or patterns; by default, the character's shots and stability sims
    formats: Annotated[OneOrMany[Annotated[str, one_of(SUFFIXES)]], Field(min_length=1)] = ("glb", "usd")

    @classmethod
    def spelt_out(cls, value: object) -> object:
        return value if isinstance(value, dict) else {"count": value}
