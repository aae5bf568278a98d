"""Threads within one sim. How work is cut up depends on the mesh alone, so any number of them gives the same bytes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np

from solver.kernel import flush_denormals

Item = TypeVar("Item")
Result = TypeVar("Result")

Span: TypeAlias = tuple[
    int, int
]  # the packs from the first up to the second, which a kernel takes as its last argument
# Where a table is cut. The first stretch is the seam, which may write anywhere. The others are parts, which write only
# to their own vertices, and so can run at the same time.
Cuts: TypeAlias = Sequence[int]


def even_cuts(count: int, parts: int) -> Cuts:
    """With no seam."""
    return [0, *(count * part // parts for part in range(parts + 1))]


def in_whole_packs(rows: np.ndarray, row_cuts: Cuts, width: int) -> tuple[np.ndarray, np.ndarray, Cuts]:
    """Lay out elements by their lowest rows so that no pack straddles a cut.

    Returns the element in each lane, False for the lanes that only repeat one as padding, and the cuts in packs.
    """
    order = np.argsort(rows, kind="stable")
    groups = np.split(order, np.searchsorted(rows[order], width * np.array(row_cuts[1:-1])))
    lanes = [np.concatenate([group, group[-1:].repeat(-len(group) % width)]) for group in groups]
    picks = np.concatenate(lanes)
    return picks, np.diff(picks, prepend=-1) != 0, np.cumsum([0, *(len(each) // width for each in lanes)]).tolist()


class Crew:
    """The calling thread and its helpers."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._helpers = ThreadPoolExecutor(max(threads - 1, 1), "drapefarm", flush_denormals)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Each thread takes the next item that is left."""
        if self.threads == 1 or len(items) == 1:
            return [work(item) for item in items]
        waiting = iter(list(enumerate(items)))

        def take() -> dict[int, Result]:
            return {number: work(item) for number, item in waiting}

        helping = [self._helpers.submit(take) for _ in range(min(self.threads, len(items)) - 1)]
        results = take()
        for helper in helping:
            if not helper.cancel():
                results |= helper.result()
        return [results[number] for number in range(len(items))]

    def over(self, cuts: Cuts, kernel: Callable[..., Any], *arguments: Any, seam_last: bool = False) -> list[Any]:
        """Call `kernel(*arguments, span)` on spans that cover a table."""
        parts = len(cuts) - 2
        if (shares := min(self.threads, parts)) == 1:
            return [kernel(*arguments, (0, cuts[-1]))]
        spans = list(pairwise(cuts[1 + parts * share // shares] for share in range(shares + 1)))
        results = [kernel(*arguments, (0, cuts[1]))] if cuts[1] and not seam_last else []
        results += self.map(lambda span: kernel(*arguments, span), spans)
        return results + ([kernel(*arguments, (0, cuts[1]))] if cuts[1] and seam_last else [])
