"""Keeping Python's garbage collector from scanning, again and again, objects that are still being loaded."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    """For reading a file into many small objects. It also serves as a decorator."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def never_collected() -> Iterator[None]:
    """For loading what lasts as long as the process: the collector scans it neither now nor later."""
    with collection_paused():
        yield
        gc.freeze()
