"""The severity of a finding, which compares across kinds: how many times its limit it is.

It follows from a finding's kind, value and limit alone, so findings that were stored without one get it too.
"""

EXPLODED = 1000.0  # the severity of an explosion, and of a value that is not finite; all others are lower
# A length over a rest length is 1 in cloth that has no fault, so it is the strain that is compared with the limit's.
AT_REST = {"stretch": 1.0, "snag": 1.0}


def severity_of(kind: str, value: float | None, limit: float | None) -> float:
    """At least 1, which is a value just at its limit."""
    if kind == "explode" or value is None:
        return EXPLODED
    allowed = abs((limit or 0) - AT_REST.get(kind, 0))
    times = 1 + (value - (limit or 0)) / allowed if allowed else EXPLODED
    return round(min(max(times, 1.0), EXPLODED - 1), 2)
