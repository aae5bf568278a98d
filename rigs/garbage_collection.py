"""Keeping Python's garbage collector from scanning, again and again, objects that are still being loaded."""

import gc
import sys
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
    """For loading what lasts as long as the process: the collector scans it neither now nor later.

    All that is alive is spared with it, for good. So that is done only if something was imported, and not on each run.
    """
    with collection_paused():
        modules = len(sys.modules)
        yield
        if len(sys.modules) > modules:
            gc.freeze()
