"""Counters that threads share, and waiting on them without the interpreter's lock."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from solver.kernels.jit import inline, kernel

PATIENCE = 20_000  # spins at a barrier, after which the thread offers its core to another


@intrinsic
def _read(typing: Any, counter: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.load_atomic(context.make_array(counter)(context, builder, arguments[0]).data, "acquire", 8)

    return numba.int64(counter), emit


@intrinsic
def _increment(typing: Any, counter: Any) -> Any:
    """Returns the value before."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        place = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", place, ir.IntType(64)(1), "acq_rel")

    return numba.int64(counter), emit


@intrinsic
def _yield_core(typing: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        kind = ir.FunctionType(ir.IntType(32), [])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "sched_yield"), [])

    return numba.int32(), emit


@inline
def barrier(arrivals: np.ndarray, threads: int) -> None:
    """Wait until this many threads have come here. `arrivals` starts at zero, and only grows."""
    if threads > 1:
        last, spins = (_increment(arrivals) // threads + 1) * threads, 0
        while _read(arrivals) < last:
            spins += 1
            if spins > PATIENCE:
                _yield_core()


@kernel
def spin_while(counter: np.ndarray, value: int, spins: int, grace: int) -> None:
    """Wait, without the interpreter's lock and for at most `spins` iterations, for another thread to move a counter.

    Then wait `grace` iterations more, for that thread to give the lock up: asking for it any sooner means sleeping.
    """
    if _read(counter) == value:
        while spins and _read(counter) == value:
            spins -= 1
        while grace and _read(counter) >= value:
            grace -= 1
