"""How kernels are compiled, and the memory and floating-point mode that they run in."""

import math
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

Function = TypeVar("Function", bound=Callable[..., Any])

single: Callable[[Any], Any] = np.float32  # keeps a kernel's scalar arithmetic in single precision

CACHE_LINE = 64
FLUSH_TO_ZERO = 0x8040  # the FTZ and DAZ bits of x86's MXCSR register

# `nnan` and `ninf` are left out so that tests for NaN survive. Kernels never allocate, so they need no
# reference counts, which would otherwise be taken on every array of every named tuple in every call.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}, "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each of them."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def indices(values: np.ndarray | list[int]) -> np.ndarray:
    """Integers in the one type and layout that kernels are compiled for."""
    return np.array(values, np.int32, order="C")


def _control_register(builder: ir.IRBuilder, operation: str, slot: ir.Value) -> None:
    pointer = ir.IntType(8).as_pointer()
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(ir.VoidType(), [pointer]), f"llvm.x86.sse.{operation}"
    )
    builder.call(function, [builder.bitcast(slot, pointer)])


@intrinsic
def _swap_flush_bits(typing: Any, wanted: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        word = ir.IntType(32)
        if platform.machine().lower() not in ("x86_64", "amd64"):  # others handle denormals at full speed
            return word(0)
        slot = cgutils.alloca_once(builder, word)
        _control_register(builder, "stmxcsr", slot)
        before = builder.load(slot)
        builder.store(builder.or_(builder.and_(before, word(~FLUSH_TO_ZERO)), arguments[0]), slot)
        _control_register(builder, "ldmxcsr", slot)
        return builder.and_(before, word(FLUSH_TO_ZERO))

    return numba.int32(numba.int32), emit


@kernel
def _set_flush_bits(wanted: int) -> int:
    return _swap_flush_bits(wanted)


def flush_denormals() -> int:
    """Treat denormal numbers as zero on this thread: a decaying residual is full of them, and they are slow."""
    return _set_flush_bits(FLUSH_TO_ZERO)


@contextmanager
def denormals_flushed(bits: int = FLUSH_TO_ZERO) -> Iterator[None]:
    before = _set_flush_bits(bits)
    try:
        yield
    finally:
        _set_flush_bits(before)
