"""One thread for each sim. Dask does not limit the libraries' own pools, and their sums depend on the pool's size."""

import os

_LIMITS = (
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "PXR_WORK_THREAD_LIMIT",
    "VECLIB_MAXIMUM_THREADS",
)


def one_thread() -> None:
    """Keep this process and its children to one core each. It must run before numpy is imported."""
    os.environ.update(dict.fromkeys(_LIMITS, "1"))
