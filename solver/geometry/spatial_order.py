"""Sorting elements so that those near each other in space are near each other in memory."""

import numpy as np

from solver.kernels.jit import inline, kernel
from solver.kernels.simd import WIDTH


def spatial_order(features: np.ndarray, groups: np.ndarray | int = 0) -> np.ndarray:
    """An order in which every aligned run of 8, 16, 32... elements is compact in the features' space.

    The elements of each numbered group stay together.
    """
    order, keys = np.arange(len(features)), np.zeros(len(features))
    shifts = keys + groups * (np.ptp(features) + 1 if np.any(groups) else 0)
    _halve(np.array(features, float, order="C"), shifts, order, keys)
    return order


@kernel
def _halve(features: np.ndarray, shifts: np.ndarray, order: np.ndarray, keys: np.ndarray) -> None:
    run = WIDTH
    while run < len(order):
        run *= 2
    while run > WIDTH:
        for start in range(0, len(order) - run // 2, run):
            end, widest, axis = min(start + run, len(order)), -1.0, 0
            for feature in range(features.shape[1]):
                total = squares = 0.0
                for place in range(start, end):
                    total += features[order[place], feature]
                    squares += features[order[place], feature] ** 2
                if squares - total * total / (end - start) > widest:
                    widest, axis = squares - total * total / (end - start), feature
            for place in range(start, end):
                keys[place] = features[order[place], axis] + shifts[order[place]]
            _select(keys, order, start, end - 1, start + run // 2)
        run //= 2


@inline
def _select(keys: np.ndarray, order: np.ndarray, low: int, high: int, middle: int) -> None:
    """Hoare's selection: leave no key before `middle` that is greater than one from there on."""
    while low < high:
        pivot, left, right = keys[middle], low, high
        while left <= right:
            while keys[left] < pivot:
                left += 1
            while keys[right] > pivot:
                right -= 1
            if left <= right:
                keys[left], keys[right], order[left], order[right] = keys[right], keys[left], order[right], order[left]
                left, right = left + 1, right - 1
        low, high = left if right < middle else low, right if middle < left else high
