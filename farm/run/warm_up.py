"""What a process must load before it can run a sim."""

import ctypes
import mmap
from collections.abc import Callable
from contextlib import nullcontext

from farm.errors import Fault
from farm.plan.stages import SimStage
from farm.store.code_version import code_version
from farm.store.kernel_cache import COMPILING, is_filled, load_kernels
from farm.store.result_store import Store
from rigs.garbage_collection import never_collected

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_LARGEST_BLOCK, _SPARE = 32 * 2**20, 256 * 2**20  # bytes that come from the heap at once, and that it keeps in hand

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
    """Have malloc keep freed memory, since each frame frees arrays that the next asks for again, and in huge pages.

    Dask tells its workers, and so their children, to return it at once, and the page faults slow a sim badly.
    """
    if not hasattr(libc := ctypes.CDLL(None), "mallopt"):
        return
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_BLOCK)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_BLOCK)
    libc.mallopt(_M_TOP_PAD, _SPARE)
    libc.malloc.restype = libc.sbrk.restype = ctypes.c_void_p
    libc.free(ctypes.c_void_p(libc.malloc(_LARGEST_BLOCK // 2)))  # the heap grows, but takes no memory until it is used
    start = (libc.sbrk(0) - _SPARE) // mmap.PAGESIZE * mmap.PAGESIZE
    libc.madvise(ctypes.c_void_p(start), _SPARE, mmap.MADV_HUGEPAGE)
