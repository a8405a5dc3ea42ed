"""Wild cells: the few that lie far beyond all the others of their column, as a slip or a code for "unknown" does."""

import numpy as np
from numpy.typing import NDArray

from socbench.calculation.arrays import Floats

Bools = NDArray[np.bool_]
Limits = tuple[float, float]
NO_LIMITS = (-np.inf, np.inf)

# Wild cells are at most this share of a column, or this many. More are a part of what the column measures.
_LARGEST_SHARE, _ALWAYS_FEW = 0.02, 3
# The leap that makes a cell wild, as a ratio of distances from the median: after the lightest tail and the heaviest.
_LEAST_LEAP, _LONGEST_LEAP = 5.0, 300.0
# In a tail of Pareto's kind, one column in about e⁷ has a last step of this many usual ones.
_USUAL_STEPS = 7.0
# A tail's usual step is measured on its outer quarter, but on no more cells than this.
_TAIL_CELLS = 60


def wild_cells(x: Floats) -> Bools:
    """Which cells of one column are wild. An empty cell is not.

    They lie beyond a leap, in distance from the median, that the tail before it cannot explain. So the heavier
    a tail is, the longer the leap must be, and a column of two values has none.

    >>> wild_cells(np.array([3, 1, 4, 999999, 5, np.nan, 2, 6])).nonzero()[0].tolist()
    [3]
    """
    known = x[np.isfinite(x)]
    if not len(known):
        return np.zeros(len(x), dtype=bool)
    # Halved, so that no difference overflows.
    distance = np.abs(x / 2 - np.quantile(known, 0.5, method="lower") / 2)
    farthest = np.sort(distance[np.isfinite(x) & (distance > 0)])[::-1]
    steps = -np.diff(np.log(farthest))
    most = min(max(int(_LARGEST_SHARE * len(known)), _ALWAYS_FEW), len(steps) // 2)
    for last in np.flatnonzero(steps[:most] > np.log(_LEAST_LEAP))[::-1]:
        tail = steps[last + 1 :][: min(len(steps) // 4, _TAIL_CELLS)]
        # Hill's estimate: the k-th step from the end of a tail is a k-th of the usual one. An imagined step
        # of 1, as of a very heavy tail, makes it cautious where there are few cells.
        usual = (tail @ np.arange(1, len(tail) + 1) + 1) / (len(tail) + 1)
        if steps[last] > min(_USUAL_STEPS * usual, np.log(_LONGEST_LEAP)):
            return np.asarray(distance >= farthest[last])
    return np.zeros(len(x), dtype=bool)


def tame_range(x: Floats, wild: Bools) -> Limits:
    """The lowest and the highest ordinary cell, each only where a wild cell lies beyond it; else infinity."""
    if not wild.any():
        return NO_LIMITS
    low, high = float(np.nanmin(x[~wild])), float(np.nanmax(x[~wild]))
    return low if x[wild].min() < low else -np.inf, high if x[wild].max() > high else np.inf
