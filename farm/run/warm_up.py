"""What a process must load before it can run a sim."""

import ctypes
from collections.abc import Callable
from contextlib import nullcontext

from farm.errors import Fault
from farm.plan.stages import SimStage
from farm.store.code_version import code_version
from farm.store.kernel_cache import COMPILING, is_filled, load_kernels
from farm.store.result_store import Store
from rigs.garbage_collection import never_collected

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

Runner = Callable[[SimStage, Store, Callable[[int], None]], Fault | None]


def warm_up(say: Callable[[str], None]) -> Runner:
    if not (is_compiled := is_filled()):
        say(COMPILING)
    _keep_freed_memory()
    with never_collected() if is_compiled else nullcontext():  # compiling leaves plenty to collect
        load_kernels()
        from farm.sim.pipeline import run_sim
    if not is_compiled:
        code_version(*SimStage.modules)  # it remembers the modules' imports, which the first sim would have to parse
    return run_sim


def _keep_freed_memory() -> None:
    """Have malloc keep freed memory, since each frame frees arrays that the next asks for again.

    Dask tells its workers, and so their children, to return it at once, and the page faults slow a sim badly.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
