"""A few points that stand for many."""

import numpy as np

from rigs.geometry.measures import length


def spread_over(points: np.ndarray, count: int) -> np.ndarray:
    """The numbers of up to so many, each the furthest from those before it."""
    chosen, distances = [0], length(points - points[0])
    while len(chosen) < count and distances.max() > 0:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, length(points - points[chosen[-1]]))
    return np.array(chosen)
