"""A thread pool for one sim. Work is partitioned by the mesh alone, so any number of threads gives the same bytes."""

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from solver.kernels.atomics import barrier, spin_while
from solver.kernels.jit import CACHE_LINE, flush_denormals, inline, zeros

MOST_SPINS, GRACE_SPINS = 2_000_000, 30_000  # iterations of a spin-wait, a few thousand to a microsecond

Item = TypeVar("Item")
Result = TypeVar("Result")

Span: TypeAlias = tuple[int, int]  # a kernel's last argument: it works from the first pack up to the second
# Where a table is cut. The first range is the separator, which may write anywhere. The others are parts, which write
# only to their own vertices, and so can run at the same time.
Cuts: TypeAlias = Sequence[int]


class Member(NamedTuple):
    """One of the threads that run a kernel together, with its share of a table."""

    separator: Span  # empty for all but the leader
    parts: Span
    is_leader: bool
    threads: int
    arrivals: np.ndarray


@inline
def wait_for_all(member: Member) -> None:
    barrier(member.arrivals, member.threads)


def even_cuts(count: int, parts: int) -> Cuts:
    """Cuts that make parts of equal size, with an empty separator."""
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


class _Mailbox:
    """A queue whose reader spins for a moment before it sleeps: waking a thread takes as long as many a kernel."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._sent, self._read = zeros(CACHE_LINE // 8, np.int64), 0

    def put(self, message: Any) -> None:
        self._queue.put(message)
        self._sent[0] += 1

    def get(self) -> Any:
        spin_while(self._sent, self._read, MOST_SPINS, GRACE_SPINS)
        self._read += 1
        return self._queue.get()


def _work(jobs: _Mailbox, answers: _Mailbox) -> None:
    flush_denormals()
    while message := jobs.get():
        job, claim = message
        try:
            if claim.acquire(blocking=False):
                answers.put(job())
        except Exception as error:
            answers.put(error)
        del job, message  # or it would keep the pool, and so this thread, alive


class ThreadPool:
    """The calling thread and its workers, which end with the pool. There are no more threads than cores."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = min(threads, os.cpu_count() or 1)
        self._workers = [(_Mailbox(), _Mailbox()) for _ in range(self.threads - 1)]
        for jobs, answers in self._workers:
            threading.Thread(target=_work, args=(jobs, answers), daemon=True).start()
            weakref.finalize(self, jobs.put, None)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply `work` to each item, and keep their order. Each thread takes the next item that is left."""
        if not (workers := self._workers[: len(items) - 1]):
            return [work(item) for item in items]
        waiting = iter(list(enumerate(items)))

        def take() -> dict[int, Result]:
            return {number: work(item) for number, item in waiting}

        claims = [threading.Lock() for _ in workers]
        for (jobs, _), claim in zip(workers, claims, strict=True):
            jobs.put((take, claim))
        results = take()
        for (_, answers), claim in zip(workers, claims, strict=True):
            if claim.acquire(blocking=False):  # it has not started, since another thread has its core
                continue
            if isinstance(answer := answers.get(), Exception):
                raise answer
            results |= answer
        return [results[number] for number in range(len(items))]

    def run(self, cuts: Cuts, kernel: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Call `kernel(*arguments, span)` on spans that cover a table, the separator first."""
        if self.threads == 1 or len(cuts) == 3:
            return [kernel(*arguments, (0, cuts[-1]))]
        results = [kernel(*arguments, (0, cuts[1]))] if cuts[1] else []
        return results + self.map(lambda span: kernel(*arguments, span), self._shares(cuts))

    def team(self, cuts: Cuts) -> list[Member]:
        """Members to `map` over, for a kernel whose phases are too short to start each from Python."""
        spans, arrivals = self._shares(cuts), zeros(CACHE_LINE // 8, np.int64)
        return [Member((0, 0 if at else cuts[1]), span, not at, len(spans), arrivals) for at, span in enumerate(spans)]

    def _shares(self, cuts: Cuts) -> list[Span]:
        shares = min(self.threads, parts := len(cuts) - 2)
        return list(pairwise(cuts[1 + parts * share // shares] for share in range(shares + 1)))
