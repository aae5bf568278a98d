"""Running the earlier stages of a sim on a thread of their own, a few frames ahead of the later ones."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

_Item = TypeVar("_Item")

AHEAD = 4  # items; more than one, since frames differ in their cost


@contextmanager
def read_ahead(items: Iterator[_Item], threads: int) -> Iterator[Iterator[_Item]]:
    """The same items, and in its place the same error. None of them may be None.

    With more than one thread, another makes them before they are asked for. It has stopped when the block ends.
    """
    if threads == 1:
        yield items
        return
    thread = ThreadPoolExecutor(1)

    def taken(coming: deque[Future[_Item | None]]) -> Iterator[_Item]:
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item

    try:
        yield taken(deque(thread.submit(next, items, None) for _ in range(AHEAD)))
    finally:
        thread.shutdown(cancel_futures=True)
