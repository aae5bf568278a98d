"""The outfits of a wardrobe."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple


class Outfit(NamedTuple):
    body: str
    bottom: str | None = None
    top: str | None = None

    @property
    def name(self) -> str:
        return "+".join(filter(None, self))

    @property
    def extras(self) -> tuple[str, ...]:
        """What it adds to what its character always wears."""
        return tuple(filter(None, self[1:]))


def outfits_of(bodies: Sequence[str], bottoms: Sequence[str], tops: Sequence[str], *, pairs: bool) -> list[Outfit]:
    """All; or for `pairs`, enough that each two of a body, a bottom and a top meet once: a cyclic Latin rectangle."""
    choices = [list(dict.fromkeys(each)) or [None] for each in (bodies, bottoms, tops)]  # type: ignore[list-item]
    picks = list(product(*(range(len(each)) for each in choices)))
    if pairs:
        least, *others = sorted(range(3), key=lambda kind: len(choices[kind]))
        picks = [pick for pick in picks if pick[least] == sum(pick[kind] for kind in others) % len(choices[least])]
    return [Outfit(*(each[at] for each, at in zip(choices, pick, strict=True))) for pick in picks]
