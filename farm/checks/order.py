"""Which of a garment's troubles is the fault, and which only come with it.

Cloth that is caught also stretches, and may be dragged through the body. The earliest leads; among those that start
together, the one that can cause the others.
"""

from collections.abc import Sequence
from itertools import combinations

from farm.checks.check import LULL, Trouble

CAUSES_FIRST = (
    "explode",
    "slip",
    "violent jitter",
    "broad stretch",
    "tangle",
    "poke_through",
    "snag",
    "stretch",
    "ooze",
    "pop",
    "jitter",
)
BROAD = 0.1  # of the garment's area: so much stretch at its start is no side effect of trouble in one place
VIOLENT = 3.0  # times its limit, from which a buzz can be more than the trembling of cloth that is stuck
FLEETING = 2  # frames: what lasts no longer may be no more than a pop
VAGUE = 4  # frames by which the start of a buzz may be misjudged


def in_order(troubles: Sequence[Trouble]) -> list[tuple[Trouble, Trouble | None]]:
    """Each trouble, with the earlier one that it is part of. Those that start together are given the same start."""
    for leader, other in combinations(sorted(troubles, key=_rank), 2):
        if _is_early_sign(other, leader):
            leader.first = other.first = leader.first if other.kind == "jitter" else other.first
    ordered: list[tuple[Trouble, Trouble | None]] = []
    for trouble in sorted(troubles, key=lambda trouble: (trouble.first, _rank(trouble))):
        leaders = (leader or earlier for earlier, leader in ordered if _goes_with(earlier, trouble))
        ordered.append((trouble, next(leaders, None)))
    return ordered


def _rank(trouble: Trouble) -> int:
    if (kind := trouble.kind) not in CAUSES_FIRST:  # a studio's own
        return 2 * len(CAUSES_FIRST)
    if kind not in ("explode", "pop") and trouble.spell_end - trouble.first < FLEETING:
        return len(CAUSES_FIRST) + CAUSES_FIRST.index(kind)
    if kind == "stretch" and _is_everywhere(trouble):
        kind = "broad stretch"
    if kind == "jitter" and trouble.value > VIOLENT * trouble.limit:
        kind = "violent jitter"
    return CAUSES_FIRST.index(kind)


def _is_early_sign(other: Trouble, leader: Trouble) -> bool:
    """A snag stretches before it is over its own limit, and any fault may show one symptom a frame before another."""
    if other.first >= leader.first or leader.kind == "explode" or not _goes_with(leader, other):
        return False
    if (leader.kind, other.kind) == ("snag", "stretch"):
        return other.spell_end >= leader.first
    return leader.first - other.first <= (VAGUE if "jitter" in (leader.kind, other.kind) else 1)


def _goes_with(earlier: Trouble, later: Trouble) -> bool:
    lull = earlier.check.scene.frames_in(LULL)
    if earlier.subject is not later.subject or later.first > earlier.spell_end + lull:
        return False
    if later.kind == "explode" and later.first > earlier.first:
        return False
    return _is_everywhere(earlier) or bool((earlier.touched & later.touched).any())


def _is_everywhere(trouble: Trouble) -> bool:
    return trouble.kind in ("explode", "slip") or (trouble.kind == "stretch" and trouble.first_area > BROAD)
