"""Keeping Python's garbage collector away from imports, a third of whose time it would take."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def never_collected() -> Iterator[None]:
    """For loading what lasts as long as the process: the collector scans it neither now nor later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
