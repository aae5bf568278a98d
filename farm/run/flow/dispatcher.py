"""Which sims start on which worker. With `retries.py` it is a pure state machine: events in, decisions out."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from farm.errors import Fault
from farm.run.flow.retries import RetryPolicy

BATCH_SECONDS = 5.0  # that a batch lasts on a small farm
BATCHES_A_SECOND = 40  # on a large farm, whose batches last longer so that the driver keeps up
LARGEST_BATCH = 50


class Slot(NamedTuple):
    """One thread of a worker, which runs one sim at a time."""

    worker: str
    host: str


class Batch(NamedTuple):
    """Sims that one slot runs in turn, as one Dask task."""

    keys: tuple[str, ...]
    slot: Slot
    started: float
    seconds: float  # after which no more of its sims start


class Dispatcher:
    """No worker is given more batches than it has threads: Dask would blame its death on its queued tasks too."""

    def __init__(self, retries: int, most_in_flight: int | None = None) -> None:
        self.workers: dict[str, str] = {}  # the host of each
        self.in_flight: dict[str, Batch] = {}  # by the key of its first sim
        self.retries, self._most = RetryPolicy(retries, self.workers), most_in_flight
        self._free: deque[Slot] = deque()
        self._queue: deque[str] = deque()
        self._sims_a_second = 0.0  # in the batch that ended last

    def add(self, key: str, *, first: bool = False) -> None:
        (self._queue.appendleft if first else self._queue.append)(key)

    def joined(self, worker: str, host: str, threads: int) -> None:
        self.workers[worker] = host
        self._free.extend([Slot(worker, host)] * threads)

    def left(self, worker: str) -> list[Batch]:
        """Returns the worker's batches. Each stays in flight until `ended` is called for it."""
        del self.workers[worker]
        self._free = deque(slot for slot in self._free if slot.worker != worker)
        if not self.retries.usable_hosts:  # a poor host is better than none
            self.retries.set_aside -= set(self.workers.values())
        return [batch for batch in self.in_flight.values() if batch.slot.worker == worker]

    def starts(self, now: float) -> Iterator[Batch]:
        """The batches to start now. Retries go first and alone, and avoid the hosts that they failed on if they can."""
        for key, retry in list(self.retries.delayed.items()):
            if retry.due <= now:
                avoided = retry.failed_on if self.retries.usable_hosts - retry.failed_on else set()
                if slot := self._free_slot(avoided):
                    del self.retries.delayed[key]
                    yield self._assign([key], slot, now)
        while self._queue and (slot := self._free_slot(set())):
            yield self._assign([self._queue.popleft() for _ in range(self._batch_size)], slot, now)

    def ended(
        self, batch: Batch, faults: Sequence[Fault | None], now: float, *, is_excused: bool = False
    ) -> list[bool]:
        """`faults` are of the batch's first sims. The others did not start, and are queued again.

        Returns whether each is its sim's outcome. If not, the sim will start again. If the last is excused, it spends
        no retry.
        """
        del self.in_flight[batch.keys[0]]
        if batch.slot.worker in self.workers:
            self._free.append(batch.slot)
        self._queue.extendleft(reversed(batch.keys[len(faults) :]))
        self._sims_a_second = len(faults) / max(now - batch.started, 1e-3)
        outcomes = list(zip(batch.keys, faults, strict=False))
        if is_excused:
            self.retries.delay(outcomes.pop()[0], now)
        return [self.retries.is_final(key, fault, *batch.slot, now) for key, fault in outcomes] + [False] * is_excused

    @property
    def _slots(self) -> int:
        return len(self._free) + len(self.in_flight)

    @property
    def _batch_seconds(self) -> float:
        return max(BATCH_SECONDS, self._slots / BATCHES_A_SECOND)

    @property
    def _batch_size(self) -> int:
        """A batch takes at most half of a slot's share of the queue, so that all slots finish together."""
        in_time = int(self._batch_seconds * self._sims_a_second)
        return max(min(in_time, len(self._queue) // (2 * self._slots), LARGEST_BATCH), 1)

    def _free_slot(self, avoided: set[str]) -> Slot | None:
        if self._most is not None and len(self.in_flight) >= self._most:
            return None
        unwanted = avoided | self.retries.set_aside
        return next((slot for slot in self._free if slot.host not in unwanted), None)

    def _assign(self, keys: Sequence[str], slot: Slot, now: float) -> Batch:
        batch = Batch(tuple(keys), slot, now, self._batch_seconds)
        self._free.remove(slot)
        self.in_flight[keys[0]] = batch
        return batch
