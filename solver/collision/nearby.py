"""scipy's k-d tree, for use in the middle of a frame."""

import numpy as np
from scipy.spatial import cKDTree

from solver.kernel import denormals_flushed


def tree_of(points: np.ndarray) -> cKDTree:
    """With denormals flushed, building it cannot step past a split at exactly 0, and overflows the stack."""
    with denormals_flushed(0):
        return cKDTree(points)
