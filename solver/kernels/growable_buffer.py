"""A growable buffer: a list that a kernel fills, however long it turns out to be."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from solver.kernels.jit import inline, zeros
from solver.kernels.simd import Ints, Mask, layout
from solver.kernels.simd.lanes import counting, where
from solver.kernels.simd.memory import view

PAIR = layout(first="int", second="int")


class GrowableBuffer:
    """Rows for a kernel to fill. A kernel that runs out of room is run again with more, and with what it wrote.

    `limit` bounds the memory, and only a mesh that has collapsed or exploded reaches it. The list is then
    incomplete, and `overflowed` says so.
    """

    def __init__(self, record: np.dtype, limit: int) -> None:
        self._rows = zeros(1024, record)
        self._limit = limit
        self.overflowed = False

    def fill(self, write: Callable[..., int], *arguments: Any) -> np.ndarray:
        """Call `write(*arguments, rows)`, which returns how many rows it wanted, and may stop once they run out."""
        while (count := write(*arguments, self._rows)) >= len(self._rows):
            if len(self._rows) >= self._limit:
                self.overflowed = True
                return self._rows[:-1]
            self._rows = joined_rows([self._rows, self._rows])
        return self._rows[:count]


@inline
def next_row(rows: np.ndarray, count: int) -> Any:
    """Where to write row `count`. Past the end, that is the last row, which is never read."""
    return view(rows, min(count, len(rows) - 1))


@inline
def append_pair(pairs: np.ndarray, count: int, first: int, second: int) -> int:
    pair = next_row(pairs, count)
    pair.first, pair.second = first, second
    return count + 1


@inline
def eight_rows(start: int, count: int) -> tuple[Ints, Mask]:
    """The next eight of `count` row numbers, and which of them exist. The others are row 0."""
    numbers = counting(start)
    return where(numbers < count, numbers, 0), numbers < count


def joined_rows(lists: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate as bytes: numpy would copy records a field at a time."""
    return np.frombuffer(bytearray().join(cast(Sequence[bytes], lists)), lists[0].dtype)


def as_columns(rows: np.ndarray) -> np.ndarray:
    """Records of integers as a plain array with a column for each field, which `gather` can read."""
    return np.ndarray((len(rows), rows.itemsize // 4), np.int32, rows)
