"""Find the distinct rows of an array by hashing them, which is many times faster than `np.unique` along an axis."""

import numpy as np

_MIXERS = np.array([0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB, 0x2545F4914F6CDD1D])


def distinct_rows(rows: np.ndarray, step: float = 1e-7) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each kind, and each row's kind. Rows have at most four values, which are rounded to `step`."""
    with np.errstate(invalid="ignore"):
        keys = np.rint(rows / step).astype(np.int64) @ _MIXERS[: rows.shape[1]]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
