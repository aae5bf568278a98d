"""Rows of numbers as ASCII columns. Looking digits up three at a time is many times faster than formatting them."""

import numpy as np

_LARGEST = 1e9  # numbers that are not smaller are written as nan


def _table(form: str) -> np.ndarray:
    """The four characters of each number under 1,000, as one integer."""
    return np.frombuffer("".join(form.format(number) for number in range(1000)).encode(), np.uint32)


# NUL stands for no character.
_FIRST, _LATER, _TENTHS = _table("{:\0>4}"), _table("\0{:03}"), _table(".{:03}")
_PLUS, _MINUS, _NAN, _END = np.frombuffer(b" \0\0\0 -\0\0 nan\n\0\0\0", np.uint32)


def decimal_records(keyword: str, values: np.ndarray, decimals: int) -> bytes:
    """A line for each row of `values`, after a keyword of up to four letters. `decimals` is 3 or 6."""
    is_finite = np.abs(values) < _LARGEST
    scaled = np.rint(np.abs(np.where(is_finite, values, 0)) * 10.0**decimals).astype(np.int64)
    groups, words = list[tuple[np.ndarray, np.ndarray]](), []
    while len(groups) <= decimals // 3 or scaled.any():
        higher = scaled // 1000
        groups.append((scaled - 1000 * higher, higher))  # three digits, and the number before them
        scaled = higher
    for at, (digits, higher) in enumerate(groups, 1 - decimals // 3):
        if at <= 0:
            words.append((_LATER if at else _TENTHS).take(digits))
        else:
            words.append(np.where(higher, _LATER.take(digits), _FIRST.take(digits) * ((at == 1) | (digits > 0))))
    cells = np.stack([np.where(values < 0, _MINUS, _PLUS), *words[::-1]], axis=-1)
    if not is_finite.all():
        cells[~is_finite] = [_NAN, *[0] * len(words)]
    lines = np.empty((len(values), 2 + cells[0].size), np.uint32)
    lines[:, 0], lines[:, -1] = np.frombuffer(keyword.encode().ljust(4, b"\0"), np.uint32), _END
    lines[:, 1:-1] = cells.reshape(len(values), -1)
    return lines.tobytes().translate(None, b"\0")
